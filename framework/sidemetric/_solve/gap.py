"""The optimality gap: how far a metric's objective can be above the best possible.

Each loss w·r² lies above its tangent y·r − y²/4w for any multiplier y (any y ≥ 0 for a hinge). With tangents in place
of the losses, the objective is ⟨G, A⟩ + ⟨D, A⁻¹⟩ + a constant, whose minimum is known in closed form. So every y
gives a lower bound, and the y taken from an optimal A gives the optimum itself.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from sidemetric._problem.losses import Losses
from sidemetric._problem.problem import Problem
from sidemetric._support.linalg import is_definite, whitening
from sidemetric._support.types import Floats

# An optimum can be 0, so a gap is relative to at least this share of the problem's magnitude.
_LEAST_SHARE = 1e-3


@dataclass(frozen=True)
class Certificate:
    """An objective, a lower bound on the optimum, and the size against which their difference counts."""

    objective: float
    bound: float
    scale: float

    @property
    def gap(self) -> float:
        if not (np.isfinite(self.objective) and np.isfinite(self.bound)):
            return np.inf
        return max(0.0, self.objective - self.bound) / (max(abs(self.objective), self.scale) or 1.0)


_LAST: WeakKeyDictionary[Problem, tuple[Floats, Certificate]] = WeakKeyDictionary()


def certify(problem: Problem, factor: Floats) -> Certificate:
    """Recompute the objective at a feasible A = LLᵀ, and bound the optimum from below."""
    # Descent stops on a certificate, and verification then asks for the same one.
    last = _LAST.get(problem)
    if last is None or not np.array_equal(last[0], factor):
        last = _LAST[problem] = factor.copy(), _certified(problem, factor)
    return last[1]


def _certified(problem: Problem, factor: Floats) -> Certificate:
    objective = float(np.sum(factor * (problem.C @ factor)))
    root = problem._root
    if root is not None:
        objective += _inverse_term(factor, root)
    G, constant, multipliers, losses = problem.C, 0.0, np.empty(0), problem.losses
    if losses is not None:
        loss, multipliers = losses._evaluate(losses._graph.squared(losses._graph.project(factor)))
        objective += loss
        G, constant = G + losses._scatter(multipliers), _constant(losses, multipliers)
    if not np.isfinite(G).all():
        bound = -np.inf
    elif root is not None:
        bound = constant + _with_inverse(G, root)
        if bound == -np.inf:
            bound = _with_inverse(problem.C, root)
    elif problem.unit_trace:
        bound = constant + float(np.linalg.eigvalsh(G)[0])
    else:
        assert losses is not None
        bound = _on_bare_cone(problem, losses, G, multipliers)
    if root is None and not problem.C.any():
        bound = max(bound, 0.0)
    return Certificate(objective, bound, gap_scale(problem))


def gap_scale(problem: Problem) -> float:
    """A thousandth of: the loss if every target were missed in full, plus ‖C‖ under the trace constraint."""
    if problem.D is not None:
        return 0.0  # the objective is above 0
    magnitude = float(np.linalg.norm(problem.C)) if problem.unit_trace else 0.0
    if problem.losses is not None:
        magnitude += float(problem.losses.weights @ problem.losses.target**2)
    return _LEAST_SHARE * magnitude


def _constant(losses: Losses, multipliers: Floats) -> float:
    return -float(multipliers @ (losses.target + multipliers / (4 * losses.weights)))


def _inverse_term(factor: Floats, root: Floats) -> float:
    """⟨D, A⁻¹⟩ = ‖L⁻¹R‖² for D = RRᵀ."""
    try:
        return float(np.sum(np.linalg.solve(factor, root) ** 2))
    except np.linalg.LinAlgError:  # singular, or not square
        return np.inf


def _with_inverse(G: Floats, root: Floats) -> float:
    """The least ⟨G, A⟩ + ⟨D, A⁻¹⟩, which is 2 tr (RᵀGR)^½ for G ⪰ 0."""
    values = np.linalg.eigvalsh(root.T @ G @ root)
    if values[0] > 1e-10 * values[-1]:
        return 2 * float(np.sqrt(values).sum())
    if not is_definite(G):
        return -np.inf
    return 2 * float(np.linalg.svd(root.T @ np.linalg.cholesky(G), compute_uv=False).sum())


def _on_bare_cone(problem: Problem, losses: Losses, G: Floats, multipliers: Floats) -> float:
    """The least ⟨G, A⟩ is 0 if G ⪰ 0, so y is moved towards multipliers known to give that, just until it does."""
    W = problem._whitening[0]
    if not W.size:
        return _constant(losses, multipliers)
    G, C, capping = (W.T @ matrix @ W for matrix in (G, problem.C, losses._scatter(losses._capping)))
    strength = float(losses.weights @ np.abs(losses.target) / losses.weights.sum()) or 1.0
    for _ in range(40):
        safe = C + strength * capping
        rounding = 1e-11 * float(np.linalg.norm(safe) + np.linalg.norm(G))
        if not rounding or is_definite(safe, -rounding):
            break
        strength *= 4
    else:
        return -np.inf
    strength *= 2
    safe = C + strength * capping
    V = whitening(safe + rounding * np.eye(len(C)))[0]
    excess = max(0.0, -float(np.linalg.eigvalsh(V.T @ G @ V).min(initial=0)))
    share = excess / (1 + excess)
    return _constant(losses, (1 - share) * multipliers + share * strength * losses._capping)

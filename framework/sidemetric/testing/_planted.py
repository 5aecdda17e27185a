"""Problems of every structure whose optimum is known, because it is chosen first.

A is optimal if the objective's gradient there is 0, or, on the edge of the cone, is some Z ⪰ 0 with ZA = 0; under the
trace constraint a multiple of I may be added. So A and the losses are drawn freely, and C and D are set to make it so.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sidemetric._problem.graph import PairGraph
from sidemetric._problem.losses import Losses
from sidemetric._problem.problem import Problem
from sidemetric._support.linalg import symmetric
from sidemetric._support.types import Floats

_ROWS, _HINTS = 30, 40


@dataclass(frozen=True, eq=False)
class Planted:
    """A problem, an optimal matrix and its objective. `title` says what kind it is."""

    title: str
    problem: Problem
    matrix: Floats
    objective: float


def well_scaled() -> list[Planted]:
    """Each mix of features that the core poses."""
    kinds = ("", "squared", "hinge", "squared and hinge")
    mixes = [planted(base, kind) for base in ("inverse", "trace", "cone") for kind in kinds if kind or base != "cone"]
    return [*mixes, planted("cone", "exact"), planted("inverse", "squared", d=1), planted("trace", "", d=1)]


def badly_scaled() -> list[Planted]:
    """What items in awkward units give. A regularized problem is normalised as a whole, so only its columns differ."""
    classic = [("trace", ""), ("trace", "hinge"), ("cone", "exact"), ("cone", "squared and hinge")]
    uneven = [("inverse", ""), ("inverse", "squared and hinge"), ("cone", "exact")]
    return [
        *(planted(base, kind, unit=unit) for base, kind in classic for unit in (1e-6, 1e6)),
        *(planted(base, kind, uneven=True) for base, kind in uneven),
    ]


def planted(base: str, kind: str, *, d: int = 4, unit: float = 1.0, uneven: bool = False, seed: int = 0) -> Planted:
    """`base` is "inverse", "trace" or "cone". `kind` names the losses; "exact" ones fit exactly and stand alone."""
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(d, d)))[0]
    rank = d if base == "inverse" else min(d, 2 if kind else 1)
    A = (axes[:, :rank] * rng.uniform(0.5, 2, rank)) @ axes[:, :rank].T
    A /= np.trace(A)
    points = rng.normal(size=(_ROWS, d)) * unit
    columns = np.logspace(-2, 2, d) if uneven else np.ones(d)
    if uneven and base == "inverse":
        # C and D both grow with a column's unit, so A does not shrink with it. Shrinkage limits how uneven they get.
        columns = np.logspace(-2, 0, d)
        A = np.diag(np.diag(A) * columns**2)
    losses, loss, slope = _losses(kind, points, columns, A, rng) if kind else (None, 0.0, np.zeros((d, d)))
    size = float(np.linalg.norm(slope, 2)) or unit**2
    D = None
    if base == "inverse":
        C = size * (axes.T * rng.uniform(1.5, 4, d)) @ axes
        D = A @ (C + slope) @ A
    elif kind == "exact":
        C = np.zeros((d, d))
    else:
        C = size * axes[:, rank:] @ axes[:, rank:].T - slope - (base == "trace") * size * np.eye(d) / 2
    objective = float(np.sum(C * A)) + loss + (0.0 if D is None else float(np.trace(np.linalg.solve(A, D))))
    units = np.outer(columns, columns)
    problem = Problem(symmetric(C * units), None if D is None else symmetric(D / units), losses, base == "trace")
    form = {"inverse": "⟨D, A⁻¹⟩", "trace": "the trace constraint", "cone": "only A ⪰ 0"}[base]
    scaling = f", columns × {columns[0]:g} to {columns[-1]:g}" if uneven else "" if unit == 1 else f", items × {unit:g}"
    return Planted(f"{form}, {kind or 'no'} losses, d = {d}{scaling}", problem, A / units, objective)


def _losses(
    kind: str, points: Floats, columns: Floats, A: Floats, rng: np.random.Generator
) -> tuple[Losses, float, Floats]:
    """Losses, with their value and gradient at A worked out here and not by the core."""
    first = rng.integers(_ROWS, size=_HINTS)
    pairs = np.column_stack([first, (first + rng.integers(1, _ROWS, size=_HINTS)) % _ROWS])
    steps, number = points[pairs[:, 0]] - points[pairs[:, 1]], np.arange(_HINTS)
    hinge = ("hinge" in kind) & (("squared" not in kind) | (number % 2 == 0))
    # Among the hinges are upper bounds, lower bounds and comparisons of two pairs.
    M = np.diag(np.where(hinge & (number % 3 == 1), -1.0, 1.0))
    M[number, number - 1] -= hinge & (number % 3 == 2)
    values = M @ np.einsum("ij,jk,ik->i", steps, A, steps)
    target = values if kind == "exact" else values * rng.uniform(0.6, 1.4, _HINTS)
    weights = rng.uniform(0.5, 1.5, _HINTS) / _HINTS
    residuals = np.where(hinge, np.maximum(values - target, 0), values - target)
    losses = Losses(PairGraph(points * columns, pairs), sparse.csr_array(M), target, weights, hinge)
    return losses, float(weights @ residuals**2), steps.T @ (steps * (M.T @ (2 * weights * residuals))[:, None])

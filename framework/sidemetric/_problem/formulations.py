"""The two formulations: how sources are weighed and summed into a problem."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from sidemetric._frame.points import Points
from sidemetric._problem.graph import PairGraph
from sidemetric._problem.losses import Losses
from sidemetric._problem.problem import Problem
from sidemetric._problem.scatter import scatter
from sidemetric._support.errors import InputError
from sidemetric._support.linalg import whitening
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Floats, Mask
from sidemetric._terms.hints import Hints
from sidemetric._terms.terms import PairLoss, Pull, Push, Scatter

#: At this shrinkage the metric is the starting distance, to within rounding in any use of it.
NO_LEARNING = 1e6


@dataclass(frozen=True)
class Sums:
    """What a problem is made of, before shrinkage.

    `in_units` marks the hints of `losses` whose targets came in the user's units. Those were divided by `unit`.
    `pulled` and `pushed` are the total weights of the sources that pull and that push.
    """

    pull: Floats
    push: Floats
    losses: Losses | None
    in_units: Mask
    pulled: float
    pushed: float
    unit: float = 1.0


def classic_problem(hints: Hints, points: Points) -> tuple[Problem, Sums]:
    """The paper's program: C = S − O and the losses, as sums, with tr A = 1 unless a target is in the user's units."""
    sums = _summed(hints, points, means=False)
    if sums.losses is not None and not sums.in_units.all():
        # A margin counts in mean squared distances: the user's if there are units, or else those of A = I/d.
        typical = 2 * np.trace(points.covariance) * (_unit(sums) if sums.in_units.any() else 1 / points.dimension)
        target = np.where(sums.in_units, 1, typical) * sums.losses.target
        sums = replace(sums, losses=replace(sums.losses, target=target))
    problem = Problem(sums.pull - sums.push, None, sums.losses, unit_trace=not sums.in_units.any())
    if sums.losses is not None and not problem.unit_trace and sums.push.any():
        _require_bounded(problem, sums.losses)
    return problem, sums


def regularized_sums(hints: Hints, points: Points) -> Sums:
    """Means in place of sums, the missing side filled in, and targets on the frame's scale."""
    sums = _summed(hints, points, means=True)
    if sums.pulled and not sums.pushed:
        sums = replace(sums, push=2 * sums.pulled * points.covariance)
    if sums.pushed and not sums.pulled:
        sums = replace(sums, pull=2 * sums.pushed * points.covariance)
    if sums.losses is not None and sums.in_units.any():
        unit = _unit(sums)
        target = sums.losses.target / np.where(sums.in_units, unit, 1)
        sums = replace(sums, losses=replace(sums.losses, target=target), unit=unit)
    return sums


def regularized_problem(sums: Sums, shrinkage: float) -> Problem:
    """C = S + (α/d) I and D = O + (α/d) I."""
    dimension = len(sums.pull)
    ridge = np.eye(dimension) * (shrinkage / dimension)
    C, D = sums.pull + ridge, sums.push + ridge
    if not D.any() and not C.any():
        return Problem(C, None, sums.losses)
    if shrinkage < 1e-9 and min(whitening(matrix)[0].shape[1] for matrix in (C, D)) < dimension:
        raise InputError(
            f"with shrinkage={shrinkage:g} there is no best metric, because the pairs do not span all {dimension} "
            "directions of the data; use shrinkage='auto' or a larger number"
        )
    return Problem(C, D, sums.losses)


def _summed(hints: Hints, points: Points, *, means: bool) -> Sums:
    dimension = points.dimension
    require_memory(120 * dimension**2, f"a problem of rank {dimension:,}", "pass kernel_params={'rank': ...}")
    sources = [source for source in hints.sources if source.weight and any(t.weights.any() for t in source.terms)]
    total = sum(source.weight for source in sources) if means else 1.0
    sides: dict[type[Scatter], Floats] = {kind: np.zeros((dimension, dimension)) for kind in (Pull, Push)}
    shares = dict.fromkeys(sides, 0.0)
    weighted: list[tuple[PairLoss, float]] = []
    for source in sources:
        share = source.weight / total
        for kind in sides:
            parts = [scatter(term, points) for term in source.terms if isinstance(term, kind)]
            if count := sum(weight for _, weight in parts):
                sides[kind] += sum(matrix for matrix, _ in parts) * (share / count if means else share)
                shares[kind] += share
        terms = [term for term in source.terms if isinstance(term, PairLoss) and term.weights.any()]
        count = sum(float(term.weights.sum()) for term in terms)
        weighted += [(term, share / count if means else share) for term in terms]
    if not weighted and not any(shares.values()):
        raise InputError("the constraints hold no pair of rows to learn from; give at least one")
    return Sums(sides[Pull], sides[Push], *_stacked(weighted, points), shares[Pull], shares[Push])


def _stacked(weighted: list[tuple[PairLoss, float]], points: Points) -> tuple[Losses | None, Mask]:
    if not weighted:
        return None, np.empty(0, dtype=bool)
    terms = [term if term.weights.all() else term._only(term.weights > 0) for term, _ in weighted]
    sizes = [len(term) for term in terms]
    losses = Losses(
        PairGraph(*points.named_by(np.concatenate([term.pairs for term in terms]))),
        sparse.csr_array(sparse.block_diag([term.matrix for term in terms], format="csr")),
        np.concatenate([term.target for term in terms]),
        np.concatenate([term.weights for term in terms]) * np.repeat([share for _, share in weighted], sizes),
        np.repeat([term.hinge for term in terms], sizes),
    )
    return losses, np.repeat([not term.unitless for term in terms], sizes)


def _unit(sums: Sums) -> float:
    """The mean target over the mean squared distance of the same pairs in the frame."""
    assert sums.losses is not None
    losses, graph = sums.losses, sums.losses._graph
    weights = losses.weights * sums.in_units
    wanted = float(weights @ np.abs(losses.target))
    present = float(weights @ (abs(losses.matrix) @ graph.squared(graph.project(None))))
    return wanted / present if wanted and present else 1.0


def _require_bounded(problem: Problem, losses: Losses) -> None:
    """Raise if the pushes gain without end along a direction that no loss resists."""
    resisting = losses.weights * (~losses.hinge | ((losses.matrix > 0).sum(axis=1) > 0))
    W = problem._whitening[0]
    held, directions = np.linalg.eigh(W.T @ losses._graph.scatter(abs(losses.matrix).T @ resisting) @ W)
    free = W @ directions[:, held <= 1e-11 * np.trace(losses._spread)]
    if free.size and np.linalg.eigvalsh(free.T @ problem.C @ free)[0] < -1e-9 * np.linalg.norm(W.T @ problem.C @ W):
        raise InputError(
            "this classic mix is unbounded: the dissimilar pairs can be pushed apart for ever along a direction "
            "that no known distance limits; add distances, or use formulation='regularized'"
        )

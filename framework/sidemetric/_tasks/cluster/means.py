"""k-means in which hinted rows go where their hints allow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from sidemetric._support.blocks import CACHE_CELLS, row_blocks
from sidemetric._support.linalg import dense, row_norms_squared
from sidemetric._support.types import Floats, Ints, Matrix
from sidemetric._tasks.cluster.assign import assigned
from sidemetric._tasks.cluster.links import Links

_MOST_STEPS, _ROUNDS = 100, 3
# Lloyd's iteration ends when the centres move by less than this share of the variance, on average.
_SETTLED = 1e-4


def summed(points: Matrix, labels: Ints, count: int, weights: Floats | None = None) -> Matrix:
    """The weighted sum of the points under each of `count` labels."""
    weights = np.ones(len(labels)) if weights is None else weights
    return sparse.csc_array((weights, labels, np.arange(len(labels) + 1)), (count, len(labels))) @ points


def offsets(points: Matrix, centres: Floats) -> Floats:
    """(points, centres): each squared distance, less the point's squared norm."""
    found: Floats = points @ (-2 * centres.T)
    found += row_norms_squared(centres)
    return found


def closest(points: Matrix, centres: Floats) -> Ints:
    """Each point's nearest centre."""
    blocks = row_blocks(points.shape[0], len(centres), 2**22 if sparse.issparse(points) else 2 * CACHE_CELLS)
    if len(blocks) < 2:
        return np.asarray(offsets(points, centres).argmin(axis=1))
    return np.concatenate([offsets(points[block], centres).argmin(axis=1) for block in blocks])


@dataclass(frozen=True)
class Cloud:
    """Weighted points, each of which is free to join any centre. `variance` is that of the whole table."""

    points: Matrix
    weights: Floats
    variance: float

    @cached_property
    def norms(self) -> Floats:
        return row_norms_squared(self.points)

    def settled(self, centres: Floats, sums: Floats | float = 0.0, sizes: Floats | Ints | float = 0.0) -> Floats:
        """The centres after Lloyd's iteration. Each also holds other rows for good, with these `sums` and `sizes`."""
        for _ in range(_MOST_STEPS):
            labels, before = closest(self.points, centres), centres
            totals = np.bincount(labels, self.weights, len(centres)) + np.reshape(sizes, -1)
            centres = dense(summed(self.points, labels, len(centres), self.weights)) + sums
            centres = np.divide(centres, totals[:, None], out=before.copy(), where=totals[:, None] > 0)
            if len(empty := np.flatnonzero(totals == 0)[: len(labels)]):
                worst = np.argsort(-self.norms - offsets(self.points, before).min(axis=1), kind="stable")
                centres[empty] = dense(self.points[worst[: len(empty)]])
            if row_norms_squared(centres - before).mean() <= _SETTLED * self.variance:
                break
        return centres

    def inertia(self, centres: Floats) -> float:
        """The weighted sum of squared distances to the nearest centres."""
        return max(0.0, float(self.weights @ (self.norms + offsets(self.points, centres).min(axis=1))))


def constrained(
    points: Matrix, variance: float, links: Links, centres: Floats, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """The cluster of each row and of each node, by turns of placing the hinted rows and settling the others."""
    hinted, count = links.node_of >= 0, len(centres)
    free = Cloud(points[~hinted] if links.count else points, np.ones(np.count_nonzero(~hinted)), variance)
    node_of, nodes = links.node_of[hinted], np.empty(0, dtype=np.intp)
    sums, sizes = summed(points[hinted], node_of, links.count), np.bincount(node_of, minlength=links.count)

    def placed(*, thorough: bool) -> Ints:
        costs = sizes[:, None] * row_norms_squared(centres) - 2 * (sums @ centres.T)
        return assigned(costs - costs.min(axis=1, keepdims=True), links, 2 * variance, rng, thorough=thorough)

    if not links.count:
        return closest(points, free.settled(centres)), nodes
    for _ in range(_ROUNDS):
        before, nodes = nodes, placed(thorough=False)
        if np.array_equal(before, nodes):
            break
        centres = free.settled(centres, dense(summed(sums, nodes, count)), np.bincount(nodes, sizes, count))
    labels, nodes = np.empty(len(hinted), dtype=np.intp), placed(thorough=True)
    labels[hinted], labels[~hinted] = nodes[node_of], closest(free.points, centres)
    return labels, nodes

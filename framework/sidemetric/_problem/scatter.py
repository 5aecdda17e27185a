"""The scatter matrices of pulls and pushes."""

import numpy as np
from scipy import sparse

from sidemetric._frame.points import Points
from sidemetric._problem.graph import PairGraph
from sidemetric._support.blocks import row_blocks
from sidemetric._support.linalg import symmetric
from sidemetric._support.types import Floats, Ints
from sidemetric._terms.terms import Pull, Scatter


def scatter(term: Scatter, points: Points) -> tuple[Floats, float]:
    """Σ w δδᵀ over the pairs that a term stands for, and Σ w."""
    if not len(term.members):
        return _of_pairs(term.pairs, term.weights, points), float(term.weights.sum())
    within, count = _within_groups(term.members, term.group_of, points)
    if isinstance(term, Pull):
        return within, count
    everything, total = _within_groups(term.members, np.zeros_like(term.group_of), points)
    return everything - within, total - count


def _of_pairs(pairs: Ints, weights: Floats, points: Points) -> Floats:
    if points.whole is not None and len(pairs) > 2 * len(points):
        return PairGraph(points.whole, pairs).scatter(weights)
    total = np.zeros((points.dimension, points.dimension))
    for block in row_blocks(len(pairs), points.dimension):
        differences = points.take(pairs[block, 0])
        differences -= points.take(pairs[block, 1])
        differences *= np.sqrt(weights[block, None])
        total += differences.T @ differences
    return total


def _within_groups(members: Ints, group_of: Ints, points: Points) -> tuple[Floats, float]:
    """From class sums: the pairs of a group of m rows have the scatter m Σ zzᵀ − (Σ z)(Σ z)ᵀ."""
    order = np.argsort(group_of, kind="stable")
    members, group_of = members[order], group_of[order]
    sizes = np.bincount(group_of).astype(float)
    total = np.zeros((points.dimension, points.dimension))
    open_sum = np.zeros(points.dimension)
    for block in row_blocks(len(members), points.dimension):
        groups, rows = group_of[block], points.take(members[block])
        sums = sparse.csr_array((np.ones(len(rows)), (groups - groups[0], np.arange(len(rows))))) @ rows
        sums[0] += open_sum
        # A group that runs on into the next block is carried there.
        runs_on = block.stop < len(members) and group_of[block.stop] == groups[-1]
        open_sum, sums = (sums[-1], sums[:-1]) if runs_on else (0 * open_sum, sums)
        rows *= np.sqrt(sizes[groups, None])
        total += rows.T @ rows - sums.T @ sums
    return symmetric(total), float(sizes @ (sizes - 1)) / 2

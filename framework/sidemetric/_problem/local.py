"""Turning groups with `nearest` into the pairs of near rows that they stand for."""

from collections.abc import Iterator

import numpy as np

from sidemetric._frame.points import Points
from sidemetric._support.nearest import smallest, squared_distances
from sidemetric._support.types import Floats, Ints
from sidemetric._terms.hints import Hints
from sidemetric._terms.terms import Pull, Scatter, Term

# Neighbours are sought within batches of this many rows, so that time is linear in the rows, up to a cap.
_BATCH = 2048
_MOST_BATCHES = 16
# A class is not cut into pieces smaller than this, so that each row still meets its own class.
_SMALLEST_PIECE = 16


def is_local(term: Term) -> bool:
    """Whether the term's pairs depend on a distance."""
    return isinstance(term, Scatter) and term.nearest is not None


def localised(hints: Hints, points: Points, factor: Floats | None, seed: int) -> Hints:
    """The hints with each local term's pairs picked under A = LLᵀ; `factor` None is the starting distance."""

    def pick(term: Term) -> Term:
        if not isinstance(term, Scatter) or term.nearest is None:
            return term
        found = [np.empty((0, 2), dtype=np.intp)]
        for batch in _batches(term.group_of, np.random.default_rng(seed)):
            rows, groups = term.members[batch], term.group_of[batch]
            coordinates = points.take(rows) if factor is None else points.take(rows) @ factor
            squared = squared_distances(coordinates, coordinates)
            allowed = (groups[:, None] == groups) == isinstance(term, Pull)
            np.fill_diagonal(allowed, False)
            squared[~allowed] = np.inf
            k = min(term.nearest, len(rows))
            others = smallest(squared, k)
            anchors, ranks = np.nonzero(np.arange(k) < allowed.sum(axis=1)[:, None])
            found.append(np.column_stack([rows[anchors], rows[others[anchors, ranks]]]))
        return type(term)(np.concatenate(found))

    return hints.map(pick)


def _batches(group_of: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    """Random batches of members, each with its share of every large class and the whole of some small ones."""
    count = len(group_of)
    if count <= _BATCH:
        yield from [np.arange(count)] if count else []
        return
    batches = -(-count // _BATCH)
    order = rng.permutation(count)
    order = order[np.argsort(group_of[order], kind="stable")]
    groups, sizes = group_of[order], np.bincount(group_of)
    place = np.arange(count) - (np.cumsum(sizes) - sizes)[groups]
    pieces = np.clip(sizes // _SMALLEST_PIECE, 1, batches)
    batch_of = (rng.permutation(len(sizes))[groups] + place % pieces[groups]) % batches
    for batch in range(min(batches, _MOST_BATCHES)):
        if (chosen := order[batch_of == batch]).size:
            yield np.sort(chosen[: 2 * _BATCH])

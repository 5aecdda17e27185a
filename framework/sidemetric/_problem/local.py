"""Turning groups with `nearest` into the pairs of near rows that they stand for."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sidemetric._frame.points import Points
from sidemetric._support.blocks import row_blocks
from sidemetric._support.linalg import row_norms_squared
from sidemetric._support.nearest import smallest
from sidemetric._support.types import Floats, Ints
from sidemetric._terms.hints import Hints
from sidemetric._terms.terms import Pull, Push, Scatter, Term

# Neighbours are sought within batches of this many rows, so that time is linear in the rows, up to a cap.
BATCH = 2048
_MOST_BATCHES = 16
# A class is not cut into pieces smaller than this, so that each row still meets its own class.
_SMALLEST_PIECE = 16


@dataclass(frozen=True)
class _Near:
    """For each anchor, its k nearest rows on one side, and their squared distances: infinite where there are fewer."""

    anchors: Ints
    rows: Ints
    squared: Floats

    def mean_squared(self) -> Floats:
        found = np.isfinite(self.squared)
        return np.asarray(np.sum(self.squared, axis=1, where=found) / np.maximum(found.sum(axis=1), 1))


def is_local(term: Term) -> bool:
    """Whether the term's pairs depend on a distance."""
    return isinstance(term, Scatter) and term.nearest is not None


def without_nearest(hints: Hints) -> Hints:
    """The hints with each local term standing for all its pairs."""
    return hints.map(lambda term: term._widened() if isinstance(term, Scatter) else term)


def localised(hints: Hints, points: Points, seed: int, factor: Floats | None = None, *, border: bool = False) -> Hints:
    """The hints with each local term's pairs picked under A = LLᵀ; `factor` None is the starting distance.

    With `border`, a row counts most where its classmates and rivals are equally near. One deep inside its class has
    little to teach, and one deep inside another is probably mislabelled.
    """
    searches: dict[bytes, dict[type, _Near]] = {}
    classes = {_key(term) for term in hints.terms if isinstance(term, Push) and is_local(term)}

    def pick(term: Term) -> Term:
        if not isinstance(term, Scatter) or term.nearest is None or not len(term):
            return term
        key, kind = _key(term), Pull if isinstance(term, Pull) else Push
        if key not in searches:
            searches[key] = _search(term, term.nearest, points, factor, np.random.default_rng(seed))
        near = searches[key][kind]
        anchor, rank = np.nonzero(np.isfinite(near.squared))
        others = near.rows[anchor, rank]
        weights = _border_weights(searches[key], anchor, others) if border and key in classes else None
        return kind(np.column_stack([near.anchors[anchor], others]), weights)

    return hints.map(pick)


def _border_weights(sides: dict[type, _Near], anchor: Ints, others: Ints) -> Floats:
    own, rival = sides[Pull].mean_squared(), sides[Push].mean_squared()
    floor = 1e-9 * max(own.max(), rival.max()) or 1.0
    ratio, rows = (own + floor) / (rival + floor), sides[Pull].anchors
    need, trust, order = np.minimum(1, ratio), np.minimum(1, 1 / ratio), np.argsort(rows)
    other = order[np.searchsorted(rows, others, sorter=order)]
    return np.asarray((need * trust**2)[anchor] * trust[other] + 1e-9)


def _key(term: Scatter) -> bytes:
    return b"%r" % term.nearest + term.members.tobytes() + term.group_of.tobytes()


def _search(
    term: Scatter, k: int, points: Points, factor: Floats | None, rng: np.random.Generator
) -> dict[type, _Near]:
    """Both sides at once, since one matrix of distances serves both."""
    found: dict[type, list[tuple[Ints, Ints, Floats]]] = {Pull: [], Push: []}
    chosen = list(batches(term.group_of, rng))
    points.rows.expect(term.members[np.concatenate(chosen)])
    for batch in chosen:
        rows, groups = term.members[batch], term.group_of[batch]
        coordinates = points.take(rows) if factor is None else points.take(rows) @ factor
        coordinates -= coordinates.mean(axis=0)
        # float32 is twice as fast, and its rounding hides the last-digit noise that would settle ties by chance.
        coordinates = (coordinates / (size := np.abs(coordinates).max() or 1.0)).astype(np.float32)
        norms, ones = row_norms_squared(coordinates), np.ones(len(rows), dtype=np.float32)
        left, right = np.column_stack([-2 * coordinates, norms, ones]), np.vstack([coordinates.T, ones, norms])
        for block in row_blocks(len(rows), len(rows), 2**18):
            squared = left[block] @ right
            squared[np.arange(len(squared)), np.arange(block.start, block.stop)] = np.inf
            # The batch is sorted by group, so this block's own groups lie in one run of columns.
            first, last = np.searchsorted(groups, [groups[block.start], groups[block.stop - 1] + 1])
            same = groups[block, None] == groups[first:last]
            own = np.where(same, squared[:, first:last], np.inf)
            squared[:, first:last][same] = np.inf
            for kind, values, start in ((Pull, own, first), (Push, squared, 0)):
                columns, least = smallest(values, k)
                found[kind].append((rows[block], rows[start + columns], np.maximum(least, 0) * size**2))
    return {kind: _Near(*map(np.concatenate, zip(*parts, strict=True))) for kind, parts in found.items()}


def batches(group_of: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    """Random batches of members, in order of group, each with its share of the large groups and some small ones."""
    count = len(group_of)
    if count <= BATCH:
        yield np.argsort(group_of, kind="stable")
        return
    number = -(-count // BATCH)
    order = rng.permutation(count)
    order = order[np.argsort(group_of[order], kind="stable")]
    groups, sizes = group_of[order], np.bincount(group_of)
    place = np.arange(count) - (np.cumsum(sizes) - sizes)[groups]
    pieces = np.clip(sizes // _SMALLEST_PIECE, 1, number)
    # Where only some batches are used, rare groups go to those, so that none is missed altogether.
    used = min(number, _MOST_BATCHES)
    is_rare = (pieces < number) & (sizes[pieces < number].sum() < used * BATCH)
    pieces[is_rare] = np.minimum(pieces[is_rare], used)
    batch_of = (rng.permutation(len(sizes))[groups] + place % pieces[groups]) % np.where(is_rare, used, number)[groups]
    for batch in range(used):
        if (chosen := order[batch_of == batch]).size:
            yield chosen

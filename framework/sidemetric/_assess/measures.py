"""The natural measure for each kind of hint, observed on one fold's held-out items."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sidemetric._assess import estimates, reading
from sidemetric._assess.estimates import Observed
from sidemetric._assess.fold import Fold
from sidemetric._support.nearest import nearest
from sidemetric._support.types import Floats, Ints, Mask
from sidemetric._terms.hints import Source
from sidemetric._terms.positions import pair_codes
from sidemetric._terms.terms import PairLoss, Pull, Push, Scatter

_NEIGHBORS = 5
_MOST_QUERIES, _MOST_REFERENCES = 2_000, 10_000
_RANDOM_PAIRS = 2_000


@dataclass(frozen=True)
class Measure:
    """A score's name, how it is estimated, and its `sign`: −1 where lower is better."""

    name: str
    estimate: Callable[[Observed], tuple[Floats, Floats]] = estimates.mean
    sign: int = 1


ACCURACY = Measure("neighbor accuracy")
AUC = Measure("pair AUC", estimates.auc)
CORRELATION = Measure("distance correlation", estimates.correlation)
ERROR = Measure("distance error", sign=-1)
AGREEMENT = Measure("agreement")
RESIDUAL = Measure("relative residual", sign=-1)


def measures_of(source: Source) -> list[Measure]:
    """The measures that a source's terms call for."""
    found = []
    for term in source.terms:
        if isinstance(term, PairLoss):
            plain = reading.plain_distances(term)
            found += [CORRELATION, ERROR] if plain.any() else []
            found += [] if plain.all() else [AGREEMENT if term.hinge else RESIDUAL]
        elif not reading.restates_classes(term, source):
            found.append(ACCURACY if reading.is_classes(term) else AUC)
    return list(dict.fromkeys(found))


def observe(source: Source, fold: Fold) -> Iterator[tuple[Measure, Observed]]:
    """What the fold shows of the source's hints."""
    ranked, first_id = [], 0
    for term in source.terms:
        if isinstance(term, PairLoss):
            yield from _losses(term, first_id, fold)
        elif isinstance(term, Push) and reading.is_classes(term):
            yield from _neighbors(term, first_id, fold)
        elif isinstance(term, Scatter) and not reading.restates_classes(term, source):
            ranked.append((term, first_id))
        first_id += len(term)
    if ranked:
        yield from _ranks(ranked, fold)


def _neighbors(term: Push, first_id: int, fold: Fold) -> Iterator[tuple[Measure, Observed]]:
    """Each held-out member is classified by a vote of its nearest training members."""
    held = fold.held[term.members]
    queries = np.flatnonzero(reading.thinned(held, fold.rng, _MOST_QUERIES))
    known = fold.rng.permutation(np.flatnonzero(~held))[:_MOST_REFERENCES]
    if not len(queries) or not len(known):
        return
    classes, truth = term.group_of[known], term.group_of[queries]
    # A small class could never win a vote of five.
    k = _NEIGHBORS if np.median(np.bincount(classes)[classes]) >= _NEIGHBORS else 1
    guesses = []
    for space in fold.spaces:
        votes = classes[nearest(space.take(term.members[known]), space.take(term.members[queries]), k)[0]]
        winners = (votes[:, :, None] == votes[:, None]).sum(axis=2).argmax(axis=1)  # the nearest settles a tie
        guesses.append(votes[np.arange(len(votes)), winners])
    chance = np.bincount(guesses[0], minlength=truth.max() + 1)[truth] / len(truth)
    rows, ones = reading.incidence(term.members[queries, None], len(fold.held)), np.ones(len(queries))
    yield ACCURACY, Observed(first_id + queries, rows, ones, np.vstack([np.equal(guesses, truth), chance]), ones)


def _ranks(terms: Sequence[tuple[Scatter, int]], fold: Fold) -> Iterator[tuple[Measure, Observed]]:
    """Similar pairs against dissimilar ones. Random pairs stand in for a side that the source does not have."""
    sides = []
    for kind in (Pull, Push):
        own = [_held_pairs(term, first_id, fold) for term, first_id in terms if isinstance(term, kind)]
        parts = own or [_unhinted_pairs([term for term, _ in terms], fold)]
        sides.append([np.concatenate(column) for column in zip(*parts, strict=True)])
    (_, near, near_weights), (_, far, far_weights) = sides
    if len(near) and len(far):
        values = [
            np.concatenate([1 - _share_below(a, b, far_weights), _share_below(b, a, near_weights)])
            for a, b in zip(fold.squared(near), fold.squared(far), strict=True)
        ]
        ids, pairs, weights = (np.concatenate(column) for column in zip(*sides, strict=True))
        table, side = np.vstack([*values, np.full(len(ids), 0.5)]), np.repeat([0.0, 1.0], [len(near), len(far)])
        yield AUC, Observed(ids, reading.incidence(pairs, len(fold.held)), weights, table, side)


def _held_pairs(term: Scatter, first_id: int, fold: Fold) -> tuple[Ints, Ints, Floats]:
    """The ids, rows and weights of the term's held-out pairs. A group's pair goes by the id of its first member."""
    inside = term._within(fold.held)
    if not reading.has_groups(term):
        chosen = np.flatnonzero(reading.thinned(inside, fold.rng))
        return first_id + chosen, term.pairs[chosen], term.weights[chosen]
    pairs = reading.listed_pairs(term._only(inside), fold.rng, reading.MOST_HINTS).pairs
    member = np.zeros(len(fold.held), dtype=np.intp)
    member[term.members] = np.arange(len(term))
    return first_id + member[pairs[:, 0]], pairs, np.ones(len(pairs))


def _unhinted_pairs(terms: Sequence[Scatter], fold: Fold) -> tuple[Ints, Ints, Floats]:
    count = len(fold.held)
    pairs = reading.random_pairs(np.flatnonzero(fold.held), _RANDOM_PAIRS, fold.rng)
    for term in terms:
        group = -1 - np.arange(count)
        group[term.members] = term.group_of
        listed = np.isin(pair_codes(pairs, count), pair_codes(term.pairs, count))
        pairs = pairs[~listed & (group[pairs[:, 0]] != group[pairs[:, 1]])]
    return np.full(len(pairs), -1), pairs, np.ones(len(pairs))


def _share_below(values: Floats, others: Floats, weights: Floats) -> Floats:
    """The share of the others' weight that lies below each value. Ties, up to rounding, count half."""
    order = np.argsort(others)
    below = np.concatenate([[0], np.cumsum(weights[order])]) / weights.sum()
    low = np.searchsorted(others[order], values * (1 - 1e-9), side="left")
    high = np.searchsorted(others[order], values * (1 + 1e-9), side="right")
    return np.asarray((below[low] + below[high]) / 2)


def _losses(whole: PairLoss, first_id: int, fold: Fold) -> Iterator[tuple[Measure, Observed]]:
    inside = reading.thinned(whole._within(fold.held) & (np.diff(whole.matrix.indptr) > 0), fold.rng)
    if not inside.any() or (factors := fold.to_unitless if whole.unitless else fold.to_units) is None:
        return
    term, ids = whole._only(inside), first_id + np.flatnonzero(inside)
    squared = np.vstack([fold.squared(term.pairs) * factors[:, None], fold.shuffled(term.pairs) * factors[0]])
    values, sizes = squared @ term.matrix.T, squared @ abs(term.matrix).T + np.abs(term.target)
    rows, plain = reading.rows_named(term, len(fold.held)), reading.plain_distances(term)

    def observed(which: Mask, table: Floats, truth: Floats) -> Observed:
        table = np.vstack([table[:3], table[3:].mean(axis=0)])[:, which]
        return Observed(ids[which], rows[np.flatnonzero(which)], term.weights[which], table, truth[which])

    if plain.any():
        coefficients = abs(term.matrix).sum(axis=1)
        found, known = np.sqrt(np.abs(values) / coefficients), np.sqrt(np.abs(term.target) / coefficients)
        yield CORRELATION, observed(plain, np.vstack([found[:3], 0 * known]), known)
        yield ERROR, observed(plain, np.abs(found - known), known)
    residuals = (values - reading.limits(term)) / np.where(sizes > 0, sizes, 1)
    if term.hinge:
        # A bound that is met exactly is honoured; a tie between two pairs is half right.
        ties = (np.abs(residuals) <= 1e-9) * (0.5 if term.unitless else 1.0)
        yield AGREEMENT, observed(~plain, (residuals < -1e-9) + ties, term.target)
    elif not plain.all():
        yield RESIDUAL, observed(~plain, np.abs(residuals), term.target)

"""Scoring a candidate metric on the hints of items that it never saw.

A scorer maps an embedding to one number for each hint. Higher is better, 0 is chance and 1 is perfect.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sidemetric._solve.axes import best_multiple
from sidemetric._support.linalg import row_norms_squared
from sidemetric._support.nearest import smallest, squared_distances
from sidemetric._support.types import Floats, Ints, Mask
from sidemetric._terms.hints import Source
from sidemetric._terms.terms import PairLoss, Pull, Push, Scatter

_NEIGHBOURS = 5
_RANDOM_PAIRS = 500


@dataclass(frozen=True)
class Scorer:
    """`score` takes every row's coordinates; `weights` are the scored hints' own."""

    score: Callable[[Floats], Floats]
    weights: Floats


def scorers(source: Source, train: Mask, rng: np.random.Generator) -> list[Scorer]:
    """Scorers for the source's hints that name a row outside `train`."""
    found = []
    for term in source.terms:
        if isinstance(term, PairLoss):
            found.append(_of_loss(term._only(~term._within(train))))
        elif isinstance(term, Push) and len(term.members):
            found.append(_of_classes(term, train))
    if not any(isinstance(term, Push) and len(term.members) for term in source.terms):
        found.append(_of_pairs(source, train, rng))
    return [scorer for scorer in found if scorer.weights.any()]


def _squared(Z: Floats, pairs: Ints) -> Floats:
    return row_norms_squared(Z.take(pairs[:, 0], axis=0) - Z.take(pairs[:, 1], axis=0))


def _of_pairs(source: Source, train: Mask, rng: np.random.Generator) -> Scorer:
    """How a similar pair ranks among the dissimilar ones. Random pairs stand in for a missing side."""
    (close, weights), (far, far_weights) = (_held_pairs(source, kind, train) for kind in (Pull, Push))
    sign = 1
    if not len(close):
        close, weights, far, sign = far, far_weights, close, -1
    if not len(far):
        far = rng.integers(len(train), size=(_RANDOM_PAIRS, 2))

    def score(Z: Floats) -> Floats:
        others, own = np.sort(_squared(Z, far)), _squared(Z, close)
        below = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
        return np.asarray(sign * (1 - below / len(others)))

    return Scorer(score, weights)


def _held_pairs(source: Source, kind: type[Scatter], train: Mask) -> tuple[Ints, Floats]:
    pairs, weights = [np.empty((0, 2), dtype=np.intp)], [np.empty(0)]
    for term in source.terms:
        if isinstance(term, kind):
            chained = np.flatnonzero(np.diff(term.group_of) == 0)  # a chain through each group stands for its pairs
            pairs += [term.pairs, np.column_stack([term.members[chained], term.members[chained + 1]])]
            weights += [term.weights[: len(term.pairs)], np.ones(len(chained))]
    every = np.concatenate(pairs)
    held = ~(train[every[:, 0]] & train[every[:, 1]])
    return every[held], np.concatenate(weights)[held]


def _of_classes(term: Push, train: Mask) -> Scorer:
    """The share of a row's nearest training rows that are of its class."""
    known = train[term.members]
    asked, classes = term.group_of[~known], term.group_of[known]
    # Chance is what the same neighbours would score for a random row, so that favouring a large class gains nothing.
    chance = np.bincount(asked, minlength=term.group_of.max() + 1) / max(1, len(asked))

    def score(Z: Floats) -> Floats:
        Z = (Z / (np.abs(Z).max() or 1)).astype(np.float32)
        squared = squared_distances(Z[term.members[~known]], Z[term.members[known]])
        nearest = smallest(squared, min(_NEIGHBOURS, len(classes)))[0]
        return np.asarray(((classes[nearest] == asked[:, None]) - chance[classes[nearest]]).mean(axis=1))

    return Scorer(score, np.full(len(asked), float(len(classes) > 0)))


def _of_loss(term: PairLoss) -> Scorer:
    """Whether a comparison holds; or the error of a plain distance, as a share of the targets' variance."""

    def agreement(Z: Floats) -> Floats:
        return np.asarray(-np.sign(term.matrix @ _squared(Z, term.pairs)))

    def accuracy(Z: Floats) -> Floats:
        values, target = (np.sign(x) * np.sqrt(np.abs(x)) for x in (term.matrix @ _squared(Z, term.pairs), term.target))
        plain = np.zeros(len(term), dtype=bool)
        errors = best_multiple(values, target, term.weights, plain) * values - target
        spread = np.var(target) + 0.01 * np.mean(target**2)
        return np.asarray(1 - (np.maximum(errors, 0) if term.hinge else errors) ** 2 / (spread or 1))

    compares = term.unitless and term.hinge and not np.any(term.matrix.sum(axis=1))
    return Scorer(agreement if compares else accuracy, term.weights)

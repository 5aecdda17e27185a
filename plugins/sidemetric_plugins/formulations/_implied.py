"""Pairs that the user did not list, but that follow from those listed or from the items' spread."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

import sidemetric as sm
from sidemetric.numerics import squared_distances

_MOST_ROWS, _NEAREST = 2048, 5
# A few dissimilar pairs show the items' spread poorly, so random pairs count as this many more.
_RANDOM, _AS_MANY = 1000, 150
# The weight of the scatters of comparisons, times the hints for each dimension, and its limit.
_HELD, _MOST_HELD = 20, 1.0


def with_implied(sums: Any, context: sm.Context, factor: Any, rates: tuple[float, float]) -> Any:
    """The sums with more pairs, which are weighed as the listed ones are: by exp(−rate · squared distance)."""
    listed = context.pairs(0, classes=False)
    if sums.local or context.structure == "columns" or not all(map(len, listed)):
        return sums
    rows, ends = np.unique(np.concatenate([term.pairs for term in listed]), return_inverse=True)
    if len(rows) > _MOST_ROWS:
        return sums
    Z, own = context.coordinates(rows), np.split(ends.reshape(-1, 2), [len(listed[0])])
    squared = squared_distances(placed := Z @ factor, placed).astype(np.float32)
    more = [_nearest(squared, allowed) for allowed in _chained(own[0], own[1], len(rows))]
    random, sides = context.rng.integers(len(rows), size=(_RANDOM, 2)), []
    random = random[random[:, 0] != random[:, 1]]
    for side, (old, share) in enumerate([(sums.pull, sums.pulled), (sums.push, sums.pushed)]):
        pairs = np.concatenate([own[side], more[side], random])
        given = listed[side].weights / listed[side].weights.mean()
        weights = np.concatenate([given, np.ones(len(more[side])), np.full(len(random), side * _AS_MANY / _RANDOM)])
        weights *= np.exp(-np.minimum(rates[side] * squared[*pairs.T], 30))
        weights /= weights.sum()
        added = context.scatter(sm.Pull(rows[pairs[len(given) :]], weights[len(given) :]))
        sides.append(weights[: len(given)].sum() * old + share * added)
    return replace(sums, pull=sides[0], push=sides[1])


def _chained(similar: Any, dissimilar: Any, count: int) -> tuple[Any, Any]:
    """Which rows a chain of similar pairs joins, and which it parts. A chain that contradicts itself says nothing."""
    from scipy.sparse.csgraph import connected_components

    number, chain = connected_components(sparse.coo_array((np.ones(len(similar)), similar.T), (count, count)))
    apart = np.zeros((number, number), dtype=bool)
    apart[*chain[dissimilar].T] = True
    sound = ~apart.diagonal()
    apart = (apart | apart.T) & sound & sound[:, None]
    joined = (chain[:, None] == chain) & sound[chain]
    np.fill_diagonal(joined, False)
    return joined, apart[chain][:, chain]


def _nearest(squared: Any, allowed: Any) -> Any:
    """Each row paired with its nearest allowed rows."""
    left, rows, found = np.where(allowed, squared, np.inf), np.arange(len(squared)), []
    for _ in range(_NEAREST):
        others = left.argmin(axis=1)
        found.append(np.column_stack([rows, others])[np.isfinite(left[rows, others])])
        left[rows, others] = np.inf
    return np.concatenate(found)


def with_compared(sums: Any, context: sm.Context) -> Any:
    """Comparisons alone are shrunk towards what their nearer and farther pairs suggest, as well as to the identity."""
    if sums.pulled or sums.pushed or context.from_prior or not (sides := context.cached(_compared)):
        return sums
    share = min(1, context.shrinkage / context.usual_shrinkage)
    return replace(sums, pull=share * sides[0], push=share * sides[1])


def _compared(context: sm.Context) -> list[Any]:
    """The scatters of the nearer and of the farther pairs, in which close pairs weigh most. Many hints need less."""
    terms = [term for term in context.pair_losses() if term.unitless and term.hinge]
    if not (count := sum(map(len, terms))):
        return []
    pairs = np.concatenate([term.pairs for term in terms])
    lean = np.concatenate([term.matrix.T @ (term.weights * (term.matrix.sum(axis=1) == 0)) for term in terms])
    if not lean.any():
        return []
    weights = np.abs(lean) * np.exp(-np.minimum(context.squared(pairs), 30))
    size = min(_MOST_HELD, _HELD * (context.blocks[-1] + 1) / count)
    sides = lean > 0, lean < 0
    return [context.scatter(sm.Pull(pairs[side], weights[side] * (size / weights[side].sum()))) for side in sides]

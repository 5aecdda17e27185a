"""An estimate of how much each of the user's columns should weigh, by the likelihood of the hints."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

import sidemetric as sm

#: From a weight for each coordinate and a threshold, to a negative log-likelihood and its slopes in them.
Likelihood: TypeAlias = Callable[[Any, float], tuple[float, Any, float]]

import os

_E = lambda k, v: float(os.environ.get(k, v))
_MOST_ANCHORS, _POOL, _POOLS, _MOST_PAIRS = int(_E("ANCH", 1400)), 200, int(_E("POOLS", 2)), 5_000
# Two outcomes are alike by exp(−the difference of their ranks / this).
_BANDWIDTH = 0.05
# The precision of each log-weight about their mean.
_PRECISION = _E("PREC", 2.0)
_ITERATIONS = int(_E("ITER", 15))


def relevance(context: sm.Context) -> Any:
    """(d,): each coordinate's weight, equal within a column, for a mean squared distance of 1."""
    blocks, rng, sources = context.blocks, context.rng, zip(context.classes(), context.outcomes(), strict=True)
    parts = [_neighbours(context, *classes, values, rng) for classes, values in sources]
    start = 2.0 if parts else _E("PSTART", 1.0)
    parts += _pairs(context, rng)
    if not parts:
        return np.ones(len(blocks))

    def objective(point: Any) -> tuple[float, Any]:
        logs, off = point[:-1], point[:-1] - point[:-1].mean()
        weights = np.exp(logs)[blocks]
        value, slope, shift = map(sum, zip(*(part(weights, point[-1]) for part in parts), strict=True))
        slope = np.bincount(blocks, weights * slope) + _PRECISION * off
        return float(value + _PRECISION / 2 * off @ off), np.append(slope, shift)

    point = np.append(np.full(blocks[-1] + 1, start), np.exp(start))
    bounds = [(-12.0, 12.0)] * (len(point) - 1) + [(None, None)]
    found = minimize(
        objective, point, jac=True, bounds=bounds, options={"maxiter": _ITERATIONS, "maxfun": 2 * _ITERATIONS}
    )
    weights = np.exp(_E("POW", 1) * found.x[:-1])[blocks]
    return weights / (2 * weights @ context.covariance.diagonal())


def _neighbours(
    context: sm.Context, rows: Any, classes: Any, weight: float, values: Any, rng: np.random.Generator
) -> Likelihood:
    """Each anchor picks a row from a pool, by softmax over distances, and should pick one like itself."""
    ranks = None if values is None else (np.searchsorted(np.sort(values), values) / len(values)).astype(np.float32)
    games = []
    for _ in range(_POOLS):
        pool = rng.permutation(len(rows))[:_POOL]
        anchors = rng.permutation(np.flatnonzero(np.isin(classes, classes[pool])))[:_MOST_ANCHORS]
        if ranks is None:
            alike = (classes[anchors, None] == classes[pool]).astype(np.float32)
        else:
            alike = np.exp(np.abs(ranks[anchors, None] - ranks[pool]) / np.float32(-_BANDWIDTH))
        A, P = (context.coordinates(rows[each]).astype(np.float32) for each in (anchors, pool))
        games.append((A, P, alike + np.float32(1e-3), np.nonzero(anchors[:, None] == pool)))

    def likelihood(weights: Any, threshold: float) -> tuple[float, Any, float]:
        value, slope, weights = 0.0, np.zeros(len(weights)), weights.astype(np.float32)
        for A, P, alike, itself in games:
            chosen = A @ (2 * P * weights).T - P**2 @ weights
            chosen[itself] = -np.inf
            chosen -= chosen.max(axis=1, keepdims=True)
            np.exp(np.maximum(chosen, -40, out=chosen), out=chosen)
            right = chosen * alike
            total, hit = chosen.sum(axis=1, keepdims=True), right.sum(axis=1, keepdims=True)
            shift = right / hit - chosen / total
            value -= np.log(hit / total).sum(dtype=float)
            slope += shift.sum(axis=0) @ P**2 - 2 * np.einsum("ij,ij->j", shift.T @ A, P)
        return weight * value / _POOLS, weight * slope / _POOLS, 0.0

    return likelihood


def _pairs(context: sm.Context, rng: np.random.Generator) -> list[Likelihood]:
    """A pair is similar with the probability σ(threshold − its squared distance). Random pairs fill a missing side."""
    sides = [(term.pairs, term.weights) for term in context.pairs(classes=False)]
    if not (count := max(len(pairs) for pairs, _ in sides)):
        return []
    size = max(weights.mean() for _, weights in sides if len(weights))
    sides = [
        side if len(side[0]) else (rng.integers(context.count, size=(count, 2)), np.full(count, size)) for side in sides
    ]
    kept = [rng.permutation(len(pairs))[:_MOST_PAIRS] for pairs, _ in sides]
    pairs, shares = (np.concatenate([side[k][own] for side, own in zip(sides, kept, strict=True)]) for k in (0, 1))
    squares = (context.coordinates(pairs[:, 0]) - context.coordinates(pairs[:, 1])) ** 2
    signs, shares = np.repeat([1.0, -1.0], list(map(len, kept))), shares / shares.mean() * _E("PW", 1)

    def likelihood(weights: Any, threshold: float) -> tuple[float, Any, float]:
        margins = signs * (squares @ weights - threshold)
        slopes = shares * signs * expit(margins)
        return float(shares @ np.logaddexp(0, margins)), slopes @ squares, -float(slopes.sum())

    return [likelihood]

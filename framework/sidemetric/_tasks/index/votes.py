"""From comparables to a value or to shares of classes.

A comparable at distance d has the weight (1 − d / d′)², where d′ is the distance of the first row left out. As an
appraiser does, its outcome may first be adjusted for how it differs from the query, by a ridge regression.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from scipy import sparse

from sidemetric._support.linalg import dense
from sidemetric._support.types import Floats, Ints, Progress, no_progress
from sidemetric._tasks.index.likeness import remoteness
from sidemetric._tasks.index.search import Keyed, search

_SIZES = (7, 15, 30, 60, 120)
_MOST_ROWS, _MOST_AXES, _MOST_CLASSES, _FEWEST_ROWS = 10_000, 512, 30, 8
# A value counts for less beyond this many mean deviations from the prediction, so that one odd sale does not decide.
_ROBUST, _REWEIGHINGS = 0.5, 5
# The logarithm of the largest factor, which keeps a query in the wrong units from overflowing.
_MOST_LOG = 5.0


class Recipe(NamedTuple):
    """How many comparables vote, and how their outcomes are adjusted."""

    k: int = 7
    adjustment: Literal["none", "add", "multiply"] = "none"


def recipes(classes: int) -> list[Recipe]:
    """Those to choose from, the plainest first. `classes` is their number, or 0 where the outcome is a number."""
    adjustments: Any = ("none", "add") if classes else ("none", "add", "multiply")
    return [Recipe(k, adjustment) for adjustment in adjustments for k in _SIZES]


class Slopes:
    """Ridge regression on the points: of a number and of its logarithm, or of each class. What it cannot fit is 0."""

    def __init__(self, known: Keyed, outcomes: Any, classes: int) -> None:
        """`outcomes` are those of the whole table."""
        from sklearn.linear_model import RidgeCV

        self._slopes = np.zeros((known.source.points.shape[1], 1 if classes else 2))
        if len(known) < _FEWEST_ROWS or classes > _MOST_CLASSES:
            return
        known = known.take(slice(None, None, 1 + (len(known) - 1) // _MOST_ROWS))
        points, outcomes = known.points, outcomes[known.rows]
        variances = (
            (points**2).mean(axis=0) - points.mean(axis=0) ** 2 if sparse.issparse(points) else points.var(axis=0)
        )
        axes = np.argsort(-variances, kind="stable")[:_MOST_AXES]
        if classes:
            targets = np.eye(classes)[outcomes]
        else:
            targets = np.column_stack([outcomes, np.log(outcomes) if outcomes.min() > 0 else 0 * outcomes])
        penalties = np.logspace(-4, 1, 8) * (len(outcomes) * variances[axes].mean() or 1.0)
        ridge = RidgeCV(penalties, alpha_per_target=not classes).fit(dense(points[:, axes]), targets)
        self._slopes = np.zeros((points.shape[1], targets.shape[1]))
        self._slopes[axes] = np.atleast_2d(ridge.coef_).T

    def at(self, some: Keyed, places: Ints) -> Floats:
        """The trend at these positions, along a new last axis."""
        points, at = some.source.points, some.at[places]
        if 4 * at.size > points.shape[0]:
            return np.asarray(points @ self._slopes)[at]
        return np.asarray(points[at.ravel()] @ self._slopes).reshape(*at.shape, self._slopes.shape[1])


class Vote(NamedTuple):
    """The (queries, k) weights and adjusted outcomes of the comparables, and what they come to.

    `result` is a value for each query, or a share for each query and class. `spread` is the mean deviation of the
    adjusted values, and `voters` their effective number. For classes, `adjusted` is the factor on each weight.
    """

    weights: Floats
    adjusted: Floats
    result: Floats
    spread: Floats
    voters: Floats


@dataclass(frozen=True, eq=False)
class Comparables:
    """Each query's nearest rows of the table, or −1, and how far the trend at the query is above that at each."""

    rows: Ints
    distances: Floats
    outcomes: Any
    shifts: Floats

    @classmethod
    def of(
        cls,
        pool: Keyed,
        asked: Keyed,
        outcomes: Any,
        trend: Slopes,
        k: int = _SIZES[-1],
        progress: Progress = no_progress,
    ) -> Self:
        """Enough of them for k to vote. `outcomes` are those of the whole table."""
        found, distances = search(pool, asked, k + 1, progress)
        shifts = trend.at(asked, np.arange(len(asked))[:, None]) - trend.at(pool, found)
        rows = pool.rows[found]
        return cls(np.where(found < 0, -1, rows), distances, outcomes[rows], np.where(found[..., None] < 0, 0, shifts))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Those of several sets of queries."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def take(self, some: Any) -> "Comparables":
        """Those of some of the queries."""
        return Comparables(*(getattr(self, field.name)[some] for field in fields(self)))

    @property
    def remoteness(self) -> Floats:
        """The mean distance to the nearest few."""
        return remoteness(self.distances)

    def vote(self, recipe: Recipe, classes: int) -> Vote:
        """A query with no comparable gets NaN."""
        weights = _weights(self.distances[:, : recipe.k + 1])
        outcomes, shifts = self.outcomes[:, : recipe.k], self.shifts[:, : recipe.k] * (recipe.adjustment != "none")
        voters = 1 / np.sum(weights**2, axis=1)
        if classes:
            cells = np.arange(len(weights))[:, None] * classes + outcomes
            raw = np.bincount(cells.ravel(), weights.ravel(), len(weights) * classes).reshape(-1, classes)
            # An adjustment moves shares between the comparables' classes. It brings in no class that none of them has.
            shares = np.maximum(raw + np.einsum("qk,qkc->qc", weights, shifts), 1e-3 * raw) * (raw > 0)
            shares /= shares.sum(axis=1, keepdims=True)
            factors = np.take_along_axis(shares / np.where(raw > 0, raw, 1), outcomes, 1)
            return Vote(weights * factors, factors, shares, np.zeros(len(weights)), voters)
        if recipe.adjustment == "multiply":
            values = outcomes * np.exp(shifts[..., 1].clip(-_MOST_LOG, _MOST_LOG))
        else:
            values = outcomes + shifts[..., 0]
        robust, middle = weights, np.vecdot(weights, values)
        spread = np.vecdot(weights, np.abs(values - middle[:, None]))
        for _ in range(_REWEIGHINGS):
            robust = weights / np.hypot(
                1, (values - middle[:, None]) / np.where(spread > 0, _ROBUST * spread, 1)[:, None]
            )
            robust /= robust.sum(axis=1, keepdims=True)
            middle = np.vecdot(robust, values)
        return Vote(robust, values, middle, spread, voters)


def _weights(distances: Floats) -> Floats:
    """For all but the last column, which sets the scale. Where there are too few rows, twice the farthest does."""
    known = np.isfinite(distances)
    farthest = distances.max(axis=1, where=known, initial=0, keepdims=True)
    edge = np.where(known[:, -1:], 1.0001, 2) * np.where(farthest > 0, farthest, 1)
    weights = np.maximum(1 - distances[:, :-1] / edge, 0) ** 2
    return np.asarray(weights / np.where(known[:, :1], weights.sum(axis=1, keepdims=True), np.nan))

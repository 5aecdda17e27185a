"""Choosing a recipe on held-out rows, whose errors then set the ranges and the probabilities.

A metric that was learned from the table's outcomes flatters its own rows, and a model does not say what it was learned
from. So the rows are also predicted under metrics that are learned anew without them, and the worse trial is believed.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
from scipy.optimize import minimize_scalar

from sidemetric._support.types import Floats, Ints, Matrix, Progress
from sidemetric._tasks.index.search import Keyed
from sidemetric._tasks.index.votes import Comparables, Recipe, Slopes, Vote, recipes

#: From rows of the table to learn from, and rows to embed, to the latter's points; None if nothing can be learned.
Refit: TypeAlias = Callable[[Ints, Ints], Matrix | None]

_MOST_HELD = 2_000
# In a small table every row counts, so folds of a fifth would overstate the errors. Its fits are quick, so it has more.
_FOLDS_BY_ROWS = (150, 600), (20, 5)
# Comparables that agree by chance must not give a range of nothing. This share of the mean error is always added.
_LEAST_SPREAD = 0.1


@dataclass(frozen=True, eq=False)
class HeldOutErrors:
    """What held-out rows showed.

    `error` is their mean absolute error, or the share that got the wrong class. `remoteness` is how far each was from
    its comparables. `scores` are their errors in units of `_scale`, in order. `seen` marks the classes that were there.
    """

    recipe: Recipe
    error: float
    remoteness: Floats
    scores: Floats
    seen: Floats
    power: float = 1.0
    #: For each held-out row, in order of time if any: its outcome, prediction, and `_scale` or else probability.
    tried: Floats = field(default_factory=lambda: np.empty((0, 3)))

    @classmethod
    def of(cls, known: Keyed, outcomes: Any, classes: int, refit: Refit, progress: Progress) -> Self:
        """`known` are the rows that may vote, and `outcomes` those of the whole table."""
        seen = np.bincount(outcomes[known.rows], minlength=classes) > 0 if classes else np.empty(0)
        blank = cls(Recipe(), math.nan, np.empty(0), np.empty(0), seen / max(1, seen.sum()))
        trials, truth = _trials(known, outcomes, classes, refit, progress)
        if not len(truth):
            return blank
        choices = recipes(classes)
        losses = np.array([[_loss(trial, recipe, truth, classes) for recipe in choices] for trial in trials])
        worse = int(losses.min(axis=1).argmax())
        trial, recipe = trials[worse], choices[losses[worse].argmin()]
        vote, result = trial.vote(recipe, classes), replace(blank, recipe=recipe, remoteness=trials[0].remoteness)
        if classes:

            def brier(logarithm: float) -> float:
                # The penalty holds the power near 1 where the rows are too few to move it.
                return _brier(replace(result, power=math.exp(logarithm)).probabilities(vote), truth) + logarithm**2 / 4

            power = math.exp(minimize_scalar(brier, bounds=(-5, 2)).x)
            result = replace(result, error=float(np.mean(vote.result.argmax(axis=1) != truth)), power=power)
            shares = result.probabilities(vote)
            return replace(result, tried=np.column_stack([truth, shares.argmax(axis=1), shares.max(axis=1)]))
        misses = np.abs(vote.result - truth)
        result = replace(result, error=float(misses.mean()))
        scale = replace(result, remoteness=trial.remoteness)._scale(vote, trial.remoteness)
        tried = np.column_stack([truth, vote.result, scale])
        return replace(result, scores=np.sort(misses / np.where(scale > 0, scale, 1)), tried=tried)

    def margins(self, vote: Vote, remoteness: Floats, coverage: float) -> Floats:
        """Half the width of each conformal range. It is infinite if too few rows were held out to vouch for it."""
        rank = math.ceil((len(self.scores) + 1) * coverage - 1e-9)
        if rank > len(self.scores):
            return np.full(len(remoteness), np.inf)
        return np.asarray(self.scores[max(rank, 1) - 1] * self._scale(vote, remoteness))

    def probabilities(self, vote: Vote) -> Floats:
        """(queries, classes): the shares, with half a vote spread over all classes, and sharpened or flattened."""
        odds = (vote.result + self.seen / (2 * vote.voters[:, None])) ** self.power
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def _scale(self, vote: Vote, remoteness: Floats) -> Floats:
        """The size of error to expect: more where the comparables disagree, are few, or are far."""
        spread = vote.spread + (_LEAST_SPREAD + 1 / vote.voters) * self.error
        return np.asarray(spread * (1 + remoteness / (self.remoteness.mean() or 1.0)))


def _trials(
    known: Keyed, outcomes: Any, classes: int, refit: Refit, progress: Progress
) -> tuple[list[Comparables], Any]:
    """Held-out rows' comparables under the index's metric, and under refitted ones if it can be, and their outcomes."""

    def tried(space: Keyed, voters: Keyed, train: Ints, held: Ints) -> Comparables:
        trend = Slopes(space.take(train), outcomes, classes)
        return Comparables.of(voters, space.take(held), outcomes, trend)

    folds, given, refitted = _folds(known), list[Comparables](), list[Comparables]()
    for done, (train, held) in enumerate(folds):
        progress("measuring errors", done, len(folds))
        given.append(tried(known, known, train, held))
        if len(refitted) == done and (points := refit(known.rows[train], known.rows)) is not None:
            space = known.placed(points)
            # A new row's comparables are all rows that the metric knows. In a backtest they are all the earlier ones.
            refitted.append(tried(space, space.take(train) if known.times is None else space, train, held))
    progress("measuring errors", len(folds), len(folds))
    if not folds:
        return [], ()
    trials = [Comparables.joined(parts) for parts in (given, refitted) if len(parts) == len(folds)]
    voted = np.all([each.rows[:, 0] >= 0 for each in trials], axis=0)
    truth = outcomes[known.rows[np.concatenate([held for _, held in folds])]]
    return [each.take(voted) for each in trials], truth[voted]


def _folds(known: Keyed) -> list[tuple[Ints, Ints]]:
    """Rows to learn from and rows to hold out: the latest third if there are times, else enough random folds."""
    if (count := len(known)) < 2:
        return []
    if known.times is not None:
        train, held = np.split(np.argsort(known.times, kind="stable"), [count - min(_MOST_HELD, -(-count // 3))])
        return [(train, held)]
    order, size = (
        np.random.default_rng(0).permutation(count),
        min(_MOST_HELD, math.ceil(count / np.interp(count, *_FOLDS_BY_ROWS))),
    )
    parts = [order[start : start + size] for start in range(0, min(count, _MOST_HELD), size)]
    return [(np.delete(np.arange(count), held), held) for held in parts]


def _loss(trial: Comparables, recipe: Recipe, truth: Any, classes: int) -> float:
    result = trial.vote(recipe, classes).result
    return _brier(result, truth) if classes else float(np.abs(result - truth).sum())


def _brier(shares: Floats, truth: Ints) -> float:
    return float(np.sum(shares**2) - 2 * shares[np.arange(len(truth)), truth].sum() + len(truth))

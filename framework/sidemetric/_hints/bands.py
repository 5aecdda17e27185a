"""Rows with a numeric outcome, in bands of like values. They are learned as classes, and judged as numbers."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from sidemetric._hints.classes import Votes
from sidemetric._hints.estimates import Observed
from sidemetric._hints.groups import GroupTerm
from sidemetric._hints.judge import Describe, Judge
from sidemetric._hints.scoring import NEIGHBOR_ERROR, Contest, Fold, Measure, Test
from sidemetric._steps.space import Space
from sidemetric._support.errors import counted
from sidemetric._support.nearest import nearest
from sidemetric._support.sampling import thinned
from sidemetric._support.types import Floats, Ints, Mask
from sidemetric._support.wording import written

_NEIGHBORS = 5
_MOST_REFERENCES = 5_000


@dataclass(frozen=True, eq=False)
class Bands(GroupTerm):
    """Groups whose members each have a value."""

    values: Floats = field(kw_only=True)

    def only(self, hints: Mask) -> Self:
        return replace(super().only(hints), values=self.values[hints])

    def outcome(self) -> Floats:
        return self.values

    def measures(self) -> list[Measure]:
        return super().measures() if self.pulls else [NEIGHBOR_ERROR]

    def tests(self, first_id: int, fold: Fold) -> Iterator[Test]:
        if not self.pulls:
            yield _Forecasts(self.members, self.values, first_id, fold)

    def misfits(self, judge: Judge, labels: Any) -> tuple[Floats, Describe]:
        points, everyone = judge.space.take(self.members), np.ones(len(self), dtype=bool)
        known = np.flatnonzero(thinned(everyone, judge.rng, _MOST_REFERENCES))
        own = np.full(len(self), -1)
        own[known] = np.arange(len(known))
        around = np.median(
            self.values[known[nearest(points[known], points, min(_NEIGHBORS, len(known) - 1), own)[0]]], 1
        )

        def describe(hint: int) -> tuple[int, Ints, str, str]:
            said, found = (
                f"value {written(self.values[hint], 6)}",
                f"its neighbours have about {written(around[hint])}",
            )
            return int(self.members[hint]), self.members[[hint]], said, found

        return np.abs(self.values - around) / (self.values.std() or 1.0) - 1, describe

    def described(self) -> str:
        return f"{counted(len(self), 'item')} with a value"


class _Forecasts(Votes):
    """Each held-out row's value is forecast by the mean of its nearest training rows'."""

    def gains(self, space: Space, *, relative: bool) -> Floats:
        ordered = np.sort(self._classes)
        near, own = (np.searchsorted(ordered, each) for each in (self._votes(space, _NEIGHBORS), self._truth))
        chance = np.abs(near - np.roll(own, len(own) // 2)[:, None]).mean() or 1.0
        return np.asarray(1 - np.abs(near - own[:, None]).mean(axis=1) / chance)

    def guessed(self) -> Floats:
        return np.asarray(np.abs(self._truth - np.median(self._classes)))

    def observe(self, contest: Contest) -> Iterator[tuple[Measure, Observed]]:
        guesses = np.mean(self._votes_in(contest, _NEIGHBORS), axis=2)
        chance = np.abs(self._truth[:, None] - contest.fold.rng.choice(guesses[0], 200)).mean(axis=1)
        yield NEIGHBOR_ERROR, self._observed(np.vstack([np.abs(guesses - self._truth), chance]), self.weights)

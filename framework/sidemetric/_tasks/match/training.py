"""Learning the weights, from the judged pairs and from the matcher's own entities.

The start needs no hints: a pair must be alike beyond the crowd around it, and beyond chance. Each round groups the
records, takes the groups as further hints, and fits the weights again.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from sidemetric._convex.solver import Solver
from sidemetric._support.sampling import thinned
from sidemetric._support.types import Floats, Ints, Mask, Progress
from sidemetric._tasks.match.compare import Compared
from sidemetric._tasks.match.grouping import group
from sidemetric._tasks.match.judged import Judged
from sidemetric._tasks.match.records import Records
from sidemetric._tasks.match.scoring import Chance, Scorer, by_likeness, filled_in, in_context
from sidemetric._tasks.match.weights import fit_weights

_ROUNDS, _FEWEST_LINKS, _SAMPLE, _RIDGE = 3, 5, 1_500, 0.1
# However many links it finds itself, together they count as this many judged pairs.
_OWN_LINKS = 30
# A pair that is unlinked, but with odds above this, may be a missed match, and so teaches nothing.
_UNSURE = -2
# If even the surest of its own links is this doubtful, they may all be look-alikes in a table without duplicates.
_MOST_DOUBT = 0.1
# From this doubt on, it tries a cautious start too.
_SOME_DOUBT = 0.03
# Above this share of crowded entities, two files are not one to one. Titles have more look-alikes than people do.
_CROWDED, _CROWDED_TITLES = 0.12, 0.35


@dataclass(frozen=True)
class Trainer:
    """The compared pairs of some records. With `one_to_one`, those across the two files."""

    records: Records
    compared: Compared
    one_to_one: bool
    solver: Solver
    progress: Progress

    def entities(self, chances: Floats, judged: Judged, threshold: float = 0.5) -> Ints:
        """A number for each record. A judged pair outvotes all others."""
        said, sides = judged.verdicts(self.compared.pairs), self.records.sides if self.one_to_one else None
        votes = np.select([said > 0, said < 0], [1e6, 0], chances)
        return group(self.compared.pairs, votes, len(self.records), threshold, judged.marks, sides)

    @cached_property
    def start(self) -> Scorer:
        """The chance model is fitted by expectation and maximisation, among pairs that are alike."""
        compared, suspects = self.compared, np.array([not self.one_to_one, True, False])
        chance = Chance.fitted(compared, np.zeros(len(compared.pairs)), len(self.records) / 10, self._possible)
        alike = compared.only(by_likeness(compared, suspects) > -10)
        for _ in range(5):
            chances = expit(np.minimum(by_likeness(alike, suspects), chance.odds(alike)))
            chance = Chance.fitted(alike, chances, chances.sum(), self._possible)
        likely = alike.only(np.minimum(by_likeness(alike, np.zeros(3, dtype=bool)), chance.odds(alike)) > 0)
        suspects[1] = _has_relatives(likely.suspect, chance.odds(likely))
        return Scorer(chance, suspects, self.one_to_one, self._usual)

    def trained(self, judged: Judged) -> tuple[Scorer, Floats]:
        """The scorer, and each pair's probability.

        Among many look-alikes, a bold start teaches it that those are matches. Its doubt shows that.
        """
        found = self._trained_from(self.start.bold(self.compared), judged)
        if found[0].doubt > _SOME_DOUBT and not self.one_to_one:
            again = self._trained_from(self.start.cautious(self.compared), judged)
            if again[0].weights is not None and again[0].doubt < found[0].doubt / 4:
                return again
        return found

    def _trained_from(self, odds: Floats, judged: Judged) -> tuple[Scorer, Floats]:
        compared, pairs, rng = self.compared, self.compared.pairs, np.random.default_rng(0)
        said, scorer = judged.verdicts(pairs), self.start
        taught = np.flatnonzero(thinned(said > 0, rng, _SAMPLE) | thinned(said < 0, rng, _SAMPLE))
        # A user who calls a suspect pair the same has said that such pairs may be.
        suspects = scorer.suspects & ~compared.suspect[said > 0].any(axis=0)
        own = odds
        for done in range(_ROUNDS):
            self.progress("learning", done, _ROUNDS)
            linked = np.equal(*self.entities(expit(odds), judged)[pairs.T])
            if linked.sum() < _FEWEST_LINKS or linked.all():
                return self.start, expit(self.start.cautious(compared))
            has_link = np.bincount(pairs[linked].ravel(), minlength=len(self.records)) > 0
            is_clear = linked | (odds < _UNSURE) | (odds > 0) | (self.one_to_one & has_link[pairs].any(axis=1))
            rates = _sampling_rates(linked, expit(own))
            drawn = np.flatnonzero((rng.random(len(pairs)) < rates) & is_clear)
            rows, same = np.r_[taught, drawn], np.r_[said[taught] > 0, linked[drawn]]
            counts = np.r_[np.ones(len(taught)), min(1, _OWN_LINKS / linked.sum()) / rates[drawn]]
            chance = Chance.fitted(compared, linked.astype(float), linked.sum(), self._possible)
            share = max(has_link[self.records.sides == side].mean() for side in np.unique(self.records.sides))
            scorer = Scorer(chance, suspects, self.one_to_one, self._usual, share=float(np.clip(1.5 * share, 0.02, 1)))
            table = filled_in(compared.only(rows), self._usual, chance)
            scorer = replace(scorer, weights=fit_weights(table, same, counts, _RIDGE, self.solver))
            own = scorer.own(compared)
            around = in_context(pairs, own, len(self.records), self.one_to_one)
            weighed = fit_weights(around[rows], same, counts, 3 * _RIDGE, self.solver).odds(around)
            # Where few records have a match, being a record's best candidate is little evidence.
            odds = scorer.guarded(compared, np.minimum(weighed, own + scorer.share * (weighed - own)))
        scorer = scorer.doubting(expit(own)).shifted(odds[taught], said[taught])
        if scorer.doubt > _MOST_DOUBT and not self.one_to_one and np.sum(said > 0) < _FEWEST_LINKS:
            scorer = replace(scorer, trust=0.5)
        return scorer, scorer.chances(odds)

    @property
    def _possible(self) -> float:
        count, right = len(self.records), int(self.records.sides.sum())
        return right * (count - right) if self.one_to_one else count * (count - 1) / 2

    @cached_property
    def _usual(self) -> Floats:
        """A gap counts as half the mean distance: neither agreement nor a difference."""
        sample = self.compared.distances[:: len(self.compared.pairs) // 100_000 + 1]
        return np.asarray(np.nansum(sample, axis=0, dtype=float) / np.isfinite(sample).sum(axis=0).clip(1) / 2)

    def seems_one_to_one(self, judged: Judged) -> bool:
        """Whether few sure entities across the files, and no judged ones, have two records from one file."""
        compared, sides = self.compared, self.records.sides
        sure = group(compared.pairs, expit(self.start.bold(compared) - 4), len(sides), 0.5, {})
        left, right = (np.bincount(sure, sides == side) for side in (0, 1))
        crowded = (left + right)[(left > 0) & (right > 0)] > 2
        most = _CROWDED_TITLES if any(role.is_title for role in self.records.roles) else _CROWDED
        return bool(crowded.sum() <= most * len(crowded)) and not len(judged_twice(judged, sides))


def judged_twice(judged: Judged, sides: Ints) -> Ints:
    """The records that the hints make the same as another of their own file."""
    places = 2 * judged.chained + sides
    return np.flatnonzero(np.bincount(places)[places] > 1)


def _has_relatives(suspect: Mask, odds: Floats) -> bool:
    """Unless likely pairs differ in both name and birthday no more often than two separate slips would explain.

    Such pairs must also have strong evidence in their other fields.
    """
    both, either = suspect[:, 1:].sum(axis=0)
    by_slips = ((either - both) / 2) ** 2 / max(len(suspect) - either, 1)
    return bool(by_slips < 5 or both > 1.5 * by_slips or np.sum(odds[suspect[:, 1]] > 8) < both / 2)


def _sampling_rates(linked: Mask, chances: Floats) -> Floats:
    """The chance that each pair is learned from. Of the unlinked, those that look like matches teach the most."""
    hard = chances * min(10, _SAMPLE / (chances[~linked].sum() + 1e-9))
    return np.where(linked, _SAMPLE / linked.sum(), np.maximum(hard, _SAMPLE / len(linked))).clip(max=1)

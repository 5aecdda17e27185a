"""Judging classes by each row's nearest rows."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from sidemetric._hints.estimates import Observed, incidence
from sidemetric._hints.judge import Describe, Judge
from sidemetric._hints.ranks import share_below
from sidemetric._hints.scoring import ACCURACY, CLASS_AUC, Contest, Fold, Measure, Test
from sidemetric._steps.space import Space
from sidemetric._support.nearest import nearest
from sidemetric._support.sampling import thinned
from sidemetric._support.types import Floats, Ints
from sidemetric._support.wording import written

#: How a hint is said to begin where the name of its class is known.
LABELLED = "labelled "

#: Classes with this much `imbalance` are evened out, as two are where one has under a seventh of the rows.
UNEVEN = 2.0

_NEIGHBORS, _FEWEST_TO_WEIGH, _MOST_IMBALANCE = 5, 20, 12
_MOST_QUERIES, _MOST_VOTERS, _MOST_REFERENCES = 2_000, 10_000, 5_000


def imbalance(classes: Ints) -> tuple[Floats, float]:
    """For each class, a weight for its rows that evens the classes out, and how many rows then count as one (Kish)."""
    weights = 1 / np.maximum(np.bincount(classes), _FEWEST_TO_WEIGH)
    return weights, float(np.mean(weights[classes] ** 2) / np.mean(weights[classes]) ** 2) if len(classes) else 1.0


class Votes(Test):
    """Each held-out row's class or value is guessed from its nearest training rows."""

    def __init__(self, members: Ints, classes: Any, first_id: int, fold: Fold) -> None:
        held = fold.held[members]
        queries = np.flatnonzero(thinned(held, fold.rng, _MOST_QUERIES))
        voters = np.flatnonzero(~held)
        if not fold.for_tuning:  # whose hints are a sample already
            voters = fold.rng.permutation(voters)[:_MOST_VOTERS]
        self._ids, self._count = first_id + queries, len(fold.held)
        self._queries, self._truth = members[queries], classes[queries]
        self._voters, self._classes = members[voters], classes[voters]
        self.weights = np.ones(len(queries) if len(voters) else 0)

    def _votes(self, space: Space, k: int) -> Any:
        k = min(k, len(self._voters))
        return self._classes[space.nearest(self._voters, self._queries, k)]

    def _votes_in(self, contest: Contest, k: int) -> list[Any]:
        """Under each of its spaces, of which the two baselines are often one."""
        found = {key: self._votes(space, k) for key, space in {id(each): each for each in contest.spaces}.items()}
        return [found[id(space)] for space in contest.spaces]

    def _observed(self, values: Floats, weights: Floats) -> Observed:
        return Observed(self._ids, incidence(self._queries[:, None], self._count), weights, values, weights)


class ClassVotes(Votes):
    """Where some class is rare, five neighbours would seldom hold it. So more vote, and the classes count equally."""

    def __init__(self, members: Ints, classes: Ints, first_id: int, fold: Fold) -> None:
        super().__init__(members, classes, first_id, fold)
        self._worth, self._imbalance = imbalance(classes)
        if self._imbalance < UNEVEN:
            self._worth, self._imbalance = np.ones(len(self._worth)), 1.0
        self._many = round(_NEIGHBORS * min(self._imbalance**2, _MOST_IMBALANCE))

    @property
    def tuning_weights(self) -> Floats:
        return np.asarray(self._worth[self._truth])

    @property
    def independent(self) -> float:
        return len(self.weights) / self._imbalance**2

    def gains(self, space: Space, *, relative: bool) -> Floats:
        # Chance is what the same votes would score for a random row, so that favouring a large class gains nothing.
        votes, chance = self._votes(space, self._many), self._shares(self._truth, self.tuning_weights)
        return np.asarray(np.average((votes == self._truth[:, None]) - chance[votes], 1, self._worth[votes]))

    def guessed(self) -> Floats:
        if self._imbalance > 1:
            return np.full(len(self._truth), 0.5)
        return np.asarray(self._truth == np.bincount(self._classes).argmax(), dtype=float)

    def observe(self, contest: Contest) -> Iterator[tuple[Measure, Observed]]:
        if self._imbalance > 1:
            ranks = list(map(self._ranks, self._votes_in(contest, self._many)))
            yield CLASS_AUC, self._observed(np.vstack([*ranks, self.guessed()]), self.tuning_weights)
            return
        # A small class could never win a vote of five.
        k = _NEIGHBORS if np.median(np.bincount(self._classes)[self._classes]) >= _NEIGHBORS else 1
        guesses = []
        for votes in self._votes_in(contest, k):
            winners = (votes[:, :, None] == votes[:, None]).sum(axis=2).argmax(axis=1)  # the nearest settles a tie
            guesses.append(votes[np.arange(len(votes)), winners])
        chance = self._shares(guesses[0], self.weights)[self._truth]
        yield ACCURACY, self._observed(np.vstack([np.equal(guesses, self._truth), chance]), self.weights)

    def _ranks(self, votes: Ints) -> Floats:
        """For each row, the share of rows of other classes that got fewer votes for its class than it did."""
        ranks, worth = np.full(len(votes), 0.5), self.tuning_weights
        for label in np.unique(self._truth):
            if not (own := self._truth == label).all():
                support = (votes == label) @ np.linspace(2, 1, votes.shape[1])
                ranks[own] = share_below(support[own], support[~own], worth[~own])
        return ranks

    def _shares(self, classes: Ints, weights: Floats) -> Floats:
        return np.asarray(np.bincount(classes, weights, len(self._worth)) / weights.sum())


def misfits_of_classes(members: Ints, classes: Ints, judge: Judge, labels: Any) -> tuple[Floats, Describe]:
    """A labelled row should be nearer to its nearest classmates than to as many of its nearest rivals."""
    points = judge.space.take(members)
    # Every class keeps some members among the references, however many rows there are.
    order = np.lexsort((judge.rng.random(len(classes)), classes))
    place = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    quotas = np.maximum(_NEIGHBORS + 1, np.bincount(classes) * _MOST_REFERENCES / len(order))
    known = order[place < quotas[classes[order]]]
    own = np.full(len(members), -1)
    own[known] = np.arange(len(known))

    def side(is_same: bool) -> tuple[Ints, Floats]:
        return nearest(
            points[known], points, _NEIGHBORS, own, lambda q, p: (classes[q] == classes[known[p]]) == is_same
        )

    (mates, to_mates), (rivals, to_rivals) = side(True), side(False)
    both, closest = np.isfinite(to_mates + to_rivals), members[known[[mates[:, 0], rivals[:, 0]]]]
    means = np.sum([to_mates, to_rivals], axis=2, where=both) / np.where(both.any(axis=1), both.sum(axis=1), np.nan)

    def describe(hint: int) -> tuple[int, Ints, str, str]:
        row, (mate, rival) = members[[hint]], judge.names(closest[:, hint])
        if labels is not None:
            among = Counter(labels[members[known[rivals[hint][rivals[hint] >= 0]]]]).most_common(1)[0][0]
            return int(row[0]), row, f"{LABELLED}{labels[row[0]]}", f"sits among {among}"
        near_own, near_rivals = map(written, means[:, hint])
        found = f"{near_own} from its nearest classmates, {near_rivals} from rivals like {rival!r}"
        return int(row[0]), row, f"in the class of {mate!r}", found

    return (means[0] - means[1]) / judge.typical, describe

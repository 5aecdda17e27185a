"""Which pairs to ask a person about, and whether more answers still help."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sidemetric._hints.positions import pair_codes
from sidemetric._support.errors import counted
from sidemetric._support.sampling import random_pairs
from sidemetric._support.types import Ints
from sidemetric._tasks.match.scored import Scored

# Answers that move no more than this share of the other links are not worth a person's time.
_WORTHWHILE = 0.01


class Answer(NamedTuple):
    """Two rows, and whether they are the same."""

    first: int
    second: int
    same: bool


def least_sure(scored: Scored, entities: Ints) -> Ints:
    """The positions of the pairs that are not judged, best first: in turn an unsure match and an unsure non-match.

    The most unsure are often all of one kind. So pairs are drawn by their doubt, and each entity comes up once first.
    """
    places = np.flatnonzero((scored.said == 0) & scored.levels.any(axis=1))
    chances, ends = scored.chances[places], entities[scored.pairs[places]]
    weights = (chances * (1 - chances) + 1e-9) ** 2 * np.sqrt(np.bincount(entities)[ends].prod(axis=1))
    order = np.argsort(np.random.default_rng(0).exponential(size=len(places)) / weights)
    is_match = chances[order] > 0.5
    order = order[np.argsort(np.where(is_match, np.cumsum(is_match), np.cumsum(~is_match)), kind="stable")]
    first = np.full(len(entities), len(order))
    np.minimum.at(first, ends[order], np.arange(len(order))[:, None])
    is_late = (first[ends[order]].min(axis=1) < np.arange(len(order))) | (weights[order] < 1e-3)
    return places[order[np.argsort(is_late, kind="stable")]]


def next_pair(
    best: Ints,
    answers: Sequence[Answer],
    skipped: Sequence[tuple[int, int]],
    sizes: Sequence[int],
    rng: np.random.Generator,
) -> tuple[int, int] | None:
    """The first of the `best` pairs that has not come up, or None if no pair is left. `sizes` are the tables'.

    Where "same" is far ahead, as it is among a few large classes, a random pair teaches more.
    """
    count, same = sum(sizes), sum(each.same for each in answers)
    done = pair_codes(np.array([*(each[:2] for each in answers), *skipped], dtype=np.intp).reshape(-1, 2), count)
    draws = 10 * len(done) + 100
    if len(sizes) == 1:
        drawn = rng.permutation(random_pairs(np.arange(count), draws, rng))
    else:
        across = rng.choice(sizes[0] * sizes[1], min(draws, sizes[0] * sizes[1]), replace=False)
        drawn = np.column_stack([across // sizes[1], sizes[0] + across % sizes[1]])
    pairs = np.vstack([drawn, best] if same > 3 * (len(answers) - same) + 5 else [best, drawn])
    return next(((a, b) for a, b in pairs[~np.isin(pair_codes(pairs, count), done)][:1].tolist()), None)


@dataclass(frozen=True)
class Trend:
    """Among the records that nobody was asked about: the `links`, and how many the `latest` answers `changed`."""

    answers: int
    latest: int
    links: int
    changed: int

    @classmethod
    def between(cls, before: Ints, after: Ints, answers: Sequence[Answer], latest: int) -> "Trend":
        """From the entities before and after those answers."""
        others = np.delete(np.column_stack([before, after]), [row for each in answers for row in each[:2]], axis=0)
        sizes = (np.unique(each, axis=0, return_counts=True)[1] for each in (others[:, 0], others[:, 1], others))
        old, new, both = (int(each @ (each - 1)) // 2 for each in sizes)
        return cls(len(answers), latest, new, old + new - 2 * both)

    @property
    def helping(self) -> bool:
        return self.changed > _WORTHWHILE * self.links

    def __str__(self) -> str:
        finding = "More answers are still helping" if self.helping else "More answers have stopped helping"
        return f"{finding}: the last {self.latest:,} changed {self.changed:,} of {counted(self.links, 'other link')}."

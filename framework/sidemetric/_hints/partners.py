"""Scoring similar pairs by search: is a row's partner among its nearest rows?"""

from collections.abc import Iterator

import numpy as np

from sidemetric._hints.estimates import Observed, incidence
from sidemetric._hints.scoring import RECIPROCAL_RANK, Contest, Fold, Measure, Test
from sidemetric._hints.term import Scatter
from sidemetric._steps.space import Space
from sidemetric._support.sampling import thinned
from sidemetric._support.types import Floats

_MOST_PAIRS, _MOST_RIVALS = 500, 3_000


class Partners(Test):
    """1 / the rank of one row of each pair among the other's neighbours.

    Dissimilar pairs are often chosen as near misses under some distance, and AUC then favours any other. This does not.
    """

    def __init__(self, term: Scatter, fold: Fold, first_id: int) -> None:
        hints, held = term.held_pairs(fold)
        kept = thinned(np.ones(len(held), dtype=bool), fold.rng, _MOST_PAIRS)
        self._ids, self._pairs, self.weights = first_id + hints[kept], held.pairs[kept], held.weights[kept]
        self._count = len(fold.held)
        self._rivals = np.flatnonzero(thinned(np.ones(self._count, dtype=bool), fold.rng, _MOST_RIVALS))

    def gains(self, space: Space, *, relative: bool) -> Floats:
        squared = space.between(self._pairs[:, 0], self._rivals)
        squared[(self._pairs[:, :, None] == self._rivals).any(axis=1)] = np.inf
        return np.asarray(1 / (1 + (squared <= (1 + 1e-9) * space.squared(self._pairs)[:, None]).sum(axis=1)))

    def observe(self, contest: Contest) -> Iterator[tuple[Measure, Observed]]:
        chance = np.full(len(self.weights), np.mean(1 / np.arange(1, len(self._rivals) + 1)))
        values = np.vstack([*(self.gains(space, relative=True) for space in contest.spaces), chance])
        rows = incidence(self._pairs, self._count)
        yield RECIPROCAL_RANK, Observed(self._ids, rows, self.weights, values, self.weights)

"""One fold's contest: the learned distance and the two baselines, each set up on the training items alone."""

from functools import cached_property

import numpy as np

from sidemetric._assess.refit import Refit
from sidemetric._assess.space import Space
from sidemetric._frame.projection import Projection
from sidemetric._support.linalg import reciprocal
from sidemetric._support.types import Floats, Ints
from sidemetric._workflows.task import Task

_SHUFFLES = 8


class Fold:
    """`spaces` are the learned, raw and standardised distances. `task` has one problem, and all the rows."""

    def __init__(self, task: Task, refit: Refit, rng: np.random.Generator, *, rescaled: bool) -> None:
        self.held, self.rng = refit.held, rng
        self._hints, self._rescaled = task.hints[0], rescaled
        self.spaces = (refit.space, *_baselines(task, refit))

    def squared(self, pairs: Ints) -> Floats:
        """(3, m): the pairs' squared distances in each space."""
        return np.array([space.squared(pairs) for space in self.spaces])

    def shuffled(self, pairs: Ints) -> Floats:
        """(several, m): the learned squared distances if the pairs' rows traded places at random."""
        rows, ends = np.unique(pairs.ravel(), return_inverse=True)
        draws = np.concatenate([self.rng.permutation(rows)[ends] for _ in range(_SHUFFLES)])
        return self.spaces[0].squared(draws.reshape(-1, 2)).reshape(_SHUFFLES, -1)

    @cached_property
    def to_units(self) -> Floats | None:
        """(3,): the factors that put squared distances in the user's units; None if no training hint has units."""
        terms = [term for source in self._hints.within(~self.held).sources if source.weight for term in source.terms]
        learned, raw, standardized = (space.unit(terms) for space in self.spaces)
        return None if learned is None else np.array([learned if self._rescaled else 1.0, raw, standardized])

    @cached_property
    def to_unitless(self) -> Floats:
        """(3,): the factors that make the mean squared distance 1."""
        return np.array([1 / space.mean_squared(~self.held) for space in self.spaces])


def _baselines(task: Task, refit: Refit) -> list[Space]:
    model = refit.metric._model
    if task.options.kernel == "precomputed":  # there are no columns, so both are the kernel's own distance
        projections = [task.points.frame.projection] * 2
    else:
        scales = np.ones_like(model.spreads), reciprocal(model.spreads)
        projections = [Projection(model.means, scale) for scale in scales]
    return [Space(task.rows, projection, projection.width) for projection in projections]

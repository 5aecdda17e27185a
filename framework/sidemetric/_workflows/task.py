"""The first half of every job: from the user's arguments to problems."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sidemetric._frame.frame import fit_frame
from sidemetric._frame.points import Points
from sidemetric._problem.formulations import Sums, classic_problem, regularized_problem, regularized_sums
from sidemetric._problem.local import localised, without_nearest
from sidemetric._problem.problem import Problem
from sidemetric._rows.array import ArrayRows
from sidemetric._rows.open import open_rows
from sidemetric._rows.rows import Rows
from sidemetric._support.errors import InputError
from sidemetric._support.types import Mask
from sidemetric._terms.hints import Hints, lower
from sidemetric._terms.items import Items
from sidemetric._tuning.setting import Setting
from sidemetric._tuning.shrinkage import choose_shrinkage
from sidemetric._workflows.options import Options


@dataclass(frozen=True)
class Posed:
    """A problem, with the sums that it was made of and its shrinkage, which is None in the classic formulation."""

    problem: Problem
    sums: Sums
    shrinkage: float | None


class Task:
    """Items, options, and the hints of each problem: one for each attribute, and one for the other constraints."""

    def __init__(self, rows: Rows, options: Options, hints: list[Hints]) -> None:
        self.rows, self.options, self.hints = rows, options, hints

    @classmethod
    def of(cls, X: Any, constraints: Any, options: Options) -> "Task":
        """Open the items and lower the constraints."""
        task = cls(open_rows(X), options, [])
        if len(task.rows) < 2:
            raise InputError(f"there are {len(task.rows)} items; a distance needs at least 2")
        if options.rows_by == "label" and task.rows.index is None:
            raise InputError("rows_by='label' needs a pandas DataFrame, whose index holds the labels")
        task.hints = lower(constraints, task.items)
        for term in (term for hints in task.hints for term in hints.terms):
            task.rows.expect(term.pairs)
        return task

    def items(self) -> Items:
        """A fresh Items, so that no constraint's random draws depend on another's."""
        return Items(self.rows, lambda: self.points, self.options.rows_by, self.options.random_state)

    @property
    def standardise(self) -> bool:
        """Whether columns are standardised. By default wide sparse ones are not: rare words would weigh the most."""
        options = self.options
        unscaled = options.classic or options.kernel == "precomputed" or self.rows.wide_sparse
        return options.scale == "standard" or (options.scale == "auto" and not unscaled)

    @cached_property
    def points(self) -> Points:
        """The items in the frame, which is fitted on first use."""
        options = self.options
        options.tell("reading items", 0, 1)
        frame = fit_frame(
            self.rows,
            standardise=self.standardise,
            normalise=not options.classic,
            kernel=options.kernel,
            kernel_params=options.kernel_params,
            seed=options.random_state,
        )
        points = Points(self.rows, frame)
        options.tell("reading items", 1, 1)
        return points

    def select(self, rows: Mask) -> "Task":
        """The task on just these rows, with the hints that lie wholly among them and a frame of its own."""
        kept = np.flatnonzero(rows)
        chosen = self.rows.select(kept)
        if self.options.kernel == "precomputed":
            chosen = ArrayRows(self.rows.take(kept)[:, kept], None, chosen.index)
        return Task(chosen, self.options, [hints.select(rows) for hints in self.hints])

    def pose(self, hints: Hints) -> Posed:
        """Settle what is automatic, by the core's own numerics, so that every solver gets the same problem."""
        options, points = self.options, self.points
        seed = options.random_state
        if hints.dims is not None:  # an axis or two must part whole classes, and near pairs tell only of their borders
            hints = without_nearest(hints)
        if options.classic:
            return Posed(*classic_problem(localised(hints, points, seed), points), None)
        if isinstance(options.shrinkage, str):
            setting = Setting(seed, self.standardise, points.frame.projection)
            form, shrinkage = choose_shrinkage(hints, points, setting, options.tell)
            return Posed(form.problem(shrinkage), form.shrunk(shrinkage), shrinkage)
        sums, shrinkage = regularized_sums(localised(hints, points, seed), points), float(options.shrinkage)
        return Posed(regularized_problem(sums, shrinkage), sums, shrinkage)

"""Learning again without the held-out items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sidemetric._learn.fit import fit
from sidemetric._learn.options import Options
from sidemetric._learn.task import Data, Task
from sidemetric._model.metric import model_of
from sidemetric._model.model import Model
from sidemetric._steps.choice import asked_for
from sidemetric._steps.features import Features
from sidemetric._steps.space import Projected, Space
from sidemetric._support.errors import InputError, listed, warn
from sidemetric._support.types import Block, Ints, Mask, Matrix, Progress
from sidemetric._support.wording import option

_OF_THE_FRAME = "kernel", "kernel_params", "random_state", "column_weights"


@dataclass(frozen=True)
class Refit:
    """A metric that never saw the rows in `held`, and its distance on all the rows of the task."""

    held: Mask
    model: Model
    #: All the rows of the task, as its encoders read them.
    features: Features
    space: Space


def refits(task: Task, held_out: Sequence[Mask], stage: str, *, helps: bool | None = None) -> Iterator[Refit]:
    """A fit for each held-out set that leaves something to learn from. `helps` is as for `fit`."""
    unverified = 0
    for done, held in enumerate(held_out):
        task.options.tell(stage, done, len(held_out))
        if all(any(term.total_weight for term in hints.within(~held).counted().terms) for hints in task.hints):
            try:
                model = model_of(fit(task.select(~held), on_fold=True, helps=helps))
            except InputError as error:
                raise InputError(f"with one fold of the items held out, {error}") from error
            unverified += model.report.status == "inaccurate"
            features = task.data.features if task.data.is_square else model.open(task.data.features)
            columns = np.flatnonzero(~held) if task.data.is_square else None
            yield Refit(held, model, features, _space(model, features, columns, None))
    task.options.tell(stage, len(held_out), len(held_out))
    if unverified:
        warn(
            f"{unverified} of {len(held_out)} fits on folds were not verified as optimal, so the result may understate "
            f"the metric; raise the solver's {option('max_iter')} or {option('time_limit')}, or try another solver"
        )


def space_of(model: Model, task: Task, *, axes: Ints | None = None) -> Space:
    """The metric on the task's rows, and on just these of its named axes if they are given."""
    return _space(model, model.open(task.data.features), None, axes)


def _space(model: Model, features: Features, columns: Ints | None, axes: Ints | None) -> Space:
    def project(block: Block) -> Matrix:
        points = model.chain.transform(block if columns is None else block[:, columns])
        return points if axes is None or len(axes) == len(model.axis_names) else points[:, axes]

    return Projected(features.rows, project, model.chain.width)


def task_for(model: Model, X: Any, constraints: Any, rows_by: str) -> Task:
    """Items and hints as the model's own fit would have read them."""
    data = data_for(model, X, rows_by)
    return Task.of(data.features, constraints, data.options)


def data_for(model: Model, X: Any, rows_by: str) -> Data:
    """Items with the scaling and kernel of the model's fit. This needs none of the plugins that made the model."""
    asked = {name: value for name, value in model.options.items() if name in _OF_THE_FRAME}
    scale = model.report.options.get("scale", "auto")
    if scale == "auto" and model.report.formulation == "classic":
        scale = "none"
    return Data.of(model.open(X), Options.of({**asked, "scale": scale, "rows_by": rows_by}))


def as_fitted(model: Model, task: Task, progress: Progress | None = None) -> Task:
    """The task with all the options of the model's fit, so that it can be learned again."""
    if model.unsaved:
        raise InputError(
            f"the metric cannot be learned again by folds, because a model file does not hold its "
            f"{listed(model.unsaved)}; use the metric before it is saved, or fresh items"
        )
    options = Options.of({**model.options, "progress": progress})
    features = task.data.features if options.prior else task.data.features.with_encoders(asked_for(options.encode))
    return Task(Data.of(features, options), task.hints)

"""Learning again without the held-out items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sidemetric._assess.reading import counted, total_weight
from sidemetric._assess.space import Space
from sidemetric._metric.metric import Metric
from sidemetric._support.errors import InputError, warn
from sidemetric._support.kinds import kind_of
from sidemetric._support.types import Block, Floats, Ints, Mask
from sidemetric._workflows.learn import fit
from sidemetric._workflows.options import Options
from sidemetric._workflows.task import Task


@dataclass(frozen=True)
class Refit:
    """A metric that never saw the rows in `held`, and its distance on all the rows of the task."""

    held: Mask
    metric: Metric
    space: Space


def refits(task: Task, held_out: Sequence[Mask], stage: str) -> Iterator[Refit]:
    """A fit for each held-out set that leaves something to learn from."""
    unverified = 0
    for done, held in enumerate(held_out):
        task.options.tell(stage, done, len(held_out))
        training = [counted(hints.within(~held)) for hints in task.hints]
        if all(any(total_weight(term) for source in sources for term in source.terms) for sources in training):
            metric = _fitted(task.select(~held))
            unverified += metric.report.status != "optimal"
            columns = np.flatnonzero(~held) if task.options.kernel == "precomputed" else None
            yield Refit(held, metric, space_of(metric, task, columns=columns))
    task.options.tell(stage, len(held_out), len(held_out))
    if unverified:
        warn(
            f"{unverified} of {len(held_out)} fits on folds were not verified as optimal, so the result may understate "
            "the metric; raise the solver's max_iter or time_limit, or try another solver"
        )


def _fitted(task: Task) -> Metric:
    task.options = replace(task.options, progress=None)
    try:
        # Wide data has fewer directions in a fold than in the whole.
        rank = task.points.dimension
        task.hints = [replace(hints, dims=hints.dims and min(hints.dims, rank)) for hints in task.hints]
        if wanted := task.options.n_components:
            axes = sum(hints.dims or rank for hints in task.hints)
            task.options = replace(task.options, n_components=min(wanted, axes))
        return fit(task, quiet=True)
    except InputError as error:
        raise InputError(f"with one fold of the items held out, {error}") from error


def space_of(metric: Metric, task: Task, *, columns: Ints | None = None, axes: Ints | None = None) -> Space:
    """The metric on the task's rows: from just these columns and on just these axes, if they are given."""
    projection = metric._model.projection

    def project(block: Block) -> Floats:
        points = projection(block if columns is None else block[:, columns])
        return points if axes is None else points[:, axes]

    return Space(task.rows, project, projection.width)


def task_for(metric: Metric, X: object, constraints: object, **options: object) -> Task:
    """Items and hints as the metric's own fit would have read them, with the options that shaped it."""
    if not isinstance(metric, Metric):
        raise InputError(f"metric is {kind_of(metric)}; pass the result of learn or load first")
    recorded, kernel = dict(metric._model.options), metric._model.projection.kernel
    if kernel is not None and callable(kernel.function):
        recorded.update(kernel=kernel.function, kernel_params={**recorded["kernel_params"], **kernel.parameters})
    return Task.of(metric._open(X), constraints, Options.of({**recorded, **options}))

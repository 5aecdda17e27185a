"""What a picture is of: the items and hints as the metric sees them, and the rows that are shown."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sidemetric._data.rows import require_finite
from sidemetric._learn.task import Task
from sidemetric._model.metric import Metric, model_of
from sidemetric._support.blocks import row_blocks
from sidemetric._support.linalg import dense
from sidemetric._support.types import Floats, Ints
from sidemetric._tasks.assess.refit import data_for, task_for
from sidemetric.plot._links import Lines

MOST_POINTS = 50_000


def task_of(metric: Metric, X: Any, constraints: Any, rows_by: str) -> Task:
    """The items in the metric's columns and the lowered constraints, if any, as its fit would have read them."""
    model = model_of(metric)
    return Task(data_for(model, X, rows_by), []) if constraints is None else task_for(model, X, constraints, rows_by)


def shown_rows(count: int, links: Sequence[Lines], most: int = MOST_POINTS) -> Ints:
    """The rows to draw, in random order: all, or a sample with the ends of every line."""
    rng = np.random.default_rng(0)
    sample = rng.choice(count, min(count, most), replace=False)
    return rng.permutation(np.unique(np.concatenate([sample, *(each.pairs.ravel() for each in links)])))


def embedded(metric: Metric, task: Task, rows: Ints, axes: slice) -> Floats:
    """Some axes of some rows' embedding, without reading the other rows."""
    chain, order = model_of(metric).chain, np.argsort(rows)
    result = np.empty((len(rows), len(model_of(metric).axis_names[axes])))
    for part in row_blocks(len(rows), task.rows.shape[1]):
        chosen = rows[order[part]]
        block = task.rows.take(chosen)
        with np.errstate(invalid="ignore"):
            result[order[part]] = points = dense(chain.transform(block)[:, axes])
        for bad in np.flatnonzero(~np.isfinite(points).all(axis=1))[:1]:
            require_finite(block[bad : bad + 1], int(chosen[bad]), task.rows.columns)
    return result


def attribute_axes(metric: Metric) -> dict[str | None, slice]:
    """Each attribute's axes. None has the axes that belong to no attribute, if there are any."""
    names, start = list(model_of(metric).axis_names), 0
    blocks: dict[str | None, slice] = {}
    for attribute in (parts := metric.report.parts):
        stop = start + (names[start : start + 1] == [attribute])
        if stop == start:
            while names[stop : stop + 1] == [f"{attribute}_{stop - start + 1}"] and names[stop] not in parts:
                stop += 1
        if stop > start:
            blocks[attribute], start = slice(start, stop), stop
    if start < len(names):
        blocks[None] = slice(start, len(names))
    return blocks


def principal_plane(points: Floats) -> Floats:
    """The points on their first two principal axes."""
    points = points - points.mean(axis=0)
    return np.asarray(points @ np.linalg.eigh(points.T @ points)[1][:, :-3:-1])


def sample_note(shown: int, count: int) -> str:
    return f" ({shown:,} of {count:,})" if shown < count else ""

"""The items under the starting distance, and under the learned one."""

from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from sidemetric._learn.task import Data, Task
from sidemetric._model.metric import Metric
from sidemetric._support.errors import InputError
from sidemetric._support.types import Floats, Ints
from sidemetric.plot._canvas import legend, panels
from sidemetric.plot._cloud import draw_cloud
from sidemetric.plot._colors import coloring
from sidemetric.plot._links import links_of
from sidemetric.plot._scene import embedded, principal_plane, sample_note, shown_rows, task_of


def before_after(
    metric: Metric, X: Any, constraints: Any = None, *, color: Any = None, rows_by: str = "auto", axes: Any = None
) -> NDArray[Any]:
    """Draw the items' first two principal components beside the metric's first two axes.

    Parameters
    ----------
    metric : Metric
    X : (n, columns) items
        Of more than 50,000, a sample is drawn.
    constraints : Constraint, or several, optional
        Hints on the rows of X. Classes are shown by colour, and a sample of the other hints by lines.
    color : (n,) classes or numbers, optional
    rows_by : "auto", "position" or "label"
        As in `learn`.
    axes : two matplotlib Axes, optional

    Returns
    -------
    (2,) array of Axes

    Examples
    --------
    >>> import numpy as np
    >>> import sidemetric as sm
    >>> from sidemetric import plot
    >>> from sidemetric_plugins import Labels
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> labels = Labels(X[:, 0] > 0)
    >>> before, after = plot.before_after(sm.learn(X, labels), X, labels)
    >>> after.figure.savefig("before_after.png")
    """
    task = task_of(metric, X, constraints, rows_by)
    colors, links = coloring(task, color, task.hints), links_of(task.hints)
    rows = shown_rows(len(task.rows), links)
    after, before = embedded(metric, task, rows, slice(2)), principal_components(task, rows)
    before = before[:, : after.shape[1]]
    left, right = both = panels(axes, 2, (11.5, 4.4))
    draw_cloud(left, before, rows, [f"principal component {k + 1}" for k in range(before.shape[1])], colors, links)
    lines = draw_cloud(right, after, rows, metric.axis_names[:2], colors, links)
    start = "standardised columns" if task.data.standardise else "columns as given"
    start = start if task.data.features.encoding.is_linear else "encoded columns"
    start = start if task.options.prior is None else "the prior"
    left.set_title(f"Before: {'the kernel' if task.options.kernel == 'precomputed' else start}")
    right.set_title(f"After: learned metric{sample_note(len(rows), len(task.rows))}")
    legend(right, lines if after.shape[1] == 1 and colors.names else colors.key(right) + lines)
    return both


def principal_components(task: Task, rows: Ints) -> Floats:
    """The first two, under the distance that learning starts from."""
    options = task.options
    if options.prior is None and options.kernel != "precomputed":
        options = replace(options, kernel=None, kernel_params={"rank": 2}, structure="full")
    elif task.data.is_square and len(task.rows) != task.rows.shape[1]:
        raise InputError("with a precomputed kernel, 'before' needs the square matrix of the training items; pass that")
    return principal_plane(Data(task.data.features, replace(options, progress=None)).points.take(rows))

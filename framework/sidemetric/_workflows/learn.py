"""The main job: items and constraints in, a verified Metric out."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sidemetric._frame.projection import Projection
from sidemetric._metric.metric import Metric
from sidemetric._metric.model import Model
from sidemetric._metric.report import Report
from sidemetric._registry.choice import as_solver, choose
from sidemetric._rows.rows import column_name
from sidemetric._solve.axes import collapsed, in_user_units, ordered
from sidemetric._solve.solver import Solver, name_of
from sidemetric._solve.verify import run
from sidemetric._support.errors import InputError, warn
from sidemetric._support.types import Floats, Progress
from sidemetric._terms.conflicts import warn_of_conflicts
from sidemetric._terms.constraint import Constraint
from sidemetric._terms.hints import Hints
from sidemetric._workflows.attributes import axis_names, joined
from sidemetric._workflows.options import Options
from sidemetric._workflows.task import Task


def learn(
    X: Any,
    constraints: Constraint | Iterable[Constraint],
    *,
    solver: str | Solver = "auto",
    formulation: str = "regularized",
    shrinkage: float | str = "auto",
    scale: str = "auto",
    kernel: str | Callable[..., Any] | None = None,
    kernel_params: Mapping[str, Any] | None = None,
    n_components: int | None = None,
    rows_by: str = "auto",
    progress: Progress | None = None,
    random_state: int = 0,
) -> Metric:
    """Learn the distance d(x, y)² = (x − y)ᵀ A (x − y) that respects the constraints.

    Parameters
    ----------
    X : (n, columns) items
        An array or memory map, a pandas or polars frame, a scipy.sparse matrix, a Parquet data set, or a Dask
        collection.
    constraints : Constraint, or several
    solver : str or Solver
        "auto" takes the fastest that can solve the problem.
    formulation : "regularized" or "classic"
        "classic" is the program of Ghodsi, Wilkinson and Southey (2007), whose optimum for pairs has rank one.
    shrinkage : "auto" or float
        How strongly the metric is held to the starting distance. A number gives the plain regularized problem.
        "auto" chooses the number on held-out items, and also weighs, whitens and stretches the pulls and pushes.
    scale : "auto", "standard" or "none"
        "auto" standardises the columns unless the formulation is classic. Use "none" for pixels and embeddings.
    kernel : "rbf", "poly", "cosine", "linear", "precomputed" or callable, optional
        A callable takes two tables of rows and returns the matrix of their kernel values.
    kernel_params : mapping, optional
        The kernel's "gamma", "degree" or "coef0", and "rank", the most directions that the frame keeps.
    n_components : int, optional
        Keep only the first axes.
    rows_by : "auto", "position" or "label"
        How constraints name the rows of a pandas frame.
    progress : callable, optional
        Called as ``progress(stage, done, total)``.
    random_state : int

    Returns
    -------
    Metric
        Its ``report.status`` is "inaccurate", with a warning, if the answer could not be verified as optimal.
    """
    options = Options(
        solver=solver,
        formulation=formulation,
        shrinkage=shrinkage,
        scale=scale,
        kernel=kernel,
        kernel_params=kernel_params,
        n_components=n_components,
        rows_by=rows_by,
        progress=progress,
        random_state=random_state,
    )
    return fit(Task.of(X, constraints, options))


def fit(task: Task, *, quiet: bool = False) -> Metric:
    """Solve a task's problems and build the Metric. `quiet` is for refits on folds, whose warnings would repeat."""
    started, options = time.perf_counter(), task.options
    wanted, points = as_solver(options.solver), task.points
    names = axis_names(task.hints, points.dimension)
    if options.n_components is not None and options.n_components > len(names):
        raise InputError(f"n_components is {options.n_components} but there are only {len(names)} axes; lower it")
    factors, reports = [], {}
    for hints in task.hints:
        factor, report = _solve(task, hints, wanted, quiet)
        factors.append(factor)
        name = hints.attribute or "other"
        reports[name if name not in reports else f"{name} constraints"] = report
    if task.hints[0].attribute is not None:
        factor, report = joined(task.hints, factors, points.covariance, quiet=quiet), _combined(reports)

    frame = points.frame
    constant = () if options.kernel == "precomputed" else np.flatnonzero(frame.spreads == 0)
    report = replace(
        report,
        seconds=time.perf_counter() - started,
        constant_columns=tuple(column_name(task.rows.columns, int(column)) for column in constant),
    )
    projection = _with_settled_signs(frame.projection, factor[:, : options.n_components])
    axes = tuple(names[: options.n_components])
    return Metric(Model(projection, task.rows.columns, frame.means, frame.spreads, axes, report, options.recorded()))


def _solve(task: Task, hints: Hints, wanted: Solver | None, quiet: bool) -> tuple[Floats, Report]:
    started, options, points = time.perf_counter(), task.options, task.points
    if not quiet:
        warn_of_conflicts(hints, task.rows)
    posed = task.pose(hints)
    solver = choose(wanted, posed.problem)
    options.tell("solving", 0, 1)
    outcome = run(solver, posed.problem)
    options.tell("solving", 1, 1)
    factor = ordered(outcome.factor, posed.sums, posed.shrinkage, points)
    where = "" if hints.attribute is None else f"attribute {hints.attribute!r}: "
    if outcome.status != "optimal" and not quiet:
        warn(where + outcome.advice())
    if options.classic and not quiet and collapsed(factor, posed.sums, points):
        warn(f"{where}the embedding collapses to a point; add dissimilar pairs, or use formulation='regularized'")
    report = Report(
        solver=name_of(solver),
        status=outcome.status,
        objective=outcome.certificate.objective,
        gap=outcome.certificate.gap,
        iterations=outcome.iterations,
        seconds=time.perf_counter() - started,
        shrinkage=posed.shrinkage or 0.0,
        formulation=options.formulation,
        rank=points.dimension,
    )
    return (factor if options.classic else in_user_units(factor, posed.sums)), report


def _combined(parts: dict[str, Report]) -> Report:
    reports = list(parts.values())
    return replace(
        reports[0],
        solver=", ".join(dict.fromkeys(report.solver for report in reports)),
        status="optimal" if all(report.status == "optimal" for report in reports) else "inaccurate",
        objective=sum(report.objective for report in reports),
        gap=max(report.gap for report in reports),
        iterations=sum(report.iterations for report in reports),
        shrinkage=max(report.shrinkage for report in reports),
        parts=parts,
    )


def _with_settled_signs(frame: Projection, factor: Floats) -> Projection:
    """The frame followed by the factor, with each axis turned so that its largest loading is positive."""
    projection = frame.then(factor)
    assert projection.basis is not None
    sizes = np.abs(projection.basis)
    # The first of the nearly largest, so that rounding does not settle a tie.
    largest = (sizes >= 0.999 * sizes.max(axis=0)).argmax(axis=0)
    signs = np.where(projection.basis[largest, np.arange(projection.width)] < 0, -1.0, 1.0)
    offset = None if projection.offset is None else projection.offset * signs
    return replace(projection, basis=projection.basis * signs, offset=offset)

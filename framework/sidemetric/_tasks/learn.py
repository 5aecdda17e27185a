"""The main job: items and constraints in, a verified Metric out."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sidemetric._data.rows import column_name
from sidemetric._hints.constraint import Constraint
from sidemetric._model.fingerprint import fingerprint
from sidemetric._model.metric import Metric, model_of
from sidemetric._model.model import Model
from sidemetric._model.report import Report
from sidemetric._objective.problem import Problem
from sidemetric._recipes.formulation import Formulation
from sidemetric._solve.choice import as_solver
from sidemetric._solve.solver import Solver
from sidemetric._support.types import Progress
from sidemetric._tasks.attributes import axis_names, joined
from sidemetric._tasks.options import Options
from sidemetric._tasks.rounds import Solved, hints_of, last_round, merged, screened, solve_rounds
from sidemetric._tasks.task import Task


def learn(
    X: Any,
    constraints: Constraint | Iterable[Constraint],
    *,
    solver: str | Solver = "auto",
    formulation: str | Formulation = "regularized",
    shrinkage: float | str = "auto",
    scale: str = "auto",
    kernel: str | Callable[..., Any] | None = None,
    kernel_params: Mapping[str, Any] | None = None,
    n_components: int | None = None,
    rows_by: str = "auto",
    progress: Progress | None = None,
    random_state: int = 0,
    structure: str = "full",
    prior: Metric | None = None,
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
    formulation : str or Formulation
        The method: "regularized", "whitened", "classic", "lmnn", "itml", "mmc", or a plugin's. With automatic
        shrinkage, "regularized" stands for "whitened", which is built around a closed-form estimate.
    shrinkage : "auto" or float
        How strongly the metric is held to the starting distance. "auto" chooses it on held-out items.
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
    structure : "full" or "columns"
        "columns" learns one weight for each column, so that A is diagonal.
    prior : Metric, optional
        An earlier metric, which takes the place of the starting distance. Its scaling and kernel stay as they are.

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
        structure=structure,
        prior=prior,
    )
    return fit(Task.of(X, constraints, options))


def pose(
    X: Any, constraints: Constraint | Iterable[Constraint], *, attribute: str | None = None, **options: Any
) -> Problem:
    """The Problem that `learn` would hand to its solver, in the last round if the formulation has several.

    Parameters
    ----------
    X, constraints, **options
        As for `learn`.
    attribute : str, optional
        Whose problem, where there are several attributes. By default, that of the constraints beside them.
    """
    task = screened(Task.of(X, constraints, Options.of(options)))
    return last_round(task.data, hints_of(task, attribute))[0].problem


def fit(task: Task, *, on_fold: bool = False) -> Metric:
    """Solve a task's problems and build the Metric.

    A fit `on_fold` is quiet, since its warnings would repeat, and has fewer axes if the fold has fewer directions.
    """
    started, options, problems = time.perf_counter(), task.options, task.hints
    as_solver(options.solver)
    wanted = options.rounds[-1].n_components
    if len(options.rounds) == 1 and not on_fold:  # a mistake in the axes should not wait for the fit
        axis_names(problems, [task.data.points.dimension] * len(problems), wanted)
    answers = [solve_rounds(task.data, hints, quiet=on_fold) for hints in screened(task, quiet=on_fold).hints]
    ranks = [solved.report.rank for solved in answers]
    if on_fold:
        problems = [
            replace(each, dims=each.dims and min(each.dims, rank)) for each, rank in zip(problems, ranks, strict=True)
        ]
    names = axis_names(problems, ranks, None if on_fold else wanted)[:wanted]
    if problems[0].attribute is None:
        chain = answers[0].chain(answers[0].factor)
    else:
        chain = joined(problems, answers, quiet=on_fold)
    columns = task.rows.columns or (options.prior and model_of(options.prior).columns)
    return Metric(
        Model(
            chain.first(wanted),
            columns or None,
            *task.data.moments,
            tuple(names),
            replace(_report(task, answers, cut=len(names) < chain.width), seconds=time.perf_counter() - started),
            options.as_dict("solver", "rows_by", "progress"),
            fingerprint=() if on_fold else fingerprint(task.rows, *task.data.moments),
        )
    )


def _report(task: Task, answers: list[Solved], *, cut: bool) -> Report:
    report = answers[0].report
    if task.hints[0].attribute is not None:
        parts: dict[str, Report] = {}
        for hints, solved in zip(task.hints, answers, strict=True):
            name = hints.attribute or "other"
            parts[name if name not in parts else f"{name} constraints"] = replace(
                solved.report, truncated=(hints.dims or solved.report.rank) < solved.report.rank
            )
        report = replace(
            merged(list(parts.values()), task.data),
            objective=sum(part.objective for part in parts.values()),
            shrinkage=max(part.shrinkage for part in parts.values()),
            parts=parts,
        )
    ignored = () if task.data.is_square or task.options.prior else np.flatnonzero(task.data.moments[1] == 0)
    return replace(
        report,
        constant_columns=tuple(column_name(task.rows.columns, int(column)) for column in ignored),
        truncated=cut or any(part.truncated for part in report.parts.values()),
    )

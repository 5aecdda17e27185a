"""``sidemetric evaluate``."""

from dataclasses import asdict
from typing import Annotated

import typer

from sidemetric._cli.console import Console
from sidemetric._cli.flags import FileFlags, HintFlags, ItemsPath, LearnFlags, SolverName


def evaluate(
    items: ItemsPath,
    hints: HintFlags,
    files: FileFlags,
    *,
    folds: Annotated[int, typer.Option(min=2, metavar="N", help="How many parts to hold out in turn.")] = 5,
    worst: Annotated[int, typer.Option(min=0, metavar="N", help="How many of the worst-fitted hints to list.")] = 5,
    solver: SolverName = "auto",
    learning: LearnFlags,
    console: Console,
) -> None:
    """Tell whether the side information helps.

    Scores the metric that `fit` would learn on held-out items, beside plain Euclidean distance. Then lists the
    columns that it leans on, and the hints that it fits worst.

    \b
    Examples:
      sidemetric evaluate items.csv --id name -c pairs=pairs.csv
      sidemetric evaluate crabs.csv --attribute sp --attribute sex --json
    """
    import sidemetric as sm
    from sidemetric._cli import explain
    from sidemetric._cli.job import prepare
    from sidemetric._cli.settings import solver_of

    chosen = solver_of(solver, learning)
    job = prepare(items, hints, files, learning, console)
    evaluation = sm.evaluate(job.rows, job.constraints, folds=folds, solver=chosen, **job.options)
    metric = sm.learn(job.rows, job.constraints, solver=chosen, **job.options)
    leaning, weights = explain.column_weights(metric, job)
    doubts, misfits = explain.worst_hints(metric, job, worst) if worst else ("", [])
    text = "\n\n".join(filter(None, [str(evaluation), leaning and f"The metric leans on {leaning}.", doubts]))
    data = {"helped": evaluation.helped, "verdict": evaluation.verdict, "scores": list(map(asdict, evaluation.scores))}
    console.show(text, {**job.summary.data, **data, "column_weights": weights, "worst_hints": misfits})

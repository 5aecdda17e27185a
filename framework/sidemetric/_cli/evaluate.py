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
    solver: SolverName = "auto",
    learning: LearnFlags,
    console: Console,
) -> None:
    """Tell whether the side information helps.

    Scores the metric that `fit` would learn on held-out items, beside plain Euclidean distance.

    \b
    Examples:
      sidemetric evaluate items.csv --id name -c pairs=pairs.csv
      sidemetric evaluate crabs.csv --attribute sp --attribute sex --json
    """
    import sidemetric as sm
    from sidemetric._cli.job import prepare
    from sidemetric._cli.settings import solver_of

    chosen = solver_of(solver, learning)
    job = prepare(items, hints, files, learning, console)
    evaluation = sm.evaluate(job.rows, job.constraints, folds=folds, solver=chosen, **job.options)
    data = {"helped": evaluation.helped, "verdict": evaluation.verdict, **asdict(evaluation)}
    console.show(str(evaluation), {**job.summary.data, **data})

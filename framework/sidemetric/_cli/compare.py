"""``sidemetric compare``."""

from dataclasses import asdict
from typing import Annotated

import typer

from sidemetric._cli.console import UNVERIFIED, Console
from sidemetric._cli.flags import FileFlags, HintFlags, ItemsPath, LearnFlags


def compare(
    items: ItemsPath,
    hints: HintFlags,
    files: FileFlags,
    *,
    solvers: Annotated[
        list[str] | None,
        typer.Option(
            "--solver",
            "--solvers",
            metavar="NAME[:OPTION=X]",
            help="A solver to run, with any options of its own. Repeatable; all of them if not given.",
        ),
    ] = None,
    learning: LearnFlags,
    console: Console,
) -> None:
    """Run one problem on several solvers.

    Every answer is verified. The exit code is 3 unless at least two solvers ran and all of them agree.

    \b
    Examples:
      sidemetric compare items.csv --id name -c pairs=pairs.csv
      sidemetric compare items.csv -c labels=kind --solver eigen --solver scs:max_iter=3
    """
    import sidemetric as sm
    from sidemetric._cli.job import prepare
    from sidemetric._cli.settings import assignments, solver_of, solver_options
    from sidemetric._registry.registry import current

    chosen: list[str | sm.Solver] = []
    for text in ",".join(solvers or (current().solvers if solver_options(learning) else ())).split(","):
        name, *own = text.strip().split(":")
        chosen += [solver_of(name, learning, **assignments(own, "--solver"))] if name else []
    job = prepare(items, hints, files, learning, console)
    comparison = sm.compare(job.rows, job.constraints, solvers=chosen or None, **job.options)
    console.show(str(comparison), {**job.summary.data, **asdict(comparison)})
    if not comparison.agree:
        raise typer.Exit(UNVERIFIED)

"""The table of commands, and what happens around each of them."""

import os
from contextlib import ExitStack
from typing import Annotated

import typer

from sidemetric import __version__
from sidemetric._cli.adapt import Adapt
from sidemetric._cli.ask import Ask
from sidemetric._cli.cluster import Cluster
from sidemetric._cli.compare import Compare
from sidemetric._cli.console import Console
from sidemetric._cli.demo import Demo
from sidemetric._cli.evaluate import Evaluate
from sidemetric._cli.fit import Fit
from sidemetric._cli.flags import Command, FileFlags
from sidemetric._cli.neighbors import Neighbors
from sidemetric._cli.plugins import Plugins
from sidemetric._cli.transform import Transform


def _run(command: Command, **_: object) -> None:
    """Run the command that typer has built from the flags."""
    console = Console(command.json, command.quiet)
    with console.running(), ExitStack() as stack:
        # Commands draw only to files. Jupyter sets this to a backend of its own, which matplotlib may refuse to load.
        if (backend := os.environ.pop("MPLBACKEND", None)) is not None:
            stack.callback(os.environ.update, MPLBACKEND=backend)
        if isinstance(command, FileFlags) and command.scheduler is not None:
            from sidemetric._cli.scheduler import connected

            stack.enter_context(connected(command))
        command.run(console)


app = typer.Typer(
    result_callback=_run,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    # Plain help appears in half the time, and prints brackets as they are typed.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"sidemetric {__version__}")
        raise typer.Exit


@app.callback()
def _sidemetric(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Learn a distance between items from what you know about a few of them.

    \b
    Examples:
      sidemetric demo
      sidemetric fit items.csv --id name -c pairs=pairs.csv -o model.npz
      sidemetric neighbors model.npz items.csv -k 3

    \b
    Exit codes: 0 done; 1 failed; 2 bad input; 3 not verified, or solvers disagree; 130 interrupted.
    """


for _command in (Demo, Ask, Fit, Transform, Neighbors, Cluster, Evaluate, Compare, Adapt, Plugins):
    app.command(_command.__name__.lower())(_command)

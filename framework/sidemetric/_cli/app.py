"""The table of commands, and what happens around each of them."""

import os
from collections.abc import Collection
from contextlib import ExitStack
from importlib import import_module
from typing import Annotated

import typer

from sidemetric import __version__
from sidemetric._cli.console import Console
from sidemetric._cli.flags import Command, FileFlags

#: Each command, and the first line of its docstring. The line stands here too so that --help imports no command.
COMMANDS = {
    "demo": "See it work, with no files and no network.",
    "ask": "Show pairs of records in the terminal, and save whether you call them the same.",
    "fit": "Learn a metric from items and side information. With none, save the starting distance.",
    "transform": "Embed items, so that plain distance is the learned one; or apply a search adapter.",
    "neighbors": "List each item's nearest items, by the learned distance.",
    "predict": "Predict a value with a range, or a class with a probability, from comparable items.",
    "like": "Rank the other items by how much they are like some examples.",
    "unusual": "List the items that have no good comparables, the most unusual first.",
    "index": "Save a model with its items, embedded once, or change such an index.",
    "match": "Find the records that describe the same thing, in one file or across two.",
    "cluster": "Put the items in clusters by the learned distance, keeping the hints that say alike or different.",
    "evaluate": "Tell whether the side information helps.",
    "compare": "Run one problem on several solvers.",
    "adapt": "Improve search with stored embeddings, from relevance judgements.",
    "plugins": "List constraint kinds, solvers, losses, formulations, encoders and failed plugins.",
}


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


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"sidemetric {__version__}")
        raise typer.Exit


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


def app_for(words: Collection[str]) -> typer.Typer:
    """The program for a command line with these words.

    Loading commands is the slowest part of starting. One that is not among the words cannot run, so it is only listed.
    """
    app = typer.Typer(
        callback=_sidemetric,
        result_callback=_run,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        # Plain help appears in half the time, and prints brackets as they are typed.
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    for name, summary in COMMANDS.items():
        command = (
            getattr(import_module(f"sidemetric._cli.{name}"), f"{name.title()}Command")
            if name in words
            else lambda: None
        )
        app.command(name, short_help=summary)(command)
    return app

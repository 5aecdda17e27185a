"""The table of commands, and what happens around each of them."""

import dataclasses
import inspect
from collections.abc import Callable
from contextlib import ExitStack
from typing import Annotated, Any

import typer

from sidemetric import __version__
from sidemetric._cli import compare, demo, evaluate, fit, neighbors, plugins, transform
from sidemetric._cli.console import Console

app = typer.Typer(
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


def _add(command: Callable[..., None]) -> None:
    """Register a command. A parameter that is a dataclass stands for its fields, so that commands share flags."""
    own = inspect.signature(command).parameters
    groups = {name: each.annotation for name, each in own.items() if dataclasses.is_dataclass(each.annotation)}
    fields = {name: inspect.signature(own[name].annotation).parameters for name in groups}

    def run(**given: Any) -> None:
        arguments = {name: own[name].annotation(**{key: given.pop(key) for key in fields[name]}) for name in groups}
        console: Console = arguments["console"]
        with console.running(), ExitStack() as stack:
            if "files" in arguments and arguments["files"].scheduler is not None:
                from sidemetric._cli.cluster import connected

                stack.enter_context(connected(arguments["files"]))
            command(**arguments, **given)

    flat = [each for name in own for each in (fields[name].values() if name in groups else [own[name]])]
    flat = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in flat]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__, run.__doc__ = {each.name: each.annotation for each in flat}, command.__doc__
    app.command(command.__name__)(run)


for _command in (
    demo.demo,
    fit.fit,
    transform.transform,
    neighbors.neighbors,
    evaluate.evaluate,
    compare.compare,
    plugins.plugins,
):
    _add(_command)

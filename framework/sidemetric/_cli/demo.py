"""``sidemetric demo``."""

import os
import shlex
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import typer

from sidemetric._cli.console import Console
from sidemetric._cli.flags import Command


@dataclass(frozen=True, kw_only=True)
class Demo(Command):
    """See it work, with no files and no network.

    Writes handwritten digits and some same-or-different answers as CSV, runs `fit` on them, scores digits that the
    fit never saw, and saves a picture.

    \b
    Examples:
      sidemetric demo
      sidemetric demo my-folder
    """

    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="Where to put the files.")] = "sidemetric-demo"

    def run(self, console: Console) -> None:
        import sidemetric as sm
        from sidemetric._cli import digits, main

        console.progress("loading the digits", 0, None)
        sample = digits.Sample.drawn()
        items, pairs, new = map(str, sample.write(Path(self.folder)))
        model, picture = (os.path.join(self.folder, name) for name in ("digits-model.npz", "digits.png"))
        console.say(
            f"{len(sample.known)} handwritten 3s, 8s and 9s, of 64 pixels each, are in {items}.\n"
            f"The fit is not told which is which. It gets {len(sample.pairs)} same-or-different answers, in {pairs}.\n"
        )
        command = [
            "fit",
            items,
            "--id",
            "id",
            "-c",
            f"pairs={pairs}",
            "--scale",
            "none",
            "--n-components",
            "2",
            "-o",
            model,
        ]
        console.say(f"$ sidemetric {shlex.join(command)}")
        if code := main(command + ["--quiet"] * console.quiet):
            raise typer.Exit(code)

        console.progress("scoring and drawing", 0, None)
        metric = sm.load(model)
        scores = sample.scores(metric)
        sample.draw(metric, picture)
        heading = f"Held-out accuracy, on {len(sample.new)} digits that the fit never saw"
        lines = [f"\n{heading}:\n", f"  {'':<38}{'same or different?':>18}{'5 nearest neighbours':>23}"]
        lines += [f"  {name:<38}{each['pairs']:>18.1%}{each['neighbors']:>23.1%}" for name, each in scores.items()]
        data = {
            "command": command,
            "model": model,
            "picture": picture,
            "accuracy": scores,
            "report": asdict(metric.report),
        }
        console.show("\n".join([*lines, f"\nPicture: {picture}"]), data)
        following = ["neighbors", model, items, "--query", new, "--keep", "digit", "-k", "1"]
        console.say(f"Try next: sidemetric {shlex.join(following)}")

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

    Writes a generated table of homes and some same-or-different answers as CSV, runs `fit` on them, scores homes that
    the fit never saw, and saves a picture.

    \b
    Examples:
      sidemetric demo
      sidemetric demo my-folder
    """

    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="Where to put the files.")] = "sidemetric-demo"

    def run(self, console: Console) -> None:
        import sidemetric as sm
        from sidemetric._cli import homes, main

        console.progress("generating the homes", 0, None)
        sample = homes.Sample.drawn()
        items, pairs, new = map(str, sample.write(Path(self.folder)))
        model, picture = (os.path.join(self.folder, name) for name in ("homes-model.npz", "homes.png"))
        console.say(
            f"{len(sample.known)} generated homes, with numbers, categories, dates and gaps, are in {items}.\n"
            f"The fit never sees their price bands, only {len(sample.pairs)} same-or-different answers: {pairs}.\n"
        )
        command = [
            "fit",
            items,
            "--id",
            "id",
            "-c",
            f"pairs={pairs}",
            "--encode",
            "auto",
            "--exclude",
            "band",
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
        heading = f"Held-out accuracy, on {len(sample.new)} homes that the fit never saw"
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
        following = ["neighbors", model, items, "--query", new, "--keep", "band", "-k", "1"]
        console.say(f"Try next: sidemetric {shlex.join(following)}")

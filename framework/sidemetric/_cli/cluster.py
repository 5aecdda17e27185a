"""``sidemetric cluster``."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sidemetric._cli.console import Console
from sidemetric._cli.flags import Command, FileFlags, HintFlags, ItemsPath, Keep, ModelPath, OutputPath
from sidemetric._support.errors import InputError, counted

if TYPE_CHECKING:
    from sidemetric._tasks.cluster.clustering import BrokenHint


@dataclass(frozen=True, kw_only=True)
class Cluster(Command, FileFlags):
    """Put the items in clusters by the learned distance, keeping the hints that say alike or different.

    Lists the hints that it broke, and those that contradict each other.

    \b
    Examples:
      sidemetric cluster model.npz items.csv -c pairs=pairs.csv -o clusters.csv
      sidemetric cluster model.npz items.csv -c labels=kind -k 4 --keep kind --broken broken.csv
    """

    model: ModelPath
    items: ItemsPath
    constraint: Annotated[
        list[str] | None,
        typer.Option(
            "--constraint",
            "-c",
            metavar="KIND=SOURCE",
            help="Pairs, groups or labels to keep, as for `fit`. Repeatable.",
        ),
    ] = None
    weight: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=W", help="The weight of the hints with this SOURCE or KIND, where some must break."),
    ] = None
    unlabeled: Annotated[
        str | None,
        typer.Option(metavar="VALUE", help="A label or group, such as -1, that means that an item has none."),
    ] = None
    n_clusters: Annotated[
        int | None, typer.Option("--n-clusters", "-k", min=1, metavar="N", help="How many; chosen if not given.")
    ] = None
    output: OutputPath = "-"
    keep: Keep = None
    broken: Annotated[str | None, typer.Option(metavar="FILE", help="Also write every broken hint to this table.")] = (
        None
    )

    def run(self, console: Console) -> None:
        import os

        import sidemetric as sm
        from sidemetric._cli import sources
        from sidemetric._cli.embedding import Embedder, carried, labels, open_items
        from sidemetric._cli.job import hints_on
        from sidemetric._cli.output import checked_format, for_a_screen
        from sidemetric._data.files.read import STANDARD
        from sidemetric._data.files.write import write_table
        from sidemetric._model.metric import model_of
        from sidemetric._tasks.cluster.cluster import cluster_points

        asked = HintFlags(constraint=self.constraint, weight=self.weight, unlabeled=self.unlabeled)
        inputs = [self.model, self.items, *(each.source for each in sources.parse(asked) if each.is_file)]
        form = checked_format(self.output, inputs, console)
        if self.broken is not None and (
            self.broken == STANDARD
            or os.path.realpath(self.broken) == os.path.realpath(self.output)
            or checked_format(self.broken, inputs, console) == "npy"
        ):
            raise InputError(f"--broken {self.broken}: those hints need a table of their own, such as broken.csv")
        metric = sm.load(self.model)
        file = open_items(self.items, metric, self, console)
        if form == "npy" and (self.keep or file.names.ids):
            raise InputError(".npy holds only numbers; for ids and kept columns, write .csv or .parquet")
        kept, item_names, heading = carried(file, self.keep), labels(file), file.names.heading or "row"
        if "cluster" in (heading, *kept):
            raise InputError(
                "the output has a column named 'cluster'; rename that column of the items, or leave it out"
            )
        rows, points = Embedder(metric, file, self, console).whole()
        problems, names = hints_on(file, rows, points, asked, self, console), item_names.take(rows)
        console.progress("clustering", 0, None)
        seed = model_of(metric).options.get("random_state", 0)
        result = cluster_points(points, problems, lambda own: names.take(own).to_pylist(), self.n_clusters, seed)
        console.say(str(result))

        table = {heading: names, "cluster": result.labels, **{name: each.take(rows) for name, each in kept.items()}}
        if self.output != STANDARD or not console.json:
            write_table(self.output, [for_a_screen(table, self.output, console)], len(rows), form)
        if self.output != STANDARD:
            console.say(f"Saved {self.output}: {counted(len(rows), 'row')}")
        if self.broken is not None:
            write_table(self.broken, [_as_table(result.broken)], len(result.broken))
            console.say(f"Saved {self.broken}: {counted(len(result.broken), 'broken hint')}")
        if console.json:
            found = {name: value for name, value in vars(result).items() if name != "broken"}
            broken = [{key: value for key, value in asdict(hint).items() if key != "entry"} for hint in result.broken]
            copied = {name: each.take(rows).cast("string").to_pylist() for name, each in kept.items()}
            output = None if self.output == STANDARD else self.output
            console.show("", {"output": output, "items": names.to_pylist(), **found, "broken": broken, "kept": copied})


def _as_table(broken: "tuple[BrokenHint, ...]") -> dict[str, Any]:
    import pyarrow as pa

    columns = {
        "hints": [hint.constraint for hint in broken],
        "a": [str(hint.rows[0]) for hint in broken],
        "b": [str(hint.rows[1]) if len(hint.rows) > 1 else "" for hint in broken],
        "said": [hint.said for hint in broken],
    }
    return {name: pa.array(cells, pa.string()) for name, cells in columns.items()}

"""``sidemetric transform``."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

import typer

from sidemetric._cli.console import Console
from sidemetric._cli.flags import Command, FileFlags, ItemsPath, Keep, ModelPath, OutputPath
from sidemetric._support.errors import InputError, counted

Embedding = StrEnum("Embedding", ["mds", "isomap", "lle", "laplacian", "tsne"])


@dataclass(frozen=True, kw_only=True)
class Transform(Command, FileFlags):
    """Embed items, so that plain distance is the learned one.

    \b
    Examples:
      sidemetric transform model.npz items.csv --keep species -o embedding.csv
      sidemetric transform model.npz vectors.npy -o embedding.npy
      sidemetric transform model.npz items.csv --embedding tsne -o map.csv
    """

    model: ModelPath
    items: ItemsPath
    output: OutputPath = "-"
    keep: Keep = None
    embedding: Annotated[
        Embedding | None, typer.Option(help="Lay the items out by a manifold method that uses the learned distance.")
    ] = None
    embedding_option: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=X", help="Such as n_components=3, n_neighbors=20 or random_state=1. Repeatable."),
    ] = None

    def run(self, console: Console) -> None:
        import numpy as np

        import sidemetric as sm
        from sidemetric._cli.embedding import Embedder, carried, labels, open_items
        from sidemetric._cli.output import checked_format, write_result
        from sidemetric._cli.settings import assignments
        from sidemetric._model.metric import model_of

        if self.output.lower().endswith(".npz") and model_of(metric := sm.load(self.model)).beside:
            return self._write_sparse(metric, console)
        form = checked_format(self.output, [self.model, self.items], console)
        if form == "npy" and self.keep:
            raise InputError(".npy holds only numbers; to keep columns, write .csv or .parquet")
        if self.embedding_option and self.embedding is None:
            raise InputError("--embedding-option needs a method; pass --embedding too")
        metric = sm.load(self.model)
        if model_of(metric).beside and self.embedding is None:
            raise InputError(
                "the model has text, so its embedding is sparse and too wide for a table; write it to a .npz file, "
                "or fit with --n-components. `sidemetric neighbors` needs neither"
            )
        file = open_items(self.items, metric, self, console)
        beside, embedder = carried(file, self.keep), Embedder(metric, file, self, console)
        if self.embedding is None:
            axes, blocks = metric.axis_names, embedder.blocks()
        else:
            layout = embedder.laid_out(self.embedding.value, assignments(self.embedding_option, "--embedding-option"))
            axes, blocks = [f"{self.embedding}_{number + 1}" for number in range(layout[1].shape[1])], iter([layout])
        if file.names.ids is not None or self.missing == "drop":
            beside = {file.names.heading or "row": labels(file), **beside}
        beside = {f"{name}_given" if name in axes else name: values for name, values in beside.items()}

        def with_names() -> Iterator[dict[str, Any]]:
            for rows, coordinates in blocks:
                given = {name: values.take(rows) for name, values in beside.items()}
                yield given | dict(zip(axes, coordinates.T, strict=True))

        def in_place() -> Iterator[dict[str, Any]]:
            """With no ids to go by, a dropped item keeps its row, as NaN."""
            done = 0
            for rows, coordinates in blocks:
                filled = np.full((rows.max(initial=done - 1) + 1 - done, len(axes)), np.nan)
                filled[rows - done] = coordinates
                done += len(filled)
                yield dict(zip(axes, filled.T, strict=True))
            yield dict.fromkeys(axes, np.full(len(file.sheet) - done, np.nan))

        table = in_place() if form == "npy" else with_names()
        write_result(self.output, form, table, len(file.sheet), counted(len(axes), "axis"), console)
        return None

    def _write_sparse(self, metric: Any, console: Console) -> None:
        from scipy import sparse

        from sidemetric._cli.embedding import Embedder, open_items
        from sidemetric._data.files.write import check_output
        from sidemetric._support.atomic import replacing

        check_output(self.output, [self.model, self.items])
        if self.keep or self.embedding or self.missing == "drop":
            raise InputError(".npz holds just a sparse row for each item; leave out --keep, --embedding and --missing")
        points = Embedder(metric, open_items(self.items, metric, self, console), self, console).whole()[1]
        with replacing(self.output) as stream:
            sparse.save_npz(stream, points)
        console.say(f"Saved {self.output}: {counted(points.shape[0], 'sparse row')}, for scipy.sparse.load_npz")
        console.show("", {"output": self.output, "rows": points.shape[0], "columns": None})

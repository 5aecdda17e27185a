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
Role = StrEnum("Role", ["queries", "documents"])


@dataclass(frozen=True, kw_only=True)
class Transform(Command, FileFlags):
    """Embed items, so that plain distance is the learned one; or apply a search adapter.

    An adapter gives float32 vectors. A .npy file holds just those. A table holds the ids and one column of vectors,
    and a .copy file is that table for PostgreSQL's COPY. Here --id may also name a file with an id on each line.

    \b
    Examples:
      sidemetric transform model.npz items.csv --keep species -o embedding.csv
      sidemetric transform model.npz vectors.npy -o embedding.npy
      sidemetric transform model.npz items.csv --embedding tsne -o map.csv
      sidemetric transform adapter.npz documents.parquet --as documents -o documents.copy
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
    role: Annotated[Role | None, typer.Option("--as", help="For a search adapter, what the items are.")] = None

    def run(self, console: Console) -> None:
        import numpy as np

        import sidemetric as sm
        from sidemetric._cli.embedding import Embedder, carried, labels, open_items
        from sidemetric._cli.output import checked_format, write_result
        from sidemetric._cli.settings import assignments
        from sidemetric._model.metric import model_of

        metric = sm.load(self.model)
        if isinstance(metric, sm.Adapter):
            return self._adapt(metric, console)
        if self.role is not None:
            raise InputError(f"--as is for a search adapter, and {self.model} is a metric; leave it out")
        if self.output.lower().endswith(".npz") and model_of(metric).beside:
            return self._write_sparse(metric, console)
        form = checked_format(self.output, [self.model, self.items], console)
        if form == "npy" and self.keep:
            raise InputError(".npy holds only numbers; to keep columns, write .csv or .parquet")
        if self.embedding_option and self.embedding is None:
            raise InputError("--embedding-option needs a method; pass --embedding too")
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

    def _adapt(self, adapter: Any, console: Console) -> None:
        from sidemetric._cli.embedding import carried, labels
        from sidemetric._cli.output import checked_format, write_result
        from sidemetric._cli.scheduler import lazy
        from sidemetric._cli.settings import reading_of
        from sidemetric._cli.vectors import open_vectors, rows_of
        from sidemetric._data.open import open_rows
        from sidemetric._model.adapter import state_of

        if self.role is None:
            raise InputError(f"{self.model} is a search adapter; pass --as queries or --as documents")
        if self.embedding or self.embedding_option or self.missing != "error":
            raise InputError("a search adapter takes no --embedding and no --missing; leave them out")
        form = checked_format(self.output, [self.model, self.items, *filter(None, [self.id])], console)
        if form == "npy" and self.keep:
            raise InputError(".npy holds only numbers; to keep columns, write .parquet or .copy")
        state, role = state_of(adapter), self.role.value
        file = open_vectors(
            self.items, role, reading_of(self), console, ids=self.id, first=self.first_row, notes=state.notes.get(role)
        )
        rows = rows_of(file) if self.scheduler is None else open_rows(lazy(file))
        beside = {} if form == "npy" else {file.names.heading or "row": labels(file), **carried(file, self.keep)}
        beside = {f"{name}_given" if name == "embedding" else name: values for name, values in beside.items()}

        def blocks() -> Iterator[dict[str, Any]]:
            for start, vectors in state.blocks(rows, role):
                console.progress("adapting", start, len(rows))
                yield {name: cells[start : start + len(vectors)] for name, cells in beside.items()} | {
                    "embedding": vectors
                }

        write_result(self.output, form, blocks(), len(rows), counted(state.axes, "dimension"), console)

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

"""``sidemetric transform``."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated, Any

import typer

from sidemetric._cli.console import Console
from sidemetric._cli.flags import Command, FileFlags, ItemsPath, Keep, ModelPath, OutputPath
from sidemetric._support.errors import InputError, counted

Embedding = StrEnum("Embedding", ["mds", "isomap", "lle", "laplacian", "tsne"])
Role = StrEnum("Role", ["queries", "documents"])
#: Blocks of cells or coordinates, each after the positions of its rows.
Blocks = Iterable[tuple[Any, Any]]


@dataclass(frozen=True, kw_only=True)
class TransformCommand(Command, FileFlags):
    """Embed items, so that plain distance is the learned one; or apply a search adapter.

    An adapter gives float32 vectors, from embeddings or from the kind of text that it was fitted on.

    A .npy file holds just those. A table holds the ids and one column of vectors,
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
        import sidemetric as sm
        from sidemetric._cli.items import FileItems
        from sidemetric._cli.output import Output
        from sidemetric._cli.settings import assignments

        model = sm.load(self.model)
        if isinstance(model, sm.Adapter):
            return self._adapt(model, console)
        if self.role is not None:
            raise InputError(f"--as is for a search adapter, and {self.model} is a metric; leave it out")
        if self.embedding_option and self.embedding is None:
            raise InputError("--embedding-option needs a method; pass --embedding too")
        if self.output.lower().endswith(".npz"):
            return self._write_sparse(model, console)
        output = Output(self.output, [self.model, self.items], console)
        items = FileItems.for_model(self.items, model, self, console)
        if self.embedding is None:
            axes, blocks = model.axis_names, self._applied(model.transform, items, items.blocks())
        else:
            X, options = items.table(), assignments(self.embedding_option, "--embedding-option")
            console.progress(f"laying out by {self.embedding}", 0, None)
            with items.placing():
                layout = sm.embed(model, X, self.embedding.value, **options)
            axes = [f"{self.embedding}_{number + 1}" for number in range(layout.shape[1])]
            blocks = iter([(items.file.index.get_indexer(items.index), layout)])
        return self._write(output, items, blocks, axes, counted(len(axes), "axis"))

    def _adapt(self, adapter: Any, console: Console) -> None:
        from sidemetric._cli.items import FileItems, open_sheet
        from sidemetric._cli.output import Output
        from sidemetric._cli.vectors import blocks, dimensions, named
        from sidemetric._model.adapter import state_of

        if self.role is None:
            raise InputError(f"{self.model} is a search adapter; pass --as queries or --as documents")
        if self.embedding or self.embedding_option or self.missing:
            raise InputError("a search adapter takes no --embedding and no --missing; leave them out")
        output = Output(self.output, [self.model, self.items, self.id], console)
        notes, sheet = (
            state_of(adapter).notes.get(self.role, {}),
            open_sheet(self.items, replace(self, id=None), console),
        )
        file, noted = (
            named(sheet, self.role, self.id, self.first_row, notes),
            list(map(str, notes.get("columns") or ())),
        )
        headings = dimensions(file, noted if all(map(sheet.heading, noted)) else None)
        items = FileItems(file, dict(zip(headings, headings, strict=True)), self, console)
        adapted = self._applied(getattr(adapter, self.role), items, blocks(file, headings))
        self._write(output, items, adapted, None, "of embeddings")

    def _applied(self, function: Callable[[Any], Any], items: Any, blocks: Blocks) -> Iterator[tuple[Any, Any]]:
        """The function's result on each block, or on the whole table if a cluster does the work."""
        import numpy as np

        from sidemetric._cli.scheduler import computed

        done = 0
        for result in () if self.scheduler is None else computed(function(items.table())):
            items.console.progress("embedding", done, len(items.file.sheet))
            yield np.arange(done, done := done + result.shape[0]), result
        for rows, block in blocks if self.scheduler is None else ():
            items.console.progress("embedding", int(rows[0]), len(items.file.sheet))
            with items.placing(rows):
                result = function(block)
            yield rows, result

    def _write(self, output: Any, items: Any, blocks: Blocks, axes: list[str] | None, holding: str) -> None:
        """A column for each of `axes`, or with none, one column of vectors."""
        import pandas as pd
        from scipy import sparse

        from sidemetric._data.files.write import vector_column

        index, given, bare = items.file.index, items.carried(self.keep), output.form == "npy"
        if bare and self.keep:
            raise InputError(".npy holds only numbers; to keep columns, write .csv or .parquet")
        if not bare and (items.file.id is not None or self.missing == "drop" or axes is None):
            given = given.drop(columns=(name := index.name or "row"), errors="ignore").reset_index(names=name)
        given = given.rename(columns=lambda name: f"{name}_given" if name in (axes or ["embedding"]) else name)

        def frames() -> Iterator[Any]:
            done = 0
            for rows, points in blocks:
                if sparse.issparse(points):
                    raise InputError(
                        "the model has text, so its embedding is sparse and too wide for a table; write it to a .npz "
                        "file, or fit with --n-components. `sidemetric neighbors` needs neither"
                    )
                frame = pd.DataFrame(points if axes else {"embedding": vector_column(points)}, rows, axes, copy=False)
                if bare:  # with no ids to go by, a dropped item keeps its row, as NaN
                    yield frame.reindex(range(done, done := rows[-1] + 1))
                else:
                    yield pd.concat([given.iloc[rows].set_axis(rows), frame], axis=1)
            if bare and done < len(index):
                yield pd.DataFrame(float("nan"), range(done, len(index)), axes)

        output.stream(frames(), len(index), holding)

    def _write_sparse(self, metric: Any, console: Console) -> None:
        from scipy import sparse

        from sidemetric._cli.items import FileItems
        from sidemetric._data.files.write import check_output
        from sidemetric._support.atomic import replacing

        check_output(self.output, [self.model, self.items])
        if self.keep or self.embedding or self.missing == "drop":
            raise InputError(".npz holds just a sparse row for each item; leave out --keep, --embedding and --missing")
        items = FileItems.for_model(self.items, metric, self, console)
        blocks = self._applied(metric.transform, items, items.blocks())
        points = sparse.vstack([sparse.csr_array(each) for _, each in blocks], format="csr")
        with replacing(self.output) as stream:
            sparse.save_npz(stream, points)
        console.say(f"Saved {self.output}: {counted(points.shape[0], 'sparse row')}, for scipy.sparse.load_npz")
        console.show("", {"output": self.output, "rows": points.shape[0], "columns": None})

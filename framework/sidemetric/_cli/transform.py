"""``sidemetric transform``."""

from collections.abc import Iterator
from typing import Any

from sidemetric._cli.console import Console, counted
from sidemetric._cli.flags import FileFlags, ItemsPath, Keep, ModelPath, OutputPath
from sidemetric._support.errors import InputError


def transform(
    model: ModelPath,
    items: ItemsPath,
    *,
    output: OutputPath = "-",
    keep: Keep = None,
    files: FileFlags,
    console: Console,
) -> None:
    """Embed items, so that plain distance is the learned one.

    \b
    Examples:
      sidemetric transform model.npz items.csv --keep species -o embedding.csv
      sidemetric transform model.npz vectors.npy -o embedding.npy
    """
    import numpy as np

    import sidemetric as sm
    from sidemetric._cli.embedding import Embedder, carried, labels, open_items
    from sidemetric._cli.output import checked_format, write_result

    form = checked_format(output, [model, items], console)
    if form == "npy" and keep:
        raise InputError(".npy holds only numbers; to keep columns, write .csv or .parquet")
    metric = sm.load(model)
    file = open_items(items, metric, files, console)
    axes, blocks = metric.axis_names, Embedder(metric, file, files, console).blocks()

    beside = carried(file, keep)
    if file.names.ids is not None or files.missing == "drop":
        beside = {file.names.heading or "row": labels(file), **beside}
    beside = {f"{name}_given" if name in axes else name: values for name, values in beside.items()}

    def with_names() -> Iterator[dict[str, Any]]:
        for rows, coordinates in blocks:
            yield {name: values.take(rows) for name, values in beside.items()} | dict(
                zip(axes, coordinates.T, strict=True)
            )

    def in_place() -> Iterator[dict[str, Any]]:
        """With no ids to go by, a dropped item keeps its row, as NaN."""
        done = 0
        for rows, coordinates in blocks:
            filled = np.full((rows.max(initial=done - 1) + 1 - done, len(axes)), np.nan)
            filled[rows - done] = coordinates
            done += len(filled)
            yield dict(zip(axes, filled.T, strict=True))
        yield dict.fromkeys(axes, np.full(len(file.sheet) - done, np.nan))

    write_result(
        output,
        form,
        in_place() if form == "npy" else with_names(),
        len(file.sheet),
        counted(len(axes), "axis"),
        console,
    )

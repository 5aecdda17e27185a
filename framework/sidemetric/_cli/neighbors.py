"""``sidemetric neighbors``."""

import os
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from sidemetric._cli.console import Console, counted
from sidemetric._cli.flags import FileFlags, ItemsPath, Keep, ModelPath, OutputPath
from sidemetric._support.errors import InputError


def neighbors(
    model: ModelPath,
    items: ItemsPath,
    *,
    query: Annotated[
        str | None, typer.Option(metavar="FILE", help="Find neighbours for this file's items instead.")
    ] = None,
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="How many neighbours for each.")] = 5,
    output: OutputPath = "-",
    keep: Keep = None,
    files: FileFlags,
    console: Console,
) -> None:
    """List each item's nearest items, by the learned distance.

    A model from `fit --calibrate` also gives the probability that each neighbour is a match.

    \b
    Examples:
      sidemetric neighbors model.npz items.csv -k 3 --keep species
      sidemetric neighbors model.npz items.csv --query new.csv -o matches.csv
    """
    import numpy as np

    import sidemetric as sm
    from sidemetric._cli.embedding import Embedder, carried, labels, open_items
    from sidemetric._cli.output import checked_format, write_result
    from sidemetric._files.read import STANDARD, split_part
    from sidemetric._support.blocks import row_blocks
    from sidemetric._support.nearest import nearest

    if query not in (None, STANDARD) and not os.path.exists(split_part(query or "")[0]):
        raise InputError(
            f"--query takes a file of items, and there is no file {query!r}. For one item's neighbours, leave --query "
            "out and look for its id in the query column, or save its row under the header as a file"
        )
    form = checked_format(output, [model, items, *filter(None, [query])], console)
    metric = sm.load(model)
    file = open_items(items, metric, files, console)
    asking = file if query is None else open_items(query, metric, files, console, need_id=False)
    if form == "npy" and (keep or file.names.ids or asking.names.ids):
        raise InputError(".npy holds only numbers; for ids and kept columns, write .csv or .parquet")
    theirs = carried(file, keep)
    own = theirs if query is None else carried(asking, [name for name in theirs if asking.sheet.heading(name)])
    rows, points = Embedder(metric, file, files, console).whole()
    query_rows, queries = (rows, points) if query is None else Embedder(metric, asking, files, console).whole()
    if k > (most := len(points) - (query is None)):
        raise InputError(
            f"-k is {k} but there {'is' if most == 1 else 'are'} only {counted(most, 'item')} to choose from"
        )
    query_names, names = labels(asking), labels(file)
    curve = metric._model.calibration

    def blocks() -> Iterator[dict[str, Any]]:
        # Each call centres the points afresh, so blocks are tall enough for that to cost little.
        for block in row_blocks(len(queries), k, max(k, min(2**18, 2048 * k))):
            console.progress("searching", block.start, len(queries))
            itself = np.arange(block.start, block.stop) if query is None else None
            found, distances = nearest(points, queries[block], k, itself)
            asked, found = np.repeat(query_rows[block], k), rows[found.ravel()]
            yield {
                "query": query_names.take(asked),
                "rank": np.tile(np.arange(1, k + 1), len(distances)),
                "neighbor": names.take(found),
                "distance": distances.ravel(),
                **({} if curve is None else {"match_probability": curve.probability(distances.ravel())}),
                **{f"query_{name}": values.take(asked) for name, values in own.items()},
                **{f"neighbor_{name}": values.take(found) for name, values in theirs.items()},
            }

    write_result(
        output, form, blocks(), len(queries) * k, f"{k:,} for each of {counted(len(queries), 'item')}", console
    )

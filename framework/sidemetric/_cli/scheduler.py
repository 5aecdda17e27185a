"""``--scheduler``: the items as a Dask array whose chunks the workers read for themselves."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from sidemetric._cli.flags import FileFlags
from sidemetric._data.files.items import ItemFile
from sidemetric._data.typed.column import floats
from sidemetric._support.blocks import row_blocks
from sidemetric._support.errors import InputError, SidemetricError

_CHUNK_CELLS = 2**23


@contextmanager
def connected(flags: FileFlags) -> Iterator[None]:
    """Make the cluster at --scheduler the one that Dask computes on."""
    if flags.missing != "error":
        raise InputError("--missing drop and mean work on one machine; fill the gaps first, or leave --scheduler out")
    try:
        from distributed import Client
    except ImportError:
        raise SidemetricError(
            '--scheduler needs Dask; install it with pip install "sidemetric[dask]", '
            'or in a clone, pip install ".[dask]"'
        ) from None
    try:
        client = Client(flags.scheduler)
    except (OSError, ValueError) as error:
        raise SidemetricError(f"cannot reach a Dask scheduler at {flags.scheduler} ({error}); is it running?") from None
    with client:
        if not client.nthreads():
            raise SidemetricError(f"the cluster at {flags.scheduler} has no workers; start one with `dask worker`")
        yield


def lazy(items: ItemFile) -> Any:
    """The features as a Dask array, with the rows in the order that this process reads them."""
    import dask
    import dask.array

    sheet, width = items.sheet, len(items.features)
    if items.in_dataset:
        groups = [group for file in sheet.dataset.get_fragments() for group in file.split_by_row_group()]
        read = partial(_row_group, sheet.dataset.schema, items.features)
        parts = [(partial(read, group), group.row_groups[0].num_rows) for group in groups]
    elif isinstance(sheet.matrix, np.memmap):
        position = {name: j for j, name in enumerate(sheet.columns)}
        read = partial(_array_rows, os.fspath(sheet.matrix.filename or ""), [position[name] for name in items.features])
        parts = [(partial(read, rows), rows.stop - rows.start) for rows in row_blocks(len(sheet), width, _CHUNK_CELLS)]
    else:
        raise InputError(f"--scheduler: workers cannot read {sheet.source}; use .npy, or Parquet with numeric columns")
    chunks = [dask.array.from_delayed(dask.delayed(read)(), (count, width), float) for read, count in parts if count]
    return dask.array.concatenate(chunks)


def _row_group(schema: Any, columns: list[str], group: Any) -> Any:
    table = group.to_table(schema=schema, columns=columns)
    return np.column_stack(list(map(floats, table.columns)))


def _array_rows(path: str, columns: list[int], rows: slice) -> Any:
    block = np.load(path, mmap_mode="r")[rows]
    return np.asarray(block.reshape(len(block), -1)[:, columns], dtype=float)

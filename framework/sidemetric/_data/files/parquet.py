"""Reading a Parquet file, or a folder of them, a column at a time and only when it is wanted."""

import os
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sidemetric._data.files.column import SAMPLE, Column
from sidemetric._data.files.grid import settle_decimals
from sidemetric._data.files.sheet import Reading, Sheet, unique_headings
from sidemetric._support.errors import InputError


def read_parquet(file: Any, source: str, reading: Reading) -> Sheet:
    """The table at a path or in a stream. A column of equal-length lists, such as embeddings, becomes several."""
    import pyarrow.dataset
    import pyarrow.parquet

    from sidemetric._data.parquet import open_dataset

    on_disk = isinstance(file, str)
    if on_disk:
        # The library's own opener, so that rows come in the order that they do in Python.
        data = pyarrow.dataset.dataset(
            open_dataset(file).files, partitioning="hive", partition_base_dir=os.path.abspath(file)
        )
    else:
        data = pyarrow.dataset.dataset(pyarrow.parquet.read_table(file))
    if not (count := data.count_rows()):
        raise InputError(f"{source} has no rows")
    unique_headings(data.schema.names, source)
    head = _head(data, on_disk)

    def load(name: str, rows: int) -> Any:
        try:
            array = head[name] if rows <= SAMPLE else data.to_table(columns=[name])[name]
            array.validate(full=True)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{source} is damaged in column {name!r}: {error}") from None
        if len(array) < min(rows, count):
            raise InputError(f"{source} is damaged: column {name!r} is shorter than the table")
        return array

    @cache
    def vectors(name: str, width: int, rows: int) -> Any:
        lists = load(name, rows)
        for row in np.flatnonzero(pc.list_value_length(lists).fill_null(0).to_numpy() != width)[:1]:
            raise InputError(
                f"{source}, row {row}, column {name!r}: the list does not have {width} numbers as the first has"
            )
        return pc.list_flatten(lists).to_numpy().reshape(-1, width)

    def entry(name: str, width: int, position: int, rows: int) -> Any:
        return pa.array(vectors(name, width, rows)[:, position])

    columns: dict[str, Column] = {}
    for name in data.schema.names:
        if width := _vector_width(head[name]):
            columns |= {f"{name}_{j}": Column(partial(entry, name, width, j), count) for j in range(width)}
        elif name in ("__index_level_0__", "__null_dask_index__"):
            columns = {"": Column(partial(load, name), count), **columns}
        else:
            columns[name] = Column(partial(load, name), count)
    sheet = Sheet(source, columns, range(count), unit="row", dataset=data if on_disk else None)
    settle_decimals(sheet, reading.decimal, ".")
    return sheet


def _head(data: Any, on_disk: bool) -> dict[str, Any]:
    """The first cells of each column. A data set's own `head` loads a whole row group, which is often the file."""
    import pyarrow.parquet

    head = {}
    if on_disk:
        with pyarrow.parquet.ParquetFile(data.files[0], buffer_size=2**16, pre_buffer=False) as file:
            batch = next(file.iter_batches(SAMPLE), None)
        if batch is not None and len(batch) == SAMPLE:
            own = [field.name for field in batch.schema if field.type == data.schema.field(field.name).type]
            head = {name: pa.chunked_array([batch[name]]) for name in own}
    # What is left: columns that folders' names hold, or all of them if the first file is short.
    if rest := [name for name in data.schema.names if name not in head]:
        table = data.head(SAMPLE, columns=rest, batch_size=SAMPLE, batch_readahead=0, fragment_readahead=1)
        head |= dict(zip(rest, table.columns, strict=True))
    return head


def _vector_width(array: Any) -> int:
    kind = array.type
    if not (pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)):
        return 0
    return (
        len(array[0].as_py() or ())
        if pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type)
        else 0
    )

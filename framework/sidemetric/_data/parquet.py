"""Items held in Parquet files, or in any pyarrow dataset."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from sidemetric._data.columns import match_columns, not_numbers, require_table
from sidemetric._data.pictures import pictures_in
from sidemetric._data.rows import Plan, T
from sidemetric._data.streamed import StreamedRows, within
from sidemetric._data.typed.column import floats, is_number_type
from sidemetric._support.blocks import PRODUCT_CELLS
from sidemetric._support.errors import InputError, listed, warn
from sidemetric._support.types import Block, Ints

# Read for each column at a time. Without a buffer pyarrow loads a whole row group, which may be gigabytes.
_BUFFER_BYTES = 2**16


class ParquetRows(StreamedRows):
    """A pyarrow dataset. Only `columns` are read, and a null is NaN."""

    def __init__(self, dataset: Any, columns: Sequence[str] | None = None) -> None:
        files = getattr(dataset, "files", None)
        self._dataset, self._name = dataset, repr(os.path.commonpath(files)) if files else "the pyarrow dataset"
        with _reading(self._name):
            schema, index = self._dataset.schema, index_columns(self._dataset.schema)
            present = [name for name in schema.names if name not in index] if columns is None else schema.names
            self._names = [present[position] for position in match_columns(present, columns)]
            require_table((0, len(self._names)))
            self._files = _plain_files(dataset, self._names)
            count = self._dataset.count_rows()
            schemas = [schema, *(file.physical_schema for file in self._files or ())]
        narrow = [_fits_float32(name, each.field(name).type) for each in schemas for name in self._names]
        super().__init__((count, len(self._names)), np.float32 if all(narrow) else float, tuple(self._names))

    @cached_property
    def labels(self) -> Any:
        if not (index := index_columns(self._dataset.schema)):
            return stored_range(self._dataset.schema, len(self))
        with _reading(self._name):
            return self._dataset.to_table(columns=index).to_pandas().index

    def _stream(self, plan: Plan[T], rows: Ints | None) -> Iterator[T]:
        for start, batch in self._batches(rows):
            span, local = within(rows, start, start + len(batch))
            if span.stop > span.start:
                yield plan(span)(self._as_block(batch, local))

    def _batches(self, rows: Ints | None) -> Iterator[tuple[int, Any]]:
        """Record batches and their first rows. Row groups with no wanted row are skipped."""
        size, start = max(1, PRODUCT_CELLS // self.shape[1]), 0
        with _reading(self._name):
            if self._files is None:
                for batch in self._dataset.to_batches(
                    columns=self._names, batch_size=size, batch_readahead=1, fragment_readahead=1
                ):
                    yield start, batch
                    start += len(batch)
            for file in self._files or ():
                with file.open() as opened:
                    reader = pq.ParquetFile(opened, buffer_size=_BUFFER_BYTES, pre_buffer=False)
                    if not reader.metadata.equals(file.metadata):
                        raise self._changed()
                    for group in file.row_groups:
                        span = within(rows, start, start + group.num_rows)[0]
                        if span.stop == span.start:
                            start += group.num_rows
                            continue
                        for batch in reader.iter_batches(size, [group.id], self._names):
                            yield start, batch
                            start += len(batch)
        if start != len(self):
            raise self._changed()

    def _as_block(self, batch: Any, local: slice | Ints) -> Block:
        if not isinstance(local, slice):
            batch = batch.take(local)
        block = np.empty((self.shape[1], len(batch)), self._dtype)
        for values, name in zip(block, self._names, strict=True):
            column = batch.column(name)
            values[:] = column.to_numpy(zero_copy_only=False) if pa.types.is_floating(column.type) else floats(column)
        return block.T

    def _changed(self) -> InputError:
        return InputError(f"{self._name} changed while it was being read; run again once it is complete")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} cannot be read as Parquet ({error}); check the files") from None


def dataset_of(X: Any) -> Any:
    """The dataset of a Parquet path, or of Arrow data that can be read more than once. None for anything else."""
    if not isinstance(X, str | os.PathLike):
        return X if isinstance(X, ds.Dataset) else ds.dataset(X) if isinstance(X, pa.Table | pa.RecordBatch) else None
    with _reading(repr(os.fspath(X))):
        is_parquet = not pictures_in(os.fspath(X)) if os.path.isdir(X) else os.path.isfile(X) and _ends_as_parquet(X)
        return open_dataset(X, folder_names=True) if is_parquet else None


def first_rows(dataset: Any, count: int) -> Any:
    """A pandas frame of a dataset's start. A plain file's row group, which may be gigabytes, is not read whole."""
    with _reading("the pyarrow dataset"):
        if files := _plain_files(dataset, dataset.schema.names):
            with files[0].open() as opened:
                reader = pq.ParquetFile(opened, buffer_size=_BUFFER_BYTES, pre_buffer=False)
                if reader.metadata.num_rows >= count and reader.schema_arrow == dataset.schema:
                    return as_pandas(pa.Table.from_batches([next(reader.iter_batches(count))]))
        return as_pandas(dataset.head(count, batch_readahead=1, fragment_readahead=1))


def as_pandas(table: Any) -> Any:
    """An Arrow table as pandas wrote it. Arrow itself restores a categorical only if its levels are text."""
    frame = table.to_pandas(integer_object_nulls=True)
    for column in (table.schema.pandas_metadata or {}).get("columns", []):
        if (
            column["pandas_type"] == "categorical"
            and (name := column["name"]) in frame
            and frame[name].dtype != "category"
        ):
            frame[name] = (
                frame[name]
                .astype("category")
                .cat.set_categories(sorted(frame[name].dropna().unique()), ordered=column["metadata"]["ordered"])
            )
    return frame


def _plain_files(dataset: Any, names: Sequence[str]) -> list[Any] | None:
    """The Parquet files, if reading them is reading the dataset: no filter, and no column from elsewhere."""
    if not isinstance(getattr(dataset, "format", None), ds.ParquetFileFormat):
        return None
    try:
        files = list(dataset.get_fragments())
    except ValueError:  # pyarrow does not list the files of a filtered dataset
        return None
    return files if all(set(names) <= set(file.physical_schema.names) for file in files) else None


def _ends_as_parquet(path: str | os.PathLike[str]) -> bool:
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - 4))
        return file.read() == b"PAR1"


def open_dataset(path: str | os.PathLike[str], *, folder_names: bool = False) -> Any:
    """The pyarrow dataset of a local file or folder, with its files in the order in which pandas reads them.

    With `folder_names`, those such as year=2024 give columns too.
    """
    name = os.fspath(path)
    if not os.path.exists(name):
        raise InputError(f"there is no file or folder {name!r}; give the items, or the path of Parquet data")
    layout = {"format": "parquet", "partitioning": "hive" if folder_names else None}
    dataset = ds.dataset(os.path.abspath(name), **layout)
    if not dataset.files:
        raise InputError(f"the folder {name!r} holds no files; give the path of Parquet data")
    if dataset.files != sorted(dataset.files, key=lambda file: re.sub(r"\d+", lambda m: m[0].zfill(20), file)):
        order = listed((os.path.relpath(file, name) for file in dataset.files), 4)
        warn(
            f"the files of {name!r} are read in alphabetical order ({order}), which is not the order of their "
            "numbers; if row numbers assume that, pad the numbers with zeros, or pass pyarrow.dataset.dataset(files)"
        )
    schema, own = dataset.schema, []
    for file in dataset.get_fragments():
        own += [] if file.physical_schema in own else [file.physical_schema]
    for number, field in enumerate(schema) if len(own) > 1 else ():
        if kinds := [each.field(field.name).type for each in own if field.name in each.names]:
            schema = schema.set(number, pa.field(field.name, _common_type(kinds)))
    return dataset if len(own) == 1 else ds.dataset(os.path.abspath(name), schema, **layout)


def _common_type(kinds: list[Any]) -> Any:
    """The type that holds a column of every file. pyarrow would take the first file's, and round or refuse the rest."""
    try:
        return pa.unify_schemas([pa.schema({"": kind}) for kind in kinds], promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.float64() if all(map(is_number_type, kinds)) else kinds[0]


def require_one_type(dataset: Any, name: str, source: str) -> None:
    """Raise if a column's type differs between files, which explains a failure to read it better than damage does."""
    files = dataset.get_fragments() if isinstance(dataset, ds.FileSystemDataset) else ()
    kinds = {file.physical_schema.field(name).type: file.path for file in files if name in file.physical_schema.names}
    if len(kinds) > 1:
        which = " and ".join(f"{kind} in {os.path.basename(path)}" for kind, path in kinds.items())
        raise InputError(f"{source}: column {name!r} is {which}; write every file with one type")


def index_columns(schema: Any) -> list[str]:
    """The columns in which pandas stored an index."""
    return [name for name in (schema.pandas_metadata or {}).get("index_columns", []) if name in schema.names]


def stored_range(schema: Any, count: int) -> Any:
    """The index of `count` rows that pandas stored as a range, in no column; None if it is just the row numbers."""
    for entry in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(entry, dict) and (entry["name"], entry["start"], entry["step"]) != (None, 0, 1):
            import pandas as pd

            index = pd.RangeIndex(entry["start"], entry["stop"], entry["step"], name=entry["name"])
            return index if len(index) == count else None
    return None


def _fits_float32(name: str, kind: Any) -> bool:
    """Whether float32 holds every value of a column's type, which must be numeric."""
    if kind == pa.null():  # one file's column of gaps
        return True
    if not is_number_type(kind):
        raise not_numbers(name, kind)
    return bool(kind.bit_width <= (32 if pa.types.is_floating(kind) else 16))

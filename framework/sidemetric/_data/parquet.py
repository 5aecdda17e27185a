"""Items held in Parquet files, or in any pyarrow dataset."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from sidemetric._data.columns import match_columns, not_numbers, require_table
from sidemetric._data.rows import Plan, T
from sidemetric._data.streamed import StreamedRows, within
from sidemetric._support.blocks import PRODUCT_CELLS
from sidemetric._support.errors import InputError, listed, warn
from sidemetric._support.types import Block, Ints

# Read for each column at a time. Without a buffer pyarrow loads a whole row group, which may be gigabytes.
_BUFFER_BYTES = 2**16


class ParquetRows(StreamedRows):
    """A Parquet file or folder, or a pyarrow dataset or table. Only `columns` are read, and a null is NaN."""

    def __init__(self, source: Any, columns: Sequence[str] | None = None) -> None:
        is_path = isinstance(source, str | os.PathLike)
        self._name = repr(os.fspath(source)) if is_path else "the pyarrow dataset"
        with self._reading():
            if is_path:
                source = open_dataset(source)
            self._dataset = source if isinstance(source, ds.Dataset) else ds.dataset(source)
            schema = self._dataset.schema
            present = _data_columns(schema) if columns is None else schema.names
            self._names = [present[position] for position in match_columns(present, columns)]
            require_table((0, len(self._names)))
            self._files = self._plain_files()
            count = self._dataset.count_rows()
            schemas = [schema, *(file.physical_schema for file in self._files or ())]
        narrow = [_fits_float32(name, each.field(name).type) for each in schemas for name in self._names]
        super().__init__((count, len(self._names)), np.float32 if all(narrow) else float, tuple(self._names))

    def _stream(self, plan: Plan[T], rows: Ints | None) -> Iterator[T]:
        for start, batch in self._batches(rows):
            span, local = within(rows, start, start + len(batch))
            if span.stop > span.start:
                yield plan(span)(self._as_block(batch, local))

    def _plain_files(self) -> list[Any] | None:
        """The Parquet files, if reading them is reading the dataset: no filter, and no column from elsewhere."""
        if not isinstance(getattr(self._dataset, "format", None), ds.ParquetFileFormat):
            return None
        try:
            files = list(self._dataset.get_fragments())
        except ValueError:  # pyarrow does not list the files of a filtered dataset
            return None
        return files if all(set(self._names) <= set(file.physical_schema.names) for file in files) else None

    def _batches(self, rows: Ints | None) -> Iterator[tuple[int, Any]]:
        """Record batches and their first rows. Row groups with no wanted row are skipped."""
        size, start = max(1, PRODUCT_CELLS // self.shape[1]), 0
        with self._reading():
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
            values[:] = batch.column(name).to_numpy(zero_copy_only=False)
        return block.T

    def _changed(self) -> InputError:
        return InputError(f"{self._name} changed while it was being read; run again once it is complete")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self._name} cannot be read as Parquet ({error}); check the files") from None


def open_dataset(path: str | os.PathLike[str]) -> Any:
    """The pyarrow dataset of a local file or folder, with its files in the order in which pandas reads them."""
    name = os.fspath(path)
    if not os.path.exists(name):
        raise InputError(f"there is no file or folder {name!r}; give the items, or the path of Parquet data")
    dataset = ds.dataset(os.path.abspath(name), format="parquet")
    if not dataset.files:
        raise InputError(f"the folder {name!r} holds no files; give the path of Parquet data")
    if dataset.files != sorted(dataset.files, key=lambda file: re.sub(r"\d+", lambda m: m[0].zfill(20), file)):
        order = listed((os.path.relpath(file, name) for file in dataset.files), 4)
        warn(
            f"the files of {name!r} are read in alphabetical order ({order}), which is not the order of their "
            "numbers; if row numbers assume that, pad the numbers with zeros, or pass pyarrow.dataset.dataset(files)"
        )
    return dataset


def _data_columns(schema: Any) -> list[str]:
    """The column names, without those in which pandas stored an index."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in schema.names if name not in index]


def _fits_float32(name: str, kind: Any) -> bool:
    """Whether float32 holds every value of a column's type, which must be numeric."""
    if pa.types.is_floating(kind):
        return bool(kind.bit_width <= 32)
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind):
        return bool(kind.bit_width <= 16)
    raise not_numbers(name, kind)

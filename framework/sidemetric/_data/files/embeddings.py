"""A Parquet column with an embedding in each cell, read in blocks."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sidemetric._data.files.sheet import Sheet
from sidemetric._data.rows import Plan, T
from sidemetric._data.streamed import StreamedRows, within
from sidemetric._support.blocks import PRODUCT_CELLS
from sidemetric._support.errors import InputError
from sidemetric._support.types import Ints


class ListRows(StreamedRows):
    """The lists under one heading of a sheet that has a data set. A null within a list is NaN."""

    def __init__(self, sheet: Sheet, heading: str) -> None:
        self._sheet, self._heading = sheet, heading
        wide = sheet.dataset.schema.field(heading).type.value_type.bit_width > 32
        super().__init__((len(sheet), len(sheet.vectors[heading])), float if wide else np.float32, None)

    def _stream(self, plan: Plan[T], rows: Ints | None) -> Iterator[T]:
        start, width = 0, self.shape[1]
        for lists in self._batches():
            for row in np.flatnonzero(pc.list_value_length(lists).fill_null(0).to_numpy() != width)[:1]:
                fault = f"the cell does not have {width:,} numbers; embed it again, or leave it out"
                raise self._sheet.error(start + row, self._heading, fault)
            span, local = within(rows, start, start + len(lists))
            start += len(lists)
            if span.stop > span.start:
                block = lists.flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
                yield plan(span)(block[local].astype(self._dtype, copy=False))

    def _batches(self) -> Iterator[pa.Array]:
        try:
            for path in self._sheet.dataset.files:
                with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
                    for batch in file.iter_batches(max(1, PRODUCT_CELLS // self.shape[1]), columns=[self._heading]):
                        yield batch[self._heading]
        except (pa.ArrowException, OSError, KeyError) as error:
            raise InputError(f"{self._sheet.source} is damaged in column {self._heading!r}: {error}") from None

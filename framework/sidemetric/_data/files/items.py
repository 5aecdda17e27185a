"""A file of items: their ids, and their columns in memory or left on disk."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sidemetric._data.files.frame import as_frame, id_index, of_arrow
from sidemetric._data.files.parquet import batches
from sidemetric._data.files.sheet import Sheet
from sidemetric._data.open import open_rows
from sidemetric._data.pictures import located
from sidemetric._data.rows import Plan, Rows, T
from sidemetric._data.streamed import StreamedRows, within
from sidemetric._data.table.item_names import ItemNames
from sidemetric._data.typed.column import Column
from sidemetric._data.typed.vectors import entries, holds_vectors
from sidemetric._support.blocks import PRODUCT_CELLS, row_blocks
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Ints

#: A Parquet data set with more cells than this is left on disk.
MOST_CELLS_LOADED = 2**25


class ItemFile:
    """A sheet whose rows go by the ids in the column `id`, or else by their numbers from `first`."""

    def __init__(self, sheet: Sheet, id: str | None, first: int | None) -> None:
        self.sheet, self.id = sheet, id
        if id is None:
            self.index = pd.RangeIndex(first or 0, (first or 0) + len(sheet))
            self.names = ItemNames(len(sheet), first=first, rival=self._column_of_ids)
        else:
            self.index = id_index(sheet, id)
            self.names = ItemNames(len(sheet), self.index.tolist(), heading=self.index.name)

    def frame(self, headings: Sequence[str], as_text: Collection[str] = ()) -> Any:
        """These columns in memory, under the items' names."""
        return as_frame(self.sheet, headings, as_text).set_axis(self.index)

    def unloaded(self, headings: Sequence[str]) -> Any:
        """These columns as the array that the file holds, or as a data set if it is large; otherwise None."""
        if self._in_dataset(headings) and len(self.sheet) * len(headings) > MOST_CELLS_LOADED:
            schema = self.sheet.dataset.schema
            return self.sheet.dataset.replace_schema(pa.schema(map(schema.field, headings), schema.metadata))
        if (chosen := self.in_matrix(headings)) is None:
            return None
        matrix = self.sheet.matrix
        if chosen == list(range(chosen[0], chosen[-1] + 1)):
            return matrix[:, chosen[0] : chosen[-1] + 1]
        require_memory(matrix.itemsize * len(matrix) * len(chosen), "these columns", "choose columns that are adjacent")
        return matrix[:, chosen]

    def in_matrix(self, headings: Sequence[str]) -> list[int] | None:
        """The places of these columns in the file's array; None unless all are there."""
        return [self._places[name] for name in headings] if {*headings} <= self._places.keys() else None

    def blocks(self, headings: Sequence[str], as_text: Collection[str] = ()) -> Iterator[tuple[Ints, Any]]:
        """Each block's positions and its cells: an array if the file holds one, and otherwise a DataFrame."""
        size, start = max(1, min(2**16, PRODUCT_CELLS // len(headings))), 0
        if self._in_dataset(headings):
            tables = map(of_arrow, batches(self.sheet, headings, size))
            parts = map(partial(located, folder=self.sheet.folder, as_written=as_text), tables)
        else:
            whole = self.unloaded(headings)
            cells = self.frame(headings, as_text).iloc if whole is None else whole
            parts = map(cells.__getitem__, row_blocks(len(self.sheet), 1, size))
        for part in parts:
            yield np.arange(start, start + len(part)), part
            start += len(part)

    def spread(self, heading: str) -> list[str]:
        """Give each entry of a column v of vectors a column, v_0, v_1 and so on, and return those headings."""
        parts = entries(self.sheet[heading], partial(self._fault, heading))
        columns: dict[str, Column] = {f"{heading}_{number}": part for number, part in enumerate(parts)}
        self.sheet.columns |= columns
        return list(columns)

    def vectors(self, headings: Sequence[str]) -> Rows:
        """The embeddings in one column of vectors, or in a column for each dimension."""
        if len(headings) == 1 and holds_vectors(column := self.sheet[headings[0]]):
            if self._in_dataset(headings) and not column.is_text:
                return _ListRows(self.sheet, headings[0])
            return open_rows(self.frame(self.spread(headings[0])).to_numpy())
        return open_rows(self.frame(headings) if (whole := self.unloaded(headings)) is None else whole)

    def texts(self, headings: Sequence[str]) -> Any:
        """The cells of these columns with spaces between, as a Series under the items' names."""
        cells = zip(*(self.sheet[heading].text() for heading in headings), strict=True)
        return pd.Series([" ".join(filter(None, row)) for row in cells], self.index)

    @cached_property
    def _places(self) -> dict[str, int]:
        width = 0 if self.sheet.matrix is None else self.sheet.matrix.shape[1]
        return dict(zip(self.sheet.columns, range(width), strict=False))

    def _in_dataset(self, headings: Sequence[str]) -> bool:
        return self.sheet.dataset is not None and {*headings} <= {*self.sheet.dataset.schema.names}

    def _fault(self, heading: str, row: int, message: str) -> Any:
        return self.sheet.error(row, heading, message)

    def _column_of_ids(self, cells: set[str]) -> str | None:
        """A column that holds all these cells and could be ids. One that is the row numbers themselves is none."""
        for name in (name for name in self.sheet.columns if name not in self._places):
            sample = self.sheet[name].sample
            measured = any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in sample)
            if not measured and len(set(sample)) == len(sample) and sample != list(map(str, range(len(sample)))):
                ids = set(self.sheet[name].text())
                if len(ids) == len(self.sheet) and cells <= ids:
                    return name or "column1"
        return None


class _ListRows(StreamedRows):
    """A Parquet column with an embedding in each cell, read in blocks. A null within a list is NaN."""

    def __init__(self, sheet: Sheet, heading: str) -> None:
        self._sheet, self._heading, first = sheet, heading, sheet[heading].head
        width = max(pc.list_value_length(first).drop_null()[:1].to_pylist(), default=1)
        super().__init__((len(sheet), width), float if first.type.value_type.bit_width > 32 else np.float32, None)

    def _stream(self, plan: Plan[T], rows: Ints | None) -> Iterator[T]:
        start, width = 0, self.shape[1]
        for table in batches(self._sheet, [self._heading], max(1, PRODUCT_CELLS // width)):
            lists = table[self._heading]
            for row in np.flatnonzero(pc.list_value_length(lists).fill_null(0).to_numpy() != width)[:1]:
                fault = f"the cell does not have {width:,} numbers; embed it again, or leave it out"
                raise self._sheet.error(start + row, self._heading, fault)
            span, local = within(rows, start, start + len(lists))
            start += len(lists)
            if span.stop > span.start:
                block = pc.list_flatten(lists).to_numpy().reshape(-1, width)
                yield plan(span)(block[local].astype(self._dtype, copy=False))

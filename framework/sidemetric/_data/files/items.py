"""The file of items: their ids, and their measurements as a matrix or in blocks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from sidemetric._data.fields import Fields
from sidemetric._data.files.footer import total_row
from sidemetric._data.files.sheet import Sheet
from sidemetric._data.open import open_rows
from sidemetric._data.table.item_names import ItemNames
from sidemetric._data.typed.cells import breakage, first_broken
from sidemetric._data.typed.field import Field, Whole
from sidemetric._support.blocks import row_blocks, threaded
from sidemetric._support.errors import warn
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Floats, Ints, Mask

#: A Parquet data set with more cells than this is read in blocks.
MOST_CELLS_LOADED = 2**25


def item_names(sheet: Sheet, heading: str | None, first: int | None) -> ItemNames:
    """The items' ids from a column, which must be filled and distinct, or else their row numbers."""

    def rival(cells: set[str]) -> str | None:
        # A column that is the row numbers themselves is no rival to them.
        columns = sheet.beside if sheet.matrix is not None else sheet.columns
        for name, column in columns.items():
            sample = column.sample
            measured = any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in sample)
            if not measured and len(set(sample)) == len(sample) and sample != list(map(str, range(len(sample)))):
                ids = set(column.text())
                if len(ids) == len(sheet) and cells <= ids:
                    return name or "column1"
        return None

    if heading is None:
        return ItemNames(len(sheet), first=first, rival=rival)
    ids = sheet[heading].text()
    if "" in ids:
        more = ", or if this line holds units or more headings, remove it" * (sheet.unit == "line" and not ids[0])
        raise sheet.error(ids.index(""), heading, f"the id is empty; give each item one{more}")
    if broken := first_broken(ids):
        raise sheet.error(broken[0], heading, broken[1])
    if len(set(ids)) < len(ids):
        seen: dict[str, int] = {}
        row = next(row for row, name in enumerate(ids) if seen.setdefault(name, row) != row)
        earlier = f"{sheet.unit} {sheet.lines[seen[ids[row]]]}"
        raise sheet.error(row, heading, f"the id {ids[row]!r} is also on {earlier}; give each item its own")
    return ItemNames(len(sheet), ids, heading=heading or "id")


@dataclass(frozen=True)
class ItemFile:
    """A sheet of items, with the columns that are their `features`."""

    sheet: Sheet
    names: ItemNames
    features: list[str]

    @cached_property
    def array(self) -> Any:
        """The features as the file stores them, perhaps memory-mapped; None unless they are one array there."""
        matrix, position = self.sheet.matrix, {name: j for j, name in enumerate(self.sheet.columns)}
        if matrix is None or any(name not in position for name in self.features):
            return None
        chosen = [position[name] for name in self.features]
        if chosen == list(range(chosen[0], chosen[-1] + 1)):
            return matrix[:, chosen[0] : chosen[-1] + 1]
        require_memory(matrix.itemsize * len(matrix) * len(chosen), "these columns", "choose columns that are adjacent")
        return matrix[:, chosen]

    @property
    def in_dataset(self) -> bool:
        """Whether the features are plain numeric columns of a Parquet data set."""
        dataset = self.sheet.dataset
        return (
            dataset is not None
            and {*self.features} <= {*dataset.schema.names}
            and all(self.sheet[name].typed for name in self.features)
        )

    @property
    def large(self) -> bool:
        """Whether a pass over the file is worth saving."""
        return len(self.sheet) * len(self.features) > MOST_CELLS_LOADED

    @property
    def streams(self) -> bool:
        """Whether this is a Parquet data set that is too large to load."""
        return self.large and self.in_dataset

    def fields(self, names: Sequence[str] | None = None) -> Fields:
        """The features with their own types, to be encoded; under other `names` if those are given."""
        sheet = self.sheet
        wholes = [
            Whole(name, sheet[heading], partial(lambda heading, row, fault: sheet.error(row, heading, fault), heading))
            for heading, name in zip(self.features, names or self.features, strict=True)
        ]
        return Fields(tuple(map(Field, wholes)), len(sheet))

    def blocks(self) -> Iterator[tuple[int, Any]]:
        """Each block's first row and its (rows, features) values, with NaN in the gaps."""
        if self.streams:
            yield from open_rows(self.sheet.dataset, self.features).map_blocks(lambda block, start: (start, block))
        else:
            values = self._loaded if self.array is None else self.array
            for block in row_blocks(*values.shape):
                yield block.start, values[block]

    def matrix(self) -> Floats:
        """All the values in memory, free to change."""
        if self.array is None and not self.streams:
            return self._loaded
        values = self._empty()
        for start, block in self.blocks():
            values[start : start + len(block)] = block
        return values

    def gaps(self, start: int, block: Any, *, allowed: bool) -> Mask:
        """Which cells of a block are empty; an error if that is not `allowed`, or if one is infinite."""
        gaps: Mask = ~np.isfinite(block)
        if gaps.any():
            for row, column in np.argwhere(np.isinf(block))[:1]:
                raise self.sheet.error(start + row, self.features[column], "the number is infinite; correct it")
            if not allowed:
                row, column = np.unravel_index(gaps.argmax(), gaps.shape)
                others = int(gaps.any(axis=1).sum()) - 1
                more = f", and {others:,} more row{'s have' if others > 1 else ' has'} gaps" if others else ""
                cure = ", or fit with --encode auto"
                message = f"the cell is empty or NA{more}; pass --missing drop or --missing mean{cure}"
                raise self.sheet.error(start + int(row), self.features[column], message)
        return gaps

    def _empty(self) -> Floats:
        shape, cure = (
            (len(self.sheet), len(self.features)),
            "use .npy or Parquet with no gaps, which are read in blocks",
        )
        require_memory(9 * shape[0] * shape[1], f"a table of {shape[0]:,} × {shape[1]:,}", cure)
        return np.empty(shape, order="F")

    @cached_property
    def _loaded(self) -> Floats:
        values = self._empty()

        def fill(position: int) -> Ints:
            values[:, position], bad = self.sheet[self.features[position]].numbers()
            return bad

        # Arrow's parser releases the GIL, which pays for threads only on long columns.
        positions = range(len(self.features))
        faults = threaded(fill, positions) if len(values) > 50_000 else map(fill, positions)
        for heading, bad in zip(self.features, faults, strict=True):
            if len(bad):
                more = f" (nor are {len(bad) - 1:,} more cells)" if len(bad) > 1 else ""
                cell = self.sheet[heading].text()[bad[0]]
                cure = (
                    "remove the line if it holds units"
                    if self.sheet.header
                    else "pass --header-line if this is the header"
                )
                fault = f"{cell!r} is not a number{more}; correct it, or {'empty it' if bad[0] else cure}"
                raise self.sheet.error(bad[0], heading, breakage(cell) or fault)
        if self.sheet.unit == "line" and (row := total_row(values)) is not None:
            where = f"{self.sheet.source}, line {self.sheet.lines[row]}"
            warn(f"{where} is the sum of other rows, but is read as an item; remove any totals and subtotals")
        return values

"""A table of hints with what the command line needs to know of it, and plugins do not."""

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from sidemetric._data.table.item_names import ItemNames
from sidemetric._data.table.table import Table
from sidemetric._data.typed import numbers
from sidemetric._data.typed.cells import Cells
from sidemetric._support.errors import listed
from sidemetric._support.types import Floats, Ints


class _Taken(Cells):
    """Some rows of a column; -1 is an empty cell."""

    def __init__(self, cells: Cells, rows: Ints) -> None:
        text = [*cells.text(), ""]
        super().__init__(text[row] for row in rows.tolist())
        self._whole, self._rows = cells, rows

    def numbers(self) -> tuple[Floats, Ints]:
        values, bad = self._whole.numbers()
        return np.append(values, np.nan)[self._rows], np.flatnonzero(np.isin(self._rows, bad))


class SourceTable(Table):
    """`unit` is what the source calls a line. `by_item` says that its rows are the items' own."""

    #: One more value that is read as an empty cell.
    unlabeled: str | None = None

    def __init__(
        self,
        columns: Mapping[str, Cells],
        names: ItemNames,
        source: str,
        lines: Sequence[int] | Ints,
        *,
        unit: str,
        header: bool = True,
        by_item: bool = False,
    ) -> None:
        super().__init__(columns, names, source=source, lines=lines, header=header)
        self.names, self._unit, self._by_item = names, unit, by_item
        #: What the reader skipped or assumed.
        self.notes: list[str] = []

    def text(self, column: str | int = 0, *, blank: bool = False) -> list[str]:
        cells = super().text(column, blank=blank)
        if self.unlabeled is None:
            return cells
        number = numbers.parse(self.unlabeled, ".")
        same = {cell for cell in set(cells) if number is not None and re.fullmatch(r".?\d{1,15}([.,]0{1,2})?", cell)}
        gaps = {self.unlabeled, *(cell for cell in same if numbers.parse(cell.replace(",", "."), ".") == number)}
        return ["" if cell in gaps else cell for cell in cells]

    @property
    def roles(self) -> dict[str, str]:
        """The headings that the plugin has read, and what it read each as."""
        return dict(self._read)

    @property
    def remarks(self) -> list[str]:
        """The reader's notes, the columns that were read under another name, and those that were not read."""
        renamed = [f"{h or 'column1'} as {role}" for h, role in self._read.items() if role not in (h, h.lower())]
        unused = [heading for heading in self._cells if heading and heading not in self._read]
        return self.notes + [
            f"{did} {listed(each)}" for did, each in (("read", renamed), ("did not use", unused)) if each
        ]

    def refuse_doubtful_numbers(self) -> None:
        """`ItemNames.refuse_doubtful`, for the items that the plugin has read."""
        if self.names.ids is None and self._named:
            self.names.refuse_doubtful(set(map(str, np.unique(np.concatenate(self._named)).tolist())), self.source)

    def narrowed(self, headings: Iterable[str]) -> Self:
        """Just these columns, with one row for each item."""
        view = copy.copy(self.per_item())
        view._headings = {heading: heading for heading in headings}
        return view

    def among(self, kept: Ints) -> "SourceTable":
        """The table for just these items, without the rows that the plugin found to be about any other."""
        stays = np.ones(len(self._lines), dtype=bool)
        for order, items in self._about:
            stays[order[~np.isin(items, kept)]] = False
        rows = self._order[kept] if self._by_item else np.flatnonzero(stays)
        gone = {heading for heading, staying in zip(self._across, stays, strict=False) if not staying}
        shown = self._headings.values() if self._by_item else self._cells
        cells = {heading: _Taken(self._cells[heading], rows) for heading in shown if heading not in gone}
        names, lines = self.names.among(kept), self._lines[rows]
        table = SourceTable(cells, names, self.source, lines, unit=self._unit, header=self._header)
        table.unlabeled, table.notes, table._by_item = self.unlabeled, self.notes, self._by_item
        return table

    def first_rows(self, count: int) -> Self:
        """The table as if it ended after so many rows."""
        view = copy.copy(self)
        view._order = self._order[:count]
        if self._by_item:
            view._order = np.append(view._order, np.full(len(self) - count, -1))
        return view

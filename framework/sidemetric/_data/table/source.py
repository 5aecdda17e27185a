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
from sidemetric._support.types import Ints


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
    def unused(self) -> list[str]:
        """The other headings."""
        return [heading for heading in self._cells if heading and heading not in self._read]

    @property
    def named_rows(self) -> Ints:
        """The items that the plugin has looked up."""
        return np.unique(np.concatenate([np.empty(0, dtype=np.intp), *self._named.values()]))

    def narrowed(self, headings: Iterable[str]) -> Self:
        """Just these columns, with one row for each item."""
        view = copy.copy(self.per_item())
        view._headings = {heading: heading for heading in headings}
        return view

    def first_rows(self, count: int) -> Self:
        """The table as if it ended after so many rows."""
        view = copy.copy(self)
        view._order = self._order[:count]
        if self._by_item:
            view._order = np.append(view._order, np.full(len(self) - count, -1))
        return view

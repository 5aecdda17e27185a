"""The table that a constraint reads its hints from on the command line."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from sidemetric._data.table.headings import find_heading, match_headings
from sidemetric._data.table.item_names import ItemNames
from sidemetric._data.table.layout import blanked, has_empty_diagonal, item_column, matrix_side
from sidemetric._data.typed.cells import Cells, as_text, breakage, first_broken
from sidemetric._support.errors import InputError, did_you_mean, listed
from sidemetric._support.types import Floats, Ints


class Table:
    """The SOURCE of ``-c KIND=SOURCE``, as `Constraint.from_table` receives it.

    Every method raises an `InputError` that gives the file, line and column. Build one by hand to test a plugin.

    Parameters
    ----------
    columns : mapping of str to sequence
        The cells under each heading.
    items : int or sequence of str
        The items' ids, or their number if they are named by row number, from 0.
    source : str
        What errors call the table; it is kept as an attribute.
    lines : sequence of int, optional
        The line of the source that each row is on.
    header : bool
        False if the source had no headings, so that columns count by position.

    Examples
    --------
    >>> import sidemetric as sm
    >>> table = sm.Table({"From": ["ann"], "To": ["bob"], "km": ["2.5"]}, items=["bob", "ann"])
    >>> table = table.select("a|from", "b|to", "distance", optional=["weight"])
    >>> table.rows("a", "b").tolist(), table.numbers("distance").tolist(), "weight" in table
    ([[1, 0]], [2.5], False)
    """

    def __init__(
        self,
        columns: Mapping[str, Iterable[Any] | Cells],
        items: int | Sequence[str] | ItemNames,
        *,
        source: str = "table",
        lines: Sequence[int] | Ints | None = None,
        header: bool = True,
    ) -> None:
        if not isinstance(items, ItemNames):
            items = ItemNames(items) if isinstance(items, int) else ItemNames(len(items), list(map(as_text, items)))
        self._cells = {name: each if isinstance(each, Cells) else Cells(each) for name, each in columns.items()}
        if len(lengths := set(map(len, self._cells.values()))) != 1:
            raise InputError(f"{source} needs one or more columns of equal length")
        self._items, self.source, self._header = items, source, header
        # Views share the cells. `_order` is the row of the cells behind each row of this view, or -1 for none.
        self._order = np.arange(lengths.pop())
        self._lines = self._order + 1 + header if lines is None else np.asarray(lines)
        # A column with no heading is the index that pandas and R save; it names items only in `per_item`.
        self._headings = {name: name for name in self._cells if name}
        self._by_item, self._unit = False, "line"
        # What the plugin has read, shared by every view, for the command line to report.
        self._read: dict[str, str] = {}
        self._named: list[Ints] = []
        # Rows of the cells and the item that each is about, and a matrix's headings if they follow those rows.
        self._about: list[tuple[Ints, Ints]] = []
        self._across: list[str] = []

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns' names."""
        return tuple(self._headings)

    def __len__(self) -> int:
        return len(self._order)

    def __contains__(self, column: str) -> bool:
        return find_heading(column, self._headings) is not None

    def select(self, *required: str, optional: Sequence[str] = ()) -> Self:
        """The table with just these columns, under these names.

        A name may be followed by aliases, as in ``"distance|value"``. Headings match in any case and order, or by a
        word (``distance_km``). Required names that match nothing take the columns left over, in order, if as many
        are left. In a file with no header, every name goes by position.
        """
        wanted = {name.split("|")[0]: name.split("|") for name in (*required, *optional)}
        needed, found = list(wanted)[: len(required)], match_headings(wanted, self.columns) if self._header else {}
        spare = [column for column in self._headings if column not in found.values()]
        missing = [name for name in (needed if self._header else wanted) if name not in found]
        if len(spare) == len(missing) or (not self._header and len(needed) <= len(spare) < len(missing)):
            found.update(zip(missing, spare, strict=False))
        elif missing:
            has = f"its columns are {listed(self.columns)}" if self._header else f"it has {len(spare)} and no header"
            may = f", and may have {listed(list(wanted)[len(needed) :])}" if optional else ""
            raise InputError(f"{self.source} must have the columns {listed(needed)}{may}; {has}")
        view = copy.copy(self)
        view._headings = {name: self._headings[found[name]] for name in wanted if name in found}
        for heading in self._headings.values():
            self._read.pop(heading, None)
        return view

    def per_item(self) -> Self:
        """The values alone, with one row for each item, in the items' order; an item not listed has empty cells.

        The source may be columns of the items' own file, or a file with a column that names the item.
        """
        if self._by_item:
            return self
        view, key = copy.copy(self), item_column(self._cells, self._items)
        view._by_item = True
        view._headings = {name: heading for name, heading in self._headings.items() if heading != key}
        if key is None and len(self) != self._items.count:
            raise InputError(
                f"{self.source} has {len(self):,} rows of values for {self._items.count:,} items; "
                "give one for each item, or add a first column that names the item"
            )
        if key is None:
            self._about.append((self._order, np.arange(len(self))))
        else:
            rows = self._rows(key, "item")
            view._order = np.full(self._items.count, -1)
            view._order[rows[::-1]] = self._order[::-1]
            for index in np.flatnonzero(view._order[rows] != self._order)[:1]:
                name, line = self._items.name(rows[index]), self._lines[view._order[rows[index]]]
                raise self._error(index, f"item {name!r} is also on {self._unit} {line}; list each item once", key)
        return view

    def text(self, column: str | int = 0, *, blank: bool = False) -> list[str]:
        """A column, by name or position, as text. An empty or NA cell is an error, or "" if `blank`."""
        heading = self._heading(column)
        cells = blanked(self._text(heading)) if self._unit == "line" else self._text(heading)
        if broken := first_broken(cells):
            raise self._error(*broken, heading)
        if not blank and "" in cells:
            raise self._error(cells.index(""), "the cell is empty", heading)
        return cells

    def numbers(self, column: str | int = 0, *, blank: bool = False) -> Floats:
        """A column as an array of shape (len(table),). An empty or NA cell is an error, or NaN if `blank`."""
        heading = self._heading(column)
        values, bad = self._cells[heading].numbers()
        for index in np.flatnonzero(np.isin(self._order, bad))[:1]:
            cell = self._text(heading)[index]
            raise self._error(index, breakage(cell) or f"{cell!r} is not a number", heading)
        values = np.append(values, np.nan)[self._order]
        if not blank and np.isnan(values).any():
            raise self._error(int(np.isnan(values).argmax()), "the cell is empty, and must be a number", heading)
        return values

    def rows(self, *columns: str | int) -> Ints:
        """The positions of the items that columns name: shape (len(table),) for one, else (len(table), columns)."""
        places = (0, 1) if len(columns) == 2 else [None] * len(columns)
        rows = [self._rows(self._heading(each), str(each), place) for each, place in zip(columns, places, strict=True)]
        return rows[0] if len(rows) == 1 else np.column_stack(rows)

    def square(self) -> tuple[Ints, Floats] | None:
        """The items (k,) and numbers (k, k) of a matrix, with NaN in its gaps; None if the table is not one.

        A matrix has items for headings, and optionally down its first column; or no header, and a row for each item.
        """
        headings, size, side = list(self._cells), len(self), None
        if not self._header:
            rows = np.arange(size)
            if not size == len(headings) == self._items.count or not has_empty_diagonal(self._cells):
                return None
        elif (side := matrix_side(self._cells)) is not None:
            rows, headings = self._rows(side, "item"), self._text(side)
            for heading in self.columns:
                if self._items.position(heading) not in (-1, *rows):
                    raise InputError(f"{self.source}: the matrix has a column for {heading!r} but no row; add one")
        elif len(headings) != size or ((rows := self._items.positions(headings)) < 0).any():
            return None
        if side is None:
            self._about.append((self._order, rows))
            self._across[:] = headings
        return rows, np.column_stack([self.numbers(heading, blank=True) for heading in headings])

    def heading(self, column: str | int) -> str:
        """What the source itself calls a column."""
        return self._heading(column)

    def error(self, row: int, message: str, column: str | int | None = None) -> InputError:
        """An error to raise about a row of this table, counted from 0; it gives the file and line."""
        return self._error(row, message, None if column is None else self._heading(column))

    def _error(self, row: int, message: str, heading: str | None) -> InputError:
        behind = self._order[row]
        place = f"{self._unit} {self._lines[behind]}" if behind >= 0 else f"item {self._items.name(row)!r} (not listed)"
        return InputError(f"{self.source}, {place}{f', column {heading!r}' if heading else ''}: {message}")

    def _heading(self, column: str | int) -> str:
        if isinstance(column, int):
            name = self.columns[column] if 0 <= column < len(self._headings) else None
        else:
            name = find_heading(column, self._headings)
        if name is None:
            raise InputError(
                f"{self.source} has no column {column!r}{did_you_mean(column, self.columns)}; "
                f"its columns are {listed(self.columns)}"
            )
        self._read.setdefault(self._headings[name], name)
        return self._headings[name]

    def _text(self, heading: str) -> list[str]:
        cells = [*self._cells[heading].text(), ""]
        return [cells[index] for index in self._order.tolist()]

    def _rows(self, heading: str, role: str, place: int | None = None) -> Ints:
        cells = self._text(heading)
        rows = self._items.positions(cells, place)
        for index in np.flatnonzero(rows < 0)[:1]:
            fault = self._items.why_unknown(cells[index], cells)
            guessed = self._header and role in self._headings and find_heading(role, [heading]) is None
            if guessed and self._items.ids is not None and (rows < 0).all():
                fault += f". This column was read as {role}; if that is wrong, head the columns {listed(self.columns)}"
            if not index and self._header and find_heading(cells[0], {"id", self._items.heading or "id"}):
                fault += "; if this line is the header, remove the one above it"
            raise self._error(index, fault, heading)
        self._read.setdefault(heading, role)
        self._about.append((self._order, rows))
        self._named.append(rows)
        return rows

"""Finding where a table starts, below any title, and whether its first row is headings or data."""

import re
from collections.abc import Iterable
from itertools import accumulate, pairwise, zip_longest
from typing import NamedTuple

from sidemetric._data.files.sheet import Reading
from sidemetric._data.table.headings import find_heading
from sidemetric._data.typed import numbers
from sidemetric._data.typed.cells import breakage
from sidemetric._support.errors import InputError, warn

#: How many rows at the top are looked at, and how many columns of them.
HEAD_ROWS, _HEAD_COLUMNS = 100, 200
_UNIT = re.compile(
    r"[\[(].*[\])]|[%$€£]|°.?|(?:[kcmµμunMG]?(?:[gmslLVAWNJ]|Hz|Pa|mol)|h|min|sec|in|ft|lbs?|oz|yrs?|years?|days?|ppm|K"
    r"|deg\w*|USD|EUR|GBP|count)\^?[²³23]?(?:/.+)?"
)


class Row(NamedTuple):
    """A row that is not empty."""

    line: int
    cells: list[str]


class Head(NamedTuple):
    """Where a table starts. `cells` are its headings, if it has any, and `first_line` is the line after them."""

    line: int
    cells: list[str] | None
    first_line: int
    notes: list[str]


def locate(rows: list[Row], reading: Reading, source: str) -> Head:
    """The head of the table among the first `rows` of a file."""
    top = _Top(rows, reading, source)
    if reading.header_line is None:
        start, header = top.locate()
    elif reading.header_line == 0 or reading.header_line in top.lines:
        start, header = (top.lines.index(reading.header_line), True) if reading.header_line else (0, False)
    else:
        raise InputError(f"{source}: line {reading.header_line} is empty or too far down to be the header")
    line, notes = rows[start].line, [f"skipped the text above line {rows[start].line}"] * bool(start)
    if not header:
        return Head(line, None, line, notes)
    end = start + 1
    while end < min(start + 4, len(rows) - 1) and top.continues(start, end):
        notes.append(f"read line {rows[end].line} as units or more headings")
        end += 1
    if end == len(rows):
        raise InputError(f"{source} has a header and no rows below it")
    above = rows[start - 1].cells if start and rows[start - 1].line == line - 1 else []
    cells = _stacked(above, [row.cells for row in rows[start:end]], reading)
    return Head(line, cells, rows[end].line, notes)


def _stacked(above: list[str], header: list[list[str]], reading: Reading) -> list[str]:
    """One heading for each column, from a header of several rows, or of one with the names of groups above it."""
    cells = header[0]
    if above and _repeats(cells) and len(set(above) - {""}) > 1:
        cells, header = above, [above, *header]
    elif above and not all(cells):
        named = {find_heading(name, above) for name in reading.expected[:5]}
        cells = [cell or (upper if upper in named else "") for cell, upper in zip_longest(cells, above, fillvalue="")]
    for lower in header[1:]:
        pairs = list(zip_longest(cells, lower, fillvalue=""))
        # Where each column has its own heading already, the rest are units.
        if _repeats(cells) or any(below and not upper for upper, below in pairs[1:]):
            cells = [below or upper for upper, below in pairs]
            groups: Iterable[str] = accumulate([pair[0] for pair in pairs], lambda earlier, upper: upper or earlier)
            if _repeats(cells):
                cells = [f"{group} {b}" if b and b != a else a for group, (a, b) in zip(groups, pairs, strict=True)]
        else:
            cells = [upper or below for upper, below in pairs]
    return list(cells)


def _repeats(cells: list[str]) -> bool:
    return len(set(cells) - {""}) < sum(map(bool, cells))


class _Top:
    """The first rows of a file. A value is a number or an item's name, and data starts where values do."""

    def __init__(self, rows: list[Row], reading: Reading, source: str) -> None:
        self.reading, self.source, self.whole = reading, source, rows
        self.width = min(_HEAD_COLUMNS, max(len(row.cells) for row in rows))
        self.lines = [row.line for row in rows]
        self.rows = [(row.cells + [""] * self.width)[: self.width] for row in rows]
        lower = [[cell for cell in cells if cell] for cells in zip(*self.rows[len(rows) // 2 :][-20:], strict=True)]
        self.used = sum(map(bool, lower))
        lower = [[cell for cell in cells if not numbers.is_blank(cell)] for cells in lower]
        self.valued = [j for j, cells in enumerate(lower) if cells and 2 * sum(map(self.is_value, cells)) >= len(cells)]

    def is_value(self, cell: str) -> bool:
        is_item = self.reading.is_item
        return bool(cell and (numbers.is_number(cell) or breakage(cell) or (is_item and is_item(cell))))

    def continues(self, start: int, index: int) -> bool:
        """Whether a row below the header is part of it. Any other row with no value is kept, to be an error later."""
        header, row, below = self.rows[start], self.rows[index], self.rows[-1]
        if self.valued and header[0] and row[0] in ("", header[0]) and not self.is_value(header[0]):
            # Years can be headings too, beside a first heading that is merged over both rows or stands in the upper.
            own, last = ([numbers.parse(each[j], ".") for j in self.valued if j] for each in (row, below))
            if _are_years(own) and not _are_years(last):
                return True
        if not self.valued or any(map(self.is_value, row)):
            return False
        if not any(row[1:]):  # pandas puts the index's name below a header of several rows
            return not header[0] and (index > start + 1 or (start > 0 and not self.rows[start - 1][0]))
        cells = [row[j] for j in self.valued if not numbers.is_blank(row[j])]
        labelled = self.reading.is_item is not None or len({each[0] for each in self.rows}) == len(self.rows)
        names = {0, *(j for j in range(self.width) if j not in self.valued and below[j])}
        unnamed = all(numbers.is_blank(row[j]) or row[j] == header[j] for j in names)
        if not cells:  # dashes for "no unit", under an empty name, as an item that has only gaps would not be
            return unnamed and not row[0] and labelled and set(row) <= {"", "-", "–", "—"}
        return unnamed or 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) >= len(cells)

    def locate(self) -> tuple[int, bool]:
        start = self.after_details()
        for index in range(start, len(self.rows)):
            if self.heads_values(index):
                return index, True
            if self.is_data(index):
                break
        else:
            index = min(start + 5, len(self.rows))
        above = [each for each in range(start, index) if not self.is_title(each)]
        if not self.valued and above:
            return above[0], not self.repeats_text(above[0])
        if above:
            # Rows between the fullest and the data are kept, so that a spoilt row is an error and is not lost.
            return max(above, key=lambda each: len(set(self.rows[each]) - {""})), True
        index = min(index, len(self.rows) - 1)
        self.query_numeric_header(index)
        return index, False

    def after_details(self) -> int:
        """Pass lines such as "Rows, 150" that an empty line sets off from a header."""
        for index in range(1, min(20, len(self.rows) - 1)):
            above, row = self.rows[index - 1], self.rows[index]
            if any(above[2:]) or self.is_value(above[0]):
                break
            if self.lines[index] > self.lines[index - 1] + 1 and self.valued and not self.is_title(index):
                cells = [row[j] for j in self.valued if j or row[j]]
                return 0 if any(numbers.is_blank(cell) or self.is_value(cell) for cell in cells) else index
        return 0

    def is_title(self, index: int) -> bool:
        row = self.rows[index]
        filled = sum(map(bool, row))
        if row[0].startswith("```") or (row[0].startswith("#") and filled < self.used):
            return True
        if self.used > 1 and filled == 1 and row[0]:
            return not self.is_value(row[0])
        return filled == 2 and self.used > 2 and row[0].endswith(":")

    def is_data(self, index: int) -> bool:
        if self.is_title(index):
            return False
        row = self.rows[index]
        if self.used > 4 and not any(row[2:]) and not self.is_value(row[0]):
            return False
        cells = [row[j] for j in self.valued if not numbers.is_blank(row[j])]
        values = sum(map(self.is_value, cells))
        # One item's name makes a hint, however badly the rest of it is typed.
        return values > 0 and (self.reading.is_item is not None or 2 * values >= len(cells))

    def heads_values(self, index: int) -> bool:
        """Whether a row is a header although it may hold numbers or items' names."""
        row, below = self.rows[index], self.rows[index + 1 :]
        if self.is_title(index) or not below:
            return False
        names = self.reading.expected
        if names and all(find_heading(name, self.whole[index].cells) is not None for name in names[:5]):
            return True
        if self.reading.is_item is None:
            # Above whole numbers, 0, 1, 2 could as well be an item.
            measured = any(not each[j].lstrip("-").isdecimal() for each in below for j in self.valued if each[j])
            return self.counts_columns(row) and (not row[0] or (measured and not self.repeats_text(index)))
        if self.tops_matrix(index):
            return True
        filled = list(filter(None, row))
        if all(map(self.reading.is_item, filled)) and not any(map(numbers.is_number, filled)):
            return all(numbers.is_number(cell) or numbers.is_blank(cell) for cell in below[0])
        if self.counts_columns(row):
            return not row[0] or (not self.reading.is_item("0") and not numbers.is_number(below[0][0]))
        # Items called a and b, under a header that is a, b and a word.
        rest = [(j, cell) for j, cell in enumerate(row) if j > 1 and cell]
        novel = any(
            cell.isalpha() and not self.is_value(cell) and all(cell != each[j] for each in below) for j, cell in rest
        )
        return [cell.lower() for cell in row[:2]] == ["a", "b"] and novel

    def tops_matrix(self, index: int) -> bool:
        """Whether a row repeats the names that run down one side, from a corner that names no item."""
        top, below = self.whole[index].cells, [row.cells for row in self.whole[index + 1 :]]
        names = {cell.casefold() for cell in top if cell}
        for j in (0, len(top) - 1):
            side = [cells[j].casefold() for cells in below if j < len(cells) and cells[j]]
            shared = len(names.intersection(side))
            if not self.is_value(top[j]) and len(set(side)) == len(side) and shared >= max(2, 0.7 * len(side)):
                return True
        return False

    def counts_columns(self, row: list[str]) -> bool:
        """Whether a row is the 0, 1, 2 that pandas writes above columns with no names."""
        counted = [cell for cell in row if numbers.is_number(cell)]
        return len(counted) >= (2 if row[0] else 1) and counted == [str(number) for number in range(len(counted))]

    def repeats_text(self, index: int) -> bool:
        """Whether some text in a row comes again below it, as a class does and a heading does not."""
        texts = [(j, cell) for j, cell in enumerate(self.rows[index]) if cell and j not in self.valued]
        return any(cell == row[j] for row in self.rows[index + 1 :] for j, cell in texts)

    def query_numeric_header(self, index: int) -> None:
        """Years and wavelengths are headings, and would be read as one more item if nobody asked."""
        if self.reading.is_item is not None or len(self.rows) < index + 3 or self.repeats_text(index):
            return
        first, *below = ([numbers.parse(row[j], ".") for j in self.valued] for row in self.rows[index : index + 3])
        if not any(like(first) and not any(map(like, below)) for like in (_are_years, _are_a_scale)):
            return
        line = self.lines[index]
        message = (
            f"{self.source}, line {line}: these numbers could be headings or an item; "
            f"pass --header-line {line} if they are headings, or --header-line 0 if the file has none"
        )
        if first != list(range(1, len(first) + 1)):
            raise InputError(message)
        warn(f"{message}. They are read as an item")


def _are_years(values: list[float | None]) -> bool:
    return len(set(values)) == len(values) > 1 and all(value in range(1900, 2100) for value in values)


def _are_a_scale(values: list[float | None]) -> bool:
    known = [value for value in values if value is not None]
    steps = {round(b - a, 6) for a, b in pairwise(known)}
    one_way = len(known) == len(values) and (all(step > 0 for step in steps) or all(step < 0 for step in steps))
    return one_way and (len(values) > 7 or values == [0, 1] or (len(values) > 2 and len(steps) == 1))

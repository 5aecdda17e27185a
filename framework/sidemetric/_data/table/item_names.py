"""How a file of hints names the items: by id, or by row number."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property

import numpy as np

from sidemetric._data.typed.cells import breakage, moment, tidy
from sidemetric._support.errors import InputError, did_you_mean
from sidemetric._support.types import Ints

# Whole numbers are also saved as 7.0 or 7.000000e+00. 7,000 and 7.000 may be thousands, so they are left unknown.
_NUMBER = re.compile(r"[+-]?\d{1,18}(?![.,]\d{3}$)([.,]\d{0,30})?([eE][+-]?\d{1,2})?")
_MOST_COMPARED = 20_000


def _whole(cell: str) -> int | None:
    if not _NUMBER.fullmatch(cell):
        return None
    number = float(cell.replace(",", "."))
    return int(number) if number.is_integer() and abs(number) < 2**53 else None


class ItemNames:
    """The names of `count` items.

    `first` is the number of the first row where there are no `ids`, or None if the user has not said. `rival` is
    given some cells, and names a column of the items that holds them all, which the user may have meant as the ids.
    """

    def __init__(
        self,
        count: int,
        ids: Sequence[str] | None = None,
        *,
        heading: str | None = None,
        first: int | None = None,
        rival: Callable[[set[str]], str | None] = lambda cells: None,
    ) -> None:
        self.count, self.ids, self.heading, self.first, self.rival = count, ids, heading, first, rival

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {tidy(name): row for row, name in enumerate(self.ids or ())}

    @cached_property
    def _moments(self) -> dict[datetime | None, int]:
        """Each format and each program spells a date or a time in its own way."""
        return {moment(name): row for row, name in enumerate(self.ids or ())}

    def name(self, row: int) -> str:
        """The item at a position, as the user's files name it."""
        return str(row + (self.first or 0)) if self.ids is None else self.ids[row]

    def among(self, rows: Ints) -> "ItemNames":
        """Just these items, under the names that they have here."""
        return ItemNames(len(rows), list(map(self.name, rows.tolist())), heading=self.heading)

    def position(self, cell: str) -> int:
        """The position of the item that a cell names, or -1."""
        if cell in self._positions:
            return self._positions[cell]
        if (number := _whole(cell)) is None:
            return -1 if (time := moment(cell)) is None else self._moments.get(time, -1)
        if self.ids is not None:
            return -1 if cell.isdecimal() else self._positions.get(str(number), -1)
        row = number - (self.first or 0)
        return row if 0 <= row < self.count else -1

    def positions(self, cells: Sequence[str], place: int | None = None) -> Ints:
        """`position` for many cells, which may be in this `place` of a pair."""
        known = {cell: self.position(cell) for cell in set(cells)}
        return np.fromiter(map(known.__getitem__, cells), dtype=np.intp, count=len(cells))

    def refuse_doubtful(self, cells: set[str], source: str) -> None:
        """Numbers that are valid rows may still be ids, and would then name the wrong items without a sign."""
        if self.ids is None and self.first is None and (heading := self.rival(cells)) is not None:
            raise InputError(
                f"{source}: its numbers could be row numbers from 0, or the ids in column {heading!r} of the "
                f"items; pass --id {heading!r} if they are ids, or --first-row 0 if they are row numbers"
            )

    def why_unknown(self, cell: str, column: Sequence[str]) -> str:
        """Say why `cell`, one of `column`, names no item."""
        if not cell or breakage(cell):
            return breakage(cell) or "the cell is empty, and must name an item"
        if self.ids is not None:
            return f"no item has the id {cell!r}{self._nearest(cell)}"
        first = self.first or 0
        rule = f"without --id, items are named by row number, {first} to {self.count - 1 + first}"
        if heading := self.rival({cell, *column[:20]}) or (_whole(cell) is None and self.rival({cell})):
            return f"{cell!r} is not a row number, but column {heading!r} of the items has it; pass --id {heading!r}"
        if first == 0 and _whole(cell) == self.count:
            return f"there is no row {cell}: {rule}. If this file counts from 1, pass --first-row 1"
        return f"{cell!r} names no item: {rule}. To name items by a column, pass --id COLUMN"

    def _nearest(self, cell: str) -> str:
        ids = self.ids or ()
        bare = cell.casefold().lstrip("0")
        if alike := [name for name in ids if name.casefold().lstrip("0") == bare]:
            return f" (did you mean {alike[0]!r}?)"
        if len(ids) > _MOST_COMPARED:
            ids = [name for name in ids if name[:3] == cell[:3] and name[-1:] == cell[-1:]][:_MOST_COMPARED]
        return did_you_mean(cell, ids)


class LinkedNames(ItemNames):
    """The names of two files' items, one file after the other.

    Where the files share names, a pair's first item is of the left file and its second of the right. Any item may
    also be named with its side, as left:7 or right:7.
    """

    def __init__(self, left: ItemNames, right: ItemNames) -> None:
        self._files = {"left": (left, 0), "right": (right, left.count)}
        ours, theirs = (list(map(own.name, range(own.count))) for own in (left, right))
        self._collide = not set(ours).isdisjoint(theirs)
        super().__init__(left.count + right.count, ours + theirs, heading=left.heading)

    def _found(self, cell: str, place: int | None = None) -> list[int]:
        side, _, rest = cell.partition(":")
        if side in self._files:
            sides, cell = [side], rest
        else:
            sides = list(self._files) if place is None or not self._collide else [list(self._files)[place]]
        return [start + row for own, start in map(self._files.__getitem__, sides) if (row := own.position(cell)) >= 0]

    def position(self, cell: str) -> int:
        return next(iter(self._found(cell)), -1)

    def positions(self, cells: Sequence[str], place: int | None = None) -> Ints:
        known = {cell: found[0] if len(found := self._found(cell, place)) == 1 else -1 for cell in set(cells)}
        if place is not None and min(known.values(), default=-1) >= 0:
            list(self._files.values())[place][0].refuse_doubtful(set(known), "the file of hints")
        return np.fromiter(map(known.__getitem__, cells), dtype=np.intp, count=len(cells))

    def why_unknown(self, cell: str, column: Sequence[str]) -> str:
        if len(found := self._found(cell)) > 1:
            return f"both files have an item {cell!r}; write left:{cell} or right:{cell}"
        if found:
            return f"{cell!r} is of the other file. As the two share names, name the left file's item first"
        left = self._files["left"][0]
        return left.why_unknown(cell, column) if left.ids is None else super().why_unknown(cell, column)

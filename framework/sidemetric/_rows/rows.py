"""The seam through which every later stage reads the items."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from sidemetric._support.blocks import row_blocks
from sidemetric._support.errors import InputError
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Block, Floats, Ints, Mask

T = TypeVar("T")


class Rows(ABC):
    """A table of numbers that can be read block by block, or by row number."""

    shape: tuple[int, int]
    #: The column names, where the table has them.
    columns: tuple[str, ...] | None = None
    #: The pandas index, where the table has one.
    index: Any = None
    #: Whether the table is held in this process's memory, so that a projected copy of it is affordable.
    in_memory: bool = False

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def map_blocks(self, function: Callable[[Block, int], T]) -> Iterator[T]:
        """``function(block, number of its first row)`` for each block, in order, run where the data is."""

    @abstractmethod
    def take(self, rows: Ints) -> Block:
        """The given rows, in the given order, as they are stored."""

    def map_rows(self, function: Callable[[Block], Floats], width: int) -> Any:
        """The n × `width` array of `function` applied to each block, which is first checked to be finite."""
        require_memory(8 * len(self) * width, f"a result of {len(self):,} × {width:,}", "pass fewer rows at a time")
        columns, result = self.columns, np.empty((len(self), width))

        def checked(block: Block, start: int) -> tuple[int, Floats]:
            require_finite(block, start, columns)
            return start, function(block)

        for start, part in self.map_blocks(checked):
            result[start : start + len(part)] = part
        return result

    def identical(self, pairs: Ints) -> Mask:
        """Whether the two rows of each pair hold the same values."""
        same = np.zeros(len(pairs), dtype=bool)
        for block in row_blocks(len(pairs), self.shape[1]):
            same[block] = (self.take(pairs[block, 0]) != self.take(pairs[block, 1])).sum(axis=1) == 0
        return same


def column_name(columns: tuple[str, ...] | None, position: int) -> str | int:
    """A column's name, or its number where columns have no names."""
    return columns[position] if columns else int(position)


def require_finite(block: Block, start: int, columns: tuple[str, ...] | None) -> None:
    """Raise an InputError that names the first NaN or infinity of a block that begins at row `start`."""
    if block.dtype.kind == "f" and not (finite := np.isfinite(block)).all():
        row, column = np.argwhere(~finite)[0]
        value = "NaN" if np.isnan(block[row, column]) else "infinite (inf)"
        raise InputError(
            f"row {start + row}, column {column_name(columns, column)!r} is {value}; fill the cell or leave the row out"
        )

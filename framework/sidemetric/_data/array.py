"""Items held in a numpy array, in memory or mapped from a file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidemetric._data.rows import Rows
from sidemetric._support.types import Block, Ints, Mask


class ArrayRows(Rows):
    """A two-dimensional array of any real dtype. It is never copied whole."""

    def __init__(self, array: NDArray[Any], columns: tuple[str, ...] | None = None, index: Any = None) -> None:
        self._array = np.asarray(array)
        self.shape = array.shape[0], array.shape[1]
        self.columns, self.index = columns, index
        self.in_memory = not isinstance(array, np.memmap)

    def take(self, rows: Ints) -> Block:
        return self._array[rows]

    def select(self, rows: Ints) -> Rows:
        return (
            ArrayRows(self.take(rows), self.columns, self._index_of(rows)) if self.in_memory else super().select(rows)
        )

    def identical(self, pairs: Ints) -> Mask:
        # A few single columns clear nearly every pair without reading whole rows.
        suspects = np.arange(len(pairs))
        for column in np.linspace(0, self.shape[1] - 1, 4, dtype=int):
            values = self._array[pairs[suspects], column]
            suspects = suspects[values[:, 0] == values[:, 1]]
        same = np.zeros(len(pairs), dtype=bool)
        same[suspects] = super().identical(pairs[suspects])
        return same

    def _block(self, span: slice, rows: Ints | None) -> Block:
        return self._array[span if rows is None else rows[span]]

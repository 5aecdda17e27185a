"""Items held in a numpy array, in memory or mapped from a file."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidemetric._rows.rows import Rows, T
from sidemetric._support.blocks import row_blocks
from sidemetric._support.types import Block, Ints, Mask


class ArrayRows(Rows):
    """A two-dimensional array of any real dtype. It is never copied whole."""

    def __init__(self, array: NDArray[Any], columns: tuple[str, ...] | None = None, index: Any = None) -> None:
        self._array = np.asarray(array)
        self.shape = array.shape[0], array.shape[1]
        self.columns, self.index = columns, index
        self.in_memory = not isinstance(array, np.memmap)

    def map_blocks(self, function: Callable[[Block, int], T]) -> Iterator[T]:
        return (function(self._array[block], block.start) for block in row_blocks(*self.shape))

    def take(self, rows: Ints) -> Block:
        return self._array[rows]

    def identical(self, pairs: Ints) -> Mask:
        # A few single columns clear nearly every pair without reading whole rows.
        suspects = np.arange(len(pairs))
        for column in np.linspace(0, self.shape[1] - 1, 4, dtype=int):
            values = self._array[pairs[suspects], column]
            suspects = suspects[values[:, 0] == values[:, 1]]
        same = np.zeros(len(pairs), dtype=bool)
        same[suspects] = super().identical(pairs[suspects])
        return same

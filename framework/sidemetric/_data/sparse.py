"""Items held in a scipy.sparse matrix."""

from typing import Any

from scipy import sparse

from sidemetric._data.columns import require_real, require_table
from sidemetric._data.rows import Rows
from sidemetric._support.types import Block, Ints

#: Up to this many columns, each block is made dense as it is read, and the metric is that of the dense table.
NARROW_COLUMNS = 1024
# Rows that are nearly empty still become rows of coordinates, so their blocks must not grow without limit.
_FEWEST_CELLS = 64


class SparseRows(Rows):
    """A sparse matrix or array of any format, read as CSR."""

    in_memory = is_sparse = True

    def __init__(self, matrix: Any, index: Any = None) -> None:
        require_table(matrix.shape)
        require_real(matrix.dtype)
        self._matrix = sparse.csr_array(matrix)
        if not self._matrix.has_canonical_format:
            self._matrix = self._matrix.copy()  # the user's arrays are shared, and summing works in place
            self._matrix.sum_duplicates()
        self.shape, self.index = matrix.shape, index
        self.wide_sparse = self.shape[1] > NARROW_COLUMNS

    @property
    def row_cells(self) -> int:
        return max(_FEWEST_CELLS, int(self._matrix.nnz) // max(1, len(self))) if self.wide_sparse else self.shape[1]

    def take(self, rows: Ints) -> Block:
        block = self._matrix[rows]
        return block if self.wide_sparse else block.toarray()

    def select(self, rows: Ints) -> Rows:
        return SparseRows(self._matrix[rows], self._index_of(rows))

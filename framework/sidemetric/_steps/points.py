"""The items in working coordinates: all that later stages see of them."""

from copy import copy
from functools import cached_property

import numpy as np

from sidemetric._data.array import ArrayRows
from sidemetric._data.rows import Rows
from sidemetric._data.sparse import SparseRows
from sidemetric._steps.frame import WHOLE_CELLS, Frame
from sidemetric._steps.space import Embedded
from sidemetric._support.blocks import row_blocks, threaded_products
from sidemetric._support.linalg import diagonal, row_norms_squared
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Floats, Ints, Matrix


class Points:
    """Rows seen through a frame. Large inputs are projected piece by piece, as they are asked for.

    `by_column` says that the metric will be diagonal in these coordinates, so that only diagonals need be summed.
    """

    def __init__(self, rows: Rows, frame: Frame, *, by_column: bool = False, blocks: Ints | None = None) -> None:
        self.rows, self.frame, self.by_column = rows, frame, by_column
        self.dimension, basis = frame.projection.width, frame.projection.basis
        #: With `by_column`, the user's column behind each coordinate, numbered in order. `blocks` gives it for `rows`.
        self.blocks: Ints = np.arange(self.dimension)
        if by_column and blocks is not None:
            self.blocks = np.cumsum(np.diff(blocks if basis is None else blocks @ basis, prepend=-1) != 0) - 1
        #: Whether the coordinates are a CSR array, which is not centred.
        self.is_sparse = rows.wide_sparse and by_column and frame.projection.keeps_zeros
        #: Every row's coordinates, or None if they are not held.
        self.whole: Matrix | None = frame.coordinates
        if self.is_sparse:
            self.whole = frame.projection.transform(rows.take(np.arange(len(rows))))
        elif self.whole is None and rows.in_memory and len(rows) * self.dimension <= WHOLE_CELLS:
            self.whole = self._project(np.arange(len(rows)))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def row_cells(self) -> int:
        """The numbers that a typical row's coordinates hold."""
        return self.rows.row_cells if self.is_sparse else self.dimension

    def take(self, rows: Ints) -> Matrix:
        """The coordinates of the given rows."""
        return self._project(rows) if self.whole is None else Embedded(self.whole).take(rows)

    def held(self, rows: Ints) -> "Points":
        """Just these rows, centred afresh and held in memory."""
        points, Z = copy(self), self.take(rows)
        if not self.is_sparse:
            Z -= Z.mean(axis=0)
        points.rows, points.whole = SparseRows(Z) if self.is_sparse else ArrayRows(Z), Z
        vars(points).pop("covariance", None)
        return points

    def named_by(self, pairs: Ints) -> tuple[Matrix, Ints]:
        """Coordinates for the rows that pairs name, and the pairs renumbered to match."""
        used = np.zeros(len(self), dtype=bool)
        used[pairs] = True
        if self.whole is not None and used.mean() > 0.9:
            return self.whole, pairs
        return self.take(np.flatnonzero(used)), (np.cumsum(used) - 1)[pairs]

    def squared(self, pairs: Ints, factor: Matrix | None = None) -> Floats:
        """Each pair's squared distance under A = LLᵀ, or under the starting distance."""
        result = np.empty(len(pairs))
        for block in row_blocks(len(pairs), self.row_cells):
            differences = self.take(pairs[block, 0]) - self.take(pairs[block, 1])
            result[block] = row_norms_squared(differences if factor is None else differences @ factor)
        return result

    @cached_property
    def covariance(self) -> Matrix:
        """Half the mean scatter of all pairs of rows."""
        if self.by_column:
            projection = self.frame.projection
            variances = (self.frame.spreads * projection.scale) ** 2
            return diagonal(variances if projection.basis is None else variances @ projection.basis)
        if self.whole is None:
            return self.frame.projection.moments(self.rows, full=True).variance
        return self.whole.T @ self.whole / (len(self) - 1)

    def _project(self, rows: Ints) -> Floats:
        what = f"the coordinates of {len(rows):,} rows"
        require_memory(8 * len(rows) * self.dimension, what, "use hints on fewer rows, or a lower kernel_params 'rank'")
        result = np.empty((len(rows), self.dimension))
        projection, blocks = self.frame.projection, row_blocks(len(rows), max(self.rows.row_cells, self.dimension))
        self.rows.fetch(rows)

        def fill(block: slice) -> None:
            result[block] = projection.transform(self.rows.take(rows[block]))

        list(threaded_products(fill, blocks) if projection.thread_safe else map(fill, blocks))
        return result

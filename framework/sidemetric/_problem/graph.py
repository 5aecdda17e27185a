"""Squared distances and scatter matrices of many pairs of points, by matrix products."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sidemetric._support.blocks import CACHE_CELLS, row_blocks, threaded
from sidemetric._support.linalg import row_norms_squared, symmetric
from sidemetric._support.types import Floats, Ints

_FEW_PRODUCTS = 2**21
_THREAD_CELLS = 2**21


class PairGraph:
    """Pairs of points, with δ the difference of a pair.

    Where pairs are few, their differences are held and multiplied. Where they outnumber the points, the points are
    multiplied once instead, and sums over pairs go through the graph's sparse Laplacian: Σ c δδᵀ = Zᵀ ℒ(c) Z.
    """

    def __init__(self, points: Floats, pairs: Ints) -> None:
        self.pairs = pairs
        self._direct = len(pairs) <= len(points) or len(pairs) * points.shape[1] ** 2 <= _FEW_PRODUCTS
        self._rows = points[pairs[:, 0]] - points[pairs[:, 1]] if self._direct else points
        self._first, self._second = np.ascontiguousarray(pairs.T)

    def astype(self, dtype: Any) -> "PairGraph":
        """The same graph, computing in another precision."""
        graph = object.__new__(PairGraph)
        vars(graph).update(vars(self), _rows=self._rows.astype(dtype, copy=False))
        return graph

    @property
    def dtype(self) -> Any:
        return self._rows.dtype

    @property
    def products(self) -> int:
        """The multiplications in one `project`."""
        return int(self._rows.size * self._rows.shape[1])

    def project(self, factor: Floats | None) -> Floats:
        """What `squared`, `differences` and `backward` need to know of the metric A = LLᵀ; None is the identity."""
        return np.asarray(self._rows if factor is None else self._rows @ factor.astype(self._rows.dtype, copy=False))

    def differences(self, projected: Floats, which: slice | Ints) -> Floats:
        """Lᵀδ for some of the pairs."""
        if self._direct:
            return np.asarray(projected[which])
        result = projected.take(self._first[which], axis=0, mode="clip")
        result -= projected.take(self._second[which], axis=0, mode="clip")
        return np.asarray(result)

    def squared(self, projected: Floats) -> Floats:
        """δᵀAδ for each pair."""
        result, width = np.empty(len(self.pairs)), projected.shape[1]
        parts = row_blocks(len(result), width, _THREAD_CELLS)
        # Small temporaries are reused by the allocator without page faults, but threads need longer turns than that.
        cells = 4 * CACHE_CELLS if len(parts) > 1 else CACHE_CELLS // 2 - 8

        def fill(part: slice) -> None:
            for block in row_blocks(part.stop - part.start, width, cells):
                which = slice(part.start + block.start, part.start + block.stop)
                result[which] = row_norms_squared(self.differences(projected, which))

        threaded(fill, parts)
        return result

    def backward(self, coefficients: Floats, projected: Floats) -> Floats:
        """(Σ c δδᵀ) L."""
        coefficients = coefficients.astype(self._rows.dtype, copy=False)
        laplacian = None if self._direct else self._laplacian(coefficients)
        total = np.zeros((self._rows.shape[1], projected.shape[1]), self.dtype)
        for block in row_blocks(len(projected), projected.shape[1], 2**23):
            if laplacian is None:
                weighted = coefficients[block, None] * projected[block]
            else:
                weighted = _sparse_product(laplacian, block, projected)
            total += self._rows[block].T @ weighted
        return total

    def scatter(self, coefficients: Floats) -> Floats:
        """Σ c δδᵀ."""
        return symmetric(self.backward(coefficients, self._rows))

    @cached_property
    def _pattern(self) -> Any:
        """The Laplacian's sparsity pattern, whose entries say where in (−c, −c, degrees) each value comes from."""
        diagonal = np.arange(len(self._rows))
        rows = np.concatenate([self._first, self._second, diagonal])
        columns = np.concatenate([self._second, self._first, diagonal])
        # Transposing a matrix with one entry a column is a counting sort of the entries by row.
        by_row = sparse.csc_array((columns, rows, np.arange(len(rows) + 1)), (len(diagonal), len(rows))).tocsr()
        return sparse.csr_array((by_row.indices, by_row.data, by_row.indptr), (len(diagonal), len(diagonal)))

    def _laplacian(self, coefficients: Floats) -> Any:
        count, pattern = len(self._rows), self._pattern
        degrees = np.bincount(self._first, coefficients, count) + np.bincount(self._second, coefficients, count)
        values = np.concatenate([-coefficients, -coefficients, degrees], dtype=coefficients.dtype)[pattern.data]
        laplacian = sparse.csr_array((values, pattern.indices, pattern.indptr), pattern.shape)
        if self._rows.size > _THREAD_CELLS and not coefficients.all():  # a hinge that is satisfied costs nothing
            laplacian = laplacian.copy()
            laplacian.eliminate_zeros()
        return laplacian


def _sparse_product(matrix: Any, block: slice, dense: Floats) -> Floats:
    """matrix[block] @ dense, on threads."""
    parts = row_blocks(block.stop - block.start, dense.shape[1], _THREAD_CELLS // 8)
    if len(parts) == 1 and block.stop - block.start == len(dense):
        return np.asarray(matrix @ dense)
    result = np.empty((block.stop - block.start, dense.shape[1]), dtype=dense.dtype)

    def fill(part: slice) -> None:
        result[part] = matrix[block.start + part.start : block.start + part.stop] @ dense

    threaded(fill, parts)
    return result

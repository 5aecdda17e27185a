"""Euclidean geometry on rows that may be sparse, in memory proportional to their non-zeros."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sidemetric._support.blocks import row_blocks
from sidemetric._support.linalg import row_norms_squared
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Floats, Ints, Matrix

# A column that is fuller than this is multiplied as a dense one, which is faster.
_FULL = 0.085


def side_by_side(parts: Sequence[Matrix]) -> Matrix:
    """Their columns as one matrix, which is CSR if any of them is sparse."""
    if not any(map(sparse.issparse, parts)):
        return np.hstack(parts)
    return sparse.hstack(list(map(sparse.csr_array, parts)), format="csr")


def total_variance(points: Matrix) -> float:
    """The sum of the columns' variances."""
    if not sparse.issparse(points):
        return float(points.var(axis=0, ddof=1).sum())
    count, mean = int(points.shape[0]), points.mean(axis=0)
    return max(0.0, float(row_norms_squared(points).sum() - count * mean @ mean)) / (count - 1)


def paired_rows(A: Any, first: Ints, B: Any, second: Ints) -> Floats:
    """The squared distance from each of the first rows of the CSR array A to its second row of B, by differences."""
    result = np.empty(len(first))
    for part in row_blocks(len(first), 1 + B.nnz // max(1, B.shape[0]), 2**18):
        result[part] = row_norms_squared(A[first[part]] - B[second[part]])
    return result


class SparsePoints:
    """The rows of a CSR array, ready to have their distances to other rows measured."""

    def __init__(self, points: Any) -> None:
        count, self._points = points.shape[0], points
        holders = np.bincount(points.indices, minlength=points.shape[1])
        self._is_full = holders > _FULL * count
        #: About how many numbers are held for each query.
        self.cells = count + int(np.sum(holders[~self._is_full] ** 2)) // max(1, count)
        require_memory(
            12 * count * self._is_full.sum() + 24 * points.nnz, f"searching {count:,} rows", "use fewer rows"
        )
        self._place, self._columns = np.cumsum(self._is_full) - 1, points.T.tocsr()
        self.norms = row_norms_squared(points)

    @cached_property
    def _single(self) -> tuple[Any, Any]:
        return self._in_precision(np.float32)

    @cached_property
    def _double(self) -> tuple[Any, Any]:
        return self._in_precision(np.float64)

    def _in_precision(self, dtype: Any) -> tuple[Any, Any]:
        """A sparse row for each column; and a dense one for each full column, for the squared norms, and of ones."""
        own, dense = self._columns, np.ones((self._is_full.sum() + 2, len(self.norms)), dtype)
        columns = sparse.csr_array((own.data.astype(dtype, copy=False), own.indices, own.indptr), own.shape)
        columns[self._is_full].toarray(out=dense[:-2])
        dense[-2] = self.norms
        return columns, dense

    def bounds(self, queries: Any) -> Any:
        """(queries, points): a little less than the squared distances, in single precision. The norms must fit that."""
        sure = 1 - (np.diff(queries.indptr) + 8) * float(np.finfo(np.float32).eps)
        return self._expanded(queries, *self._single, sure, sure * row_norms_squared(queries) - 1e-20)

    def squared(self, queries: Any) -> Floats:
        """(queries, points): squared distances. Those that cancellation may have spoiled are measured again."""
        norms = row_norms_squared(queries := sparse.csr_array(queries))
        squared: Floats = self._expanded(queries, *self._double, 1.0, norms)
        rows, columns = np.divmod(np.flatnonzero(squared <= 2e-5 * norms[:, None]), max(1, squared.shape[1]))
        squared[rows, columns] = paired_rows(queries, rows, self._points, columns)
        return squared

    def _expanded(self, queries: Any, columns: Any, dense: Any, shares: Floats | float, norms: Floats) -> Any:
        """norm − 2a·b + share · ‖b‖², for each query a and point b."""
        if not queries.has_canonical_format:
            (queries := queries.copy()).sum_duplicates()
        count, full, values = len(norms), self._is_full[queries.indices], -2 * queries.data.astype(dense.dtype)
        rows, own = np.repeat(np.arange(count), np.diff(queries.indptr)), np.zeros((count, len(dense)), dense.dtype)
        own[rows[full], self._place[queries.indices[full]]], own[:, -2], own[:, -1] = values[full], shares, norms
        # A query's products are the sum of its columns, which `toarray` adds up far faster than a sparse product does.
        thin = columns[queries.indices[~full]]
        thin.data *= np.repeat(values[~full], np.diff(thin.indptr))
        starts = thin.indptr[np.searchsorted(rows[~full], np.arange(count + 1))]
        result = sparse.csr_array((thin.data, thin.indices, starts), (count, dense.shape[1])).toarray()
        result += own @ dense
        return result

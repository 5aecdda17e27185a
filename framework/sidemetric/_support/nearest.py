"""Exact Euclidean distances and nearest neighbours, in blocks."""

import numpy as np
from scipy import sparse

from sidemetric._support.blocks import row_blocks
from sidemetric._support.linalg import row_norms_squared
from sidemetric._support.sparse import SparsePoints
from sidemetric._support.types import Floats, Ints, Matrix


def squared_distances(A: Matrix, B: Matrix) -> Floats:
    """All squared distances between the rows of A and of B, by one matrix product."""
    if sparse.issparse(B):
        return SparsePoints(B).squared(A)
    squared = (-2 * A) @ B.T
    squared += row_norms_squared(A)[:, None]
    squared += row_norms_squared(B)
    return np.asarray(np.maximum(squared, 0, out=squared))


def smallest(values: Floats, k: int) -> tuple[Ints, Floats]:
    """The columns of each row's k smallest values, in order, the first among equals, and those values.

    Where a row has fewer than k finite values, the rest are infinite. Overwrites `values`.
    """
    if 16 < k <= values.shape[1]:
        found = np.argsort(values, axis=1, kind="stable")[:, :k]
        return found, np.take_along_axis(values, found, 1)
    # For a small k, repeated argmin is several times faster than argpartition, and settles ties the same way always.
    found, rows = np.empty((len(values), k), dtype=np.intp), np.arange(len(values))
    least = np.empty(found.shape)
    for rank in range(k):
        found[:, rank] = columns = values.argmin(axis=1)
        least[:, rank] = values[rows, columns]
        values[rows, columns] = np.inf
    return found, least


def nearest(points: Matrix, queries: Matrix, k: int, own: Ints | None = None) -> tuple[Ints, Floats]:
    """Each query's k nearest points and their distances, nearest first. `own` is a point that each query must skip."""
    if sparse.issparse(points) or sparse.issparse(queries):
        return _nearest_of_sparse(sparse.csr_array(points), sparse.csr_array(queries), k, own)
    middle = points.mean(axis=0)
    centred = points - middle
    half_norms = row_norms_squared(centred) / 2
    indices, distances = np.empty((len(queries), k), dtype=np.intp), np.empty((len(queries), k))
    for block in row_blocks(len(queries), max(len(points), k * points.shape[1]), 2**23):
        closeness = (middle - queries[block]) @ centred.T
        closeness += half_norms
        if own is not None:
            closeness[np.arange(len(closeness)), own[block]] = np.inf
        found = smallest(closeness, k)[0]
        # The product loses small distances to cancellation, so the winners are measured again.
        exact = np.sqrt(row_norms_squared(points[found] - queries[block, None]))
        order = np.lexsort((found, exact))
        indices[block], distances[block] = np.take_along_axis(found, order, 1), np.take_along_axis(exact, order, 1)
    return indices, distances


def _nearest_of_sparse(points: Matrix, queries: Matrix, k: int, own: Ints | None) -> tuple[Ints, Floats]:
    ready, count = SparsePoints(points), queries.shape[0]
    indices, squares = np.empty((count, k), dtype=np.intp), np.empty((count, k))
    for block in row_blocks(count, points.shape[0], 2**23):
        squared = ready.squared(queries[block])
        if own is not None:
            squared[np.arange(len(squared)), own[block]] = np.inf
        indices[block], squares[block] = smallest(squared, k)
    return indices, np.sqrt(squares)


def all_distances(A: Matrix, B: Matrix) -> Floats:
    """(A, B): every distance, with none lost to cancellation."""
    if not (sparse.issparse(A) or sparse.issparse(B)):
        from scipy.spatial.distance import cdist

        return np.asarray(cdist(A, B))
    A, ready, result = sparse.csr_array(A), SparsePoints(sparse.csr_array(B)), np.empty((A.shape[0], B.shape[0]))
    for block in row_blocks(len(result), result.shape[1], 2**23):
        result[block] = np.sqrt(ready.squared(A[block]))
    return result

"""Euclidean distances between many rows, with none lost to cancellation."""

import numpy as np
from scipy import sparse

from sidemetric._support.blocks import row_blocks
from sidemetric._support.linalg import row_norms_squared
from sidemetric._support.sparse import SparsePoints
from sidemetric._support.types import Floats, Ints, Matrix


def middle_of(points: Floats) -> Floats:
    """A point among the rows, which a few far ones do not move."""
    sample = points[:: len(points) // 32 + 1]
    return np.asarray(np.sort(sample, axis=0)[len(sample) // 2], dtype=float)


def paired(A: Floats, first: Ints, B: Floats, second: Ints) -> Floats:
    """The squared distance from each of the first rows of A to its second row of B, by true differences."""
    result = np.empty(len(first))
    for part in row_blocks(len(first), A.shape[1], 2**16):
        result[part] = row_norms_squared(np.subtract(A[first[part]], B[second[part]], dtype=float))
    return result


def squared_distances(A: Matrix, B: Matrix) -> Floats:
    """(A, B): all squared distances between their rows, by one product. Those that it may spoil are measured again.

    Examples
    --------
    >>> import numpy as np
    >>> from sidemetric.numerics import squared_distances
    >>> points = np.array([[0.0, 0.0], [3.0, 4.0]]) + 1e9
    >>> squared_distances(points, points).tolist()
    [[0.0, 25.0], [25.0, 0.0]]
    """
    if sparse.issparse(B):
        ready, A, result = SparsePoints(sparse.csr_array(B)), sparse.csr_array(A), np.empty((A.shape[0], B.shape[0]))
        for block in row_blocks(len(result), ready.cells, max(2**20, 16 * ready.cells)):
            result[block] = ready.squared(A[block])
        return result
    if not len(B):
        return np.empty((len(A), 0))
    middle = middle_of(B)
    a, b = A - middle, B - middle
    norms = row_norms_squared(a)
    squared = np.c_[-2 * a, norms, np.ones(len(a))] @ np.c_[b, np.ones(len(b)), row_norms_squared(b)].T
    rows, columns = np.divmod(np.flatnonzero(squared <= 1e-5 * norms[:, None]), len(b))
    squared[rows, columns] = paired(A, rows, B, columns)
    return np.asarray(squared)


def all_distances(A: Matrix, B: Matrix) -> Floats:
    """(A, B): every distance."""
    if not (sparse.issparse(A) or sparse.issparse(B)):
        from scipy.spatial.distance import cdist

        return np.asarray(cdist(A, B))
    return np.sqrt(squared := squared_distances(A, sparse.csr_array(B)), out=squared)


def smallest(values: Floats, k: int) -> tuple[Ints, Floats]:
    """The columns of each row's k smallest values, in order, the first among equals, and those values.

    Where a row has fewer than k finite values, the rest are infinite. Overwrites `values`.
    """
    if 16 < k <= values.shape[1]:
        # The k-th least of the minima of some disjoint sets of columns is no less than the k-th least value.
        size = int(np.sqrt(values.shape[1] / k))
        minima = (
            values[:, : values.shape[1] // size * size].reshape(len(values), size, values.shape[1] // size).min(axis=1)
        )
        limits = np.partition(minima, k - 1, axis=1)[:, [k - 1]]
        rows, columns = np.divmod(np.flatnonzero(values <= limits), values.shape[1])
        first = np.searchsorted(rows, np.arange(len(values)))[:, None] + np.arange(k)
        found = columns[np.lexsort((values[rows, columns], rows))[first]]
        return found, np.take_along_axis(values, found, 1)
    # For a small k, repeated argmin is several times faster than argpartition, and settles ties the same way always.
    found, rows = np.empty((len(values), k), dtype=np.intp), np.arange(len(values))
    least = np.empty(found.shape)
    for rank in range(k):
        found[:, rank] = columns = values.argmin(axis=1)
        least[:, rank] = values[rows, columns]
        values[rows, columns] = np.inf
    return found, least

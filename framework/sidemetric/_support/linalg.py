"""Small dense linear algebra.

Only numpy's LAPACK is used. scipy ships a second BLAS, and the two thread pools slow each other when calls alternate.
"""

import numpy as np
from scipy import sparse

from sidemetric._support.types import Floats, Matrix

#: An eigenvalue this small beside the largest, in a matrix with a unit diagonal, is rounding error.
RANK_TOLERANCE = 1e-12
_DENSE_UP_TO = 1024


def diagonal(values: Floats) -> Matrix:
    """The diagonal matrix of the values. A large one is a sparse array, which takes the same +, * and @."""
    return np.diag(values) if len(values) <= _DENSE_UP_TO else sparse.diags_array(values, format="csr")


def dense(matrix: Matrix) -> Floats:
    """A matrix as an ndarray."""
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def symmetric(matrix: Floats) -> Floats:
    """(M + Mᵀ) / 2."""
    return (matrix + matrix.T) / 2


def reciprocal(values: Floats) -> Floats:
    """1 / values, and 0 where a value is 0."""
    return np.asarray(np.divide(1, values, out=np.zeros_like(values), where=values != 0))


def is_definite(matrix: Floats, margin: float = 0.0) -> bool:
    """Whether every eigenvalue of a symmetric matrix is above `margin`."""
    try:
        np.linalg.cholesky(matrix - margin * np.eye(len(matrix)))
    except np.linalg.LinAlgError:
        return False
    return True


def cholesky(matrix: Floats) -> Floats | None:
    """The lower triangle L with LLᵀ = M; None unless M is positive definite by more than rounding error."""
    try:
        L = np.asarray(np.linalg.cholesky(matrix), dtype=float)
    except np.linalg.LinAlgError:
        return None
    return L if (np.diag(L) ** 2 > 8 * np.finfo(float).eps * len(L) * np.diag(matrix)).all() else None


def lowest_eigenpair(matrix: Floats) -> tuple[float, Floats]:
    """The least eigenvalue and its unit vector, accurate even where columns in small units make it very small."""
    values, vectors = np.linalg.eigh(matrix)
    size = float(np.abs(values).max())
    if abs(values[0]) >= 1e-6 * size:
        return float(values[0]), vectors[:, 0]
    # eigh errs by a share of the largest eigenvalue. Cholesky does not, and the least is the largest of the inverse.
    shift = 0.0
    while not is_definite(matrix, -shift):
        shift = 16 * shift or 1e-40 * size
    vectors, roots, _ = np.linalg.svd(inverse_root(matrix + shift * np.eye(len(matrix))))
    return float(roots[0] ** -2 - shift), vectors[:, 0]


def absolute(matrix: Floats) -> Floats:
    """The symmetric matrix with the same eigenvectors and the absolute eigenvalues."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray((vectors * np.abs(values)) @ vectors.T)


def whitening(matrix: Floats) -> tuple[Floats, Floats]:
    """W and V, both d × rank, with WᵀMW = I, M = VVᵀ and VᵀW = I, for M ⪰ 0.

    The diagonal is scaled to 1 first, so that a column in small units is not mistaken for no variation.

    Examples
    --------
    >>> import numpy as np
    >>> from sidemetric.numerics import whitening
    >>> M = np.array([[1.0, 2.0], [2.0, 4.0]])  # of rank 1
    >>> W, V = whitening(M)
    >>> W.shape, np.allclose(W.T @ M @ W, 1), np.allclose(V @ V.T, M)
    ((2, 1), True, True)
    """
    spread = np.sqrt(np.maximum(np.diag(matrix), 0))
    inverse = reciprocal(spread)
    values, vectors = np.linalg.eigh(matrix * inverse[:, None] * inverse)
    kept = values > RANK_TOLERANCE * max(values[-1], 1)
    roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
    return inverse[:, None] * vectors / roots, spread[:, None] * vectors * roots


def row_norms_squared(rows: Matrix) -> Floats:
    """Σⱼ rows[i, j]² for each i."""
    if isinstance(rows, np.ndarray):
        return np.asarray(np.vecdot(rows, rows))
    if not (rows := rows.tocsr()).has_canonical_format:
        (rows := rows.copy()).sum_duplicates()
    result, filled = np.zeros(rows.shape[0]), np.flatnonzero(np.diff(rows.indptr))
    result[filled] = np.add.reduceat(np.square(rows.data, dtype=float), rows.indptr[filled])
    return result


def inverse_root(matrix: Floats) -> Floats:
    """W with WᵀMW = I, for a positive definite M.

    Examples
    --------
    >>> import numpy as np
    >>> from sidemetric.numerics import inverse_root
    >>> M = np.array([[2.0, 1.0], [1.0, 2.0]])
    >>> W = inverse_root(M)
    >>> np.allclose(W.T @ M @ W, np.eye(2))
    True
    """
    return triangular_inverse(np.asarray(np.linalg.cholesky(matrix), dtype=float)).T


def triangular_inverse(T: Floats) -> Floats:
    """The inverse of a lower triangle, by halves, so that nearly all the work is matrix products."""
    if len(T) <= 48:
        return np.asarray(np.linalg.inv(T))
    half, inverse = len(T) // 2, np.zeros_like(T)
    inverse[:half, :half] = top = triangular_inverse(T[:half, :half])
    inverse[half:, half:] = bottom = triangular_inverse(T[half:, half:])
    inverse[half:, :half] = -bottom @ (T[half:, :half] @ top)
    return inverse

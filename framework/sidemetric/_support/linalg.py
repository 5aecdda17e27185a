"""Small dense linear algebra.

Only numpy's LAPACK is used. scipy ships a second BLAS, and the two thread pools slow each other when calls alternate.
"""

import numpy as np

from sidemetric._support.types import Floats

#: An eigenvalue this small beside the largest, in a matrix with a unit diagonal, is rounding error.
RANK_TOLERANCE = 1e-12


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


def absolute(matrix: Floats) -> Floats:
    """The symmetric matrix with the same eigenvectors and the absolute eigenvalues."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray((vectors * np.abs(values)) @ vectors.T)


def whitening(matrix: Floats) -> tuple[Floats, Floats]:
    """W and V, both d × rank, with WᵀMW = I, M = VVᵀ and VᵀW = I, for M ⪰ 0.

    The diagonal is scaled to 1 first, so that a column in small units is not mistaken for no variation.
    """
    spread = np.sqrt(np.maximum(np.diag(matrix), 0))
    inverse = reciprocal(spread)
    values, vectors = np.linalg.eigh(matrix * inverse[:, None] * inverse)
    kept = values > RANK_TOLERANCE * max(values[-1], 1)
    roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
    return inverse[:, None] * vectors / roots, spread[:, None] * vectors * roots


def row_norms_squared(rows: Floats) -> Floats:
    """Σⱼ rows[i, j]² for each i."""
    return np.asarray(np.vecdot(rows, rows))


def inverse_root(matrix: Floats) -> Floats:
    """W with WᵀMW = I, for a positive definite M."""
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

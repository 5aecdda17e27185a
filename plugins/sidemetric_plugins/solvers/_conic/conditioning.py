"""Restating a problem so that its data, its optimum and its objective are all of size about 1.

SCS and Clarabel test convergence against absolute tolerances. On badly scaled data both call a wrong answer optimal.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import sidemetric as sm
from sidemetric.numerics import descend, whitening

Floats = NDArray[np.float64]


def conditioned(problem: sm.Problem) -> tuple[dict[str, Any], Floats]:
    """The arrays that `program.solve` takes, and the basis W that maps its answer Ã back: A = W Ã Wᵀ."""
    losses = problem.losses
    differences = np.empty((0, problem.dimension)) if losses is None else losses.differences()
    if problem.D is None:
        W, root = _basis(problem, differences), None
        size = np.abs(np.linalg.eigvalsh(W.T @ problem.C @ W)).max(initial=0)
        size = (size if losses is None else size + losses.weights @ losses.target**2) or 1.0
    else:
        # With little shrinkage, A and the objective are orders of magnitude from any guess, so a rough descent finds
        # their size. It sets only the units: the conic solver starts cold, and the optimum is the same in any.
        W = np.asarray(descend(problem, tol=1e-2, max_iter=200).factor)
        root = np.linalg.solve(W, np.linalg.cholesky(problem.D))
        size = problem.objective(W @ W.T) / problem.dimension
    squared = hinge = None
    if losses is not None and W.size:
        squared, hinge = (_design(losses, which, differences @ W, size) for which in (False, True))
    return {
        "C": W.T @ problem.C @ W / size,
        "D": None if root is None else root @ root.T / size,
        "trace": W.T @ W if problem.unit_trace else None,
        "squared": squared,
        "hinge": hinge,
    }, W


def _basis(problem: sm.Problem, differences: Floats) -> Floats:
    losses, d = problem.losses, problem.dimension
    spread, typical = np.zeros((d, d)), 0.0
    if losses is not None:
        spread = differences.T @ (differences * (abs(losses.matrix).T @ losses.weights)[:, None])
        typical = float(losses.weights @ np.abs(losses.target) / losses.weights.sum())
    values, vectors = np.linalg.eigh(problem.C)
    # How fast the objective changes with A in each direction.
    rate = (vectors * np.abs(values)) @ vectors.T + (typical or 1.0) * spread
    if problem.unit_trace:
        rates, vectors = np.linalg.eigh(rate)
        floor = max(abs(values[0]), typical * np.trace(spread) / d, 1e-6 * rates[-1]) or 1.0
        return np.asarray(vectors * np.sqrt(floor / (np.abs(rates) + floor)))
    W = whitening(rate)[0]
    present = np.sum(W * (spread @ W))
    assert losses is not None
    return W * np.sqrt(typical * losses.weights.sum() / present) if typical and present else W


def _design(losses: Any, hinge: bool, differences: Floats, size: float) -> Floats | None:
    """[F | b], so that one kind of loss is the sum of squares of F·(upper triangle of Ã) − b."""
    rows = np.flatnonzero(losses.hinge == hinge)
    if not rows.size:
        return None
    first, second = np.triu_indices(differences.shape[1])
    twice, parts = np.where(first == second, 1.0, 2.0), []
    step = max(2 * len(first), 2**20 // len(first))
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        matrix = losses.matrix[block]
        used = np.unique(matrix.indices)
        products = differences[used][:, first] * differences[used][:, second] * twice
        design = np.column_stack([matrix[:, used] @ products, losses.target[block]])
        parts.append(design * np.sqrt(losses.weights[block, None] / size))
        if not hinge and sum(map(len, parts)) > len(first) + 1:
            # The R of a QR decomposition has the same sum of squares, in no more rows than there are unknowns.
            parts = [np.linalg.qr(np.vstack(parts), mode="r")]
    return np.vstack(parts)

"""Local coordinates around one metric, in which the objective is nearly separable.

A = (BT)(BT)ᵀ, with B fixed and T lower triangular, starting at the identity. B is the current factor, rotated so
that the scatter of the losses' pairs is diagonal and descending. There the Hessian is close to its own diagonal, which
is cheap to estimate. A triangle leaves no rotation free, and lets a long axis turn towards a short one at first order.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sidemetric._problem.problem import Problem
from sidemetric._support.linalg import inverse_root, row_norms_squared, triangular_inverse
from sidemetric._support.types import Floats

_SAMPLED_HINTS = 768


class Chart:
    """The objective as a function of the lower triangle of T, with products in the precision `dtype`."""

    def __init__(self, problem: Problem, factor: Floats, dtype: Any = float) -> None:
        assert problem.losses is not None
        self._losses, self._dtype = problem.losses, dtype
        self._base = base = factor @ np.linalg.eigh(factor.T @ self._losses._spread @ factor)[1][:, ::-1]
        self._graph = self._losses._graph.rebased(base, dtype)
        self._linear = (base.T @ problem.C @ base).astype(dtype)
        self._root = None if problem._root is None else np.linalg.solve(base, problem._root).astype(dtype)
        size = base.shape[1]
        self._triangle = np.flatnonzero(np.tri(size, dtype=bool))
        self.start = np.eye(size).ravel()[self._triangle]
        stiffness = np.zeros(size) if self._root is None else row_norms_squared(self._root).astype(float)
        self._barrier = (stiffness[:, None] + stiffness + np.diag(2 * stiffness)).ravel()[self._triangle]
        self._at_start = self._losses._evaluate(self._graph.squared(self._graph.project(None)))

    def factor(self, point: Floats) -> Floats:
        return np.asarray(self._base @ self._unpacked(point))

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        """The objective and its gradient."""
        T = self._unpacked(point, self._dtype)
        half = self._linear @ T
        value = float(np.vecdot(half, T).sum(dtype=float))
        if self._root is not None:
            if not np.diag(T).min() > 0:
                return np.inf, point
            inverse = triangular_inverse(T)
            scaled = inverse @ self._root
            value += float(row_norms_squared(scaled).sum(dtype=float))
            half -= inverse.T @ (scaled @ scaled.T)
        at_start = point is self.start
        projected = self._graph.project(None if at_start else T, lower=True)
        loss, multipliers = self._at_start if at_start else self._losses._evaluate(self._graph.squared(projected))
        half += self._graph.backward(self._losses._transposed @ multipliers, projected, lower=True)
        return value + loss, np.multiply(half.ravel()[self._triangle], 2, dtype=float)

    def preconditioner(self, gradient: Floats) -> Callable[[Floats], Floats]:
        """Applies the inverse of an estimate of the Hessian at the start, given the gradient there.

        The estimate is diagonal, but for the entries on T's own diagonal. All of those lengthen every distance at
        once, which couples them so strongly that they get a full block.
        """
        losses, size, own = self._losses, len(self._linear), np.flatnonzero(self.start)
        # A satisfied hinge has no curvature, but may soon be violated.
        weights, matrix = losses.weights * np.where(losses.hinge & (self._at_start[1] == 0), 0.02, 1), losses.matrix
        if len(weights) > (count := max(_SAMPLED_HINTS, 3 * size)):
            chosen = np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) * (weights.sum() / count))
            weights, matrix = np.full(count, weights.sum() / count), matrix[chosen]
        used = np.unique(matrix.indices)
        matrix, squares = matrix[:, used], self._graph.differences(self._graph.project(None), used).astype(float) ** 2
        by_hint = (matrix @ squares) * np.sqrt(8 * weights[:, None])
        squares *= np.sqrt(8 * (weights @ matrix.power(2)))[:, None]
        rest = np.abs(gradient[own])[self._triangle // size] if self._root is None else 2 * self._barrier
        diagonal = (squares.T @ squares).ravel()[self._triangle] + rest
        diagonal = np.maximum(diagonal, 1e-30 * diagonal.max() + 1e-300)
        W = inverse_root(by_hint.T @ by_hint + np.diag(rest[own] + 0.02 * diagonal[own]))
        block, inverse = W @ W.T, 1 / diagonal

        def apply(vector: Floats) -> Floats:
            result = inverse * vector
            result[own] = block @ vector[own]
            return np.asarray(result)

        return apply

    def gap_estimate(self, gradient: Floats) -> float:
        """Objective minus bound, to second order, where there is a D."""
        return float(np.sum(gradient**2 / self._barrier)) / 4

    def drift(self, point: Floats) -> float:
        """How far T has moved from the identity, where the estimates hold."""
        return float(np.sqrt(row_norms_squared(self._unpacked(point - self.start)).max()))

    def _unpacked(self, point: Floats, dtype: Any = float) -> Floats:
        T = np.zeros(self._linear.size, dtype)
        T[self._triangle] = point
        return T.reshape(self._linear.shape)

"""Restating a problem so that its data, its optimum and its objective are all of size about 1.

SCS and Clarabel test convergence against absolute tolerances. On badly scaled data both call a wrong answer optimal.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

import sidemetric as sm
from sidemetric.numerics import descend, whitening
from sidemetric_plugins._shared import Floats

QUADRATIC = frozenset({"squared", "hinge"})
# A hint that a rough answer puts on a straight stretch of its loss enters the program only as its tangent. Those are
# the ones that meet a kink by this much, of which LMNN has millions,
_ROOM = 0.2
# and those with a residual beyond this, on which exponential cones overflow.
_FAR = 40


class Conditioned:
    """A problem in Ã, where A = W Ã Wᵀ. For the structure "columns", Ã is a vector and W holds one number for each."""

    def __init__(self, problem: sm.Problem) -> None:
        self._problem, self._losses = problem, problem.losses
        losses, self._C = problem.losses, _dense(problem.C)
        self._differences = np.empty((0, problem.dimension)) if losses is None else losses.differences()
        barrier = problem.D is not None or problem.log_det > 0
        usual = losses is None or losses.features <= QUADRATIC
        #: The hints that the program holds.
        self.working = np.ones(0 if losses is None else len(losses.target), dtype=bool)
        rough, self._slopes = None, np.zeros(len(self.working))
        if barrier or not (usual or problem.unit_trace):
            # A and the objective can be orders of magnitude from any guess, so a rough descent finds their size. It
            # sets only the units: the conic solver starts cold, and the optimum is the same in any.
            kinked = "kinked" in problem.features
            rough = _dense(descend(problem, tol=1e-2, max_iter=2000 if kinked else 200).factor)
            straight, self._slopes = self._straight(rough, _ROOM)
            self.working = ~straight
        self.basis = rough if barrier and rough is not None else self._basis(rough)
        if rough is not None:
            self._size = abs(problem.objective(rough @ rough.T)) / (problem.dimension if barrier else 1)
            self._size = max(self._size, problem.log_det, 0.0 if barrier else 1e-6 * self._magnitude())
        else:
            self._size = self._magnitude()
        self._size = self._size or 1.0

    def _magnitude(self) -> float:
        size, losses = np.abs(np.linalg.eigvalsh(self.basis.T @ self._C @ self.basis)).max(initial=0), self._losses
        for part in () if losses is None else losses.parts:
            assert losses is not None
            size += part.scale**2 * abs(part.weights @ part.loss.value(np.abs(losses.target[part.rows]) / part.scale))
        return float(size)

    def _basis(self, rough: Floats | None) -> Floats:
        losses, d, differences = self._losses, self._problem.dimension, self._differences
        spread, typical, total = np.zeros((d, d)), 0.0, 0.0
        if losses is not None:
            spread = differences.T @ (differences * (abs(losses.matrix).T @ losses.weights)[:, None])
            typical, total = float(losses.weights @ np.abs(losses.target) / losses.weights.sum()), losses.weights.sum()
        blocks = self._problem.blocks
        C, spread = (_by_column(matrix, blocks) for matrix in (self._C, spread))
        values, vectors = np.linalg.eigh(C)
        # How fast the objective changes with A in each direction.
        rate = (vectors * np.abs(values)) @ vectors.T + (typical or 1.0) * spread
        if self._problem.unit_trace:
            rates, vectors = np.linalg.eigh(rate) if blocks is None else (np.diag(rate), np.eye(d))
            floor = max(abs(values[0]), typical * np.trace(spread) / d) or rates.max()
            floor = (
                max(floor, (1e-6 if losses is not None or values[0] < 1e-14 * rates.max() else 0) * rates.max()) or 1.0
            )
            return np.asarray(vectors * np.sqrt(floor / (np.abs(rates) + floor)))
        W = (
            whitening(rate)[0]
            if blocks is None
            else np.diag(np.where(np.diag(rate) > 0, np.diag(rate), np.inf) ** -0.5)
        )
        present = np.sum(W * (spread @ W))
        wanted = typical * total if rough is None else np.sum(rough * (spread @ rough))
        return W * np.sqrt(wanted / present) if wanted and present else W

    @np.errstate(all="ignore")  # twice a residual may be outside the loss's domain
    def _straight(self, factor: Floats, room: float) -> tuple[Any, Floats]:
        """Which hints are on a straight stretch of their loss at A = LLᵀ, and the objective's slope by each hint."""
        straight, slopes = np.zeros(len(self.working), dtype=bool), np.zeros(len(self.working))
        if (losses := self._losses) is None or losses.features <= QUADRATIC:
            return straight, slopes
        residuals = losses.matrix @ np.sum((self._differences @ factor) ** 2, axis=1) - losses.target
        for part in (part for part in losses.parts if not part.loss.features <= QUADRATIC):
            loss, r = part.loss, residuals[part.rows] / part.scale
            slope, by_set = loss.slope(r), (len(r), -1)
            far = (np.abs(loss.slope(r / 2) - loss.slope(2 * r)) < 1e-9) & (np.abs(r) > _FAR) & np.isfinite(slope)
            far = far.reshape(by_set).all(axis=1)
            if "kinked" in loss.features and loss.one_sided:
                far |= loss.slope(r + room) == 0
            straight[part.rows] = np.broadcast_to(far[:, None], r.reshape(by_set).shape).reshape(r.shape)
            slopes[part.rows] = (part.scale * part.weights[:, None] * slope.reshape(by_set)).reshape(r.shape)
        return straight, slopes

    def widened(self, factor: Floats) -> bool:
        """Take in hints that were left out, if this answer has moved any off its straight stretch."""
        straight, slopes = self._straight(factor, _ROOM)
        moved = ~self.working & ~np.isclose(slopes, self._slopes, rtol=1e-7, atol=1e-12)
        if moved.any():
            self.working |= ~straight | moved
            for part in () if self._losses is None else self._losses.parts:
                if part.loss.over_sets:
                    self.working[part.rows] = self.working[part.rows].any(axis=1, keepdims=True)
        return bool(moved.any())

    def _linear(self) -> Floats:
        """C, plus the tangents of the hints that are left out."""
        if self._losses is None or not (slopes := self._slopes * ~self.working).any():
            return self._C
        steps = self._differences
        return np.asarray(self._C + steps.T @ (steps * (self._losses.matrix.T @ slopes)[:, None]))

    def data(self) -> dict[str, Any]:
        """The arrays that `program.solve` takes."""
        problem, W, size = self._problem, self.basis, self._size
        root = (
            None
            if problem.D is None
            else np.linalg.solve(W, np.linalg.cholesky(_by_column(_dense(problem.D), problem.blocks)))
        )
        data = {
            "C": self._cost(W.T @ self._linear() @ W / size),
            "D": None if root is None else self._cost(root @ root.T / size),
            "trace": self._cost(W.T @ W) if problem.unit_trace else None,
            "log_det": problem.log_det / size * (1.0 if problem.blocks is None else np.bincount(problem.blocks)),
        }
        others = [
            (loss, self._design(rows.ravel()) / scale, rows.shape, weights * scale**2 / size)
            for loss, rows, weights, scale in self._others()
        ]
        return {**data, "squared": self._squares("squared"), "hinge": self._squares("hinge"), "others": others}

    def answer(self, factor: Floats, slopes: list[Floats | None]) -> tuple[Floats, Floats | None]:
        """The factor of A and the multipliers, from the program's factor and its derivatives by each residual."""
        blocks, multipliers = self._problem.blocks, self._slopes.copy()
        for (_, rows, _, scale), own in zip(self._others(), slopes, strict=True):
            multipliers[rows] = 0 if own is None else own * self._size / scale
        factor = self.basis @ factor if blocks is None else self.basis * factor[blocks]
        return factor, multipliers if "kinked" in self._problem.features else None

    def _cost(self, matrix: Floats) -> Floats:
        blocks = self._problem.blocks
        return matrix if blocks is None else np.bincount(blocks, np.diag(matrix)).astype(float)

    def _others(self) -> Iterator[tuple[sm.Loss, Any, Floats, float]]:
        """Each loss that is not quadratic, with its working hints, their weights, and its scale."""
        for part in () if self._losses is None else self._losses.parts:
            rows = np.arange(len(self.working))[part.rows]
            kept = self.working[rows].reshape(len(rows), -1)[:, 0]
            if not part.loss.features <= QUADRATIC and kept.any():
                yield part.loss, rows[kept], part.weights[kept], part.scale

    def _design(self, rows: Any) -> Floats:
        """[F | b], so that these hints' residuals are F·x − b, where x is the upper triangle of Ã, or Ã itself."""
        assert self._losses is not None
        matrix, blocks = self._losses.matrix[rows], self._problem.blocks
        used = np.unique(matrix.indices)
        steps = self._differences[used] @ self.basis
        if blocks is None:
            first, second = np.triu_indices(steps.shape[1])
            products = steps[:, first] * steps[:, second] * np.where(first == second, 1.0, 2.0)
        else:
            products = steps**2 @ np.eye(blocks.max() + 1)[blocks]
        return np.column_stack([matrix[:, used] @ products, self._losses.target[rows]])

    def _squares(self, word: str) -> Floats | None:
        """A design whose sum of squares is that of the squared losses, or whose positive part's is the hinges'."""
        if self._losses is None:
            return None
        numbers = np.arange(len(self.working))
        rows = np.concatenate(
            [numbers[:0], *(numbers[p.rows] for p in self._losses.parts if p.loss.features == {word})]
        )
        unknowns, parts = self.basis.shape[1] * (self.basis.shape[1] + 1) // 2, []
        step = max(2 * unknowns, 2**20 // unknowns)
        for block in (rows[start : start + step] for start in range(0, len(rows), step)):
            parts.append(self._design(block) * np.sqrt(self._losses.weights[block, None] / self._size))
            if word == "squared" and sum(map(len, parts)) > parts[0].shape[1]:
                # The R of a QR decomposition has the same sum of squares, in no more rows than there are unknowns.
                parts = [np.asarray(np.linalg.qr(np.vstack(parts), mode="r"))]
        return np.vstack(parts) if parts else None


def _dense(matrix: Any) -> Floats:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def _by_column(matrix: Floats, blocks: Any) -> Floats:
    """As the structure sees it: for "columns", diagonal, with each column's mean."""
    return matrix if blocks is None else np.diag((np.bincount(blocks, np.diag(matrix)) / np.bincount(blocks))[blocks])

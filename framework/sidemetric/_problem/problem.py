"""The one problem form."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sidemetric._problem.losses import Losses
from sidemetric._support.linalg import absolute, is_definite, symmetric, whitening
from sidemetric._support.types import Floats


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise ⟨C, A⟩ + ⟨D, A⁻¹⟩ + losses over A ⪰ 0, optionally with tr A = 1. Read-only.

    Attributes
    ----------
    C : (d, d) symmetric
    D : (d, d) positive definite, or None
        Where D is given, so is a positive definite C, and there is no trace constraint.
    losses : Losses, or None
    unit_trace : bool
    """

    C: Floats
    D: Floats | None = None
    losses: Losses | None = None
    unit_trace: bool = False

    def __post_init__(self) -> None:
        for matrix in (self.C, self.D):
            if matrix is not None:
                matrix.flags.writeable = False

    @property
    def dimension(self) -> int:
        """d, the rank of the frame."""
        return len(self.C)

    @property
    def features(self) -> frozenset[str]:
        """Which of "trace", "inverse", "squared" and "hinge" a solver must handle."""
        hinge = np.empty(0, dtype=bool) if self.losses is None else self.losses.hinge
        has = {"trace": self.unit_trace, "inverse": self.D is not None, "squared": ~hinge.all(), "hinge": hinge.any()}
        return frozenset(feature for feature, present in has.items() if present)

    def objective(self, A: Floats) -> float:
        """The objective at a symmetric A; infinite where ⟨D, A⁻¹⟩ is, because A is not positive definite."""
        value = float(np.sum(self.C * A))
        if self.D is not None:
            if not is_definite(A):
                return np.inf
            value += float(np.trace(np.linalg.solve(A, self.D)))
        return value if self.losses is None else value + self.losses._evaluate(_squared(self.losses, A))[0]

    def gradient(self, A: Floats) -> Floats:
        """The objective's (d, d) gradient at a symmetric A, which must be positive definite if there is a D."""
        gradient = self.C.copy()
        if self.D is not None:
            inverse = np.linalg.inv(A)
            gradient -= symmetric(inverse @ self.D @ inverse)
        if self.losses is not None:
            gradient += self.losses._scatter(self.losses._evaluate(_squared(self.losses, A))[1])
        return gradient

    @cached_property
    def _root(self) -> Floats | None:
        """R with D = RRᵀ."""
        return None if self.D is None else np.asarray(np.linalg.cholesky(self.D), dtype=float)

    @cached_property
    def _whitening(self) -> tuple[Floats, Floats]:
        """W and V from `whitening`, for the directions in which a problem on the bare cone changes."""
        parts = [absolute(self.C), *([] if self.losses is None else [self.losses._spread])]
        return whitening(sum((part / np.trace(part) for part in parts if part.any()), 0 * self.C))


def _squared(losses: Losses, A: Floats) -> Floats:
    """q(A) for any symmetric A, as the difference of its positive and negative parts."""
    graph, spread = losses._graph, np.sqrt(np.abs(np.diag(A)))
    spread[spread == 0] = spread.max() or 1
    values, vectors = np.linalg.eigh(A / spread / spread[:, None])
    factor = spread[:, None] * vectors * np.sqrt(np.abs(values))
    return graph.squared(graph.project(factor[:, values > 0])) - graph.squared(graph.project(factor[:, values < 0]))

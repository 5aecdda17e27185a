"""A problem's pair losses, stacked into one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sidemetric._problem.graph import PairGraph
from sidemetric._support.types import Floats, Mask


@dataclass(frozen=True, eq=False)
class Losses:
    """Σ w·r² over k hints, with r = M q(A) − b, and r clipped at 0 from below where `hinge` is set.

    q(A) holds δᵀAδ for each of m pairs of items, whose differences δ are given by `differences`.

    Attributes
    ----------
    matrix : (k, m) scipy.sparse.csr_array
    target, weights : (k,) floats
        The weights are above 0.
    hinge : (k,) bools
    """

    _graph: PairGraph
    matrix: Any
    target: Floats
    weights: Floats
    hinge: Mask

    def __post_init__(self) -> None:
        for array in (self.matrix.data, self.target, self.weights, self.hinge):
            array.flags.writeable = False

    def differences(self) -> Floats:
        """(m, d): each pair's δ in working coordinates. This can be far larger than the items."""
        return self._graph.differences(self._graph.project(None), np.arange(self.matrix.shape[1]))

    def _residuals(self, squared: Floats) -> Floats:
        return np.asarray(np.maximum(self.matrix @ squared - self.target, self._floor))

    def _evaluate(self, squared: Floats) -> tuple[float, Floats]:
        """The loss, and its derivative y = 2 w r with respect to M q."""
        residuals = self._residuals(squared)
        weighted = self.weights * residuals
        return float(np.einsum("i,i", weighted, residuals)), 2 * weighted

    def _scatter(self, multipliers: Floats) -> Floats:
        """The gradient of yᵀM q(A) with respect to A."""
        return self._graph.scatter(self._transposed @ multipliers)

    @cached_property
    def _transposed(self) -> Any:
        return self.matrix.T

    @cached_property
    def _floor(self) -> Floats:
        return np.where(self.hinge, 0, -np.inf)

    @cached_property
    def _spread(self) -> Floats:
        """The weighted scatter of all the pairs: the directions in which the loss changes."""
        return self._graph.scatter(abs(self._transposed) @ self.weights)

    @cached_property
    def _capping(self) -> Floats:
        """The weights of the hints that cap distances from above, and 0 for the rest."""
        return np.asarray(self.weights * ((self.matrix < 0).sum(axis=1) == 0))

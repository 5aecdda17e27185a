"""Least squares on one side."""

from typing import Any

import numpy as np

import sidemetric as sm
from sidemetric_plugins._shared import Floats


class SquaredHinge(sm.Loss):
    """max(r, 0)², the default for bounds, triplets and quadruplets."""

    name = "squared_hinge"
    convex = one_sided = True

    def value(self, r: Floats) -> Floats:
        return np.maximum(r, 0) ** 2

    def slope(self, r: Floats) -> Floats:
        return 2 * np.maximum(r, 0)

    def curvature(self, r: Floats) -> Floats:
        return np.where(r > 0, 2.0, 0.0)

    def cvxpy(self, r: Any) -> Any:
        import cvxpy as cp

        return cp.square(cp.pos(r))

    @property
    def features(self) -> frozenset[str]:
        # A solver that declares this word may assume the formula, which a subclass could change.
        return frozenset({"hinge"}) if type(self) is SquaredHinge else super().features

"""Least squares."""

from typing import Any

import numpy as np

import sidemetric as sm
from sidemetric_plugins._shared import Floats


class Squared(sm.Loss):
    """r², the default for known distances."""

    name = "squared"
    convex = True

    def value(self, r: Floats) -> Floats:
        return r * r

    def slope(self, r: Floats) -> Floats:
        return 2 * r

    def curvature(self, r: Floats) -> Floats:
        return np.full(len(r), 2.0)

    def cvxpy(self, r: Any) -> Any:
        import cvxpy as cp

        return cp.square(r)

    @property
    def features(self) -> frozenset[str]:
        # A solver that declares this word may assume the formula, which a subclass could change.
        return frozenset({"squared"}) if type(self) is Squared else super().features

"""The logistic loss."""

from typing import Any

import numpy as np

import sidemetric as sm
from sidemetric_plugins._shared import Floats


class Logistic(sm.Loss):
    """log(1 + eʳ), a smooth hinge that grows only linearly, for comparisons of which some may be wrong."""

    name = "logistic"
    convex = one_sided = True

    def value(self, r: Floats) -> Floats:
        return np.logaddexp(0, r)

    def slope(self, r: Floats) -> Floats:
        return np.exp(r - np.logaddexp(0, r))

    def curvature(self, r: Floats) -> Floats:
        return self.slope(r) * self.slope(-r)

    def cvxpy(self, r: Any) -> Any:
        import cvxpy as cp

        return cp.logistic(r)

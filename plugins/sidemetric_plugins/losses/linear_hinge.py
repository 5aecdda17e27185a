"""The hinge of support vector machines and LMNN."""

from typing import Any

import numpy as np

import sidemetric as sm
from sidemetric_plugins._shared import Floats


class LinearHinge(sm.Loss):
    """max(r, 0), which lets a badly broken bound or triplet pull no harder than any other."""

    name = "linear_hinge"
    convex = one_sided = True
    smooth = False
    domain = (0.0, 1.0)

    def value(self, r: Floats) -> Floats:
        return np.maximum(r, 0)

    def slope(self, r: Floats) -> Floats:
        return np.where(r > 0, 1.0, 0.0)

    def conjugate(self, slopes: Floats) -> Floats:
        return 0 * slopes

    def prox(self, r: Floats, step: float) -> Floats:
        return r - np.clip(r, 0, step)

    def cvxpy(self, r: Any) -> Any:
        import cvxpy as cp

        return cp.pos(r)

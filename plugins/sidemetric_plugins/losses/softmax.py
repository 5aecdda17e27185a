"""The softmax loss, also known as InfoNCE or the N-pair loss."""

from typing import Any

import numpy as np

import sidemetric as sm
from sidemetric_plugins._shared import Floats


class Softmax(sm.Loss):
    """log(1 + Σ eʳ) over each set of comparisons that share their nearer pair, which must beat all its rivals."""

    name = "softmax"
    convex = one_sided = over_sets = True

    def value(self, r: Floats) -> Floats:
        top = r.max(axis=1, initial=0)
        return np.asarray(top + np.log1p(np.expm1(-top) + np.exp(r - top[:, None]).sum(axis=1)))

    def slope(self, r: Floats) -> Floats:
        return np.exp(r - self.value(r)[:, None])

    def curvature(self, r: Floats) -> Floats:
        shares = self.slope(r)
        return shares * (1 - shares)

    def cvxpy(self, r: Any) -> Any:
        import cvxpy as cp

        return cp.log_sum_exp(cp.hstack([np.zeros((r.shape[0], 1)), r]), axis=1)

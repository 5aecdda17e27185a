import cvxpy as cp
import numpy as np

import sidemetric as sm


class LogCosh(sm.Loss):
    """log cosh r: a square near 0 and a straight line far from it, so that a wild hint has a bounded pull."""

    name = "log_cosh"
    convex = True

    def value(self, r):
        return np.logaddexp(r, -r) - np.log(2)

    def slope(self, r):
        return np.tanh(r)

    def cvxpy(self, r):  # optional: only the conic solvers need it
        return cp.logistic(2 * r) - r - np.log(2)

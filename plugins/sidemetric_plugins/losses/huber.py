"""Huber's robust loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import sidemetric as sm
from sidemetric_plugins._shared import Floats, require_positive


@dataclass(frozen=True, kw_only=True)
class Huber(sm.Loss):
    """r² up to |r| = delta and straight beyond, for distances of which some may be far off.

    `delta` is a share of the median squared distance among the hints.
    """

    name = "huber"
    convex = True

    delta: float = 0.1

    def __post_init__(self) -> None:
        require_positive(self, "delta")

    def value(self, r: Floats) -> Floats:
        inner = np.clip(r, -self.delta, self.delta)
        return inner * (2 * r - inner)

    def slope(self, r: Floats) -> Floats:
        return 2 * np.clip(r, -self.delta, self.delta)

    def curvature(self, r: Floats) -> Floats:
        return np.where(np.abs(r) < self.delta, 2.0, 0.0)

    def cvxpy(self, r: Any) -> Any:
        import cvxpy as cp

        return cp.huber(r, self.delta)

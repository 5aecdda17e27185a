"""Limited-memory BFGS with a preconditioner, one step at a time.

scipy's L-BFGS-B takes no preconditioner, cannot be stopped on a duality gap, and costs more than the objective
itself on small problems.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from sidemetric._support.types import Floats

_MEMORY = 12


class Objective(ABC):
    """A smooth function to minimise from the position `start`."""

    start: Floats

    @abstractmethod
    def __call__(self, position: Floats) -> tuple[float, Floats]:
        """The objective and its gradient."""

    @abstractmethod
    def preconditioner(self, gradient: Floats) -> Callable[[Floats], Floats]:
        """Applies the inverse of an estimate of the Hessian at the start, given the gradient there."""


class LocalObjective(Objective):
    """A structure's objective in coordinates that suit the neighbourhood of one point, which is at `start`."""

    @abstractmethod
    def point(self, position: Floats) -> Floats:
        """The structure's point at a position."""

    @abstractmethod
    def gap_estimate(self, gradient: Floats) -> float:
        """Objective minus bound, to second order, where there is a barrier."""

    @abstractmethod
    def drift(self, position: Floats) -> float:
        """How far a position is from the start, where the estimates hold."""


def sampled_hints(weights: Floats, matrix: Any, count: int) -> tuple[Floats, Any]:
    """At most `count` weighted rows of the matrix that stand for all of them."""
    if len(weights) <= count:
        return weights, matrix
    chosen = np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) * (weights.sum() / count))
    return np.full(count, weights.sum() / count), matrix[chosen]


class QuasiNewton:
    """Minimises an objective from its start. `noise` is the objective's relative rounding error."""

    def __init__(self, function: Objective, noise: float) -> None:
        self._function, self._noise = function, noise
        self._history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
        self._size = 1.0
        self.position = function.start
        #: The fall in value that the last step promised, to first order.
        self.decrement = np.inf
        self.value, self.gradient = function(function.start)
        self._precondition = function.preconditioner(self.gradient)

    def step(self) -> bool:
        """Take one step; False if no step lowers the value."""
        direction = self._direction()
        slope, length = _dot(self.gradient, direction), 1.0
        self.decrement = -slope
        if not slope < 0:
            return False
        for _ in range(30):
            position = self.position + length * direction
            value, gradient = self._function(position)
            if value <= self.value + 1e-4 * length * slope:
                break
            # Near the optimum the value is lost in rounding before the gradient is, so a flatter slope also counts.
            if value <= self.value + self._noise * abs(self.value):
                if abs(onward := _dot(gradient, direction)) < -0.9 * slope:
                    break
                if onward < 0 and length < 0.01:  # still as steep, so a shorter step could only win by rounding
                    return False
            rise = value - self.value - length * slope
            length *= min(0.5, max(0.05, -slope * length / (2 * rise))) if np.isfinite(rise) else 0.1
        else:
            return False
        moved, change = position - self.position, gradient - self.gradient
        if (product := _dot(moved, change)) > 0:
            self._history.append((moved, change, 1 / product))
            self._size = product / _dot(change, self._precondition(change))
        self.position, self.value, self.gradient = position, value, gradient
        return True

    def _direction(self) -> Floats:
        direction, shares = -self.gradient, []
        for moved, change, inverse in reversed(self._history):
            shares.append(inverse * _dot(moved, direction))
            direction -= shares[-1] * change
        direction = self._size * self._precondition(direction)
        for (moved, change, inverse), share in zip(self._history, reversed(shares), strict=True):
            direction += (share - inverse * _dot(change, direction)) * moved
        return direction


def _dot(a: Floats, b: Floats) -> float:
    # Not BLAS, which would wake its threads, and they would spin against those of the next product.
    return float(a @ b if len(a) < 8192 else np.einsum("i,i", a, b))

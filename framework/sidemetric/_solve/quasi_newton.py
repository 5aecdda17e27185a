"""Limited-memory BFGS with a preconditioner, one step at a time.

scipy's L-BFGS-B takes no preconditioner, cannot be stopped on a duality gap, and costs more than the objective
itself on small problems.
"""

from collections import deque

import numpy as np

from sidemetric._solve.chart import Chart
from sidemetric._support.types import Floats

_MEMORY = 12


class QuasiNewton:
    """Minimises a chart's objective from its start. `noise` is the objective's relative rounding error."""

    def __init__(self, chart: Chart, noise: float) -> None:
        self._function, self._noise = chart, noise
        self._history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
        self._size = 1.0
        self.point = chart.start
        #: The fall in value that the last step promised, to first order.
        self.decrement = np.inf
        self.value, self.gradient = chart(chart.start)
        self._precondition = chart.preconditioner(self.gradient)

    def step(self) -> bool:
        """Take one step; False if no step lowers the value."""
        direction = self._direction()
        slope, length = _dot(self.gradient, direction), 1.0
        self.decrement = -slope
        if not slope < 0:
            return False
        for _ in range(30):
            point = self.point + length * direction
            value, gradient = self._function(point)
            if value <= self.value + 1e-4 * length * slope:
                break
            # Near the optimum the value is lost in rounding before the gradient is, so a flatter slope also counts.
            if value <= self.value + self._noise * abs(self.value) and abs(_dot(gradient, direction)) < -0.9 * slope:
                break
            rise = value - self.value - length * slope
            length *= min(0.5, max(0.05, -slope * length / (2 * rise))) if np.isfinite(rise) else 0.1
        else:
            return False
        moved, change = point - self.point, gradient - self.gradient
        if (product := _dot(moved, change)) > 0:
            self._history.append((moved, change, 1 / product))
            self._size = product / _dot(change, self._precondition(change))
        self.point, self.value, self.gradient = point, value, gradient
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

"""Clarabel through cvxpy."""

import math
from typing import Any

from sidemetric_plugins.solvers._conic.solver import ConicSolver, thread_limit


class Clarabel(ConicSolver):
    """An interior-point conic solver, through cvxpy. Precise, for small problems: its memory grows as d⁴."""

    name = "clarabel"

    def _memory(self, cones: list[int], cells: int) -> float:
        return 55 * sum((size * (size + 1) / 2) ** 2 for size in cones) + 250 * cells

    def _settings(self) -> dict[str, Any]:
        accuracy = max(self.tol * 1e-4, 1e-13)
        return {
            "solver": "CLARABEL",
            "tol_gap_abs": accuracy,
            "tol_gap_rel": accuracy,
            "tol_feas": accuracy,
            "max_iter": min(int(self.max_iter or 200), 2**31 - 1),
            "time_limit": float(self.time_limit or math.inf),
            "max_threads": thread_limit(),
            "accept_unknown": True,  # return the last iterate when progress stalls; the core judges it
        }

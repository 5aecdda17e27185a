"""SCS through cvxpy."""

from typing import Any

from sidemetric_plugins.solvers._conic.solver import ConicSolver


class Scs(ConicSolver):
    """A first-order conic solver, through cvxpy. For every problem that fits in memory."""

    name = "scs"

    def _memory(self, cones: list[int], cells: int) -> float:
        return 1200 * sum(size**2 for size in cones) + 380 * cells

    def _settings(self) -> dict[str, Any]:
        accuracy = max(self.tol * 1e-3, 1e-13)
        return {
            "solver": "SCS",
            "eps_abs": accuracy,
            "eps_rel": accuracy,
            "max_iters": int(self.max_iter or 20_000),
            "time_limit_secs": float(self.time_limit or 0),
        }

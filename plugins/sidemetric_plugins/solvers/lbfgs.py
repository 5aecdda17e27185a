"""Matrix-free descent."""

import sidemetric as sm
from sidemetric.numerics import descend


class Lbfgs(sm.Solver):
    """Matrix-free, preconditioned descent. For any pair loss, at any size."""

    name = "lbfgs"
    features = frozenset({"inverse", "squared", "hinge", "smooth", "kinked", "nonconvex", "log_det", "columns"})

    def cost(self, problem: sm.Problem) -> float:
        pairs = 0 if problem.losses is None else problem.losses.matrix.shape[1]
        if problem.blocks is not None:
            return float(1e-3 + 2e-9 * problem.dimension * pairs)
        return float(1e-3 + 2e-9 * problem.dimension**2 * (pairs + 10 * problem.dimension))

    def solve(self, problem: sm.Problem) -> sm.Solution:
        return descend(problem, tol=self.tol, max_iter=self.max_iter, time_limit=self.time_limit)

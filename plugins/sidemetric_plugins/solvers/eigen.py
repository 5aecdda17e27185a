"""The closed form."""

import sidemetric as sm
from sidemetric.numerics import closed_form


class Eigen(sm.Solver):
    """Exact, from one eigenproblem. For pairs, labels and groups."""

    name = "eigen"
    features = frozenset({"trace", "inverse", "log_det", "columns"})

    def cost(self, problem: sm.Problem) -> float:
        return 5e-10 * problem.dimension ** (3 if problem.blocks is None else 1)

    def solve(self, problem: sm.Problem) -> sm.Solution:
        return closed_form(problem)

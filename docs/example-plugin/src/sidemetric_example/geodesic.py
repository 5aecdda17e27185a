import time

import numpy as np

import sidemetric as sm


class Geodesic(sm.Solver):
    """Gradient descent along A = L exp(−t LᵀGL) Lᵀ, which stays positive definite and ignores the columns' units."""

    name = "geodesic"
    features = frozenset({"inverse", "squared", "hinge"})

    def refusal(self, problem: sm.Problem):
        return "it needs formulation='regularized', whose optimum has full rank" if problem.D is None else None

    def solve(self, problem: sm.Problem):
        deadline = time.monotonic() + (self.time_limit or np.inf)
        L, step, iterations = np.eye(problem.dimension), 1.0, 0
        value = problem.objective(L)
        while iterations < (self.max_iter or 10_000) and time.monotonic() < deadline:
            slopes, axes = np.linalg.eigh(L.T @ problem.gradient(L @ L.T) @ L)
            if np.linalg.norm(slopes) <= self.tol * value:
                break
            step = min(2 * step, 1 / np.abs(slopes).max())
            for _ in range(40):
                trial = L @ axes * np.exp(-step * slopes / 2)
                if (lower := problem.objective(trial @ trial.T)) < value - step * (slopes @ slopes) / 4:
                    break
                step /= 2
            else:
                break  # what is left to gain is lost in rounding
            L, value, iterations = trial, lower, iterations + 1
        return sm.Solution(factor=L, iterations=iterations)

import time

import numpy as np

import sidemetric as sm


class Geodesic(sm.Solver):
    """Gradient descent along the curves A = L exp(−t · direction) Lᵀ, which stay positive definite."""

    name = "geodesic"
    features = frozenset({"inverse", "squared", "hinge"})

    def refusal(self, problem: sm.Problem):
        return "it needs formulation='regularized', whose optimum has full rank" if problem.D is None else None

    def solve(self, problem: sm.Problem):
        deadline = time.monotonic() + (self.time_limit or np.inf)
        L, step, iterations = np.eye(problem.dimension), 1.0, 0
        value = problem.objective(L)
        while iterations < (self.max_iter or 10_000) and time.monotonic() < deadline:
            # In these axes the curvature of ⟨C, A⟩ + ⟨D, A⁻¹⟩ is diagonal, so dividing by it undoes bad scaling.
            curvature, axes = np.linalg.eigh(L.T @ problem.C @ L + np.linalg.solve(L, np.linalg.solve(L, problem.D).T))
            L = L @ axes
            gradient = L.T @ problem.gradient(L @ L.T) @ L
            direction = 2 * gradient / (curvature + curvature[:, None])
            if (gain := np.sum(gradient * direction)) <= self.tol * value / 100:
                break
            rates, axes = np.linalg.eigh(direction)
            step = min(2 * step, 1 / np.abs(rates).max())
            for _ in range(40):
                trial = L @ axes * np.exp(-step * rates / 2)
                if (lower := problem.objective(trial @ trial.T)) < value - step * gain / 4:
                    break
                step /= 2
            else:
                break  # what is left to gain is lost in rounding
            L, value, iterations = trial, lower, iterations + 1
        return sm.Solution(factor=L, iterations=iterations)

"""Exact solutions of problems with no pair loss."""

import numpy as np

from sidemetric._problem.problem import Problem
from sidemetric._solve.solver import Solution
from sidemetric._support.errors import InputError
from sidemetric._support.types import Floats


def closed_form(problem: Problem) -> Solution:
    """Solve a problem with no pair loss: the bottom eigenvector of C, or the geometric mean C⁻¹ # D."""
    if problem.losses is not None:
        raise InputError("a problem with pair losses has no closed form; use descend")
    if problem.D is not None:
        return Solution(factor=geometric_mean(problem.C, problem.D), iterations=1)
    return Solution(factor=np.linalg.eigh(problem.C)[1][:, :1], iterations=1)


def geometric_mean(C: Floats, D: Floats) -> Floats:
    """L with A = LLᵀ solving A C A = D. With C = RRᵀ and RᵀDR = UΛUᵀ, it is R⁻ᵀ U Λ^¼."""
    R = np.linalg.cholesky(C)
    values, U = np.linalg.eigh(R.T @ D @ R)
    if values[0] > 1e-10 * values[-1]:
        roots = np.sqrt(values)
    else:  # the product squared the condition number; singular values of its root do not
        U, roots, _ = np.linalg.svd(R.T @ np.linalg.cholesky(D))
    return np.asarray(np.linalg.solve(R.T, U * np.sqrt(roots)))

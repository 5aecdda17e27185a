"""Exact solutions of problems with no pair loss."""

from dataclasses import replace

from sidemetric._objective.gap import structure_of
from sidemetric._objective.problem import Problem
from sidemetric._solve.solver import Solution
from sidemetric._support.errors import InputError


def closed_form(problem: Problem) -> Solution:
    """Solve a problem with no pair loss: the bottom eigenvector of C, the geometric mean C⁻¹ # D, or λ C⁻¹."""
    if problem.losses is not None:
        raise InputError("a problem with pair losses has no closed form; use descend")
    structure = structure_of(problem if problem.D is not None or problem.log_det else replace(problem, unit_trace=True))
    return Solution(factor=structure.factor(structure.closed_form()), iterations=1)

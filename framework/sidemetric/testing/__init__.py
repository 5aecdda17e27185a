"""Checks for tests of constraints and solvers. They raise AssertionError, and need no test framework."""

from sidemetric.testing._agreement import assert_solvers_agree
from sidemetric.testing._constraints import check_constraint
from sidemetric.testing._solvers import check_solver

__all__ = ["assert_solvers_agree", "check_constraint", "check_solver"]

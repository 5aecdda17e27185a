"""Choosing the solver for a problem."""

import contextlib
import math

from sidemetric._problem.problem import Problem
from sidemetric._registry.registry import current
from sidemetric._solve.solver import Solver, name_of, refusal
from sidemetric._support.errors import InputError


class RefusalError(InputError):
    """The solver that was asked for cannot take the problem. The pytest plugin turns this into a skip."""

    solver: Solver


def as_solver(given: object) -> Solver | None:
    """The solver that the user asked for by name or as an instance; None for "auto"."""
    if isinstance(given, Solver):
        return given
    if not isinstance(given, str):
        raise InputError(f"solver is {given!r}; give a name, or an instance of a Solver")
    return None if given == "auto" else current().solver(given)


def choose(wanted: Solver | None, problem: Problem) -> Solver:
    """`wanted` if it takes the problem, or the fastest solver that does if it is None."""
    if wanted is not None and (reason := refusal(wanted, problem)) is None:
        return wanted
    able, refused = [], []
    for solver in _fastest_first(problem):
        with contextlib.suppress(Exception):  # another party's broken solver must not stop the choice
            if (why := refusal(solver, problem)) is not None:
                refused.append(f"{name_of(solver)}: {why}")
            elif wanted is None:
                return solver
            else:
                able.append(name_of(solver))
    if wanted is None:
        reasons = "; ".join(refused) or "none is installed"
        raise InputError(f"no solver can solve this problem ({reasons}); try formulation='regularized'")
    others = f"these solvers can: {', '.join(able)}" if able else "no other solver can"
    error = RefusalError(f"solver {name_of(wanted)!r} cannot solve this problem: {reason}; {others}")
    error.solver = wanted
    raise error


def _fastest_first(problem: Problem) -> list[Solver]:
    registry, ranked = current(), []
    for name in registry.solvers:
        with contextlib.suppress(Exception):
            solver = registry.solver(name)
            cost = float(solver.cost(problem))
            ranked.append((math.inf if math.isnan(cost) else cost, solver))
    return [solver for _, solver in sorted(ranked, key=lambda entry: entry[0])]

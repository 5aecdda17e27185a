"""Running a solver and checking its answer. No solver is trusted."""

import time
from dataclasses import dataclass, replace

import numpy as np

from sidemetric._problem.problem import Problem
from sidemetric._solve.descent import minimise
from sidemetric._solve.gap import Certificate, certify
from sidemetric._solve.solver import Solution, Solver, name_of
from sidemetric._support.errors import PluginError, SidemetricError, SolverError
from sidemetric._support.linalg import symmetric
from sidemetric._support.types import Floats

# A matrix further than this from feasible is repaired all the same, but is never called optimal.
_FEASIBLE = 1e-3


@dataclass(frozen=True, eq=False)
class Outcome:
    """A verified answer: a feasible d × d factor of A, and how good it is."""

    solver: Solver
    factor: Floats
    certificate: Certificate
    infeasibility: float
    iterations: int
    seconds: float = 0.0

    @property
    def status(self) -> str:
        good = self.certificate.gap <= self.solver.tol and self.infeasibility <= _FEASIBLE
        return "optimal" if good else "inaccurate"

    def advice(self) -> str:
        """What went wrong with an inaccurate answer, and what to change."""
        solver = self.solver
        fault = f"its verified gap is {self.certificate.gap:.2g}, above tol={solver.tol:g}"
        if self.infeasibility > _FEASIBLE:
            fault = f"its matrix was infeasible by {self.infeasibility:.2g} and had to be repaired"
        cure = "try another solver, more shrinkage, or scale='standard'"
        if solver.max_iter is not None and self.iterations >= solver.max_iter:
            cure = f"raise max_iter (now {solver.max_iter})"
        elif solver.time_limit is not None and self.seconds >= solver.time_limit:
            cure = f"raise time_limit (now {solver.time_limit:g} s)"
        return f"the answer of solver {name_of(solver)!r} is inaccurate: {fault}; {cure}"


def run(solver: Solver, problem: Problem) -> Outcome:
    """Solve, and verify."""
    started = time.perf_counter()
    try:
        solution = solver.solve(problem)
    except SidemetricError:
        raise
    except Exception as error:
        raise SolverError(
            f"solver {name_of(solver)!r} failed ({type(error).__name__}: {error}); try another solver"
        ) from error
    seconds = time.perf_counter() - started
    with np.errstate(over="ignore", invalid="ignore"):
        factor, infeasibility = _feasible_factor(problem, solution, name_of(solver))
        certificate = _tightened(problem, factor, certify(problem, factor), solver.tol)
    return Outcome(solver, factor, certificate, infeasibility, int(solution.iterations), seconds)


def _tightened(problem: Problem, factor: Floats, certificate: Certificate, tol: float) -> Certificate:
    """The bound from a nearly optimal A can be loose. Any point gives a valid one, so try one further on."""
    if problem.losses is None or not tol < certificate.gap or problem.dimension > 128:
        return certificate
    if not np.isfinite(certificate.objective):
        return certificate
    free, aim = problem, tol / 10
    if problem.unit_trace:  # descent cannot keep the trace, so its multiplier ⟨gradient, A⟩ stands in for it
        multiplier = np.sum(factor * (problem.gradient(factor @ factor.T) @ factor))
        free = Problem(problem.C - multiplier * np.eye(problem.dimension), None, problem.losses)
        aim /= 1000  # that problem's gap is on another scale
    further = minimise(free, factor, tol=aim, max_iter=200).factor
    assert further is not None
    return replace(certificate, bound=max(certificate.bound, certify(problem, further).bound))


def _feasible_factor(problem: Problem, solution: Solution, name: str) -> tuple[Floats, float]:
    """A square factor of the nearest feasible matrix, and how far from feasible the solver's own was."""
    if not isinstance(solution, Solution) or (solution.matrix is None) == (solution.factor is None):
        raise PluginError(f"solver {name!r} must return a Solution with either a matrix or a factor")
    d, is_factor = problem.dimension, solution.matrix is None
    given = np.asarray(solution.factor if is_factor else solution.matrix, dtype=float)
    if given.ndim != 2 or len(given) != d or not (is_factor or given.shape == (d, d)):
        raise SolverError(f"solver {name!r} returned shape {given.shape} for a problem of dimension {d}")
    if not (np.abs(given) < (1e100 if is_factor else 1e200)).all():
        raise SolverError(f"solver {name!r} returned NaN or infinite values; try another solver")
    factor, infeasibility = (given, 0.0) if is_factor else _clipped(problem, symmetric(given))
    if factor.shape[1] > d:
        factor = np.linalg.qr(factor.T).R.T
    if problem.unit_trace:
        trace = float(np.sum(factor**2))
        infeasibility = max(infeasibility, abs(trace - 1))
        factor = factor / np.sqrt(trace) if trace else np.eye(d) / np.sqrt(d)
    return np.hstack([factor, np.zeros((d, d - factor.shape[1]))]), infeasibility


def _clipped(problem: Problem, A: Floats) -> tuple[Floats, float]:
    """Drop negative eigenvalues; on the bare cone in whitened coordinates, where a small one has a small effect."""
    W = V = np.eye(problem.dimension)
    if problem.D is None and not problem.unit_trace:
        W, V = problem._whitening
    values, vectors = np.linalg.eigh(V.T @ A @ V)
    negative = -float(values.min(initial=0)) / (float(np.abs(values).max(initial=0)) or 1.0)
    # Where the optimum is A = 0, the eigenvalues are all rounding error and their signs say nothing.
    on_cone = problem.D is None and not problem.unit_trace
    return W @ (vectors * np.sqrt(np.maximum(values, 0))), 0.0 if on_cone else negative

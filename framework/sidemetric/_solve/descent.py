"""Matrix-free descent on a factor of A, until the gap is verified."""

import time

import numpy as np

from sidemetric._problem.problem import Problem
from sidemetric._solve.chart import Chart
from sidemetric._solve.closed_form import closed_form, geometric_mean
from sidemetric._solve.gap import certify, gap_scale
from sidemetric._solve.quasi_newton import QuasiNewton
from sidemetric._solve.solver import Solution
from sidemetric._support.errors import InputError
from sidemetric._support.types import Floats

_DEFAULT_ITERATIONS = 5000
# From this many multiplications in a product, float32 pays for its float64 finish.
_SINGLE_FROM = 2**24


def descend(
    problem: Problem, *, tol: float = 1e-6, max_iter: int | None = None, time_limit: float | None = None
) -> Solution:
    """Solve a problem with no trace constraint by preconditioned L-BFGS on A = LLᵀ, from the closed form."""
    if problem.unit_trace:
        raise InputError("descend cannot keep the trace constraint; use closed_form or a conic solver")
    if problem.losses is None:
        return closed_form(problem)
    return minimise(problem, None, tol=tol, max_iter=max_iter, time_limit=time_limit)


def minimise(
    problem: Problem,
    factor: Floats | None,
    *,
    tol: float,
    max_iter: int | None = None,
    time_limit: float | None = None,
    rough: bool = False,
) -> Solution:
    """Descend from `factor`, or from the default start. If `rough`, stop on an estimate of the gap, unverified."""
    assert problem.losses is not None
    deadline = time.perf_counter() + (time_limit or np.inf)
    limit, iterations, has_barrier = max_iter or _DEFAULT_ITERATIONS, 0, problem.D is not None
    factor = _start(problem) if factor is None else factor
    if not factor.size:
        return Solution(factor=factor)
    exact = problem.losses._graph
    single = has_barrier and exact.products >= _SINGLE_FROM
    graph = exact.astype(np.float32) if single else exact
    # A cheap problem is taken well past the tolerance, because the gap is quadratic in the error of A.
    aim = tol / (1 if rough else 2 if single else 100)
    best, stalls = np.inf, 0
    with np.errstate(over="ignore", invalid="ignore"):
        while iterations < limit and time.perf_counter() < deadline and stalls < 3:
            chart = Chart(problem, factor if has_barrier else _lifted(problem, factor), graph)
            search = QuasiNewton(chart, chart.start, chart.curvature(), 1e-6 if single else 1e-13)
            steps, moving, near = 0, True, False
            while moving and iterations < limit and time.perf_counter() < deadline:
                if has_barrier and (near := chart.gap_estimate(search.gradient) <= aim * search.value):
                    break
                if steps >= 10 + iterations // 4 and (not has_barrier or chart.drift(search.point) > 0.5):
                    break
                moving = search.step()
                steps, iterations = steps + 1, iterations + 1
            factor = chart.factor(search.point)
            stalls = stalls + 1 if search.value >= best - 1e-15 * abs(best) else 0
            # An exact fit gains digits at every round, and columns in small units are settled only by the last ones.
            vanishing = not has_barrier and moving and 1e-18 * gap_scale(problem) < search.value < best / 100
            best = min(best, search.value)
            if vanishing:
                continue
            if near and rough:
                break
            if near or not moving or not has_barrier:
                gap = certify(problem, factor).gap
                if gap <= (tol if near or stalls else aim):
                    break
                if single and (not moving or steps == 0):
                    single, graph, best = False, exact, np.inf
                elif near and steps == 0:
                    aim /= 10
    return Solution(factor=factor, iterations=iterations)


def _start(problem: Problem) -> Floats:
    """The optimum without the losses; on the bare cone, the whitened identity at about the targets' size."""
    if problem.D is not None:
        return geometric_mean(problem.C, problem.D)
    assert problem.losses is not None
    losses, W = problem.losses, problem._whitening[0]
    present = float(np.sum(W * (losses._spread @ W)))
    wanted = float(losses.weights @ np.abs(losses.target))
    return (
        np.asarray(W * np.sqrt(wanted / present)) if wanted and present else W[:, : 0 if not problem.C.any() else None]
    )


def _lifted(problem: Problem, factor: Floats) -> Floats:
    """A factor with no axis of length zero, for such an axis has no gradient and could never grow back."""
    W, V = problem._whitening
    U, lengths, _ = np.linalg.svd(V.T @ factor, full_matrices=False)
    return np.asarray(W @ (U * np.maximum(lengths, 1e-6 * lengths.max(initial=0))))

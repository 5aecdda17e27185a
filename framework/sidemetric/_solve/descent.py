"""Matrix-free descent on a factor of A, until the gap is verified."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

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
    budget = _Budget(max_iter or _DEFAULT_ITERATIONS, time.perf_counter() + (time_limit or np.inf))
    with np.errstate(over="ignore", invalid="ignore"):
        if problem.D is None:
            factor = _on_bare_cone(problem, _whitened_start(problem) if factor is None else factor, tol, budget)
        else:
            start = geometric_mean(problem.C, problem.D) if factor is None else factor
            factor = _with_barrier(problem, start, tol, budget, rough)
    return Solution(factor=factor, iterations=budget.used)


@dataclass
class _Budget:
    """The limits of one solve, and whether it is still getting anywhere."""

    iterations: int
    deadline: float
    used: int = 0
    best: float = np.inf
    stalls: int = 0

    def remains(self) -> bool:
        return self.used < self.iterations and time.perf_counter() < self.deadline and self.stalls < 3

    def steps(self, search: QuasiNewton) -> Iterator[bool]:
        """Step while that is possible. Yields whether the round is long enough to be worth a new chart."""
        long_enough = self.used + 6 + self.used // 3
        while self.remains() and search.step():
            self.used += 1
            yield self.used >= long_enough

    def end_round(self, value: float) -> None:
        self.stalls = 0 if value < self.best - 1e-15 * abs(value) else self.stalls + 1
        self.best = min(self.best, value)


def _with_barrier(problem: Problem, factor: Floats, tol: float, budget: _Budget, rough: bool) -> Floats:
    assert problem.losses is not None
    single = problem.losses._graph.products >= _SINGLE_FROM
    # A cheap problem is taken well past the tolerance, because the gap is quadratic in the error of A.
    aim = tol if rough else tol / 2 if single else tol / 100
    gap = np.inf
    while budget.remains():
        chart = Chart(problem, factor, np.float32 if single else float)
        search = QuasiNewton(chart, 1e-6 if single else 1e-13)
        ending = _round(chart, search, aim, budget)
        factor = chart.factor(search.point)
        budget.end_round(search.value)
        del chart, search  # they hold a copy of the points
        if ending == "drifted":
            continue
        before, gap = gap, 0.0 if rough else certify(problem, factor).gap
        if gap <= tol:
            break
        if gap < before / 2:  # the objective stops showing progress before the gap does
            budget.stalls = 0
        if single and (ending == "stuck" or budget.stalls):  # float32 has no more to give
            single, budget.best, budget.stalls = False, np.inf, 0
        elif ending == "near":
            aim /= 10
    return factor


def _round(chart: Chart, search: QuasiNewton, aim: float, budget: _Budget) -> Literal["near", "drifted", "stuck"]:
    """Step on one chart until the estimated gap meets the aim, the chart goes stale, or progress ends."""
    least, since = chart.gap_estimate(search.gradient), budget.used
    if least <= aim * search.value:
        return "near"
    for long_enough in budget.steps(search):
        if (estimate := chart.gap_estimate(search.gradient)) <= aim * search.value:
            return "near"
        if long_enough and chart.drift(search.point) > 0.5:
            return "drifted"
        if estimate < least / 2:
            least, since = estimate, budget.used
        elif budget.used > 40 + 1.5 * since:
            break
    return "stuck"


def _on_bare_cone(problem: Problem, factor: Floats, tol: float, budget: _Budget) -> Floats:
    assert problem.losses is not None
    # Here the gap is linear in the error of A, so it goes as the root of what a step still gains. An exact fit gains
    # all that is left at every step, and is followed far down: only its last digits settle columns in small units.
    scale, aim = gap_scale(problem), tol**2
    while factor.size and budget.remains():
        chart = Chart(problem, _lifted(problem, factor))
        search = QuasiNewton(chart, 1e-13)
        near = True
        for long_enough in budget.steps(search):
            near = search.decrement <= aim * max(abs(search.value), 1e-6 * scale)
            if near or long_enough:
                break
        factor = chart.factor(search.point)
        budget.end_round(search.value)
        if near or budget.stalls:
            if certify(problem, factor).gap <= tol:
                break
            aim /= 10
    return factor


def _whitened_start(problem: Problem) -> Floats:
    """The whitened identity, at about the size of the targets."""
    assert problem.losses is not None
    losses, W = problem.losses, problem._whitening[0]
    present = float(np.sum(W * (losses._spread @ W)))
    wanted = float(losses.weights @ np.abs(losses.target))
    if not wanted and not problem.C.any():  # A = 0 fits exactly
        return W[:, :0]
    return np.asarray(W * np.sqrt(wanted / present)) if wanted and present else W


def _lifted(problem: Problem, factor: Floats) -> Floats:
    """A factor with no axis of length zero, for such an axis has no gradient and could never grow back."""
    W, V = problem._whitening
    U, lengths, _ = np.linalg.svd(V.T @ factor, full_matrices=False)
    return np.asarray(W @ (U * np.maximum(lengths, 1e-6 * lengths.max(initial=0))))

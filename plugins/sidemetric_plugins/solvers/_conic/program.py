"""The cvxpy program. It also runs as a script in a child process, so it imports only the losses that it is sent."""

import contextlib
import os
import pickle
import sys
import threading
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: A factor of the answer, or None; the derivatives by each kinked loss's residuals; the iterations; and the status.
Answer = tuple[NDArray[np.float64] | None, list[Any], int, str]

# cvxpy numbers its objects with a counter that has no lock.
_CVXPY = threading.Lock()
_SCS_INTERRUPTED = -5


def solve(data: dict[str, Any], settings: dict[str, Any]) -> Answer:
    """Solve the arrays from `Conditioned`."""
    options = dict(settings)
    solver = options.pop("solver")
    # Before 1.10, cvxpy finds the shape of a sum by adding up uninitialised memory, which may overflow.
    with _CVXPY, np.errstate(over="ignore", invalid="ignore"):
        A, program, links = _build(data)
        arrays, chain, inverse = program.get_problem_data(solver, solver_opts=options)
    try:
        raw = chain.solve_via_data(program, arrays, solver_opts=options)
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Clarabel's, whose class cannot be imported
            raise
        return None, [], 0, f"it panicked: {error}"
    # SCS catches Ctrl-C itself, and cvxpy would report that as a failure.
    if solver == "SCS" and raw["info"]["status_val"] == _SCS_INTERRUPTED:
        raise KeyboardInterrupt
    iterations = int(raw["info"]["iter"] if solver == "SCS" else raw.iterations)
    with _CVXPY:
        solution = chain.invert(raw, inverse)
    value = solution.primal_vars.get(A.id)
    if value is None or not np.isfinite(value).all():
        return None, [], iterations, str(solution.status)
    slopes = [None if link is None else np.ravel(solution.dual_vars[link.id]) for link in links]
    if A.ndim == 1:
        return np.sqrt(np.maximum(np.ravel(value), 0)), slopes, iterations, str(solution.status)
    values, vectors = np.linalg.eigh(np.reshape(value, A.shape))
    return vectors * np.sqrt(np.maximum(values, 0)), slopes, iterations, str(solution.status)


def _remainder(data: dict[str, Any]) -> tuple[Any, Any, Any, list[Any]]:
    """The variable, its unknowns as a vector, the objective without the losses, and the constraints."""
    import cvxpy as cp

    d, logs = len(data["C"]), np.any(data["log_det"])
    if data["C"].ndim == 1:
        a = cp.Variable(d)
        objective = data["C"] @ a + (0 if data["D"] is None else data["D"] @ cp.inv_pos(a))
        return a, a, objective - (data["log_det"] @ cp.log(a) if logs else 0), [a >= 0]
    A = cp.Variable((d, d), symmetric=True)
    objective, constraints = cp.sum(cp.multiply(data["C"], A)), [A >> 0]
    if logs:
        objective, constraints = objective - data["log_det"] * cp.log_det(A), []
    if data["D"] is not None:
        # A⁻¹ ⪯ T, by a Schur complement. This cone holds A ⪰ 0 as well, which spares a second one. D stays out of it,
        # so that it is well scaled even where D is not.
        T = cp.Variable((d, d), symmetric=True)
        constraints = [cp.bmat([[A, np.eye(d)], [np.eye(d), T]]) >> 0]
        objective += cp.sum(cp.multiply(data["D"], T))
    return A, A[np.triu_indices(d)], objective, constraints


def _build(data: dict[str, Any]) -> tuple[Any, Any, list[Any]]:
    import cvxpy as cp

    A, unknowns, objective, constraints = _remainder(data)
    if data["trace"] is not None:
        constraints.append(cp.sum(cp.multiply(data["trace"], A)) == 1)
    links = []
    for loss, design, shape, weights in data["others"]:
        residual = cp.reshape(design[:, :-1] @ unknowns - design[:, -1], shape, order="C")
        # With a variable of their own, the residuals have a dual value, and the design is not copied into each cone.
        own = cp.Variable(shape)
        constraints.append(residual == own)
        links.append(constraints[-1] if "kinked" in loss.features else None)
        penalty = loss.cvxpy(own)
        penalty, more = penalty if isinstance(penalty, tuple) else (penalty, [])
        objective += weights @ penalty
        constraints += more
    residuals = []
    for kind in ("squared", "hinge"):
        if (design := data[kind]) is not None:
            residual = design[:, :-1] @ unknowns - design[:, -1]
            if kind == "hinge":
                excess = cp.Variable(len(design))  # least squares makes it max(residual, 0)
                constraints.append(excess >= residual)
                residual = excess
            residuals.append(residual)
    if residuals and not data["C"].any() and not links:
        # A norm has the same minimiser as its square, and an exact fit then comes to twice as many digits.
        objective = cp.norm(cp.hstack(residuals))
    elif residuals:
        objective += cp.sum_squares(cp.hstack(residuals))
    return A, cp.Problem(cp.Minimize(objective), constraints), links


def _die_with(parent: int) -> None:
    """A parent that is killed cannot stop its child, which would hold a core and gigabytes for nothing."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_die_with, args=(os.getppid(),), daemon=True).start()
    # Native code may print, so the answer takes a copy of the pipe and all else goes to stderr.
    with os.fdopen(os.dup(1), "wb") as pipe, contextlib.redirect_stdout(sys.stderr):
        os.dup2(2, 1)
        sys.path[:] = pickle.load(sys.stdin.buffer)  # so that a loss is imported from where the parent found it
        pickle.dump(solve(*pickle.load(sys.stdin.buffer)), pipe)

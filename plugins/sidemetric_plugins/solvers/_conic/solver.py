"""The base of the cvxpy solvers: the memory guard, and where the native code runs."""

import bisect
import importlib.util
import os
import pickle
import subprocess
import sys
from abc import abstractmethod
from collections import Counter
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

import sidemetric as sm
from sidemetric.numerics import available_memory
from sidemetric_plugins.solvers._conic import program
from sidemetric_plugins.solvers._conic.conditioning import QUADRATIC, Conditioned

# Native code answers Ctrl-C late or never. A problem beyond this many bytes takes long enough for that to matter, so
# it runs in a child process, which can be killed.
_CHILD_FROM = 2**25
# What that process needs before it holds any problem: Python, numpy and cvxpy.
_CHILD_BYTES = 2**27


@dataclass(frozen=True, kw_only=True)
class ConicSolver(sm.Solver):
    """`max_memory` is the most GiB that a solve may need. Running out would kill the process, so more is refused."""

    features = sm.Solver.features | {"smooth", "kinked", "log_det", "columns"}

    max_memory: float = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.max_memory, Real) or not self.max_memory > 0:
            raise sm.InputError(f"max_memory is {self.max_memory!r}; use a number of GiB above 0")

    @abstractmethod
    def _memory(self, cones: list[int], cells: int) -> float:
        """Peak bytes, fitted to measurements, for PSD cones of these sizes and a design matrix of so many cells."""

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """cvxpy's name for the solver, and its options."""

    def refusal(self, problem: sm.Problem) -> str | None:
        for package in ("cvxpy", self.name):
            if importlib.util.find_spec(package) is None:
                return f"the package {package} is not installed (pip install {package})"
        for part in () if problem.losses is None else problem.losses.parts:
            if type(part.loss).cvxpy is sm.Loss.cvxpy:
                return f"the loss {getattr(part.loss, 'name', type(part.loss).__name__)!r} has no cvxpy form"
        shortfall = self._shortfall(problem, None)
        if shortfall and "kinked" in problem.features and not self._shortfall(problem, 0):
            return self._shortfall(problem, int(Conditioned(problem).working.sum()))
        return shortfall

    def _shortfall(self, problem: sm.Problem, working: int | None) -> str | None:
        """Why a program with so many working hints would not fit in memory, if so."""
        needed = self._needed(problem, problem.dimension, working)
        if needed < min(_CHILD_FROM, self.max_memory * 2**30):
            return None
        # Address space runs up to 1 GiB ahead of resident memory.
        allowed = min(self.max_memory * 2**30, max(_CHILD_FROM, available_memory() - 2**30))
        if needed <= allowed:
            return None
        fits = bisect.bisect(
            range(1, problem.dimension), allowed, key=lambda rank: self._needed(problem, rank, working)
        )
        cure = f"it can hold rank {fits} (kernel_params={{'rank': {fits}}})" if fits else "give fewer hints"
        cure = cure if problem.blocks is None else "use fewer hints or columns"
        return (
            f"at rank {problem.dimension} it needs about {needed / 2**30:,.1f} GiB of memory, and max_memory and the "
            f"machine allow {allowed / 2**30:.1f} GiB; {cure}"
        )

    def cost(self, problem: sm.Problem) -> float:
        return 1 + 2e-8 * self._needed(problem, problem.dimension)

    def solve(self, problem: sm.Problem) -> sm.Solution:
        conditioned, iterations = Conditioned(problem), 0
        if not conditioned.basis.size:
            return sm.Solution(factor=conditioned.basis)
        while True:
            working = int(conditioned.working.sum())
            if iterations and (shortfall := self._shortfall(problem, working)):
                raise sm.SolverError(f"solver {self.name!r} cannot take in the hints that matter: {shortfall}")
            run = program.solve if self._needed(problem, problem.dimension, working) < _CHILD_FROM else _solve_in_child
            factor, slopes, used, status = run(conditioned.data(), self._settings())
            iterations += used
            if factor is None:
                break
            factor, multipliers = conditioned.answer(factor, slopes)
            if status != "optimal" or self.max_iter or self.time_limit or not conditioned.widened(factor):
                return sm.Solution(factor=factor, iterations=iterations, multipliers=multipliers)
        if self.max_iter is None and self.time_limit is None:
            raise sm.SolverError(
                f"solver {self.name!r} gave no answer ({status}); try another, or standardise the columns"
            )
        # Stopped at a limit with nothing usable: the core will report the starting distance as inaccurate.
        return sm.Solution(np.eye(problem.dimension) / problem.dimension, iterations=iterations)

    def _needed(self, problem: sm.Problem, rank: int, working: int | None = None) -> float:
        """Peak bytes. Of the hints whose loss is not quadratic, at most `working` count."""
        by_column, losses = problem.blocks is not None, problem.losses
        unknowns, cells, held = rank if by_column else rank * (rank + 1) // 2, 0, 64 * rank**2 * by_column
        if losses is not None:
            counts = Counter[str]()
            for part in losses.parts:
                word = min(part.loss.features) if part.loss.features <= QUADRATIC else "other"
                counts[word] += losses.target[part.rows].size
            others = counts["other"] if working is None else min(working, counts["other"])
            rows = counts["hinge"] + min(counts["squared"], unknowns + 1) + others
            cells, held = rows * (unknowns + 4) + 24 * others, held + 16 * rank * losses.matrix.shape[1]
        cones = [2] * rank if by_column else [2 * rank if problem.D is not None or problem.log_det else rank]
        needed = self._memory(cones, cells) + held
        return needed if needed < _CHILD_FROM else needed + _CHILD_BYTES


def thread_limit() -> int:
    """The threads that BLAS may use now, which OMP_NUM_THREADS, joblib and threadpoolctl all set."""
    from threadpoolctl import threadpool_info

    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    limits = [int(pool["num_threads"]) for pool in pools if pool.get("threading_layer") != "disabled"]
    stated = os.environ.get("OMP_NUM_THREADS", "")
    return min(limits, default=int(stated) if stated.isdigit() else os.cpu_count() or 1)


def _solve_in_child(data: dict[str, Any], settings: dict[str, Any]) -> program.Answer:
    import cloudpickle

    # The child cannot import a loss from a notebook, or from a test file that pytest loaded, so that is sent whole.
    for name in {cls.__module__ for loss, *_ in data["others"] for cls in type(loss).__mro__}:
        top = name.partition(".")[0]
        if name in sys.modules and top not in {*sys.stdlib_module_names, "sidemetric", "sidemetric_plugins"}:
            cloudpickle.register_pickle_by_value(sys.modules[name])
    # -P keeps the script's own folder off the path. The pickles pass only between this process and its child.
    sent = pickle.dumps(sys.path) + cloudpickle.dumps((data, settings))
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(thread_limit()))
    child = subprocess.run(
        [sys.executable, "-P", program.__file__], input=sent, capture_output=True, check=False, env=os.environ | limits
    )
    if child.returncode or not child.stdout:
        last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        if last_words == "KeyboardInterrupt":
            raise KeyboardInterrupt
        raise sm.SolverError(f"the solver's process died (code {child.returncode}: {last_words}); try another solver")
    answer: program.Answer = pickle.loads(child.stdout)
    return answer

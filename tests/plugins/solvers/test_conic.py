"""What is particular to the cvxpy solvers: memory, limits, the child process and Ctrl-C."""

import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_limits

import sidemetric as sm
from samples import blobs, class_pairs, every_constraint, relative_error
from sidemetric.numerics import available_memory
from sidemetric_plugins import Pairs
from sidemetric_plugins.solvers._conic import solver as conic

X, y = blobs()
EVERY = every_constraint(X, y)
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

ENDLESS = """
import signal, sys
import numpy as np
import sidemetric as sm

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
name, d = sys.argv[1], int(sys.argv[2])
rng = np.random.default_rng(0)
X = rng.normal(size=(100, d))
triplets = sm.constraint("triplets", rng.random((50, 100)).argsort()[:, :3])
if d < 10:
    sm.learn(X, triplets, solver=name, shrinkage=1)  # imports are not what is being interrupted
try:
    print("ready", flush=True)
    while True:
        sm.learn(X, triplets, solver=sm.solver(name, tol=1e-15, max_iter=10**9), shrinkage=1e-6)
except KeyboardInterrupt:
    sys.exit(42)
"""


@contextmanager
def endless(name, columns):
    command = [sys.executable, "-W", "ignore", "-c", ENDLESS, name, str(columns)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield process
        finally:
            process.kill()


def eventually(condition):
    for _ in range(1200):
        if found := condition():
            return found
        time.sleep(0.05)
    pytest.fail("it never happened")


def working_child(process):
    """The solver's process, once it holds more than its imports."""
    children = psutil.Process(process.pid).children
    return eventually(lambda: [child for child in children() if child.memory_info().rss > 170 * 2**20])[0]


def work_done(child):
    """The seconds of processor time that a process has used, or None once it has ended."""
    try:
        return None if child.status() == psutil.STATUS_ZOMBIE else sum(child.cpu_times()[:2])
    except psutil.NoSuchProcess:
        return None


@posix
@pytest.mark.parametrize("name", ["scs", "clarabel"])
def test_ctrl_c_stops_a_solve_in_this_process(name):
    with endless(name, 8) as process:
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 42


@posix
@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 42), (signal.SIGTERM, -signal.SIGTERM)])
def test_the_child_process_ends_with_its_parent(sent, code):
    if available_memory() < 2**31:
        pytest.skip("needs 2 GiB")
    with endless("clarabel", 34) as process:
        child = working_child(process)
        process.send_signal(sent)
        assert process.wait(60) == code
        before = work_done(child)
        eventually(lambda: (now := work_done(child)) is None or now > before + 3)
        assert work_done(child) is None


def test_the_child_process_gives_the_same_answer(monkeypatch):
    here = sm.learn(X, EVERY["bounds"], solver="scs", shrinkage=0.1)
    monkeypatch.setattr(conic, "_CHILD_FROM", 0)
    monkeypatch.setattr(conic.program, "solve", None)
    assert relative_error(sm.learn(X, EVERY["bounds"], solver="scs", shrinkage=0.1).matrix, here.matrix) < 1e-6


def test_a_child_that_dies_is_a_solver_error(monkeypatch, tmp_path):
    (tmp_path / "dies.py").write_text("raise MemoryError('no room')")
    monkeypatch.setattr(conic, "_CHILD_FROM", 0)
    monkeypatch.setattr(conic.program, "__file__", str(tmp_path / "dies.py"))
    with pytest.raises(sm.SolverError, match=r"process died .*no room"):
        sm.learn(X, EVERY["pairs"], solver="scs", shrinkage=0.1)


def test_clarabel_refuses_150_columns_and_names_what_fits():
    wide = np.random.default_rng(0).normal(size=(300, 150))
    pairs = Pairs(*class_pairs(np.arange(300) % 3, 200))
    with pytest.raises(sm.InputError, match=r"needs about [\d.,]+ GiB.*can hold rank \d+.*solvers can: eigen"):
        sm.learn(wide, pairs, solver="clarabel", shrinkage=0.1)


def test_the_rank_that_a_refusal_names_is_the_largest_that_fits():
    solver = sm.solver("clarabel", max_memory=0.001)

    def learn(rank):
        return sm.learn(X, EVERY["pairs"], solver=solver, shrinkage=0.1, kernel="rbf", kernel_params={"rank": rank})

    with pytest.raises(sm.InputError) as caught:
        learn(50)
    rank = int(re.search(r"can hold rank (\d+)", str(caught.value))[1])
    assert learn(rank).report.status == "optimal"
    with pytest.raises(sm.InputError, match="can hold rank"):
        learn(rank + 1)


@pytest.mark.parametrize("name", ["lbfgs", "scs", "clarabel"])
@pytest.mark.parametrize("limit", [{"max_iter": 2}, {"time_limit": 1e-9}], ids=str)
@pytest.mark.parametrize("formulation", ["regularized", "classic"])
def test_a_limit_ends_as_inaccurate_and_says_what_to_raise(name, limit, formulation):
    options = {"shrinkage": 0.01} if formulation == "regularized" else {"formulation": "classic"}
    with pytest.warns(sm.SidemetricWarning) as caught:
        metric = sm.learn(X, EVERY["distances"], solver=sm.solver(name, **limit), **options)
    assert re.search(f"inaccurate.*raise {next(iter(limit))}", str(caught[0].message))
    assert metric.report.status == "inaccurate"
    assert np.isfinite(metric.transform(X)).all()


@pytest.mark.parametrize("option", [{"tol": 0}, {"tol": 2}, {"max_iter": 2.5}, {"time_limit": -1}, {"max_memory": 0}])
def test_bad_settings(option):
    with pytest.raises(sm.InputError, match=next(iter(option))):
        sm.solver("scs", **option)


@pytest.mark.parametrize("name", ["scs", "clarabel"])
@pytest.mark.parametrize("kind", ["distances", "bounds", "triplets"])
def test_hints_that_fit_exactly_are_solved_with_almost_no_shrinkage(name, kind):
    assert sm.learn(X, EVERY[kind], solver=name, shrinkage=1e-6).report.status == "optimal"


@pytest.mark.parametrize("child_from", [0, 2**40])
def test_clarabel_keeps_to_the_thread_limit(monkeypatch, child_from):
    seen, solve, run = [], conic.program.solve, subprocess.run
    monkeypatch.setattr(conic, "_CHILD_FROM", child_from)
    monkeypatch.setattr(conic.program, "solve", lambda *job: seen.append(job[1]["max_threads"]) or solve(*job))
    monkeypatch.setattr(
        subprocess, "run", lambda *job, **how: seen.append(int(how["env"]["OMP_NUM_THREADS"])) or run(*job, **how)
    )
    with threadpool_limits(1):
        assert sm.learn(X, Pairs(*class_pairs(y)), solver="clarabel", shrinkage=0.1).report.status == "optimal"
    assert seen == [1]

import subprocess
import sys

import sidemetric as sm
from samples import SOLVERS, Liar

USER_TESTS = """
import numpy as np
import pytest
import sidemetric as sm

X = np.random.default_rng(0).normal(size=(9, 2))
KNOWN = sm.constraint("coordinates", X)

def test_each(sidemetric_solver):
    assert isinstance(sidemetric_solver, sm.Solver)

@pytest.mark.parametrize("sidemetric_solver", ["eigen", sm.solver("lbfgs", tol=1e-5)], indirect=True, ids=["a", "b"])
def test_chosen(sidemetric_solver):
    sm.learn(X, KNOWN, solver=sidemetric_solver, shrinkage=0.1)

@pytest.mark.parametrize("sidemetric_solver", ["lbfgs"], indirect=True)
def test_refused_by_another(sidemetric_solver):
    sm.learn(X, KNOWN, solver="eigen", shrinkage=0.1)

def test_register(sidemetric_registry):
    @sm.register
    class Mine(sm.Solver):
        name = "mine"
        def solve(self, problem): ...
    assert "mine" in sidemetric_registry.solvers

def test_it_is_gone():
    with pytest.raises(sm.InputError):
        sm.solver("mine")
"""


def test_the_fixtures_in_a_users_own_tests(tmp_path):
    (tmp_path / "test_user.py").write_text(USER_TESTS)
    output = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "-rs"], cwd=tmp_path, capture_output=True, text=True, check=False
    ).stdout
    for name in SOLVERS:
        assert f"test_each[{name}] PASSED" in output
    assert "test_chosen[a] SKIPPED" in output
    assert "solver 'eigen' cannot solve this problem" in output
    assert "test_chosen[b] PASSED" in output
    assert "test_refused_by_another[lbfgs] FAILED" in output
    assert "test_register PASSED" in output
    assert "test_it_is_gone PASSED" in output


def test_the_registry_fixture_is_the_one_in_use(sidemetric_registry):
    sidemetric_registry.register(Liar)
    assert isinstance(sm.solver("liar"), Liar)


def test_imports_are_light():
    script = """
import sys
import sidemetric.testing, sidemetric
sidemetric.Registry()
print(*{"pytest", "cvxpy", "sklearn", "pandas", "scipy.spatial"} & set(sys.modules))
"""
    cheap = "import sys, sidemetric._pytest_plugin; print(*{'numpy', 'sidemetric_plugins'} & set(sys.modules))"
    for code in (script, cheap):
        assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []

import itertools
import re

import numpy as np
import pytest

import sidemetric as sm
from samples import SOLVERS, Crasher, Liar, class_pairs, wine
from sidemetric.numerics import closed_form, descend
from sidemetric.testing import assert_solvers_agree, check_solver
from sidemetric_plugins import Pairs


@pytest.mark.parametrize("name", SOLVERS)
def test_the_built_in_solvers_pass(name):
    assert set(check_solver(name).values()) == {"passed"}


class Sound(sm.Solver):
    features = frozenset({"inverse", "squared", "hinge"})

    def solve(self, problem):
        return descend(problem, max_iter=self.max_iter, time_limit=self.time_limit)


class RefusesWithABool(Sound):
    def refusal(self, problem):
        return False


class RefusesAll(Sound):
    def refusal(self, problem):
        return "never"


class MisspeltFeature(Sound):
    features = frozenset({"inverse", "hinges"})


class NoCost(Sound):
    def cost(self, problem):
        return None


class IgnoresLosses(Sound):
    def refusal(self, problem):
        return None if problem.D is not None else "it needs D"

    def solve(self, problem):
        return closed_form(sm.Problem(problem.C, problem.D))


class AssumesSquare(Sound):
    def solve(self, problem):
        if problem.losses is not None:
            assert len(problem.losses.weights) == len(problem.losses.differences())
        return super().solve(problem)


class OnlyFewDimensions(Sound):
    def solve(self, problem):
        return super().solve(problem) if problem.dimension < 10 else Liar().solve(problem)


class AbsoluteRidge(sm.Solver):
    features = frozenset({"trace"})

    def solve(self, problem):
        return closed_form(sm.Problem(problem.C + 1e-10 * np.diag(np.arange(problem.dimension)), unit_trace=True))


class Drifts(Sound):
    calls = itertools.count()

    def solve(self, problem):
        return sm.Solution(factor=super().solve(problem).factor * (1 + 1e-7 * (next(self.calls) % 97 / 97)))


class IgnoresMaxIter(Sound):
    def solve(self, problem):
        return descend(problem, time_limit=self.time_limit)


class RaisesAtMaxIter(Sound):
    def solve(self, problem):
        if self.max_iter:
            raise RuntimeError("no convergence")
        return super().solve(problem)


class IgnoresTimeLimit(Sound):
    def solve(self, problem):
        return sm.Solution(factor=descend(problem).factor, iterations=self.max_iter or 500)


@pytest.mark.parametrize(
    ("broken", "checks", "message"),
    [
        (RefusesWithABool, ["refusals"], "gave False"),
        (RefusesAll, ["refusals"], "refuses every problem"),
        (MisspeltFeature, ["refusals"], "did you mean 'hinge'"),
        (NoCost, ["refusals"], "gave None"),
        (Liar, ["answers", "scaling"], "where the optimum is"),
        (Crasher, ["answers", "scaling"], "ZeroDivisionError"),
        (IgnoresLosses, ["answers", "scaling"], "hinge losses"),
        (AssumesSquare, ["answers"], "M of 40 × 80"),
        (OnlyFewDimensions, ["answers"], "d = 20"),
        (AbsoluteRidge, ["scaling"], "items × 1e-06"),
        (Drifts, ["deterministic"], "another answer"),
        (IgnoresMaxIter, ["max_iter"], "with max_iter=2"),
        (RaisesAtMaxIter, ["max_iter"], "no convergence"),
        (IgnoresTimeLimit, ["time_limit"], "500 iterations"),
    ],
)
def test_each_check_can_fail(broken, checks, message):
    with pytest.raises(AssertionError, match=message) as caught:
        check_solver(broken)
    assert re.findall(r"^  \[(\w+)\]", str(caught.value), re.MULTILINE) == checks


def test_a_class_and_an_instance_are_checked_alike():
    assert check_solver(Sound) == check_solver(Sound(tol=1e-5))


@pytest.mark.parametrize("given", ["auto", "nope", Pairs, 3])
def test_what_is_not_a_solver_is_an_input_error(given):
    with pytest.raises(sm.InputError):
        check_solver(given)


def test_solvers_agree_on_wine_unless_one_is_cut_short():
    X, y = wine()
    pairs = Pairs(*class_pairs(y, 100))
    assert assert_solvers_agree(X, pairs, solvers=["eigen", "scs"]).agree
    with pytest.raises(AssertionError, match=r"(?s)objective.*eigen +optimal.*scs\(max_iter=3\) +inaccurate"):
        assert_solvers_agree(X, pairs, solvers=["eigen", sm.solver("scs", max_iter=3)])

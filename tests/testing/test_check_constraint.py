import re

import numpy as np
import pandas as pd
import pytest

import sidemetric as sm
from samples import Liar, blobs, every_constraint
from sidemetric.testing import check_constraint
from sidemetric_plugins import Attributes, Distances, Labels

X, y = blobs()
TIMES = np.random.default_rng(0).permutation(60).astype(float)
QUICK = {"solvers": ["eigen", "lbfgs"], "shrinkage": 0.1}


@pytest.mark.parametrize("name", every_constraint(X, y))
def test_the_built_in_constraints_pass(name):
    assert set(check_constraint(every_constraint(X, y)[name], X).values()) == {"passed"}


@pytest.mark.parametrize("name", every_constraint(X, y))
def test_they_pass_with_rows_named_by_label(name):
    frame = pd.DataFrame(X, index=[f"r{row}" for row in range(60)])
    assert set(check_constraint(every_constraint(X, y, frame.index)[name], frame, **QUICK).values()) == {"passed"}


class InTime(sm.Equivalence):
    def __init__(self, times):
        self.times = times

    def order(self, items):
        return np.argsort(items.per_row(self.times))

    def pairs(self, items):
        order = self.order(items)
        return np.column_stack([order[:-1], order[1:]]), ()


class BeyondTheEnd(InTime):
    def order(self, items):
        return super().order(items) + 1


class NotATerm(InTime):
    def terms(self, items):
        return [(0, 1)]


class ShiftsItsArgument(InTime):
    def order(self, items):
        self.times -= self.times.mean()
        return super().order(items)


class Unseeded(InTime):
    def order(self, items):
        return np.random.default_rng().permutation(len(items))


class DropsTheAlignment(InTime):
    def order(self, items):
        items.per_row(self.times)
        return np.argsort(self.times)


class AssumesSortedRows(InTime):
    def order(self, items):
        return np.arange(len(items))


class PeeksAtColumns(InTime):
    def order(self, items):
        return np.argsort(items._points().whole @ np.ones(5))


def failed_checks(constraint, **options):
    with pytest.raises(AssertionError) as caught:
        check_constraint(constraint, X, **{**QUICK, **options})
    return re.findall(r"^  \[(\w+)\]", str(caught.value), re.MULTILINE)


@pytest.mark.parametrize(
    ("broken", "checks"),
    [
        (BeyondTheEnd(TIMES), ["terms"]),
        (NotATerm(TIMES), ["terms"]),
        (ShiftsItsArgument(TIMES.copy()), ["arguments"]),
        (Attributes({"a": Labels(y), "b": [ShiftsItsArgument(TIMES.copy())]}), ["arguments"]),
        (Unseeded(TIMES), ["deterministic"]),
        (DropsTheAlignment(TIMES), ["permutation"]),
        (lambda order: AssumesSortedRows(TIMES[order]), ["permutation"]),
        (lambda order: PeeksAtColumns(TIMES[order]), ["kernel"]),
    ],
)
def test_each_check_can_fail(broken, checks):
    assert failed_checks(broken) == checks


def test_every_able_solver_must_reach_the_optimum_and_one_must_be_able():
    assert failed_checks(InTime(TIMES), solvers=["eigen", Liar()]) == ["solvers"]
    assert failed_checks(every_constraint(X, y)["distances"], solvers=["eigen"]) == ["solvers"]


def test_terms_that_pose_no_problem_fail_on_the_solvers():
    class Singletons(sm.Constraint):
        def terms(self, items):
            return [sm.Pull(groups=[[row] for row in range(len(items))])]

    assert failed_checks(Singletons()) == ["kernel", "solvers"]


def test_positions_of_its_own_are_skipped_unless_it_can_be_rebuilt():
    matrix = np.abs(X[:, :1] - X[:, 0])
    assert check_constraint(Distances(matrix), X, **QUICK)["permutation"].startswith("skipped: it holds row positions")
    assert check_constraint(lambda order: Distances(matrix[order][:, order]), X, **QUICK)["permutation"] == "passed"


def test_a_seeded_draw_is_deterministic_and_says_why_it_cannot_be_permuted():
    class Samples(InTime):
        def order(self, items):
            return super().order(items)[items.rng.choice(len(items), 30, replace=False)]

    class Draws(InTime):
        def order(self, items):
            return items.rng.permutation(len(items))

    assert check_constraint(Samples(TIMES), X, **QUICK)["permutation"] == "passed"
    results = check_constraint(Draws(TIMES), X, **QUICK)
    assert results["deterministic"] == "passed"
    assert results["permutation"].startswith("skipped: its terms are a random draw")


def test_neighbours_follow_the_rows():
    class Near(sm.Equivalence):
        def pairs(self, items):
            return np.column_stack([np.arange(len(items)), items.neighbors(1)[:, 0]]), ()

    assert check_constraint(Near(), X, **QUICK)["permutation"] == "passed"


def test_a_class_is_not_a_constraint():
    with pytest.raises(sm.InputError, match="give a Constraint instance"):
        check_constraint(Labels, X)

import json
from dataclasses import asdict

import numpy as np
import pytest

import sidemetric as sm
from samples import SOLVERS, Crasher, Liar, blobs, class_pairs, every_constraint, lengths, random_pairs
from sidemetric.numerics import closed_form
from sidemetric_plugins import Distances, Pairs

X, y = blobs()
PAIRS = Pairs(*class_pairs(y))
EVERY = every_constraint(X, y)


def test_by_default_every_solver_runs_and_matches_learn():
    result = sm.compare(X, PAIRS)
    assert result.agree
    assert not result.notes
    assert {run.solver for run in result.runs} >= set(SOLVERS)
    for run in result.runs:
        assert run.objective == pytest.approx(sm.learn(X, PAIRS).report.objective, rel=1e-6)
        assert run.difference < 1e-3
        assert f"{run.solver} " in str(result)


def test_each_solver_is_handed_the_same_problem():
    seen = []

    class Spy(sm.Solver):
        def solve(self, problem):
            seen.append(problem)
            return closed_form(problem)

    result = sm.compare(X, PAIRS, solvers=[Spy(), Spy(), Spy(tol=1e-3)])
    assert [run.solver for run in result.runs] == ["Spy", "Spy #2", "Spy(tol=0.001)"]
    assert seen[0] is seen[1] is seen[2]


def test_a_refusal_is_listed_and_does_not_count_against_agreement():
    result = sm.compare(X, EVERY["distances"], solvers=SOLVERS)
    assert result.agree
    assert result.runs[0].status == "refused"
    assert "eigen refused: it cannot handle pair losses" in str(result)


def test_one_answer_is_not_agreement():
    result = sm.compare(X, EVERY["distances"], solvers=["eigen", "lbfgs"])
    assert not result.agree
    assert result.notes == ("only lbfgs answered, and agreement takes two",)


def test_a_failure_does_not_stop_the_rest():
    class BadRefusal(Liar):
        def refusal(self, problem):
            raise KeyError("oops")

    result = sm.compare(X, PAIRS, solvers=[Crasher(), BadRefusal(), "eigen", "lbfgs"])
    assert [run.status for run in result.runs] == ["failed", "failed", "optimal", "optimal"]
    assert "ZeroDivisionError: a bug" in result.runs[0].reason
    assert not result.agree


@pytest.mark.parametrize("tol", [1e-6, 0.999])
def test_the_same_wrong_answer_is_not_agreement(tol):
    result = sm.compare(X, PAIRS, solvers=[Liar(tol=tol), Liar(tol=tol)])
    assert result.runs[1].difference == 0
    assert not result.agree


def test_the_difference_is_relative_to_the_best_answer():
    class Doubles(sm.Solver):
        def solve(self, problem):
            return sm.Solution(factor=2 * closed_form(problem).factor)

    runs = sm.compare(X, PAIRS, solvers=[Doubles(), "eigen"]).runs
    assert [run.difference for run in runs] == pytest.approx([1, 0])


def test_tied_eigenvalues_are_judged_by_objective():
    cross = np.vstack([np.eye(3), -np.eye(3)])
    result = sm.compare(cross, Pairs([(0, 3)], [(1, 4), (2, 5)]), formulation="classic", solvers=SOLVERS)
    assert result.agree
    assert max(run.difference or 0 for run in result.runs) > 0.1
    assert "not unique, because the lowest eigenvalues are tied" in result.notes[0]


def test_too_few_distances_are_judged_by_objective():
    pairs = random_pairs(60, 4)
    result = sm.compare(X, Distances(pairs, lengths(X[:, :2], pairs)), formulation="classic", solvers=SOLVERS)
    assert result.agree
    assert "unique, because 4 hints are too few for 15 unknowns" in result.notes[0]


def test_each_attribute_is_a_problem():
    result = sm.compare(X, [EVERY["attributes"], PAIRS], solvers=["eigen", "lbfgs"], shrinkage=0.1)
    assert [run.attribute for run in result.runs] == ["class", "class", "place", "place", "other", "other"]
    assert result.notes == ("attribute 'place': only lbfgs answered, and agreement takes two",)
    assert not result.agree


def test_the_result_is_strict_json_even_with_an_infinite_objective():
    class Singular(sm.Solver):
        def solve(self, problem):
            return sm.Solution(np.zeros_like(problem.C))

    result = sm.compare(X, PAIRS, solvers=[Singular(), Crasher(), "auto"])
    stored = json.loads(json.dumps(asdict(result), allow_nan=False))
    assert stored["agree"] is False
    assert [run["status"] for run in stored["runs"]] == ["inaccurate", "failed", "optimal"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solvers": ["eigen", "scss"]}, "did you mean 'scs'"),
        ({"solvers": []}, "solvers is empty"),
        ({"solvers": 3}, "give a name"),
        ({"solver": "scs"}, "takes solvers="),
        ({"kernal": "rbf"}, "did you mean 'kernel'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sm.InputError, match=message):
        sm.compare(X, PAIRS, **options)

"""The posed problem against sums written out pair by pair."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sidemetric as sm
from samples import blobs, class_pairs, every_constraint, problem_of, random_pairs
from sidemetric_plugins import Distances, Pairs, Triplets

X, y = blobs()
SIMILAR, DISSIMILAR = class_pairs(y)
# The regularized frame: standardised columns, with a mean squared distance of 1.
Z = X / X.std(axis=0, ddof=1) / np.sqrt(2 * 5)


class Terms(sm.Constraint):
    def __init__(self, *terms):
        self.given = terms

    def terms(self, items):
        return self.given


def scatter(points, pairs, weights=None):
    weights = np.ones(len(pairs)) if weights is None else weights
    return sum(
        w * np.outer(points[a] - points[b], points[a] - points[b]) for (a, b), w in zip(pairs, weights, strict=True)
    )


def squared(points, pairs, A):
    return np.array([(points[a] - points[b]) @ A @ (points[a] - points[b]) for a, b in pairs])


def test_a_problem_small_enough_to_do_by_hand():
    problem = problem_of([[0, 0], [1, 0], [0, 2]], Pairs([(0, 1)], [(1, 2)], weight=3), formulation="classic")
    np.testing.assert_allclose(problem.C, [[0, 6], [6, -12]], atol=1e-12)
    assert (problem.D, problem.losses, problem.features) == (None, None, {"trace"})


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(1, 400), st.integers(0, 1000))
def test_weighted_pairs(count, seed):
    pairs, weights = random_pairs(60, count, seed), np.random.default_rng(seed).uniform(0.1, 2, count)
    problem = problem_of(X, Terms(sm.Pull(pairs, weights)), formulation="classic")
    np.testing.assert_allclose(problem.C, scatter(X, pairs, weights), atol=1e-8)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(2, 8), st.integers(0, 1000))
def test_groups_stand_for_all_their_pairs(classes, seed):
    group = np.random.default_rng(seed).integers(-1, classes, size=60)
    groups = [np.flatnonzero(group == number) for number in range(classes)]
    pairs = np.array(list(combinations(np.flatnonzero(group >= 0), 2)))
    same = group[pairs[:, 0]] == group[pairs[:, 1]]
    problem = problem_of(X, Terms(sm.Pull(groups=groups), sm.Push(groups=groups)), shrinkage=0.5)
    np.testing.assert_allclose(problem.C, scatter(Z, pairs[same]) / same.sum() + 0.1 * np.eye(5), atol=1e-12)
    np.testing.assert_allclose(problem.D, scatter(Z, pairs[~same]) / (~same).sum() + 0.1 * np.eye(5), atol=1e-12)


def test_sources_are_weighed_whatever_their_size():
    sources = [Pairs(SIMILAR[:2], DISSIMILAR[:3], weight=3), Pairs(SIMILAR, DISSIMILAR)]
    expected = 0.75 * scatter(Z, SIMILAR[:2]) / 2 + 0.25 * scatter(Z, SIMILAR) / 30 + 0.1 * np.eye(5)
    np.testing.assert_allclose(problem_of(X, sources, shrinkage=0.5).C, expected, atol=1e-12)


def test_all_pairs_fill_the_missing_side():
    everything = scatter(Z, list(combinations(range(60), 2))) / (60 * 59 / 2) + 0.1 * np.eye(5)
    np.testing.assert_allclose(problem_of(X, Pairs(similar=SIMILAR), shrinkage=0.5).D, everything, atol=1e-12)
    np.testing.assert_allclose(problem_of(X, Pairs(dissimilar=DISSIMILAR), shrinkage=0.5).C, everything, atol=1e-12)


@pytest.mark.parametrize(("columns", "count"), [(3, 20), (40, 1500)], ids=["few pairs", "more pairs than rows"])
def test_the_classic_loss_and_its_gradient(columns, count):
    rng = np.random.default_rng(0)
    items, pairs, values = rng.normal(size=(60, columns)), random_pairs(60, count), rng.uniform(1, 3, count)
    weights, A = rng.uniform(size=count), np.cov(rng.normal(size=(columns, 50))) - 0.5 * np.eye(columns)
    problem = problem_of(items, Distances(pairs, values, weights=weights), formulation="classic")
    residuals = squared(items, pairs, A) - values**2
    assert problem.objective(A) == pytest.approx(weights @ residuals**2)
    np.testing.assert_allclose(problem.gradient(A), scatter(items, pairs, 2 * weights * residuals), atol=1e-6)
    np.testing.assert_allclose(problem.losses.differences(), items[pairs[:, 0]] - items[pairs[:, 1]], atol=1e-12)


def test_the_regularized_triplet_loss():
    rows, A = np.random.default_rng(0).random((40, 60)).argsort()[:, :3], np.diag([1.0, 2, 3, 4, 5])
    problem = problem_of(X, Triplets(rows), shrinkage=0.5)
    excess = np.maximum(squared(Z, rows[:, :2], A) - squared(Z, rows[:, ::2], A) - problem.losses.target, 0)
    assert problem.objective(A) == pytest.approx(0.1 * np.trace(A + np.linalg.inv(A)) + np.mean(excess**2))


@pytest.mark.parametrize("kind", ["pairs", "distances", "bounds", "quadruplets"])
def test_the_gradient_matches_finite_differences(kind):
    problem, rng = problem_of(X, every_constraint(X, y)[kind], shrinkage=0.1), np.random.default_rng(0)
    A, step = np.cov(rng.normal(size=(5, 20))), 1e-6 * (np.cov(rng.normal(size=(5, 4))) - np.eye(5))
    change = (problem.objective(A + step) - problem.objective(A - step)) / 2
    assert np.sum(problem.gradient(A) * step) == pytest.approx(change, rel=1e-5)
    assert problem.objective(-A) == np.inf


def test_a_solver_cannot_change_the_problem():
    problem = problem_of(X, every_constraint(X, y)["distances"], shrinkage=0.1)
    for array in (problem.C, problem.D, problem.losses.target, problem.losses.weights):
        with pytest.raises(ValueError, match="read-only"):
            array *= 2

"""Target and Similarities."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import sidemetric as sm
from sidemetric.testing import check_constraint
from sidemetric_plugins import Coordinates, Similarities, Target

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 6))
Y = X[:, 0] ** 2 + np.sin(3 * X[:, 1])
PAIRS = RNG.permutation(600).reshape(-1, 2)
APART = np.linalg.norm((X[PAIRS[:, 0]] - X[PAIRS[:, 1]])[:, :2], axis=1)


def test_a_target_finds_comparables_that_no_linear_map_predicts():
    def error(hints):
        return np.abs(Y[sm.learn(X[:400], hints).neighbors(X[:400], X[400:]).indices].mean(axis=1) - Y[400:]).mean()

    assert error(Target(Y[:400])) < 0.6 * error([])
    assert error(Target(Y[:400])) < error(Coordinates(Y[:400]))


def test_only_the_order_of_a_target_counts_and_gaps_are_unknown():
    y = np.where(np.arange(600) % 3, Y, np.nan)
    expected = sm.learn(X, Target(y)).matrix
    for same in (np.exp(5 * y), pd.Series(y, dtype="Float64"), np.ma.masked_invalid(y)):
        np.testing.assert_allclose(sm.learn(X, Target(same)).matrix, expected)


def test_a_target_is_evaluated_in_its_own_unit():
    small, large = (sm.evaluate(X, Target(Y * unit), folds=3).scores for unit in (1, 100))
    assert [(score.measure, score.outcome) for score in small] == [("neighbor error", "better")]
    assert large[0].learned == pytest.approx(100 * small[0].learned)


def test_ratings_on_any_scale_recover_the_order_of_a_planted_distance():
    stars = 5 - np.digitize(APART, np.quantile(APART, [0.2, 0.4, 0.6, 0.8]))
    metric = sm.learn(X, Similarities(PAIRS, stars))
    truth = np.linalg.norm((X[1:] - X[:-1])[:, :2], axis=1)
    assert spearmanr(metric.distance(X[1:], X[:-1]), truth).statistic > 0.95
    np.testing.assert_allclose(sm.learn(X, Similarities(PAIRS, -1 / stars)).matrix, metric.matrix)


@pytest.mark.parametrize("hints", [Target(Y), Similarities(PAIRS, -APART)], ids=["target", "similarities"])
def test_they_keep_the_contract(hints):
    assert "passed" in check_constraint(hints, X).values()


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        (Target(np.ones(600)), "1 different value"),
        (Target(["a", "b"] * 300), "use Labels"),
        (Target(X), "use Coordinates"),
        (Target(np.append(Y[1:], np.inf)), r"y\[599\] is inf"),
        (Similarities(PAIRS, np.ones(300)), "no two ratings differ"),
        (Similarities(PAIRS, [1, 2]), "one rating for each of the 300"),
        (Similarities([(0, 1), (2, 3)], [1, None]), r"values\[1\] is nan"),
    ],
)
def test_mistakes_are_named(hints, message):
    with pytest.raises(sm.InputError, match=message):
        sm.learn(X, hints)

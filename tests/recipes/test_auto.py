"""shrinkage="auto", against planted answers and the starting distance."""

import warnings

import numpy as np
import pytest
from scipy import linalg
from sklearn.neighbors import KNeighborsClassifier

import sidemetric as sm
from samples import blobs, class_pairs, lengths, random_pairs, relative_error
from sidemetric_plugins import Attributes, Distances, Groups, Labels, Pairs, Triplets


def slanted(rows, seed=0):
    """Two classes that differ along a faint direction, under strong noise that all columns share."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    X = rng.normal(size=(rows, 3)) @ rng.normal(size=(3, 8)) + 0.1 * rng.normal(size=(rows, 8))
    X[:, 0] += 0.7 * y
    return X, y


def held_out_accuracy(Z, y):
    half = len(y) // 2
    return KNeighborsClassifier(5).fit(Z[:half], y[:half]).score(Z[half:], y[half:])


def hints_from(kind, y):
    similar, dissimilar = class_pairs(y, 200)
    if kind == "triplets":
        rivals = np.random.default_rng(0).integers(len(y), size=len(similar))
        return Triplets(np.column_stack([similar, rivals])[y[rivals] != y[similar[:, 0]]])
    return Labels(y) if kind == "labels" else Pairs(similar, dissimilar)


@pytest.mark.parametrize("wrong", [0, 0.1])
@pytest.mark.parametrize("kind", ["pairs", "labels", "triplets"])
def test_a_faint_direction_is_found_even_from_some_wrong_hints(kind, wrong):
    X, y = slanted(600)
    told = np.where(np.random.default_rng(1).random(300) < wrong, 1 - y[:300], y[:300])
    metric = sm.learn(X[:300], hints_from(kind, told))
    assert held_out_accuracy(X / X.std(axis=0), y) < 0.85
    assert held_out_accuracy(metric.transform(X), y) > (0.9 if wrong else 0.96)


@pytest.mark.parametrize("kind", ["pairs", "labels", "triplets"])
def test_hints_that_mean_nothing_leave_the_starting_distance(kind):
    X, y = slanted(300)
    pairs = random_pairs(300, 200)
    unchanged = 0
    for seed in range(5):
        with warnings.catch_warnings(record=True, action="always") as caught:
            metric = sm.learn(X, hints_from(kind, np.random.default_rng(seed).permutation(y)))
        ratios = lengths(metric.transform(X), pairs) / lengths(X / X.std(axis=0), pairs)
        same = np.ptp(ratios) < 1e-4 * ratios.mean()
        assert ("starting distance" in str(metric.report)) == same
        assert any("nothing was learned" in str(each.message) for each in caught) == same
        unchanged += same
    assert unchanged >= 4


def test_the_automatic_metric_is_the_documented_formula():
    X, y = blobs()
    X = X @ np.random.default_rng(0).normal(size=(5, 5))
    metric = sm.learn(X, Groups([np.flatnonzero(y == label) for label in range(3)]))
    alpha = metric.report.shrinkage
    assert alpha == pytest.approx(0.007 + 0.9 * 5 / 57)

    Z = X / X.std(axis=0)
    within = np.mean([np.cov(Z[y == label].T) for label in range(3)], axis=0)
    pull, push = (scatter / np.trace(within) for scatter in (within, np.cov(Z.T)))
    pull, push = (S + 1.5 * alpha * np.diag(np.diag(S)) + alpha / 5 * np.eye(5) for S in (pull, push))
    ratios, V = linalg.eigh(push, pull)
    pairs = random_pairs(60, 100)
    expected, found = lengths(Z @ V * np.maximum(ratios, 1) ** 0.6, pairs), lengths(metric.transform(X), pairs)
    assert relative_error(found / found.mean(), expected / expected.mean()) < 1e-9


def test_exact_distances_get_little_shrinkage_and_noisy_ones_more():
    rng = np.random.default_rng(0)
    X, pairs, unseen = rng.normal(size=(200, 10)), random_pairs(150, 400), 150 + random_pairs(50, 200)
    truth = X @ rng.normal(size=(10, 2))
    exact = sm.learn(X[:150], Distances(pairs, lengths(truth, pairs)))
    noisy = sm.learn(X[:150], Distances(pairs, lengths(truth, pairs) * rng.lognormal(0, 0.5, 400)))
    assert relative_error(lengths(exact.transform(X), unseen), lengths(truth, unseen)) < 0.003
    assert noisy.report.shrinkage > 100 * exact.report.shrinkage


def test_more_distances_than_the_trials_sample_are_followed_through_heavy_noise():
    rng = np.random.default_rng(0)
    X, pairs, unseen = rng.normal(size=(3000, 8)), random_pairs(2500, 100_000), 2500 + random_pairs(500, 500)
    truth = X * np.linspace(1, 2, 8)
    metric = sm.learn(X[:2500], Distances(pairs, lengths(truth, pairs) * rng.lognormal(0, 0.3, len(pairs))))
    errors = [np.std(np.log(lengths(Z, unseen) / lengths(truth, unseen))) for Z in (metric.transform(X), X)]
    assert errors[0] < errors[1] / 2


def test_the_reported_shrinkage_repeats_a_fit_to_distances():
    X, pairs = blobs()[0], random_pairs(60, 100)
    hints = Distances(pairs, lengths(X[:, 1:3], pairs))
    metric = sm.learn(X, hints)
    assert np.array_equal(metric.matrix, sm.learn(X, hints, shrinkage=metric.report.shrinkage).matrix)


def test_an_attributes_axis_carries_over_to_new_subjects_when_rows_are_replicates():
    rng = np.random.default_rng(0)
    subjects, y = rng.normal(size=(120, 12)), np.arange(120) % 2
    subjects[:, 0] += 4 * y
    X = subjects.repeat(8, axis=0) + rng.normal(size=(960, 12)) * np.linspace(0.5, 0.02, 12)
    metric = sm.learn(X[:480], Attributes({"kind": Labels(y.repeat(8)[:480])}))
    assert held_out_accuracy(metric.transform(X), y.repeat(8)) > 0.9


def test_an_irrelevant_column_with_few_values_is_not_leaned_on():
    X, y = blobs()
    year = np.random.default_rng(0).integers(2, size=240)
    X = np.vstack([X, *(blobs(seed)[0] for seed in (1, 2, 3))])[:, :3]
    weights = sm.learn(np.column_stack([X, year]), Labels(np.tile(y, 4))).column_weights
    assert weights[0] > 0.8
    assert weights[-1] < 0.1


def test_labels_where_a_fold_has_no_classmates():
    X = np.random.default_rng(0).normal(size=(12, 3))
    assert sm.learn(X, Labels(["a", "b", "a", "b"] + [""] * 8)).report.status == "optimal"


@pytest.mark.parametrize("hinge", [False, True])
@pytest.mark.parametrize("unitless", [False, True])
def test_a_plugins_comparisons_are_not_thrown_away_by_tuning(hinge, unitless):
    X, (near, far) = np.random.default_rng(0).normal(size=(200, 4)), random_pairs(200, 1600).reshape(2, 800, 2)
    swap = (lengths(X[:, :2], near) > lengths(X[:, :2], far))[:, None]

    class Gaps(sm.Constraint):
        def terms(self, items):
            pairs, signs = np.vstack([np.where(swap, far, near), np.where(swap, near, far)]), np.eye(800)
            return [sm.PairLoss(pairs, -2, matrix=np.hstack([signs, -signs]), hinge=hinge, unitless=unitless)]

    assert sm.learn(X, Gaps()).column_weights[:2].sum() > 0.75

"""Wide data."""

import tracemalloc

import numpy as np
from scipy.linalg import sqrtm
from scipy.spatial.distance import cdist

import sidemetric as sm
from samples import class_pairs, may_learn_nothing
from sidemetric_plugins import Pairs


def test_distances_between_training_rows_match_the_full_problem():
    X = np.random.default_rng(0).normal(size=(12, 30)) * np.logspace(0, 2, 30)
    similar, dissimilar = class_pairs(np.arange(12) % 2, 15)
    Z = X / X.std(axis=0, ddof=1) / np.sqrt(2 * 30)
    steps = [Z[pairs[:, 0]] - Z[pairs[:, 1]] for pairs in (similar, dissimilar)]
    C, D = (step.T @ step / 15 + 0.2 / 11 * np.eye(30) for step in steps)
    A = np.linalg.inv(sqrtm(C)) @ sqrtm(sqrtm(C) @ D @ sqrtm(C)) @ np.linalg.inv(sqrtm(C))
    metric = sm.learn(X, Pairs(similar, dissimilar), shrinkage=0.2)
    assert metric.report.rank == 11
    np.testing.assert_allclose(metric.pairwise(X), cdist(Z, Z, "mahalanobis", VI=A.real), atol=1e-8)


@may_learn_nothing
def test_forty_thousand_columns_need_no_square_array():
    X = np.random.default_rng(0).normal(size=(60, 40_000))
    tracemalloc.start()
    try:
        metric = sm.learn(X, Pairs(*class_pairs(np.arange(60) % 3)))
        assert metric.transform(X).shape == (60, 59)
        assert metric.components.shape == (59, 40_000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 500e6

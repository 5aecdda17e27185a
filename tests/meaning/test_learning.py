"""The default learner on a column of embeddings."""

import numpy as np
import pandas as pd
import pytest

import sidemetric as sm
from sidemetric_plugins import Groups, Labels, Pairs, Target, Triplets


def drawn(count=600, classes=8):
    """Unit vectors near their class's centre, under strong noise in six directions that all classes share."""
    rng, y = np.random.default_rng(0), np.arange(count) % classes
    X = rng.normal(size=(classes, 64))[y] + 1.5 * rng.normal(size=(count, 64))
    X += 1.2 * rng.normal(size=(count, 6)) @ rng.normal(size=(6, 64))
    return pd.DataFrame({"v": list(X / np.linalg.norm(X, axis=1, keepdims=True))}), y


TABLE, Y = drawn()
TRAIN, KNOWN = TABLE[:300], Y[:300]
ROWS = np.arange(280)


def accuracy(metric, among=slice(None)):
    """Of the nearest neighbour, among rows that no fit has seen."""
    table, y = TABLE[300:][among], Y[300:][among]
    return np.mean(y[metric.neighbors(table, k=1).indices[:, 0]] == y)


@pytest.mark.parametrize(
    ("hints", "recipe"),
    [
        (Labels(KNOWN), "spherical"),
        (Groups([np.flatnonzero(label == KNOWN) for label in range(8)]), "spherical"),
        (Target(KNOWN * 1.5), "spherical"),
        (Pairs(np.c_[ROWS, ROWS + 8], np.c_[ROWS, ROWS + 1]), "spherical"),
        (Triplets(np.c_[ROWS, ROWS + 8, ROWS + 1]), "weighted, then whitened"),
    ],
)
def test_every_kind_of_hint_damps_the_shared_noise(hints, recipe):
    metric = sm.learn(TRAIN, hints)
    assert metric.report.recipe == recipe
    assert accuracy(metric) > accuracy(sm.learn(TRAIN, [])) + 0.05


def test_classes_that_no_hint_names_do_not_lose():
    metric = sm.learn(TRAIN, Labels(np.where(KNOWN < 4, KNOWN, -1), unlabeled=-1))
    assert accuracy(metric, Y[300:] >= 4) >= accuracy(sm.learn(TRAIN, []), Y[300:] >= 4)


def test_random_labels_leave_the_start():
    with pytest.warns(sm.SidemetricWarning, match="nothing was learned"):
        metric = sm.learn(TRAIN, Labels(np.random.default_rng(1).permutation(KNOWN)))
    np.testing.assert_allclose(metric.pairwise(TABLE[:9]), sm.learn(TRAIN, []).pairwise(TABLE[:9]))


def test_the_fit_still_poses_a_problem_and_can_be_repeated_and_saved():
    table = TRAIN.assign(size=np.random.default_rng(0).normal(size=300), kind=["a", "b", "c"] * 100)
    metric = sm.learn(table, Labels(KNOWN), solver="lbfgs")
    assert metric.column_weights[0] > 0.9
    assert sm.pose(table, Labels(KNOWN)).blocks.max() == 2
    metric.save("model.npz")
    for other in (sm.load("model.npz"), sm.learn(table, Labels(KNOWN), **metric.report.options)):
        np.testing.assert_allclose(other.pairwise(table[:9]), metric.pairwise(table[:9]), atol=1e-6)


def test_no_landmark_is_a_training_row():
    sm.learn(TRAIN, Labels(KNOWN)).save("model.npz")
    with np.load("model.npz") as file:
        (landmarks,), (matrix,) = ([file[key] for key in file if word in key] for word in ("landmarks", "matrices"))
    rows = np.stack(TRAIN.v)
    rows = (rows - rows.mean(axis=0)) @ matrix
    cosines = landmarks @ rows.T / np.outer(*(np.linalg.norm(each, axis=1) for each in (landmarks, rows)))
    assert 0.5 < cosines.max() < 0.95


def test_vectors_of_uneven_lengths_keep_their_own_geometry():
    X = np.stack(TRAIN.v)[:20] * np.arange(1, 21)[:, None]
    found = sm.learn(table := pd.DataFrame({"v": list(X)}), []).pairwise(table)[0, 1:]
    assert np.ptp(found / np.linalg.norm(X[1:] - X[0], axis=1)) < 1e-9


@pytest.mark.parametrize("hints", [Labels(KNOWN), Pairs(np.c_[ROWS, ROWS + 8], np.c_[ROWS, ROWS + 1])])
def test_the_first_axes_show_the_most(hints):
    points = sm.learn(TRAIN, hints).transform(TRAIN)
    np.testing.assert_allclose(points.var(axis=0)[:3], np.linalg.eigvalsh(np.cov(points.T, ddof=0))[:-4:-1])

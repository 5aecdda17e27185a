"""Neighbours and distances against a plain computation."""

import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import sidemetric as sm
from sidemetric._support import nearest as module
from sidemetric._support.distances import smallest, squared_distances
from sidemetric._support.nearest import nearest

SHAPES = ["cloud", "one far row", "far clusters", "grid", "copies", "graded columns"]


def cloud(seed, shape, width, scale, offset):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(int(rng.integers(30, 400)), width))
    if shape == "one far row":
        points[rng.integers(len(points))] *= 10.0 ** rng.integers(3, 40)
    elif shape == "far clusters":
        points += 10.0 ** rng.integers(2, 12) * rng.integers(3, size=(len(points), 1))
    elif shape == "grid":
        points = points.round()
    elif shape == "copies":
        points = points[rng.integers(8, size=len(points))]
    elif shape == "graded columns":
        points *= 10.0 ** rng.integers(-8, 8, width)
    return (points + 10.0**offset) * 10.0**scale


def plain(A, B):
    differences = B - A[:, None]
    return np.vecdot(differences, differences)


clouds = st.builds(
    cloud, st.integers(0, 10**6), st.sampled_from(SHAPES), st.integers(1, 40), st.integers(-60, 60), st.integers(-1, 12)
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(clouds, st.integers(1, 25), st.booleans(), st.booleans())
def test_neighbours_are_those_of_a_plain_computation(points, k, among, as_if_many):
    queries, own = (points, np.arange(len(points))) if among else (points[::3] * (1 + 1e-9), None)
    squared = plain(queries, points)
    if among:
        np.fill_diagonal(squared, np.inf)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in [("_TILE", 100), ("_TILE_CELLS", 5000), ("_TREE_PAIRS", 0)] * as_if_many:
            patch.setattr(module, name, value)
        indices, distances = nearest(points, queries, k, own)
    np.testing.assert_array_equal(indices, np.argsort(squared, axis=1, kind="stable")[:, :k])
    np.testing.assert_allclose(distances**2, np.sort(squared, axis=1)[:, :k], rtol=1e-12)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(clouds, st.integers(1, 50), st.sampled_from([0, 0.02, 0.3, 0.9]), st.booleans())
def test_a_filter_gives_the_nearest_of_the_allowed_points_and_no_others(points, k, share, as_if_many):
    allowed, own = np.random.default_rng(k).random((len(points), len(points))) < share, np.arange(len(points))
    squared = np.where(allowed & (own[:, None] != own), plain(points, points), np.inf)
    squared = np.c_[squared, np.full((len(points), k), np.inf)]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in [("_TILE", 100), ("_TILE_CELLS", 5000), ("_TREE_PAIRS", 0)] * as_if_many:
            patch.setattr(module, name, value)
        indices, distances = nearest(points, points, k, own, lambda query, point: allowed[query, point])
    order, least = np.argsort(squared, axis=1, kind="stable")[:, :k], np.sort(squared, axis=1)[:, :k]
    np.testing.assert_array_equal(indices, np.where(np.isinf(least), -1, order))
    np.testing.assert_allclose(distances**2, least, rtol=1e-12)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([0, 0.0005, 0.03, 0.5, 1]), st.integers(-60, 60))
def test_a_lone_query_is_exact_where_a_few_axes_hold_most_of_the_spread(seed, k, share, scale):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(4_000, 12)) * rng.permutation(rng.uniform(0.2, 0.8) ** np.arange(12))
    points = (points.round(rng.integers(1, 9)) + 10.0 ** rng.integers(8)) * 10.0**scale
    allowed, own = rng.random(len(points)) < share, rng.integers(len(points), size=1)
    squared = np.where(allowed & (np.arange(len(points)) != own), plain(points[own], points)[0], np.inf)
    indices, distances = nearest(points, points[own], k, own, None if share == 1 else lambda _, point: allowed[point])
    order = np.argsort(squared, kind="stable")[:k]
    np.testing.assert_array_equal(indices[0], np.where(np.isinf(squared[order]), -1, order))
    np.testing.assert_allclose(distances[0] ** 2, squared[order], rtol=1e-12)


@pytest.mark.parametrize("k", [3, 20, 70])
def test_sparse_points_are_filtered_as_dense_ones_are(k):
    points, own = sparse.random_array((60, 30), density=0.3, random_state=0, format="csr"), np.arange(60)
    found, expected = (nearest(each, each, k, own, np.greater_equal) for each in (points, points.toarray()))
    np.testing.assert_array_equal(found[0], expected[0])
    np.testing.assert_allclose(found[1], expected[1])


@settings(max_examples=100, deadline=None, derandomize=True)
@given(clouds, st.integers(1, 20), st.sampled_from([0.05, 0.5, 1]), st.sampled_from([0.02, 0.5, 1]))
def test_sparse_neighbours_are_at_the_least_true_distances(points, k, filled, share):
    rng, own = np.random.default_rng(k), np.arange(len(points))
    points, allowed = points * (rng.random(points.shape) < filled), rng.random((len(points),) * 2) < share
    squared = np.where(allowed & (own[:, None] != own), plain(points, points), np.inf)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_MEASURING", 0)  # as if there were many points
        indices, distances = nearest(*[sparse.csr_array(points)] * 2, k, own, lambda query, row: allowed[query, row])
    np.testing.assert_allclose(distances**2, np.sort(squared, axis=1)[:, :k], rtol=1e-8)
    np.testing.assert_allclose(distances**2, np.where(indices < 0, np.inf, squared[own[:, None], indices]), rtol=1e-8)


def test_a_query_may_differ_where_no_point_does():
    points = np.c_[np.random.default_rng(0).normal(size=(200, 8)), np.full(200, 3.0)]
    queries = points[:20] + np.eye(9)[-1] * np.logspace(-3, 3, 20)[:, None]
    np.testing.assert_allclose(nearest(points, queries, 4)[1] ** 2, np.sort(plain(queries, points))[:, :4], rtol=1e-12)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(clouds)
def test_no_squared_distance_is_lost_to_cancellation(points):
    np.testing.assert_allclose(squared_distances(points[::2], points), plain(points[::2], points), rtol=1e-8)


@pytest.mark.parametrize("k", [3, 20])
def test_the_first_among_equals_is_the_smaller(k):
    values = np.random.default_rng(0).integers(5, size=(9, 40)).astype(float)
    np.testing.assert_array_equal(smallest(values.copy(), k)[0], np.argsort(values, axis=1, kind="stable")[:, :k])


def test_approximate_neighbours_are_nearly_all_right_and_at_their_true_distances():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(9000, 10)) + 3 * rng.normal(size=(40, 10))[rng.integers(40, size=9000)] + 1e7
    points[0] = 1e12
    metric = sm.learn(rng.normal(size=(50, 10)), [], scale="none")
    (right, _), (found, distances) = (metric.neighbors(points, k=10, approximate=each) for each in (False, True))
    assert 0.95 <= (found[:, :, None] == right[:, None]).any(axis=2).mean() < 1
    assert (found != np.arange(9000)[:, None]).all()
    np.testing.assert_allclose(distances[:, -1], metric.distance(points, points[found[:, -1]]))


def test_without_faiss_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    with pytest.raises(sm.SidemetricError, match=r"sidemetric\[faiss\]"):
        sm.learn(np.eye(9), []).neighbors(np.eye(9), approximate=True)


def test_one_far_row_changes_no_other_rows_cluster():
    kind = np.arange(90) % 3
    points = np.random.default_rng(0).normal(size=(90, 3)) + 10 * np.eye(3)[kind]
    labels = sm.cluster(sm.learn(points, []), np.r_[points, [[1e13, 0, 0]]], n_clusters=4).labels
    assert len(set(zip(labels, [*kind, 3], strict=True))) == len(set(labels)) == 4

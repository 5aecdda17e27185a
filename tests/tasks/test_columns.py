"""structure="columns": one weight for each of the user's columns."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import nnls

import sidemetric as sm
from samples import blobs, class_pairs, every_constraint, lengths, random_pairs
from sidemetric_plugins import Distances, Labels, Pairs

X, y = blobs()
EVERY = every_constraint(X, y)


def is_diagonal(A):
    return not (A - np.diag(np.diag(A))).any()


@pytest.mark.parametrize("options", [{}, {"shrinkage": 0.1}, {"formulation": "classic"}], ids=str)
@pytest.mark.parametrize("kind", EVERY)
def test_every_kind_of_hint_gives_a_verified_diagonal(kind, options):
    metric = sm.learn(X, EVERY[kind], structure="columns", **options)
    assert metric.report.status == "optimal"
    assert is_diagonal(metric.matrix)
    assert metric.column_weights[:2].sum() > 0.5


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 2**31), st.integers(1, 7))
def test_classic_distances_are_nonnegative_least_squares(seed, width):
    rng, pairs = np.random.default_rng(seed), random_pairs(40, 60, seed)
    items = rng.normal(size=(40, width)) * 10.0 ** rng.integers(-2, 3, width)
    values = lengths(items / items.std(axis=0) @ rng.normal(size=(width, 1)), pairs)
    design = (items[pairs[:, 0]] - items[pairs[:, 1]]) ** 2
    expected = nnls(design / design.mean(axis=0), values**2)[0]
    metric = sm.learn(items, Distances(pairs, values), structure="columns", formulation="classic")
    np.testing.assert_allclose(np.diag(metric.matrix) * design.mean(axis=0), expected, atol=1e-3 * expected.max())


def test_pairs_have_the_closed_form():
    similar, dissimilar = class_pairs(y)
    Z = X / X.std(axis=0) / np.sqrt(2 * 5)
    S, O = (((Z[p[:, 0]] - Z[p[:, 1]]) ** 2).mean(axis=0) + 0.1 / 5 for p in (similar, dissimilar))  # noqa: E741
    weights = sm.learn(X, Pairs(similar, dissimilar), structure="columns", shrinkage=0.1).column_weights
    np.testing.assert_allclose(weights, np.sqrt(O / S) / np.sqrt(O / S).sum(), rtol=1e-2)


@pytest.mark.parametrize("kind", ["pairs", "distances"])
def test_dependent_and_constant_columns_stay_diagonal(kind):
    items = np.column_stack([X, X[:, 0], X[:, 1] + X[:, 2], np.ones(60)])
    A = sm.learn(items, EVERY[kind], structure="columns", shrinkage=0.1).matrix  # it alone evens out the twins
    assert is_diagonal(A)
    assert A[0, 0] == pytest.approx(A[5, 5], rel=1e-2)
    assert A[7, 7] == 0


def test_sparse_items_give_the_same_weights():
    items = np.where(np.abs(X) < 0.7, 0, X)
    dense, held = (sm.learn(each, EVERY["distances"], structure="columns") for each in (items, sparse.csr_array(items)))
    np.testing.assert_allclose(held.column_weights, dense.column_weights, atol=1e-4)


@pytest.mark.parametrize("kind", ["labels", "distances"])
def test_far_more_columns_than_rows_need_no_square_array(kind, tmp_path):
    items = np.column_stack([X[:, :2], np.random.default_rng(1).normal(size=(60, 6000))])
    metric = sm.learn(items, EVERY[kind], structure="columns", shrinkage=0.01)
    assert (metric.report.status, metric.column_weights.argmax()) == ("optimal", 0)
    metric.save(tmp_path / "m.npz")
    assert (tmp_path / "m.npz").stat().st_size < 1e6
    np.testing.assert_array_equal(sm.load(tmp_path / "m.npz").transform(items), metric.transform(items))


def test_the_first_axes_are_the_most_useful_columns():
    metric = sm.learn(X[:, ::-1], Labels(y), structure="columns", n_components=1)
    assert metric.column_weights.tolist() == [0, 0, 0, 0, 1]


def test_evaluate_sees_the_gain():
    items = np.column_stack([X, np.random.default_rng(1).normal(0, 5, size=(60, 10))])
    assert sm.evaluate(items, Labels(y), structure="columns").helped


@pytest.mark.parametrize(
    ("options", "message"),
    [({"structure": "diagonal"}, "full, columns"), ({"structure": "columns", "kernel": "rbf"}, "mixes the columns")],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(sm.InputError, match=message):
        sm.learn(X, Labels(y), **options)

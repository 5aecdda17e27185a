import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import sidemetric as sm
from sidemetric._support import memory
from sidemetric_plugins import Coordinates, Labels

METHODS = ["mds", "isomap", "lle", "laplacian", "tsne"]
RNG = np.random.default_rng(0)
y = np.arange(90) % 3
X = np.column_stack([y + 0.1 * RNG.normal(size=90), 10 * RNG.normal(size=(90, 8))])
METRIC = sm.learn(X, Labels(y), shrinkage=0.001)


def quick(method):
    return {"max_iter": 300} if method == "tsne" else {}


@pytest.mark.parametrize("method", METHODS)
def test_classes_hidden_in_noise_are_laid_out_apart_and_repeatably(method):
    layout = sm.embed(METRIC, X, method, **quick(method))
    assert layout.shape == (90, 2)
    assert cross_val_score(KNeighborsClassifier(), layout, y).mean() > 0.85
    assert cross_val_score(KNeighborsClassifier(), X, y).mean() < 0.5
    np.testing.assert_array_equal(layout, sm.embed(METRIC, X, method, **quick(method)))


@pytest.mark.parametrize("method", METHODS)
def test_one_axis_few_items_and_a_graph_in_pieces(method):
    items, classes = load_iris(return_X_y=True)
    for metric, rows in [(sm.learn(items, Labels(classes), n_components=1), items[:100]), (METRIC, X[:9])]:
        layout = sm.embed(metric, rows, method, **quick(method))
        assert np.isfinite(layout).all()
        assert layout[:, 0].std() > 0


def test_mds_recovers_a_planted_map():
    metric = sm.learn(X, Coordinates(X[:, 1:3]), shrinkage=1e-6)
    true = pdist(X[:, 1:3])
    np.testing.assert_allclose(pdist(sm.embed(metric, X, "mds")), true, atol=0.01 * true.max())


def test_options_reach_scikit_learn():
    from sklearn.manifold import Isomap

    expected = Isomap(n_neighbors=60, n_components=3).fit_transform(METRIC.transform(X))
    np.testing.assert_allclose(pdist(sm.embed(METRIC, X, "isomap", n_neighbors=60, n_components=3)), pdist(expected))


def test_lle_says_when_the_graph_is_in_pieces():
    with pytest.warns(sm.SidemetricWarning, match="separate pieces"):
        sm.embed(METRIC, X + 100 * np.outer(y, np.eye(9)[0]), "lle", n_neighbors=5)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("mds", {}),
        ("isomap", {}),
        ("lle", {"eigen_solver": "dense"}),
        ("laplacian", {"affinity": "rbf"}),
        ("tsne", {"n_components": 4}),
    ],
)
def test_a_square_table_that_would_not_fit_is_refused(method, options, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 2**30)
    with pytest.raises(sm.InputError, match=r"200,000 × 200,000.*GiB.*sample"):
        sm.embed(METRIC, np.broadcast_to(X[0], (200_000, 9)), method, **options)


@pytest.mark.parametrize(
    ("items", "method", "options", "message"),
    [
        (X, "t-sne", {}, "did you mean 'tsne'"),
        (X, "isomap", {"n_neighbours": 3}, "did you mean 'n_neighbors'"),
        (X, "lle", {"n_neighbors": 90}, "only 90 items"),
        (X, "tsne", {"perplexity": -1}, "perplexity"),
        (X[:3], "mds", {}, "at least 4"),
        (X[[0] * 9], "tsne", {}, "one point"),
    ],
)
def test_bad_input(items, method, options, message):
    with pytest.raises(sm.InputError, match=message):
        sm.embed(METRIC, items, method, **options)


def test_the_laplacian_by_products_is_scikit_learns():
    items = np.random.default_rng(0).normal(size=(2100, 5)) * [3, 2, 1, 1, 1]
    metric = sm.learn(items, [], scale="none")
    ours, theirs = (sm.embed(metric, items, "laplacian", **options) for options in ({}, {"eigen_solver": "arpack"}))
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("method", ["mds", "isomap", "lle"])
def test_a_slow_layout_of_many_items_is_refused_at_once(method, monkeypatch):
    monkeypatch.setattr("sidemetric._tasks.embed._SLOW_FROM", 30)
    items = np.random.default_rng(0).normal(size=(40, 3))
    with pytest.raises(sm.InputError, match="its limit is 30 and these are 40"):
        sm.embed(sm.learn(items, []), items, method)
    insisting = {"max_iter": 300} if method == "mds" else {"eigen_solver": "auto"}
    assert sm.embed(sm.learn(items, []), items, method, **insisting).shape == (40, 2)

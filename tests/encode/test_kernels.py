import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.neighbors import KNeighborsClassifier

import sidemetric as sm
from samples import Liar, blobs, class_pairs, every_constraint, relative_error
from sidemetric_plugins import Pairs

X, y = blobs()
NEW = blobs(seed=1)[0]
PAIRS = Pairs(*class_pairs(y))


@pytest.mark.parametrize(("rows", "parameters"), [(300, None), (1500, {"rank": 60})], ids=["exact", "landmarks"])
def test_rbf_separates_unseen_concentric_circles_on_one_axis(rows, parameters):
    (items, ring), (new, truth) = (make_circles(rows, noise=0.05, factor=0.5, random_state=seed) for seed in (0, 1))
    metric = sm.learn(items, Pairs(*class_pairs(ring, 50)), kernel="rbf", kernel_params=parameters, n_components=1)
    assert KNeighborsClassifier(5).fit(metric.transform(items), ring).score(metric.transform(new), truth) >= 0.98


@pytest.mark.parametrize(("kernel", "shrinkage"), [("linear", "auto"), (lambda A, B: A @ B.T, 0.1)])
@pytest.mark.parametrize("kind", ["pairs", "distances"])
def test_a_linear_kernel_gives_the_linear_metrics_distances(kernel, shrinkage, kind):
    constraint = every_constraint(X, y)[kind]
    expected = sm.learn(X, constraint, shrinkage=shrinkage).pairwise(NEW)
    assert relative_error(sm.learn(X, constraint, kernel=kernel, shrinkage=shrinkage).pairwise(NEW), expected) < 1e-3


KERNELS = [("rbf", {"gamma": 0.1}), ("poly", {"degree": 2, "gamma": 0.3, "coef0": 2.0}), ("cosine", {})]


@pytest.mark.parametrize(("kernel", "parameters"), KERNELS)
def test_a_named_kernel_is_scikit_learns_precomputed(kernel, parameters):
    named = sm.learn(X, PAIRS, kernel=kernel, kernel_params=parameters, scale="none", shrinkage=0.1)
    known, new = (pairwise_kernels(rows, X, metric=kernel, **parameters) for rows in (X, NEW))
    given = sm.learn(known, PAIRS, kernel="precomputed", shrinkage=0.1)
    assert relative_error(named.pairwise(NEW), given.pairwise(new)) < 1e-6
    assert not hasattr(named, "matrix")


@pytest.mark.filterwarnings("ignore:the answer of solver")
def test_the_frame_keeps_the_kernels_own_distances():
    K = np.exp(-0.1 * cdist(X, X, "sqeuclidean"))
    metric = sm.learn(K, PAIRS, kernel="precomputed", formulation="classic", solver=Liar())
    np.testing.assert_allclose(metric.pairwise(K) ** 2 * metric.report.rank, 2 - 2 * K, atol=1e-8)


def test_the_rank_is_an_option():
    assert sm.learn(X, PAIRS, kernel="rbf", kernel_params={"rank": 7}).transform(NEW).shape == (60, 7)


@pytest.mark.parametrize(
    ("items", "kernel", "message"),
    [
        (X, "precomputed", "square matrix"),
        (np.triu(X @ X.T), "precomputed", "not symmetric"),
        (cdist(X, X), "precomputed", "not positive semidefinite"),
        (X, cdist, "not positive semidefinite"),
        (X, lambda a, b: 1.0, "must take two tables"),
        (X, lambda A, B: np.full((len(A), len(B)), np.nan), "NaN"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_kernel(items, kernel, message):
    with pytest.raises(sm.InputError, match=message):
        sm.learn(items, PAIRS, kernel=kernel)


def test_a_sample_sets_the_scale_of_a_kernel_on_many_rows_on_disk(tmp_path):
    rows = np.random.default_rng(0).normal(size=(30_000, 3))
    np.save(path := tmp_path / "rows.npy", rows[np.argsort(rows[:, 0])])
    metric = sm.learn(np.load(path, mmap_mode="r"), [], kernel="rbf", kernel_params={"rank": 10})
    assert 2 * metric.transform(rows).var(axis=0).sum() == pytest.approx(1, rel=0.01)

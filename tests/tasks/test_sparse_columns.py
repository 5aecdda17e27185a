"""A sparse matrix under one weight for each column, and under the default's reduction."""

import tracemalloc
import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

import sidemetric as sm
from samples import products
from sidemetric_plugins import Distances, Groups, Labels, Pairs, Triplets

RNG = np.random.default_rng(0)
X = sparse.random_array((90, 1100), density=0.02, random_state=RNG, format="csr")
ROWS = RNG.permutation(90).reshape(-1, 3)
HINTS = [
    Pairs(ROWS[:, :2], ROWS[:, 1:]),
    Groups(ROWS),
    Labels(np.arange(90) % 3),
    Triplets(ROWS),
    Distances(ROWS[:, :2], RNG.random(30) + 1),
]


@pytest.mark.parametrize("hints", HINTS, ids=lambda hints: hints.name)
def test_it_stays_sparse_and_agrees_with_the_dense_table(hints, tmp_path):
    full = X[:, np.unique(X.indices)]
    full = sparse.hstack([full, full[:, :200]], format="csr")
    options = {"structure": "columns", "scale": "none", "shrinkage": 0.5}
    sm.learn(full, hints, **options).save(tmp_path / "model.npz")
    metric = sm.load(tmp_path / "model.npz")
    assert metric.transform(full).nnz == full.nnz
    expected = sm.learn(full.toarray(), hints, **options).pairwise(full.toarray())
    np.testing.assert_allclose(metric.pairwise(full), expected, rtol=5e-3)


@pytest.mark.parametrize("hints", [[], *HINTS], ids=lambda hints: getattr(hints, "name", "none"))
def test_memory_follows_the_non_zeros(hints):
    wide = sparse.hstack([X, sparse.csr_array((90, 100_000))], format="csr")
    tracemalloc.start()
    with warnings.catch_warnings(action="ignore", category=sm.SidemetricWarning):
        metric = sm.learn(wide, hints, structure="columns")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * np.prod(wide.shape) * 0.8
    assert metric.distance(wide[[0]], wide[[0]] + sparse.eye_array(1, 101_100, k=50_000)) > 0  # a new word counts


def test_the_default_warns_of_its_reduction_and_evaluate_sees_the_loss():
    table, matches = products(700)
    words = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 3), n_features=2**13).transform(table.name)
    with pytest.warns(sm.SidemetricWarning, match=r"keep only \d+% of their variance.*structure='columns'"):
        sm.learn(sparse.eye_array(1500, format="csr"), Pairs([(0, 1), (2, 3)]))
    found = sm.evaluate(words, Pairs(matches), kernel_params={"rank": 4}, folds=2)
    assert found.scores[-1].measure == "reciprocal rank"
    assert (found.scores[-1].outcome, found.helped) == ("worse", False)
    assert found.scores[-1].raw > 0.99

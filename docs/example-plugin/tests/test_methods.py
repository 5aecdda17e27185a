import numpy as np

import sidemetric as sm
from sidemetric.testing import assert_solvers_agree, check_formulation, check_loss

# Only the first column matters.
rng = np.random.default_rng(0)
X = rng.normal(size=(100, 4))
pairs = np.array([rng.choice(100, 2, replace=False) for _ in range(300)])
apart = abs(X[pairs[:, 0], 0] - X[pairs[:, 1], 0])
hints = sm.constraint("pairs", similar=pairs[apart < 0.5], dissimilar=pairs[apart > 1.5])


def test_the_loss_keeps_the_contract():
    check_loss("log_cosh")


def test_the_loss_shrugs_off_a_wild_distance():
    distances = sm.constraint("distances", pairs, [20, *apart[1:]], loss="log_cosh")
    assert sm.learn(X, distances).column_weights[0] > 0.9
    assert_solvers_agree(X, distances, solvers=["lbfgs", "clarabel"])


def test_the_formulation_keeps_the_contract():
    check_formulation("contrastive", X, hints)


def test_the_formulation_finds_the_column():
    assert sm.learn(X, hints, formulation="contrastive").column_weights[0] > 0.9

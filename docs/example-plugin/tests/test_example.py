import numpy as np

import sidemetric as sm
from sidemetric.testing import assert_solvers_agree, check_constraint, check_solver

# One slow signal, hidden among three columns of noise.
rng = np.random.default_rng(0)
times = rng.uniform(0, 10, size=200)
X = np.column_stack([np.sin(times), rng.normal(size=(200, 3))])
timeline = sm.constraint("timeline", times)


def test_the_constraint_keeps_the_contract():
    check_constraint(timeline, X)


def test_the_solver_keeps_the_contract():
    check_solver("geodesic")


def test_the_solver_agrees_with_a_built_in():
    assert_solvers_agree(X, timeline, solvers=["geodesic", "eigen"])


def test_the_first_axis_is_the_slow_signal(sidemetric_solver):
    axis = sm.learn(X, timeline, solver=sidemetric_solver).transform(X)[:, 0]
    assert abs(np.corrcoef(axis, np.sin(times))[0, 1]) > 0.99


def test_times_are_read_from_a_table():
    table = sm.Table({"id": ["b", "a"], "time": ["7", "2.5"]}, items=["a", "b"])
    assert type(timeline).from_table(table).times.tolist() == [2.5, 7]

"""Known answers, end to end."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest

import sidemetric as sm
from samples import (
    SOLVERS,
    Crasher,
    Liar,
    blobs,
    class_pairs,
    every_constraint,
    lengths,
    random_pairs,
    relative_error,
    wine,
)
from sidemetric_plugins import Distances, Labels, Pairs

X, y = blobs()
EVERY = every_constraint(X, y)


@pytest.mark.parametrize("solver", ["eigen", "scs", "clarabel"])
def test_the_worked_example(solver):
    rows = [(1, 2, 3, 4, 5), (0.1, 2.1, 12, 56, 100), (7, 1.9, 98, 200, 1), (1, 4, 7, 8, 19), (123, 43, 7.1, 29, 133)]
    metric = sm.learn(rows, Pairs([(0, 1), (0, 2)], [(3, 4)]), formulation="classic", solver=solver)
    squared = metric.pairwise(rows) ** 2
    assert squared[[0, 0, 3], [1, 2, 4]] == pytest.approx([2722.094, 6.7288, 28875.477], rel=1e-4)
    assert metric.report.objective == pytest.approx(-26146.655, abs=1e-3)
    assert np.trace(metric.matrix) == pytest.approx(1)


def planted_on_wine():
    items = wine()[0]
    return items @ (np.random.default_rng(0).normal(size=(13, 3)) / items.std(axis=0)[:, None])


@pytest.mark.parametrize("solver", ["lbfgs", "scs", "clarabel"])
@pytest.mark.parametrize("unit", [1, 1e-6, 1e6])
def test_a_planted_rank_three_metric_is_recovered_on_unscaled_wine(solver, unit):
    items, truth = wine()[0] * unit, planted_on_wine()
    pairs, unseen = random_pairs(178, 600), random_pairs(178, 2000, seed=1)
    metric = sm.learn(items, Distances(pairs, lengths(truth, pairs)), formulation="classic", solver=solver)
    assert lengths(metric.transform(items), unseen) == pytest.approx(lengths(truth, unseen), rel=0.005)


@pytest.mark.parametrize("unit", [1, 1e-6, 1e6])
def test_the_solvers_agree_on_a_mix_of_pairs_and_distances(unit):
    items, pairs = wine()[0] * unit, random_pairs(178, 200)
    mix = [Pairs(*class_pairs(wine()[1], 100)), Distances(pairs, lengths(planted_on_wine(), pairs), weight=2)]
    found = [sm.learn(items, mix, solver=solver).pairwise(items) for solver in ("lbfgs", "scs", "clarabel")]
    for first, second in combinations(found, 2):
        np.testing.assert_allclose(first, second, rtol=0.005)


@pytest.mark.parametrize("options", [{}, {"formulation": "classic"}])
@pytest.mark.parametrize("kind", ["pairs", "distances", "triplets"])
def test_a_wrong_matrix_is_reported_inaccurate(kind, options):
    with pytest.warns(sm.SidemetricWarning, match="'liar' is inaccurate"):
        report = sm.learn(X, EVERY[kind], solver=Liar(), **options).report
    assert report.status == "inaccurate"
    assert report.gap > 0.01


def test_a_crash_names_the_solver():
    with pytest.raises(sm.SolverError, match=r"'crasher' failed \(ZeroDivisionError"):
        sm.learn(X, EVERY["pairs"], solver=Crasher())


@pytest.mark.parametrize("frame", [{}, {"kernel": "rbf", "kernel_params": {"rank": 8}}], ids=["linear", "rbf"])
@pytest.mark.parametrize(
    "formulation", [{"shrinkage": 0.1}, {"formulation": "classic"}], ids=["regularized", "classic"]
)
@pytest.mark.parametrize("kind", EVERY)
def test_every_constraint_on_every_solver_that_accepts_it(kind, formulation, frame):
    result = sm.compare(X, EVERY[kind], solvers=SOLVERS, **formulation, **frame)
    assert result.agree, result
    assert all(run.gap <= 1e-6 for run in result.runs if run.status != "refused"), result


@pytest.mark.parametrize("kind", ["distances", "coordinates", "bounds"])
def test_a_regularized_metric_is_in_the_users_units(kind):
    pairs = random_pairs(60, 500, seed=5)
    learned = lengths(sm.learn(X * 1000, EVERY[kind]).transform(X * 1000), pairs)
    assert relative_error(learned, lengths(X[:, :2], pairs)) < 0.1


def test_the_first_axis_is_the_most_discriminating_and_not_the_widest():
    items = X[:, ::-1] * [100, 1, 1, 1, 0.1]
    whole = sm.learn(items, EVERY["pairs"], scale="none", shrinkage=1e-9)
    first = sm.learn(items, EVERY["pairs"], scale="none", shrinkage=1e-9, n_components=1).transform(items)
    assert abs(np.corrcoef(first[:, 0], y)[0, 1]) > 0.85
    np.testing.assert_allclose(first, whole.transform(items)[:, :1], atol=1e-9)


def test_with_known_distances_the_axes_are_ranked_by_variance():
    covariance = np.cov(sm.learn(X, EVERY["distances"], shrinkage=0.1).transform(X).T)
    np.testing.assert_allclose(covariance, np.diag(np.sort(np.diag(covariance))[::-1]), atol=1e-9)


def test_fits_on_threads_match_serial_ones():
    def fit(job):
        return sm.learn(X, EVERY[job[0]], solver=job[1], shrinkage=0.1).matrix

    jobs = [(kind, solver) for kind in ("labels", "distances", "triplets") for solver in ("auto", "scs", "clarabel")]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_allclose(list(pool.map(fit, jobs * 2)), [fit(job) for job in jobs] * 2, rtol=1e-9)


def test_progress_is_reported_to_the_end():
    calls = []
    sm.learn(X, EVERY["pairs"], progress=lambda *call: calls.append(call))
    assert calls[-1][1] == calls[-1][2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formulation": "clasic"}, "did you mean 'classic'"),
        ({"scale": True}, "scale is True"),
        ({"shrinkage": -1}, "shrinkage is -1"),
        ({"shrinkage": np.nan}, "shrinkage is nan"),
        ({"shrinkage": 0.1, "formulation": "classic"}, "classic formulation has no shrinkage"),
        ({"n_components": 0}, "n_components is 0"),
        ({"n_components": 6}, "only 5 axes"),
        ({"kernel": "rfb"}, "did you mean 'rbf'"),
        ({"kernel": "rbf", "kernel_params": {"gama": 1}}, "did you mean 'gamma'"),
        ({"rows_by": "label"}, "needs a pandas DataFrame"),
        ({"random_state": -1}, "random_state"),
        ({"solver": Liar}, "an instance of a Solver"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(sm.InputError, match=message):
        sm.learn(X, EVERY["pairs"], **options)


def test_a_fit_lets_go_of_its_items_without_waiting_for_the_garbage_collector():
    X = np.random.default_rng(0).normal(size=(200, 4))
    alive = weakref.ref(X)
    gc.disable()
    try:
        sm.learn(X, Labels(X[:, 0] > 0))
        del X
        assert alive() is None
    finally:
        gc.enable()

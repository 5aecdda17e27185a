"""lmnn, itml and mmc, each against a plain cvxpy statement of its paper's program."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import pdist

import sidemetric as sm
from samples import class_pairs, every_constraint, lengths, relative_error, wine
from sidemetric.testing import check_formulation
from sidemetric_plugins import Distances, Labels, Pairs, Triplets

y = np.arange(36) % 3
X = np.random.default_rng(0).normal(size=(36, 4)) + np.outer(y, [1.5, 0.5, 0, 0])
# The papers' programs depend on the scale of the items. This is the scale that sidemetric gives them.
X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1) / np.sqrt(2 * 4)
SIMILAR, DISSIMILAR = class_pairs(y, 25)
EVERY = every_constraint(X, y)


def squared(A, pairs):
    steps = X[pairs[:, 0]] - X[pairs[:, 1]]
    return cp.sum(cp.multiply(steps @ A, steps), axis=1)


def variable(structure):
    return cp.Variable((4, 4), PSD=True) if structure == "full" else cp.diag(cp.Variable(4, nonneg=True))


def shape_of(A):
    return A / np.trace(A)


@pytest.mark.parametrize("structure", ["full", "columns"])
@pytest.mark.parametrize(("k", "mu"), [(3, 0.5), (2, 0.2)])
def test_lmnn(k, mu, structure):
    apart = np.linalg.norm(X[:, None] - X, axis=2) + np.where((y[:, None] != y) | np.eye(36, dtype=bool), np.inf, 0)
    targets = np.array([(i, j) for i in range(36) for j in np.argsort(apart[i])[:k]])
    triplets = np.array([(i, j, rival) for i, j in targets for rival in np.flatnonzero(y != y[i])])
    A, slack = variable(structure), cp.Variable(len(triplets), nonneg=True)
    program = cp.Problem(
        cp.Minimize((1 - mu) * cp.sum(squared(A, targets)) + mu * cp.sum(slack)),
        [squared(A, triplets[:, [0, 2]]) - squared(A, triplets[:, :2]) >= 1 - slack],
    )
    program.solve("CLARABEL")
    metric = sm.learn(X, Labels(y), formulation=sm.formulation("lmnn", neighbors=k, push=mu), structure=structure)
    assert (metric.report.status, metric.report.estimated) == ("optimal", False)
    assert metric.report.objective == pytest.approx(program.value, rel=1e-5)
    assert relative_error(metric.matrix, A.value) < 0.01


@pytest.mark.parametrize("structure", ["full", "columns"])
@pytest.mark.parametrize("gamma", [1.0, 0.1])
def test_itml(gamma, structure):
    upper, lower = np.percentile(pdist(X, "sqeuclidean"), [5, 95])
    A, slack, bounds = variable(structure), cp.Variable(50), np.repeat([upper, lower], 25)
    divergence = cp.trace(A) - cp.log_det(A) + gamma * cp.sum(slack / bounds - cp.log(slack / bounds) - 1)
    program = cp.Problem(
        cp.Minimize(divergence), [squared(A, SIMILAR) <= slack[:25], squared(A, DISSIMILAR) >= slack[25:]]
    )
    program.solve("CLARABEL")
    metric = sm.learn(X, Pairs(SIMILAR, DISSIMILAR), formulation=f"itml:gamma={gamma}", structure=structure)
    assert metric.report.objective == pytest.approx(program.value, rel=1e-5)
    assert relative_error(metric.matrix, A.value) < 0.01


@pytest.mark.parametrize("structure", ["full", "columns"])
def test_mmc(structure):
    A = variable(structure)
    spread = [cp.sum(cp.sqrt(squared(A, DISSIMILAR))) >= 100]
    cp.Problem(cp.Minimize(cp.sum(squared(A, SIMILAR))), spread).solve("CLARABEL")
    metric = sm.learn(X, Pairs(SIMILAR, DISSIMILAR), formulation="mmc", structure=structure)
    assert metric.report.status == "optimal"
    assert relative_error(shape_of(metric.matrix), shape_of(A.value)) < 0.01


@pytest.mark.parametrize("name", ["lmnn", "itml", "mmc"])
def test_three_solvers_reach_a_verified_optimum_on_real_data(name):
    items, classes = wine()
    result = sm.compare(
        items, Labels(classes) if name == "lmnn" else Pairs(*class_pairs(classes, 100)), formulation=name
    )
    statuses = {run.solver: run.status for run in result.runs}
    assert statuses == {"clarabel": "optimal", "eigen": "refused", "lbfgs": "optimal", "scs": "optimal"}, result
    assert result.agree
    assert not result.estimated


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("lmnn", "labels triplets"),
        ("itml", "pairs labels groups"),
        ("mmc", "pairs labels groups"),
        *((name, "pairs labels groups triplets distances") for name in ("classic", "regularized", "whitened")),
    ],
)
def test_the_contract_holds(name, kinds):
    results = check_formulation(name, X, [EVERY[kind] for kind in kinds.split()])
    assert [results[check] for check in ("solvers", "hints", "columns")] == ["passed"] * 3


def test_lmnn_meets_triplets_that_can_be_met():
    rows = np.random.default_rng(0).random((200, 36)).argsort(axis=1)[:, :3]
    near, far = (lengths(X[:, 2:], rows[:, [0, other]]) for other in (1, 2))
    Z = sm.learn(X, Triplets(rows := rows[far > 1.5 * near]), formulation="lmnn:push=0.99").transform(X)
    assert (lengths(Z, rows[:, :2]) < lengths(Z, rows[:, [0, 2]])).mean() > 0.97


def test_tuning_passes_over_a_poor_first_candidate():
    class Tunable(type(sm.formulation("itml"))):
        def candidates(self):
            return [Tunable(gamma=1e-9), Tunable(gamma=10.0)]

    items = np.random.default_rng(0).normal(size=(200, 10))
    metric = sm.learn(items, Pairs(*class_pairs(items[:, 0] > 0, 300)), formulation=Tunable())
    assert metric.report.options["formulation"].gamma == 10


@pytest.mark.parametrize(
    ("hints", "options", "message"),
    [
        (EVERY["pairs"], {"formulation": "lmnn"}, "cannot learn from similar and dissimilar pairs, only from: labels"),
        (Distances([(0, 1)], [1]), {"formulation": "itml"}, "cannot learn from distances"),
        (Pairs(SIMILAR), {"formulation": "mmc"}, "needs both similar and dissimilar"),
        (Pairs(SIMILAR[:2], DISSIMILAR), {"formulation": "mmc"}, "mmc:ridge=0.01"),
        (EVERY["labels"], {"formulation": "lmnn", "shrinkage": 0.1}, "has no shrinkage"),
        (EVERY["labels"], {"formulation": "lmnn:push=1"}, "between 0 and 1"),
        (EVERY["labels"], {"formulation": "lmnn:neighbors=1.5"}, "whole number"),
        (EVERY["labels"], {"formulation": "itml:gamma=nan"}, "finite number"),
        (EVERY["labels"], {"formulation": "lmmn"}, "did you mean 'lmnn'"),
    ],
)
def test_what_a_method_cannot_do_is_refused(hints, options, message):
    with pytest.raises(sm.InputError, match=message):
        sm.learn(X, hints, **options)

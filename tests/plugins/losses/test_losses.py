"""The built-in losses, against their formulas and planted answers."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import sidemetric as sm
from samples import Liar, blobs, every_constraint, lengths, random_pairs, relative_error
from sidemetric.testing import check_loss
from sidemetric_plugins import Bounds, Coordinates, Distances, Quadruplets, Triplets

TWO_SIDED, ONE_SIDED = ["squared", "huber"], ["squared_hinge", "linear_hinge", "logistic", "softmax"]
X, y = blobs()
PAIRS = random_pairs(60, 80)
KNOWN = lengths(X[:, :2], PAIRS) * np.random.default_rng(0).uniform(0.7, 1.3, 80)
ROWS = np.random.default_rng(0).integers(20, size=(3, 90))
# Thirty near pairs, each with three rivals.
TRIPLETS = np.column_stack([np.repeat(ROWS[0, :30], 3), (np.repeat(ROWS[0, :30], 3) + 1) % 20, 20 + 2 * ROWS[1]])


def hints_under(kind, loss):
    return {
        "distances": lambda: Distances(PAIRS, KNOWN, loss=loss),
        "coordinates": lambda: Coordinates(X[::4, :2] ** 2, rows=np.arange(0, 60, 4), loss=loss),
        "bounds": lambda: Bounds(PAIRS, lower=0.9 * KNOWN, upper=1.1 * KNOWN, loss=loss),
        "triplets": lambda: Triplets(TRIPLETS, loss=loss),
        "quadruplets": lambda: Quadruplets(np.column_stack([TRIPLETS[:, :2], 20 + ROWS[1], 40 + ROWS[2]]), loss=loss),
    }[kind]()


@pytest.mark.parametrize(
    ("name", "r", "expected"),
    [
        ("squared", [-3, 2], [9, 4]),
        ("squared_hinge", [-3, 2], [0, 4]),
        ("linear_hinge", [-3, 2], [0, 2]),
        ("huber", [-3, 0.05], [0.59, 0.0025]),
        ("logistic", [0, np.log(3), 800], [np.log(2), np.log(4), 800]),
        ("softmax", [[0, 0], [np.log(2), np.log(5)], [800, 0]], [np.log(3), np.log(8), 800]),
    ],
)
def test_values_by_hand(name, r, expected):
    assert sm.loss(name).value(np.array(r, dtype=float)) == pytest.approx(expected)


@pytest.mark.parametrize("name", TWO_SIDED + ONE_SIDED)
def test_the_contract_holds(name):
    results = check_loss(name)
    assert [results[check] for check in ("slope", "convex", "cvxpy", "solvers")] == ["passed"] * 4


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from(TWO_SIDED + ONE_SIDED), arrays(float, (2, 4, 3), elements=st.floats(-1e3, 1e3)))
def test_each_loss_lies_above_its_tangents(name, residuals):
    loss = sm.loss(name)
    here, there = residuals if loss.over_sets else residuals[..., 0]
    tangent = loss.value(here) + (loss.slope(here) * (there - here)).reshape(4, -1).sum(axis=1)
    assert (loss.value(there) >= tangent - 1e-6).all()


@pytest.mark.parametrize(
    "options",
    [{}, {"formulation": "classic"}, {"structure": "columns"}],
    ids=["default", "classic", "columns"],
)
@pytest.mark.parametrize(
    ("kind", "loss"),
    [("distances", loss) for loss in TWO_SIDED]
    + [(kind, loss) for kind in ("triplets", "bounds") for loss in ONE_SIDED]
    + [("coordinates", "huber"), ("quadruplets", "logistic")],
)
def test_every_able_solver_is_verified(kind, loss, options):
    result = sm.compare(X, hints_under(kind, loss), solvers=["lbfgs", "scs", "clarabel"], **options)
    # Descent cannot keep the trace, which classic has where no hint is in units.
    with_trace = "formulation" in options and kind in ("triplets", "quadruplets")
    assert [run.status for run in result.runs] == ["refused" if with_trace else "optimal", "optimal", "optimal"], result
    assert result.agree


def test_softmax_is_over_the_rivals_of_each_near_pair():
    metric = sm.learn(X, Triplets(TRIPLETS, loss="softmax"), formulation="classic", solver="clarabel")
    A, total = cp.Variable((5, 5), PSD=True), 0
    typical = 2 * X.var(axis=0, ddof=1).sum() / 5
    margin = sm.pose(X, Triplets(TRIPLETS), formulation="classic").losses.target[0] / -typical
    for a, b in {tuple(row) for row in TRIPLETS[:, :2]}:
        rivals = TRIPLETS[(TRIPLETS[:, :2] == (a, b)).all(axis=1), 2]
        near, far = X[a] - X[b], X[a] - X[rivals]
        r = (near @ A @ near - cp.sum(cp.multiply(far @ A, far), axis=1)) / typical + margin
        total += len(rivals) * cp.log_sum_exp(cp.hstack([np.zeros(1), r]))
    cp.Problem(cp.Minimize(total), [cp.trace(A) == 1]).solve("CLARABEL")
    assert relative_error(metric.matrix, A.value) < 0.02


@pytest.mark.parametrize("formulation", ["regularized", "classic"])
@pytest.mark.parametrize("seed", range(3))
def test_huber_recovers_a_matrix_from_distances_of_which_some_are_five_times_too_large(formulation, seed):
    rng = np.random.default_rng(seed)
    items, L, pairs = rng.normal(size=(200, 8)), rng.normal(size=(8, 8)), random_pairs(200, 600, seed)
    values = 1000 * lengths(items @ L, pairs) * np.where(np.arange(600) % 20 == 0, 5, 1)
    errors = {
        loss: relative_error(
            sm.learn(items, Distances(pairs, values, loss=loss), formulation=formulation).matrix, 1e6 * L @ L.T
        )
        for loss in ("huber", sm.loss("huber", delta=1e3))
    }
    robust, least_squares = errors.values()
    assert robust < 0.05
    assert least_squares > 0.5


def test_naming_the_usual_loss_changes_nothing():
    for kind, loss in (("distances", "squared"), ("triplets", "squared_hinge")):
        usual, named = (sm.learn(X, hints_under(kind, each)) for each in (None, loss))
        np.testing.assert_array_equal(usual.matrix, named.matrix)


def test_released_calls_pose_only_the_four_released_features():
    for name, hints in every_constraint(X, y).items():
        for options in ({}, {"shrinkage": 0.1}, {"formulation": "classic"}):
            problem = sm.pose(X, hints, attribute="place" if name == "attributes" else None, **options)
            assert problem.features <= {"trace", "inverse", "squared", "hinge"}


def test_a_solver_that_predates_a_loss_refuses_it():
    with pytest.raises(sm.InputError, match=r"cannot handle smooth losses.*these solvers can: lbfgs"):
        sm.learn(X, hints_under("distances", "huber"), solver=Liar())


@pytest.mark.parametrize(
    ("kind", "loss", "message"),
    [
        ("triplets", "hinge", "'squared_hinge', the default, or 'linear_hinge'"),
        ("triplets", "huber", "not one-sided"),
        ("distances", "logistic", "is one-sided; use squared or huber"),
        ("distances", "hubber", "did you mean 'huber'"),
        ("distances", "huber:delta=0", "delta is 0; use a finite number, above 0"),
        ("distances", "huber:width=1", "it takes delta"),
        ("distances", np.square, "give a name, or an instance of a Loss"),
    ],
)
def test_a_loss_that_does_not_suit_is_refused(kind, loss, message):
    with pytest.raises(sm.InputError, match=message):
        sm.learn(X, hints_under(kind, loss))


class Cauchy(sm.Loss):
    name = "cauchy"

    def value(self, r):
        return np.log1p(r**2)

    def slope(self, r):
        return 2 * r / (1 + r**2)


def test_a_loss_that_is_not_convex_is_at_best_stationary(tmp_path):
    hints = hints_under("distances", Cauchy())
    sm.learn(X, hints).save(tmp_path / "m.npz")
    report = sm.load(tmp_path / "m.npz").report
    assert (report.status, report.gap, report.solver) == ("stationary", np.inf, "lbfgs")
    assert not sm.compare(X, hints).agree
    with pytest.warns(sm.SidemetricWarning, match="not a stationary point"):
        assert sm.learn(X, hints, shrinkage=1e-4, solver=sm.solver("lbfgs", max_iter=1)).report.status == "inaccurate"


def test_a_false_claim_to_be_convex_is_caught():
    class Boaster(Cauchy):
        convex = True

    with pytest.raises(sm.PluginError, match="dips below its own tangent"):
        sm.learn(X, hints_under("distances", Boaster()))


class Quartic(sm.Loss):
    convex = True

    def value(self, r):
        return r**2 + r**4

    def slope(self, r):
        return 2 * r + 4 * r**3


def test_conic_solvers_refuse_a_loss_without_a_cvxpy_form():
    result = sm.compare(X, hints_under("distances", Quartic()), solvers=["lbfgs", "scs"])
    assert [run.status for run in result.runs] == ["optimal", "refused"]
    assert "has no cvxpy form" in result.runs[1].reason


def test_a_loss_of_ones_own_reaches_the_solvers_process(monkeypatch):
    class Local(Quartic):
        def value(self, r):
            return r**2 + r**4

        def cvxpy(self, r):
            return cp.square(r) + cp.power(r, 4)

    monkeypatch.setattr("sidemetric_plugins.solvers._conic.solver._CHILD_FROM", 0)
    assert sm.learn(X, hints_under("distances", Local()), solver="clarabel").report.status == "optimal"


@pytest.mark.parametrize("loss", ["logistic", "softmax", "linear_hinge"])
def test_a_wild_hint_does_not_overflow_the_conic_solvers(loss):
    wild = np.where(np.arange(80) == 0, 100, 1) * KNOWN
    result = sm.compare(X, Bounds(PAIRS, 0.9 * wild, 1.1 * wild, loss=loss), solvers=["lbfgs", "clarabel"])
    assert [run.status for run in result.runs] == ["optimal", "optimal"], result

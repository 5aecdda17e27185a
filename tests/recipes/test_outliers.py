"""A mistyped distance is named and set aside, and a true one never is."""

import numpy as np
import pandas as pd
import pytest

import sidemetric as sm
from samples import lengths, random_pairs, relative_error
from sidemetric_plugins import Bounds, Coordinates, Distances

RNG = np.random.default_rng(0)
X, L, PAIRS = RNG.normal(size=(150, 5)), RNG.normal(size=(5, 3)), random_pairs(150, 300)
TRUE = lengths(X @ L, PAIRS)


def mistyped(factors):
    values = TRUE.copy()
    chosen = np.argsort(TRUE)[150 : 150 + len(factors)]
    values[chosen] *= factors
    return values, chosen


@pytest.mark.parametrize("factors", [[10], [100], [1e6], [10, 100, 1000], [100] * 6])
def test_typos_are_named_and_do_no_harm(factors):
    values, chosen = mistyped(factors)
    with pytest.warns(sm.SidemetricWarning, match=f"set aside {len(factors)} hints? that may be mistyped") as caught:
        metric = sm.learn(X, Distances(PAIRS, values))
    assert all("({}, {})".format(*PAIRS[hint]) in str(caught[0].message) for hint in chosen)
    assert relative_error(metric.matrix, L @ L.T) < 0.02


def test_a_typo_is_named_by_its_rows_labels():
    frame, (values, (hint,)) = pd.DataFrame(X, index=[f"s{row}" for row in range(150)]), mistyped([100])
    with pytest.warns(sm.SidemetricWarning, match="s{}.*s{}".format(*PAIRS[hint])):
        sm.learn(frame, Distances(frame.index.to_numpy()[PAIRS], values))


def test_a_mistyped_lower_bound_or_position_is_set_aside_too():
    positions = (X @ L)[:40].copy()
    positions[7, 0] += 500
    for hints in (Bounds(PAIRS, lower=0.95 * mistyped([100])[0], upper=None), Coordinates(positions, rows=range(40))):
        with pytest.warns(sm.SidemetricWarning, match="may be mistyped"):
            metric = sm.learn(X, [hints, Bounds(PAIRS, upper=1.05 * TRUE)])
        assert relative_error(lengths(metric.transform(X), PAIRS), TRUE) < 0.1


def test_released_solvers_still_take_the_problem_and_the_options_repeat_the_fit():
    hints = Distances(PAIRS, mistyped([100])[0])
    with pytest.warns(sm.SidemetricWarning, match="mistyped"):
        assert sm.pose(X, hints).features == {"inverse", "squared"}
    with pytest.warns(sm.SidemetricWarning, match="mistyped"):
        metric = sm.learn(X, hints)
    with pytest.warns(sm.SidemetricWarning, match="mistyped"):
        np.testing.assert_array_equal(sm.learn(X, hints, **metric.report.options).matrix, metric.matrix)


@pytest.mark.parametrize(
    ("loss", "options"), [(None, {"shrinkage": 0.1}), (None, {"formulation": "classic"}), ("huber", {})]
)
def test_a_stated_problem_keeps_every_hint(loss, options):
    problem = sm.pose(X, Distances(PAIRS, mistyped([100])[0], loss=loss), **options)
    assert len(problem.losses.target) == 300


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["heavy tails", "noise", "one far row", "one column", "rare column"])
def test_true_distances_are_kept_however_far(kind, seed):
    rng = np.random.default_rng(seed)
    items, truth, noise = rng.normal(size=(150, 12)), rng.normal(size=(12, 3)), 0.3 * (kind == "noise")
    if kind == "heavy tails":
        items = np.exp(1.5 * items)
    elif kind == "one far row":
        items[PAIRS[0, 0]] *= 50
    elif kind == "one column":
        items[:, 0], truth = np.exp(items[:, 0]), np.eye(12)[:, :1]
    elif kind == "rare column":
        items[:, 0], truth[0] = np.arange(150) % 50 == 0, 100
    values = lengths(items @ truth, PAIRS) * np.exp(noise * rng.normal(size=300))
    assert len(sm.pose(items, Distances(PAIRS, values)).losses.target) == 300

import json
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

import sidemetric as sm
from samples import blobs, class_pairs, random_pairs
from sidemetric._model.calibration import Calibration
from sidemetric._model.metric import model_of
from sidemetric._tasks.assess.curve import fitted_curve
from sidemetric_plugins import Attributes, Labels, Pairs


def classes(count, seed, columns=40):
    y = np.arange(count) % 3
    X = np.random.default_rng(seed).normal(size=(count, columns))
    X[:, 0] += 3 * y
    return X, y


def calibration_error(metric, X, y, pairs):
    """The mean gap between stated and observed shares of matches, over ten bins."""
    p = metric.match_probability(X[pairs[:, 0]], X[pairs[:, 1]])
    return np.abs(np.bincount((9.99 * p).astype(int), p - (y[pairs[:, 0]] == y[pairs[:, 1]]))).sum() / len(p)


@pytest.fixture(scope="module")
def fitted():
    X, y = blobs()
    return sm.learn(X, Labels(y)), X, y


def test_training_items_give_honest_probabilities_where_taking_them_as_fresh_would_not():
    (X, y), unseen = classes(90, 0), classes(600, 1)
    hints, pairs = Pairs(*class_pairs(y, 300)), np.vstack(class_pairs(unseen[1], 3000))
    metric = sm.learn(X, hints, shrinkage=0.01)
    honest = calibration_error(sm.calibrate(metric, X, hints), *unseen, pairs)
    assert honest < 0.07
    assert calibration_error(sm.calibrate(metric, X, hints, refit=False), *unseen, pairs) > 1.5 * honest


def test_fresh_labels_give_the_probabilities_of_random_pairs():
    (X, y), (fresh, labels) = classes(90, 0), classes(300, 2)
    metric = sm.calibrate(sm.learn(X, Labels(y)), fresh, Labels(labels))
    assert calibration_error(metric, *classes(600, 1), random_pairs(600, 6000)) < 0.04


def test_duplicates_are_calibrated_from_classes_of_two():
    def records(seed):
        rng = np.random.default_rng(seed)
        return np.repeat(rng.normal(size=(100, 6)), 2, axis=0) + 0.1 * rng.normal(size=(200, 6))

    X, hints, new = records(0), Labels(np.arange(200) // 2), records(1)
    metric = sm.calibrate(sm.learn(X, hints), X, hints)
    assert np.mean(metric.distance(new[::2], new[1::2]) < metric.threshold) > 0.9
    assert np.mean(metric.distance(new[:100], new[100:]) < metric.threshold) < 0.02


def test_the_curve_recovers_a_closed_form():
    # For differences N(0, 1) against N(0, 9), the log-odds are log 3 − 4 d² / 9.
    match = np.arange(40_000) < 10_000
    distances = np.abs(np.random.default_rng(0).normal(size=40_000)) * np.where(match, 1, 3)
    d = np.linspace(0, 4, 9)
    found = fitted_curve(distances, match, np.ones(40_000), 0.5).probability(d)
    assert found == pytest.approx(expit(np.log(3) - 4 * d**2 / 9), abs=0.02)


def test_the_base_rate_shifts_the_odds_and_the_threshold_is_at_one_half(fitted):
    metric, X, y = fitted
    even, rare = (sm.calibrate(metric, X, Labels(y), base_rate=rate) for rate in (0.5, 0.2))
    shift = logit(rare.match_probability(X[:5], X[20:25])) - logit(even.match_probability(X[:5], X[20:25]))
    assert shift == pytest.approx(logit(0.2))
    step = (X[[1]] - X[0]) * even.threshold / even.distance(X[[0]], X[[1]])
    assert even.match_probability(X[[0]], X[0] + step) == pytest.approx(0.5)
    assert np.array_equal(even.transform(X), metric.transform(X))


def test_training_items_are_recognised_in_any_order_and_precision(fitted):
    metric, X, y = fitted
    X, hints = X[::-1].astype(np.float32), Labels(y[::-1])
    auto, forced, never = (sm.calibrate(metric, X, hints, refit=refit).threshold for refit in (None, True, False))
    assert auto == forced != never


def test_another_table_with_the_same_means_and_spreads_is_fresh(tmp_path):
    (first, y), (second, _) = (classes(90, seed, columns=5) for seed in (0, 1))
    first, second = ((X - X.mean(axis=0)) / X.std(axis=0) for X in (first, second))
    sm.learn(first, Labels(y)).save(tmp_path / "m.npz")
    metric = sm.load(tmp_path / "m.npz")
    auto, forced, never = (sm.calibrate(metric, second, Labels(y), refit=how).threshold for how in (None, True, False))
    assert auto == never != forced


@pytest.mark.parametrize("kernel", ["precomputed", lambda A, B: A @ B.T])
def test_kernels_are_refitted(kernel):
    X, y = blobs()
    hints, items = Pairs(*class_pairs(y, 100)), X @ X.T if kernel == "precomputed" else X
    linear = sm.calibrate(sm.learn(X, hints, scale="none", shrinkage=0.1), X, hints)
    metric = sm.calibrate(sm.learn(items, hints, scale="none", shrinkage=0.1, kernel=kernel), items, hints)
    assert metric.threshold == pytest.approx(linear.threshold, rel=1e-4)


def test_it_is_saved_with_the_model(fitted, tmp_path):
    metric, X, y = fitted
    metric.save(tmp_path / "plain.npz")
    calibrated = sm.calibrate(sm.load(tmp_path / "plain.npz"), X, Labels(y))
    calibrated.save(tmp_path / "model.npz")
    loaded = sm.load(tmp_path / "model.npz")
    assert loaded.threshold == calibrated.threshold
    assert np.array_equal(loaded.match_probability(X, X[::-1]), calibrated.match_probability(X, X[::-1]))


@pytest.mark.parametrize("change", [{"scale": 0}, {"power": "2"}, {"intercept": float("nan")}, {"extra": 1}])
def test_a_damaged_entry_is_refused(change):
    with pytest.raises(sm.InputError, match="calibration"):
        Calibration.from_header({"intercept": 1.0, "scale": 1.0, "power": 1.0, **change})


def test_an_uncalibrated_metric_says_how(fitted):
    metric, X, _ = fitted
    assert not hasattr(metric, "threshold")
    with pytest.raises(sm.InputError, match=r"calibrate\(metric, X, constraints\)"):
        metric.match_probability(X, X)


def test_a_useless_distance_warns_and_gives_the_base_rate(fitted):
    X, y = blobs(1)
    with pytest.warns(sm.SidemetricWarning, match="no closer"):
        metric = sm.calibrate(fitted[0], X, Pairs(*class_pairs(y)[::-1]), base_rate=0.2)
    assert metric.match_probability(X, X[::-1]) == pytest.approx(0.2, abs=1e-3)


def test_bad_input_is_named(fitted):
    metric, X, y = fitted
    for hints, options, message in [
        (Pairs(class_pairs(y)[0]), {}, "no non-matches"),
        (Pairs(*class_pairs(y, 4)), {}, "add more hints"),
        (Labels(y), {"base_rate": 1}, "between 0 and 1"),
        (Attributes({"a": Labels(y), "b": Labels(y % 2)}), {}, "what a match is"),
        (Attributes({"a": Labels(y)}), {}, "other attributes"),
    ]:
        with pytest.raises(sm.InputError, match=message):
            sm.calibrate(metric, X, hints, **options)


def records(seed, count=600):
    """Families of four like records, of which one in eight has a duplicate. One pair in 3,000 is a match."""
    rng = np.random.default_rng(seed)
    X = np.repeat(rng.normal(size=(count // 4, 20)), 4, axis=0) + 0.25 * rng.normal(size=(count, 20))
    copied = rng.choice(count, count // 8, replace=False)
    noise = rng.uniform(0.02, 0.4, (len(copied), 1)) * rng.normal(size=(len(copied), 20))
    return np.vstack([X, X[copied] + noise]), np.append(np.arange(count), copied)


@pytest.mark.parametrize("kind", ["labels", "near misses"])
def test_rare_matches_are_calibrated_on_held_out_items(kind):
    (X, entity), metric = (fresh := records(1)), sm.learn(records(0)[0], [])
    same = entity[:, None] == entity
    rivals = np.where(same, np.inf, metric.pairwise(X)).argmin(axis=1)
    misses = Pairs(np.argwhere(np.triu(same, 1)), np.column_stack([np.arange(len(X)), rivals])[::8])
    hints = Labels(entity) if kind == "labels" else misses
    metric = sm.calibrate(metric, fresh[0], hints, base_rate=75 / (675 * 674 / 2))
    found, pairs = [], np.triu_indices(len(X), 1)
    for X, entity in map(records, (2, 3, 4)):
        found.append([metric.match_probability(X[pairs[0]], X[pairs[1]]), entity[pairs[0]] == entity[pairs[1]]])
    stated, truth = np.hstack(found)
    bins = np.digitize(stated, [0.01, 0.2, 0.8])
    assert np.abs(np.bincount(bins, stated - truth)).sum() < 0.25 * truth.sum()
    assert truth[stated > 0.8].sum() > 0.4 * truth.sum()
    assert metric.match_probability(X[:1], X[:1]) > 0.9


def stepped(seed=0):
    """Distances whose chance of a match falls in two steps, which no power of the distance follows."""
    rng = np.random.default_rng(seed)
    d = rng.uniform(0.1, 3, 20_000)
    return d, rng.random(len(d)) < np.select([d < 0.6, d < 2], [0.95, 0.3], 0.01)


def test_the_curve_bends_to_what_no_power_fits():
    d, match = stepped()
    curve = fitted_curve(d, match, np.ones(len(d)), match.mean())
    assert curve.probability(np.array([0.3, 1.0, 1.6, 2.6])) == pytest.approx([0.95, 0.3, 0.3, 0.01], abs=0.04)


def test_identical_rows_match_unless_the_hints_show_otherwise():
    d, match = stepped()
    d, match = d[d > 0.6], match[d > 0.6]
    assert fitted_curve(d, match, np.ones(len(d)), 0.001).probability(np.zeros(1)) > 0.9
    d[d < 0.7] = 0
    assert fitted_curve(d, match, np.ones(len(d)), match.mean()).probability(np.zeros(1)) == pytest.approx(
        0.3, abs=0.05
    )


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.floats(1e-6, 0.9), st.sampled_from([0, 1, 6]))
def test_the_curve_always_falls_and_crosses_one_half_at_the_threshold(seed, base_rate, decimals):
    rng = np.random.default_rng(seed)
    d = (3 * rng.random(400)).round(decimals)
    match = rng.random(400) < np.interp(d, [0, 1, 2, 3], [0.9, *rng.random(2), 0.05])
    curve = fitted_curve(d, match, np.ones(400), base_rate)
    assert (np.diff(curve.probability(np.linspace(0, 9, 500))) <= 0).all()
    assert curve.probability(np.array(curve.threshold)) == pytest.approx(0.5) or curve.threshold == 0
    assert Calibration.from_header(json.loads(json.dumps(asdict(curve)))) == curve


def test_both_curves_give_their_closed_forms_and_are_saved(fitted, tmp_path):
    released = Calibration.from_header({"intercept": 2.0, "scale": 0.5, "power": 2.0})
    assert released.probability(np.array([0.0, 1.0])) == pytest.approx(expit([2, -2]))
    line = Calibration.from_header({"knots": [0, 1, 2], "values": [4, 2, 1]})
    assert (line.threshold, *line.probability(np.array([0.5, 5]))) == pytest.approx((3, *expit([3, -2])))
    for curve in (released, line):
        sm.Metric(replace(model_of(fitted[0]), calibration=curve)).save(tmp_path / "m.npz")
        assert model_of(sm.load(tmp_path / "m.npz")).calibration == curve


@pytest.mark.parametrize(
    "change", [{"knots": [1, 2]}, {"knots": [0, 0]}, {"values": [0, 1]}, {"values": [1]}, {"values": 3}]
)
def test_a_damaged_line_is_refused(change):
    with pytest.raises(sm.InputError, match="calibration"):
        Calibration.from_header({"knots": [0, 1], "values": [1, 0], **change})


def test_folds_of_text_give_the_threshold_that_fresh_records_do():
    def records(seed):
        rng, entity = np.random.default_rng(seed), np.arange(300) // 2
        letters = rng.choice(list("abcdefghij"), (150, 16))[entity]
        typed = np.where(rng.random(letters.shape) < 0.25, "x", letters)
        sizes = rng.normal(size=150)[entity] + 0.02 * rng.normal(size=300)
        columns = {"name": ["".join(own) for own in typed], "size": sizes, "noise": rng.normal(size=300)}
        return pd.DataFrame(columns), Labels(entity)

    metric = sm.learn(*records(0))
    by_folds, fresh = (sm.calibrate(metric, *records(seed), base_rate=0.05).threshold for seed in (0, 1))
    assert by_folds == pytest.approx(fresh, rel=0.08)

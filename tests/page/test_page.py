"""What the pages say. How they look is tested in a browser."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine

import sidemetric as sm
from embedders import Words, notes
from samples import may_learn_nothing
from sidemetric_plugins import Attributes, Coordinates, Groups, Labels, Pairs, Target

X, y = load_wine(return_X_y=True)
LEARNED = ["Which columns matter", "nearest neighbours</h2>", "After learning", "Hints that fit worst"]


def text_of(html):
    plain = re.sub(r"</?(bdi|mark|span)[^>]*>", "", html.partition("<body>")[2] or html)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", plain)).split())


@pytest.fixture
def written(tmp_path):
    def written(items, hints, metric=None, **options):
        sm.write_page(tmp_path / "page.html", metric or sm.learn(items, hints, **options), items, hints)
        return (tmp_path / "page.html").read_text(encoding="utf-8")

    return written


def planted(count=200):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(count, 4)), columns=["area", "age", "c", "d"]), rng


def test_the_headline_has_the_gain_and_the_users_word(written):
    table, rng = planted()
    price = Target((1000 * table.area + rng.normal(0, 100, 200)).rename("price"))
    (score,) = sm.evaluate(table, price).scores
    text = text_of(written(table, price))
    assert text.startswith(
        f"sidemetric Learning helped: {1 - score.learned / score.standardized:.0%} less error in price."
    )
    assert "target" not in text


@may_learn_nothing
@pytest.mark.parametrize("options", [{}, {"shrinkage": 0.1}, {"formulation": "nca"}])
@pytest.mark.parametrize("kind", ["target", "labels", "attributes", "pairs"])
def test_noise_is_never_shown_as_learned(written, kind, options):
    table, rng = planted()
    coins = [Labels(rng.permutation(["heads", "tails"] * 100)) for _ in range(2)]
    pairs = rng.permutation(200).reshape(2, 50, 2)
    hints = {
        "target": Target(rng.normal(size=200)),
        "labels": coins[0],
        "attributes": Attributes(dict(zip("ab", coins, strict=True))),
        "pairs": Pairs(*pairs),
    }[kind]
    if kind == "pairs" and "formulation" in options:
        options = {"formulation": "itml"}
    html = written(table, hints, **options)
    assert text_of(html).startswith("sidemetric Nothing was learned.")
    assert not [part for part in LEARNED if part in html]
    assert ("guessing the median" if kind == "target" else "ossing a coin") in html


@may_learn_nothing
@pytest.mark.filterwarnings("ignore:.*nearly the same direction")
def test_each_attribute_has_its_own_weights_unless_it_is_noise(written):
    table, rng = planted()
    hints = {"big": Labels(table.area > 0), "old": Labels(table.age > 0), "coin": Labels(rng.permutation(200) % 2)}
    html = written(table, Attributes(hints))
    assert all(part in html for part in LEARNED[:3])
    assert re.findall(r"For (\w+) (\w+) (?:9\d|100)\.\d%", text_of(html)) == [("big", "area"), ("old", "age")]
    assert "Nothing was learned about coin." in html
    assert "After learning coin" not in html


def test_a_gain_below_the_trivial_guess_is_not_praised(written):
    table, rng = planted(600)
    html = written(table, Target(table.area + 3 * rng.normal(size=600)), shrinkage=0.001)
    assert "which is as good or better" in html
    assert "verdict good" not in html


def test_copies_are_counted_and_are_no_neighbours(written):
    table, _ = planted()
    table = pd.concat([table, table[:100]], ignore_index=True)
    html = written(table, Labels(table.area > 0))
    assert "100 of the 300 rows are copies" in html
    assert "On 200 held-out items" in html
    shown = np.array(re.findall(r"<th><bdi>Item (\d+)", html), dtype=int).reshape(3, 4) % 200
    assert (shown[:, :1] != shown[:, 1:]).all()


def test_the_examples_are_true_neighbours_before_and_after(written):
    shown = np.array(re.findall(r"<th><bdi>Item (\d+)", written(X, Labels(y))), dtype=int).reshape(3, 4)
    for points, own in [(X / X.std(axis=0), shown[:, 3:]), (sm.learn(X, Labels(y)).transform(X), shown[:, 1:3])]:
        assert np.array_equal(cdist(points[shown[:, 0]], points).argsort(axis=1)[:, 1 : 1 + own.shape[1]], own)


@may_learn_nothing
def test_the_threshold_is_scored_and_text_is_whole(written):
    rng = np.random.default_rng(0)
    names = [" ".join("".join(rng.choice(list("abcdefghijklmnop"), 7)) for _ in range(20)) for _ in range(120)]
    table = pd.DataFrame({"name": names + [f"new {name[9:]}" for name in names]})
    hints = Pairs([(k, k + 120) for k in range(60)], [(k, k + 1) for k in range(60, 120, 2)])
    fresh = sm.calibrate(sm.learn(table, hints, encode={"name": "text"}), table, hints, refit=False)
    text = text_of(written(table, hints, fresh))
    assert f"below a distance of {fresh.threshold:.4g}" in text
    assert "Of 60 held-out pairs below it, 60 were matches and 0 were not. Of 30 above it, 30 were non-matches" in text
    assert sum(name in text for name in table.name) >= 6


def test_the_tally_of_a_threshold_is_that_of_the_pairs_themselves(written):
    table, rng = planted(400)
    kind, pairs = (table.area + rng.normal(0, 0.4, 400) > 0).to_numpy(), rng.permutation(400).reshape(200, 2)
    same = kind[pairs[:, 0]] == kind[pairs[:, 1]]
    hints = Pairs(pairs[same], pairs[~same])
    metric = sm.calibrate(sm.learn(table, hints), table, hints, refit=False)
    near = metric.distance(*(table.iloc[side] for side in pairs.T)) < metric.threshold
    html = written(table, hints, metric)
    assert f"below it, {np.sum(near & same)} were matches and {np.sum(near & ~same)} were not" in html
    assert f"above it, {np.sum(~near & ~same)} were non-matches and {np.sum(~near & same)} were missed" in html


def test_the_worst_hints_are_not_all_about_one_row(written):
    known = X[:, 0] * 1e4 + np.random.default_rng(0).normal(size=len(X)) * 5e3
    known[7] += 8e4
    html = written(X, Coordinates(known, loss="squared"), shrinkage=0.1)
    listed = re.findall(r"Item (\d+)\nItem (\d+)", html)
    assert (len(listed), sum("7" in rows for rows in listed)) == (10, 2)
    assert "Known distances" in html


@may_learn_nothing
@pytest.mark.parametrize(
    ("hints", "options", "words"),
    [
        (Pairs([(0, 1)], [(0, 100)]), {"kernel": "rbf"}, "Too few hints"),
        (Pairs([(0, 1)], [(0, 100)]), {"n_components": 1, "formulation": "classic"}, "the one axis"),
        (Labels(y), {"structure": "columns"}, "Before learning"),
        (Labels(y), {"formulation": "nonlinear"}, "Close in"),
        (Labels(y), {"kernel": "precomputed"}, "nearest before learning"),
        (Labels(y), {"prior": sm.learn(X[::2], Labels(y[::2])), "shrinkage": 1}, "for the prior"),
        (Groups([np.flatnonzero(y == k)[:20] for k in range(3)]), {}, "60 items in 3 groups"),
    ],
)
def test_every_kind_of_metric_has_a_page(written, hints, options, words):
    items = np.exp(-cdist(*[X / X.std(axis=0)] * 2) / 5) if options.get("kernel") == "precomputed" else X
    assert words in written(items, hints, **options)


def test_an_encoder_needs_no_registering_for_a_page(written):
    texts, classes = notes(60)
    assert "nearest neighbours" in written(pd.DataFrame({"note": texts}), Labels(classes), encode={"note": Words()})


def test_predictions_stand_with_their_ranges_comparables_and_record(tmp_path):
    table, rng = planted(603)
    table["price"] = (50_000 + 10_000 * table.area + rng.normal(0, 1000, 603)).round()
    old, new = table[3:], table[:3].drop(columns="price")
    index = sm.Index(sm.learn(old.drop(columns="price"), Target(old.price)), old)
    found = sm.write_prediction_page(tmp_path / "page.html", index, new, "price", coverage=0.9)
    text = text_of((tmp_path / "page.html").read_text(encoding="utf-8"))
    pd.testing.assert_frame_equal(found, index.predict(new, "price", coverage=0.9))
    for label, row in found.iterrows():
        assert (
            f"Item {label}: {round(row.prediction, -2):,.0f} ({round(row.low, -2):,.0f} to {round(row.high, -2):,.0f})"
            in text
        )
    best = index.comparables(new, "price").query("query == 0").nlargest(3, "weight")
    assert " ".join(f"Item {row.neighbor} weight {row.weight:.0%}" for row in best.itertuples()) in text
    assert "price " + " ".join(f"{price:,.0f}" for price in best.price) in text
    # The mean size of normal noise is 0.8 of its standard deviation.
    assert 750 < float(re.search(r"miss the price by ([\d,]+)", text)[1].replace(",", "")) < 1000
    assert 0.84 < int(re.search(r"(\d+) of the other 300 ranges", text)[1]) / 300 < 0.96


def test_classes_stand_with_their_probabilities_and_record(tmp_path):
    table, _ = planted()
    codes, index = (
        pd.Categorical(np.where(table.area > 0, 10001, 20002)),
        sm.Index(sm.learn(table[["area"]], []), table),
    )
    sm.write_prediction_page(tmp_path / "page.html", index, {"area": 1.0}, codes)
    text = text_of((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert "Item 0: 10001 (over 99%)" in text
    assert re.search(r"90% to 100% 1\d\d (99|100)% (99|100)%", text)


def test_a_backtest_shows_that_ranges_fail_once_the_market_changes(tmp_path):
    table, rng = planted(600)
    table = table.assign(
        day=np.arange(600), price=10 * table.area + rng.normal(size=600) * np.repeat([1, 200], [500, 100])
    )
    index = sm.Index(sm.learn(table[["area"]], []), table)
    sm.write_prediction_page(tmp_path / "page.html", index, {"area": 0.0, "day": 700}, "price", before="day")
    text = text_of((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert int(re.search(r"ranges held it \((\d+)%", text)[1]) < 75
    assert "must have an earlier day" in text


@pytest.mark.filterwarnings("ignore::sidemetric.SidemetricWarning")
@pytest.mark.parametrize(("count", "words"), [(3, "Too few rows"), (200, "no better than a guess")])
def test_predictions_that_cannot_be_trusted_say_so(tmp_path, count, words):
    table, rng = planted(count)
    index = sm.Index(sm.learn(table, []), table.assign(town=np.arange(count) > 0))
    sm.write_prediction_page(tmp_path / "page.html", index, None, rng.normal(size=count), same="town")
    text = text_of((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert words in text[:80]
    assert "Item 0 none It has no comparable" in text

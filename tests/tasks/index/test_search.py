"""`Index.search` against a filter on all the distances."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import sidemetric as sm
from sidemetric._support import memory
from sidemetric_plugins import Labels


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 40), st.booleans(), st.booleans(), st.sampled_from([1, 0.5, 0.02, 0]), st.booleans())
def test_filters_are_exact(metric, homes, k, same, before, share, own):
    table, queries = homes[:250], homes[:250] if own else homes[250:]
    among = np.random.default_rng(k).random(250) < share
    allowed = among & (queries.index.to_numpy()[:, None] != table.index.to_numpy())
    allowed &= queries.district.to_numpy()[:, None] == table.district.to_numpy() if same else True
    allowed &= queries.sold.to_numpy()[:, None] > table.sold.to_numpy() if before else True
    distances = np.where(allowed, metric.pairwise(queries, table), np.inf)
    expected = [
        (label, rank + 1, table.index[row], table.price.iloc[row])
        for label, line in zip(queries.index, distances, strict=True)
        for rank, row in enumerate(np.argsort(line)[: min(k, np.isfinite(line).sum())])
    ]
    filters = {"same": ["district"] * same, "before": "sold" if before else None, "among": among}
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = sm.Index(metric, table).search(None if own else queries, k, **filters)
    assert list(found[["query", "rank", "neighbor", "price"]].itertuples(index=False, name=None)) == expected
    assert found.attrs["short"] == (allowed.sum(axis=1) < k).sum()
    assert len(caught) == bool(found.attrs["short"])


def test_it_agrees_with_the_metrics_own_neighbours_and_reasons(index, metric, homes):
    found, plain = index.search(homes[:9], k=3, explain=True), metric.neighbors(homes, homes[:9], 3, explain=True)
    assert found.neighbor.tolist() == homes.index[plain.indices.ravel()].tolist()
    np.testing.assert_allclose(found.distance, plain.distances.ravel())
    assert found.apart_in.tolist() == ["; ".join(map(str, each.apart)) for own in plain.reasons for each in own]


def test_dates_and_codes_as_text_filter_as_typed_ones_do(index, metric, homes):
    query = homes.nlargest(1, "sold")
    typed = homes.assign(sold=[f"{day.year}/{day.month}/{day.day}" for day in homes.sold])
    expected = index.search(query, same="district", before="sold").neighbor.tolist()
    assert sm.Index(metric, typed).search(query, same="district", before="sold").neighbor.tolist() == expected


def test_an_empty_key_equals_nothing(metric, homes):
    table = homes[:6].assign(street=["a", " A", None, None, "b", "b"])
    with pytest.warns(sm.SidemetricWarning, match="2 of the 6 queries .h2, h3"):
        found = sm.Index(metric, table).search(k=1, same="street")
    assert dict(zip(found["query"], found.neighbor, strict=True)) == {"h0": "h1", "h1": "h0", "h4": "h5", "h5": "h4"}


def test_among_takes_labels_and_a_mask_in_any_order(index, homes):
    mask = homes.area > 150
    expected = index.search(among=mask.to_numpy())
    for among in (mask[::-1], homes.index[mask], set(homes.index[mask]), mask.astype("boolean").where(mask)):
        pd.testing.assert_frame_equal(index.search(among=among), expected)


def test_a_cell_named_as_a_column_of_the_result_is_kept_apart(metric, homes):
    found = sm.Index(metric, homes.assign(distance=7)).search(homes.loc["h3"], k=1)
    assert found.loc[0, ["query", "distance", "neighbor_distance"]].tolist() == ["h3", pytest.approx(0), 7]


@pytest.mark.parametrize("kind", [np.array, np.ndarray.tolist, sparse.csr_array, pl.DataFrame])
def test_rows_without_labels_go_by_position(kind):
    X = np.random.default_rng(0).normal(size=(30, 3))
    metric = sm.learn(X, [])
    found = sm.Index(metric, kind(X)).search(k=2)
    assert found.neighbor.tolist() == metric.neighbors(X, k=2).indices.ravel().tolist()


def test_a_calibrated_metric_gives_match_probabilities():
    X = np.random.default_rng(0).normal(size=(100, 3))
    metric = sm.calibrate(sm.learn(X, labels := Labels(X[:, 0] > 0)), X, labels)
    found = sm.Index(metric, X).search(k=1)
    np.testing.assert_allclose(found.match_probability, metric.match_probability(X, X[found.neighbor]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"same": ["distrct"]}, "'distrct'.*did you mean 'district'"),
        ({"before": "date"}, "'date', which is no column of the table"),
        ({"before": ["sold"]}, "which is no column of the table"),
        ({"before": "district"}, "dates or of numbers.*district"),
        ({"among": ["h1", "x9"]}, "'x9', which is not in the index"),
        ({"among": [True, False]}, "each of 300 rows"),
        ({"queries": {"area": 50, "age": 3, "district": "Ely"}, "before": "sold"}, "'sold'.*of the queries"),
        ({"k": 0}, "k is 0"),
    ],
)
def test_a_mistake_is_named(index, options, message):
    with pytest.raises(sm.InputError, match=message):
        index.search(**options)


def test_labels_must_be_distinct(metric, homes):
    with pytest.raises(sm.InputError, match="two rows have the label 'h1'"):
        sm.Index(metric, homes.iloc[[0, 1, 1]])


def test_lone_rows_under_changing_filters_get_what_a_new_index_gives_them_together(index, metric, homes):
    queries = homes[homes.sold > homes.sold.median()][:6].assign(area=[50.0, 90, 130, 170, np.nan, 210])
    filters = [{}, {"same": "district"}, {"before": "sold"}, {"among": homes.age > 40}, {"among": homes.age < 4}]
    found = [[index.search(queries[row : row + 1], **each) for each in filters] for row in range(6)]
    for given_filters, parts in zip(filters, zip(*found, strict=True), strict=True):
        together = sm.Index(metric, homes).search(queries, **given_filters)
        pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), together)


def test_a_result_keeps_the_types_of_the_cells_and_is_the_users_own(metric, homes):
    more = {"code": homes.district.astype(object), "kind": homes.district.astype("category"), "floors": pd.NA}
    table = homes.assign(**more, local=homes.sold.dt.tz_localize("Asia/Tokyo")).astype({"floors": "Int64"})
    index = sm.Index(metric, table)
    first = index.search(homes[:3])
    first.columns.name, first.loc[:, "price"] = "changed", 0.0
    found = index.search(homes[:3])
    pd.testing.assert_frame_equal(found[table.columns], table.loc[found.neighbor].reset_index(drop=True))


def test_what_would_not_fit_in_memory_is_refused(index, homes, monkeypatch):
    titles = pd.DataFrame({"title": [f"house number {number} of the street" for number in range(200)]})
    of_titles, many = sm.learn(titles, []), pd.concat([homes] * 10, ignore_index=True)
    index.predict(homes, "price")
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 2**16)
    monkeypatch.setattr(memory, "available_memory", lambda: 2**21)
    with pytest.raises(sm.InputError, match="a result of 900,000 rows needs about"):
        index.search(many, k=300)
    with pytest.raises(sm.InputError, match=r"needs about .* ask for fewer rows"):
        index.comparables(many, "price")
    with pytest.raises(sm.InputError, match="embedding 20,000 rows needs about"):
        sm.Index(of_titles, pd.concat([titles] * 100, ignore_index=True))

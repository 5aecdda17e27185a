"""Planted duplicates are found, and strangers are left apart."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sidemetric as sm
from people import pair_scores, people, retyped, strangers
from samples import products
from sidemetric._support import memory

pytestmark = pytest.mark.filterwarnings("ignore:the evidence is thin")


def with_full_names(table):
    name = (table["first"].fillna("") + " " + table["last"].fillna("")).str.strip()
    return table.drop(columns=["first", "last"]).assign(name=name)


@pytest.mark.parametrize("shape", [pd.DataFrame.copy, with_full_names, lambda table: table[["first", "last", "born"]]])
def test_people_are_found_among_their_households(shape):
    table, truth = people(1_500)
    precision, recall = pair_scores(sm.match(shape(table)).entities, truth)
    assert (precision > 0.93, recall > 0.88) == (True, True)


def test_stated_probabilities_come_true():
    table, truth = people(3_000, seed=1, slips=0.25)
    pairs = sm.match(table).pairs
    is_true = truth[pairs.a] == truth[pairs.b]
    assert (pairs.a < pairs.b).all()
    assert is_true[pairs.probability > 0.9].mean() > 0.95
    assert is_true[pairs.probability > 0.99].mean() > 0.99
    assert is_true[pairs.probability < 0.1].mean() < 0.1


def test_a_table_without_duplicates_gives_none_and_doubt_is_told():
    table = strangers(np.random.default_rng(0), 1_500)
    with pytest.warns(sm.SidemetricWarning, match="evidence is thin.*judge some"):
        assert len({*sm.match(table).entities}) == 1_500


@pytest.mark.parametrize("filler", [None, "", "N/A", "unknown", "0000000", "no fixed abode"])
def test_placeholders_are_no_agreement(filler):
    table, truth = people(600, households=0)
    rows = np.flatnonzero(np.bincount(truth)[truth] == 1)[:40]
    table.loc[rows, ["born", "street", "town"]] = filler
    entities = sm.match(table).entities
    assert np.bincount(entities)[entities[rows]].max() == 1


def test_many_copies_are_one_entity():
    table, _ = people(500)
    copies = table.dropna().iloc[[0] * 150]
    typed = retyped(np.random.default_rng(0), copies[:50], slips=0.1, gaps=0, changes=0)
    assert len({*sm.match(pd.concat([table, copies, typed], ignore_index=True)).entities[500:]}) == 1


def test_an_entity_of_a_hundred_spellings_is_whole():
    table, _ = people(1_000, households=0)
    typed = retyped(np.random.default_rng(0), table.dropna().iloc[[0] * 150], slips=0.25, changes=0)
    assert np.bincount(sm.match(pd.concat([table, typed], ignore_index=True)).entities[1_000:]).max() > 135


def test_a_large_table_keeps_its_entities_of_many_records():
    table, truth = people(25_000, duplicates=0.85)
    assert min(pair_scores(sm.match(table).entities, truth)) > 0.93


def test_a_large_table_keeps_an_entity_that_has_no_rare_word():
    table = strangers(rng := np.random.default_rng(0), 60_000)
    found = sm.match(pd.concat([table, retyped(rng, table.iloc[[0] * 1_000])], ignore_index=True)).entities
    assert np.mean(found[60_000:] == found[0]) > 0.95


def test_titles_that_share_words_by_chance_do_not_hide_the_duplicates():
    rng, odds = np.random.default_rng(0), 1 / np.arange(3, 1_003)
    words = np.array(["".join(rng.choice([*"abcdefghilmnoprstu"], length)) for length in rng.integers(2, 11, 1_000)])
    titles = [list(rng.choice(words, length, p=odds / odds.sum())) for length in rng.integers(5, 10, 3_000)]
    again = rng.integers(3_000, size=1_000)
    titles += [np.delete(titles[each], rng.integers(5)) for each in again]
    found = sm.match(pd.DataFrame({"title": list(map(" ".join, titles))})).entities
    assert min(pair_scores(found, np.r_[:3_000, again])) > 0.9


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(2, 300), st.integers(0, 10**6))
def test_the_order_of_the_rows_changes_nothing(count, seed):
    table, order = people(300, seed)[0][:count], np.random.default_rng(seed).permutation(count)
    assert pair_scores(sm.match(table.iloc[order]).entities, sm.match(table).entities[order]) in [(1, 1), (0, 0)]
    assert len({*sm.match(table.iloc[order]).entities}) == len({*sm.match(table).entities})


def test_two_shops_are_linked_one_to_one():
    table, truth = products(300)[0], np.r_[:300, :300]
    matches = sm.match(table[:300], table[300:])
    assert matches.report.one_to_one
    assert min(pair_scores(matches.entities, truth)) > 0.95
    assert matches.pairs.a.max() < 300 <= matches.pairs.b.min()


def test_tables_with_duplicates_of_their_own_are_not_forced_one_to_one():
    table, truth = people(1_200, duplicates=0.6)
    matches = sm.match(table[:600], table[600:])
    assert not matches.report.one_to_one
    assert min(pair_scores(matches.entities, truth)) > 0.9
    assert np.bincount(sm.match(table[:600], table[600:], one_to_one=True).entities[:600]).max() < 5


@pytest.mark.parametrize("frame", [pd.DataFrame, lambda X: pd.DataFrame({"vector": list(X)})])
def test_numbers_and_vectors_are_matched_by_nearness(frame):
    X = np.random.default_rng(0).normal(size=(200, 12))
    assert pair_scores(sm.match(frame(np.r_[X, X[:40] + 1e-3])).entities, np.r_[:200, :40]) == (1, 1)


def test_a_higher_threshold_joins_less_and_every_able_solver_agrees():
    table, _ = people(150, slips=0.3)
    entities = sm.match(table).entities
    assert sm.match(table, threshold=0.99).entities.max() > entities.max()
    assert min(pair_scores(sm.match(table, solver="clarabel").entities, entities)) > 0.98


def test_two_records():
    table, _ = people(100, gaps=0)
    assert sm.match(table.iloc[[0, 0]]).entities.tolist() == [0, 0]
    assert sm.match(table[:1], table[:1]).entities.tolist() == [0, 0]
    assert sorted(sm.match(table[:2]).entities) == [0, 1]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (0, {}, "no rows"),
        (1, {}, "only one record"),
        (9, {"threshold": 1}, "between 0 and 1"),
        (9, {"one_to_one": True}, "two tables"),
        (9, {"exclude": "twn"}, "did you mean 'town'"),
        (9, {"columns": {"first": "last"}}, "two tables"),
        (9, {"solver": "none"}, "unknown solver"),
    ],
)
def test_bad_input_is_named(rows, options, message):
    with pytest.raises(sm.InputError, match=message):
        sm.match(people(100)[0][:rows], **options)


def test_what_would_not_fit_in_memory_is_refused_before_any_pass(monkeypatch):
    table, told = people(1_000)[0], []
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 2**16)
    monkeypatch.setattr(memory, "available_memory", lambda: 2**21)
    with pytest.raises(sm.InputError, match=r"matching 1,000 records needs about .* one region at a time"):
        sm.match(table, progress=lambda *step: told.append(step))
    assert [stage for stage, *_ in told] == ["reading the records"]

"""`adapt` on planted tasks: what it gains, when it declines, and whether its report is true."""

import importlib

import numpy as np
import pandas as pd
import pytest

import sidemetric as sm
from searches import ndcg, styled, unit

no_gain = pytest.mark.filterwarnings("ignore:No gain shown")


@pytest.mark.parametrize("options", [{}, {"side": "query"}, {"n_components": 10}])
def test_new_queries_gain_what_the_report_says(options):
    Q, D, relevant = styled(1500)
    adapter = sm.adapt(Q[:600], D, relevant[:600], **options)
    queries, documents, score = adapter.queries(Q[600:]), adapter.documents(D), adapter.report.scores["nDCG@10"]
    after = ndcg(queries, documents, relevant[600:, 1])
    assert after > ndcg(Q[600:], D, relevant[600:, 1]) + 0.3
    assert score.before == pytest.approx(ndcg(Q[:600], D, relevant[:600, 1]))
    assert abs(score.after - after) < 2 * score.after_spread < 0.08
    assert (queries.dtype, documents.shape) == (np.float32, (1500, options.get("n_components", 16)))
    np.testing.assert_allclose(np.linalg.norm(np.vstack([queries, documents]), axis=1), 1, atol=1e-6)
    assert (adapter.report.helped, adapter.report.queries, adapter.report.documents) == (True, 600, 1500)


def test_only_the_query_side_has_a_bound_and_it_leaves_the_documents():
    Q, D, relevant = styled()
    query, both = sm.adapt(Q, D, relevant, side="query"), sm.adapt(Q, D, relevant).report
    np.testing.assert_allclose(query.documents(D), unit(D), atol=1e-6)
    assert query.report.status == "optimal"
    assert 0 < query.report.gap <= query.report.tolerance == 1e-3
    assert (both.status, both.gap) == ("stationary", np.inf)


def test_a_descent_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(importlib.import_module("sidemetric._tasks.adapt.adapt"), "_MOST_STEPS", 1)
    with pytest.warns(sm.SidemetricWarning, match="short of its tolerance"):
        report = sm.adapt(*styled(), side="query").report
    assert (report.status, report.gap > report.tolerance) == ("inaccurate", True)


def test_mined_rivals_gain_as_much(monkeypatch):
    Q, D, relevant = styled(900)
    adapters = [sm.adapt(Q[:600], D, relevant[:600])]
    monkeypatch.setattr("sidemetric._tasks.adapt.rivals.MOST_SHARED", 50)
    adapters.append(sm.adapt(Q[:600], D, relevant[:600]))
    shared, mined = (ndcg(each.queries(Q[600:]), each.documents(D), relevant[600:, 1]) for each in adapters)
    assert adapters[0].report.objective != adapters[1].report.objective
    assert mined > shared - 0.02


@pytest.mark.parametrize(("wrong", "right"), [(0, 1), (1, 3)])
def test_judged_negatives_and_lower_grades_are_pushed_down(wrong, right):
    """Each answer has a twin that is nearer to the query, and only one entry tells them apart."""
    rng = np.random.default_rng(0)
    topics, mark, rows = rng.normal(size=(400, 16)) * (np.arange(16) > 0), np.eye(16)[0] / 2, np.arange(300)
    Q, D = topics + mark, np.vstack([topics - mark, topics + mark])
    Q[:, 1:] += rng.normal(0, 0.1, (400, 15))
    relevant = [(row, row, right) for row in rows] + [(row, row + 400, wrong) for row in rows]
    # Centring hides a mark that all queries share, so half of them have the opposite one.
    for vectors in (Q, D):
        vectors[::2, 0] *= -1
    without, told = (
        ndcg(adapter.queries(Q[300:]), adapter.documents(D), np.arange(300, 400))
        for adapter in (sm.adapt(Q[:300], D, judged) for judged in (relevant[:300], relevant))
    )
    assert without < 0.9 < 0.98 < told


@pytest.mark.parametrize("seed", range(4))
def test_noise_gives_the_identity(seed):
    Q, D, relevant = styled(120, seed=seed)
    relevant[:, 1] = np.random.default_rng(seed).permutation(120)
    with pytest.warns(sm.SidemetricWarning, match="no better than by chance, so the adapter is the identity"):
        adapter = sm.adapt(Q, D, relevant)
    np.testing.assert_allclose(
        np.vstack([adapter.queries(Q), adapter.documents(D)]), unit(np.vstack([Q, D])), atol=1e-6
    )
    assert (adapter.report.helped, adapter.report.method, adapter.report.scores["MRR"].gain) == (False, "identity", 0)


@no_gain
def test_where_cosine_is_already_best_nothing_changes():
    rng = np.random.default_rng(0)
    D = rng.normal(size=(300, 24))
    for noise in (0, 1.5):
        report = sm.adapt(D + noise * rng.normal(size=D.shape), D, styled()[2]).report
        assert (report.method, "by chance" in report.verdict) == ("identity", False)


@no_gain
def test_repeated_queries_are_held_out_together():
    """Twenty arbitrary answers can be learned by heart, and each is asked for ten times."""
    rng, rows = np.random.default_rng(0), np.arange(200)
    Q, D = rng.normal(size=(20, 32))[rows % 20], rng.normal(size=(100, 32))
    report = sm.adapt(Q, D, np.column_stack([rows, rows % 20])).report
    assert (report.helped, report.queries, report.groups) == (False, 200, 20)


@no_gain
def test_groups_show_whether_a_gain_carries_over_to_new_topics():
    rng, rows = np.random.default_rng(0), np.arange(300)
    topic, D = rows % 15, rng.normal(size=(15, 32))
    Q, relevant = (D + 3 * rng.normal(size=D.shape))[topic] + rng.normal(0, 0.5, (300, 32)), np.c_[rows, topic]
    assert "pass groups" in sm.adapt(Q, D, relevant).report.verdict
    grouped = sm.adapt(Q, D, relevant, groups=[f"topic {each}" for each in topic]).report
    assert (grouped.helped, grouped.groups) == (False, 15)
    assert sm.adapt(*styled(), groups=pd.Series(topic)).report.helped


def test_too_few_queries_give_the_plain_projection():
    rng = np.random.default_rng(0)
    D = rng.normal(size=(50, 3)) @ rng.normal(size=(3, 12))
    with pytest.warns(sm.SidemetricWarning, match="Too few judgements.*plain projection"):
        adapter = sm.adapt(D[:1], D, [(0, 0)], n_components=3)
    np.testing.assert_allclose(adapter.queries(D) @ adapter.documents(D).T, unit(D) @ unit(D).T, atol=1e-5)
    assert (adapter.report.scores, adapter.report.method) == ({}, "projection")


def test_a_loss_from_shorter_vectors_is_stated():
    with pytest.warns(sm.SidemetricWarning, match=r"At 1 dimension, search is \d+\.\d points worse"):
        report = sm.adapt(*styled(), n_components=1).report
    assert report.scores["nDCG@10"].gain < -0.1


def test_lengths_types_and_order_do_not_matter():
    Q, D, relevant = styled()
    expected, scales = sm.adapt(Q, D, relevant, side="query").queries(Q), np.logspace(-150, 150, 300)[:, None]
    for given in ((Q * scales, D / scales, relevant[::-1]), (pd.DataFrame(Q), D.tolist(), np.tile(relevant, (2, 1)))):
        np.testing.assert_allclose(sm.adapt(*given, side="query").queries(Q), expected, atol=1e-3)
    assert sm.adapt((Q * 9).clip(-128, 127).astype(np.int8), D.astype(np.float16), relevant).report.helped
    np.testing.assert_array_equal(sm.adapt(Q, D, relevant, side="query").queries(Q), expected)


@no_gain
@pytest.mark.parametrize("side", ["both", "query"])
def test_degenerate_tasks_give_finite_vectors(side):
    Q, D, relevant = styled(40)
    tasks = [(Q, D[:1], relevant * [1, 0]), (Q, D, relevant * [1, 0]), (Q, D * 0 + 1, relevant)]
    for queries, documents, judged in [*tasks, (Q[:, :1] * 0 + 1, D[:, :1], relevant)]:
        adapter = sm.adapt(queries, documents, judged, side=side, groups=np.arange(40) % 2)
        assert (adapter.report.helped, np.isfinite(adapter.queries(queries)).all()) == (False, True)


def test_doubtful_judgements_are_named():
    Q, D, relevant = styled()
    graded = np.column_stack([relevant, np.arange(300) != 7])
    with pytest.warns(sm.SidemetricWarning, match="no answer are left out, 2 of 300: 7, 299"):
        assert sm.adapt(Q, D, graded[:-1]).report.queries == 298
    with pytest.warns(sm.SidemetricWarning, match="highest grade is used for 1 pair"):
        assert sm.adapt(Q, D, iter([*graded, (7, 7)])).report.queries == 300


def spoilt(row, value):
    vectors = np.ones((20, 4))
    vectors[row] = value
    return vectors


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"documents": np.ones((20, 5))}, "queries have 4 dimensions and the documents have 5"),
        ({"documents": spoilt(13, 0)}, "row 13 of the documents, counting from 0, is all zeros"),
        ({"queries": spoilt(2, np.nan)}, "row 2 of the queries, counting from 0, holds NaN"),
        ({"queries": np.ones((0, 4))}, "there are no queries"),
        ({"queries": ["how", "why"]}, "give both sides as text, or both as embeddings"),
        ({"relevant": [(0, 1), (0, 20)]}, r"relevant\[1\] names document 20; use a row number from 0 to 19"),
        ({"relevant": [(-1, 1)]}, "names query -1"),
        ({"relevant": [(0.5, 1)]}, "names query 0.5"),
        ({"relevant": [(0, 1, -1)]}, "has the grade -1"),
        ({"relevant": [(0, 1, None)]}, "has the grade nan"),
        ({"relevant": [(0, 1, 0)]}, "no query has an answer"),
        ({"relevant": []}, "relevant is empty"),
        ({"relevant": [0, 1]}, r"shape \(2,\)"),
        ({"relevant": [("q1", "d1")]}, "with row numbers from 0"),
        ({"relevant": np.eye(20, dtype=bool)}, "numpy.argwhere"),
        ({"side": "queries"}, "did you mean 'query'"),
        ({"side": "query", "n_components": 2}, "takes no n_components"),
        ({"n_components": 5}, "n_components is 5 but the vectors have 4"),
        ({"n_components": 0}, "whole number"),
        ({"groups": [1, 2]}, "one label for each of the 20 queries"),
        ({"groups": ["a"] * 20}, "all the queries are in one group"),
        ({"groups": [1, np.nan] * 10}, r"groups\[1\] is missing"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_input_is_named(change, message):
    given = {"queries": np.ones((20, 4)), "documents": np.ones((20, 4)), "relevant": [(row, row) for row in range(20)]}
    with pytest.raises(sm.InputError, match=message):
        sm.adapt(**given | change)

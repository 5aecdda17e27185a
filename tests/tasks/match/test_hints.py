"""What the user says of some records is kept, learned from and used to measure the rest."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sidemetric as sm
from people import pair_scores, people
from sidemetric_plugins import Groups, Labels, Pairs, Target

pytestmark = pytest.mark.filterwarnings("ignore:the evidence is thin")
TABLE, TRUTH = people(500, slips=0.25)


class FirstTwo(sm.Equivalence):
    def pairs(self, items):
        return [(0, 1)], []


@pytest.mark.parametrize("hints", [Pairs([(0, 1)]), Groups([[0, 1]]), Labels([7, 7, 8, *[None] * 497]), FirstTwo()])
def test_any_constraint_that_says_same_is_kept(hints):
    assert TRUTH[0] != TRUTH[1]
    assert np.equal(*sm.match(TABLE, hints=hints).entities[:2])


@pytest.mark.filterwarnings("ignore:the hints contradict")
@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.dictionaries(st.sampled_from([*combinations(range(5), 2)]), st.booleans(), min_size=1))
def test_no_chain_joins_records_that_were_judged_different(said):
    table = pd.concat([TABLE.dropna().iloc[[0] * 5], TABLE[100:160]], ignore_index=True)
    same, different = ([pair for pair, each in said.items() if each == verdict] for verdict in (True, False))
    entities = sm.match(table, hints=Pairs(same, different)).entities
    assert all(entities[a] != entities[b] for a, b in different)
    assert different or all(entities[a] == entities[b] for a, b in same)


def test_a_contradiction_is_named_by_the_rows_labels():
    table = TABLE.set_axis([f"r{row}" for row in range(500)])
    with pytest.warns(sm.SidemetricWarning, match="r0 = r1 = r2, but r0 and r2 differ"):
        assert sm.match(table, hints=Pairs([("r0", "r1"), ("r1", "r2")], [("r0", "r2")])).report.contradictions


def test_a_column_of_labels_is_no_evidence_and_measures_the_rest():
    table = TABLE.assign(person=pd.Series(TRUTH)[:300])
    matches = sm.match(table, hints=Labels(table.person))
    assert "person" in matches.report.left_out
    assert pair_scores(matches.entities[:300], TRUTH[:300]) == (1, 1)
    assert matches.report.precision > 0.9
    assert 0.8 < matches.report.recall <= 1


def test_judged_pairs_are_scored_while_hidden():
    strangers = [(row, row + 1) for row in range(0, 60, 2) if TRUTH[row] != TRUTH[row + 1]]
    report = sm.match(TABLE, hints=Pairs(strangers)).report
    assert report.recall < 0.1
    assert "None was judged different" in report.trust
    assert sm.match(TABLE).report.precision is None


def test_questions_are_doubtful_pairs_that_are_not_judged():
    asked = sm.match(TABLE).questions(10)
    pairs, same = asked[["a", "b"]].to_numpy(), TRUTH[asked.a] == TRUTH[asked.b]
    assert 0 < same.sum() < 10
    assert asked.probability.between(0.02, 0.98).all()
    after = sm.match(TABLE, hints=Pairs(pairs[same], pairs[~same])).questions(50)
    assert after.merge(asked, on=["a", "b"]).empty


def test_hints_that_say_nothing_of_sameness_are_refused():
    with pytest.raises(sm.InputError, match="give pairs, groups or labels"):
        sm.match(TABLE, hints=Target(np.arange(500.0)))

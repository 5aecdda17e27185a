"""Two files with their own headings, the tables that come back, and tomorrow's records."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sidemetric as sm
from people import pair_scores, people

pytestmark = pytest.mark.filterwarnings("ignore:the evidence is thin", "ignore:new records join")
TABLE, TRUTH = people(800)
LEFT = TABLE[:400]
RIGHT = pd.DataFrame(
    {
        "Visits": np.arange(800) % 7,
        "City": TABLE.town.str.upper(),
        "Name": TABLE["first"].fillna("") + " " + TABLE["last"].fillna(""),
        "DOB": pd.to_datetime(TABLE.born, errors="coerce").dt.strftime("%d/%m/%Y"),
        "addr": TABLE.street,
    }
)[400:].reset_index(drop=True)


def test_columns_are_paired_by_what_they_hold_unless_the_user_says():
    matches = sm.match(LEFT, RIGHT)
    assert matches.report.paired == {"first+last": "Name", "born": "DOB", "street": "addr", "town": "City"}
    assert list(matches.report.left_out) == ["Visits"]
    assert min(pair_scores(matches.entities, TRUTH)) > 0.88
    assert sm.match(LEFT, RIGHT, columns={"town": "addr"}).report.paired["town"] == "addr"


def test_ids_that_collide_are_no_evidence():
    matches = sm.match(*(each.assign(id=range(400)) for each in (LEFT, TABLE[400:])))
    assert matches.report.left_out == {"id": "row ids"}


def test_nothing_is_changed_or_dropped():
    left, right = LEFT.assign(entity="mine"), RIGHT.copy()
    records = sm.match(left, right, exclude="entity").records
    assert left.equals(LEFT.assign(entity="mine"))
    assert right.equals(RIGHT)
    assert records.source.tolist() == ["left"] * 400 + ["right"] * 400
    assert records.entity_[:400].eq("mine").all()
    assert records.Visits[400:].tolist() == RIGHT.Visits.tolist()
    assert records.town.fillna("").tolist() == [*LEFT.town.fillna(""), *RIGHT.City.fillna("")]


def test_pairs_give_their_reasons_and_a_merged_record_takes_the_commonest_true_cell():
    three = pd.DataFrame(
        [
            ["wilhelmina", "okonkwo", "1961-02-03", "N/A", "leeds"],
            ["wilhelmina", "okonkow", "1961-02-03", "12 quay road", "york"],
            ["wilhelmina", "okonkwo", "1961-02-03", "N/A", "leeds"],
        ],
        columns=TABLE.columns,
    )
    matches = sm.match(pd.concat([three, TABLE], ignore_index=True))
    pair = matches.pairs.set_index(["a", "b"]).loc[0, 1]
    assert pair[["for", "against", "last_a", "last_b"]].tolist() == ["first, last, born", "town", "okonkwo", "okonkow"]
    merged = matches.merged().set_index("entity")
    assert merged.loc[matches.entities[0]].tolist() == [
        3,
        "wilhelmina",
        "okonkwo",
        "1961-02-03",
        "12 quay road",
        "leeds",
    ]
    assert merged.records.sum() == 803


def test_added_records_keep_the_numbers_that_were_given_out(tmp_path):
    (first := sm.match(TABLE[:600])).save(tmp_path / "saved")
    later = sm.load(tmp_path / "saved")
    assert later.pairs.equals(first.pairs)
    assert str(later.report) == str(first.report)
    later.add(TABLE[600:700]).add(TABLE[700:])
    assert later.entities[:600].tolist() == first.entities.tolist()
    assert min(pair_scores(later.entities, TRUTH)) > 0.9
    assert sorted({*later.entities}) == list(range(len(later.merged())))


def test_a_record_that_joins_two_entities_is_named():
    whole = pd.DataFrame([["wilhelmina", "okonkwo", "1961-02-03", "12 quay road", "leeds"]], columns=TABLE.columns)
    halves = [whole.assign(last=None, street=None), whole.assign(first=None, born=None, town=None)]
    matches = sm.match(pd.concat([*halves, TABLE], ignore_index=True))
    assert len(both := {*matches.entities[:2]}) == 2
    with pytest.warns(sm.SidemetricWarning, match=r"802 is in entity \d+ and matches entity"):
        ((row, *entities),) = matches.add(whole).bridges.to_numpy()
    assert (row, {*entities}, {*matches.entities[:2]}) == (802, both, both)


def test_rows_go_to_the_side_whose_columns_they_have():
    matches = sm.match(LEFT[:350], RIGHT[:350]).add(RIGHT[350:]).add(LEFT[350:])
    assert matches.records.source[700:].tolist() == ["right"] * 50 + ["left"] * 50
    with pytest.raises(sm.InputError, match=r"lack what.*town"):
        matches.add(LEFT.drop(columns="town"))
    with pytest.raises(sm.InputError, match="lack what"):
        matches.add(LEFT.assign(**dict.fromkeys(LEFT)))
    assert len(matches) == 800


def test_a_file_of_the_first_format_opens_and_takes_new_records():
    matches = sm.load(Path(__file__).with_name("format-1.matches"))
    assert (len(matches), matches.report.paired["born"]) == (120, "born")
    assert matches.add(matches.records.dropna().iloc[:1, 2:], side="left").entities[-1] in matches.entities[:-1]


def test_a_damaged_file_is_named(tmp_path):
    sm.match(LEFT).save(path := tmp_path / "saved")
    path.write_bytes(path.read_bytes().replace(b"PAR1", b"XXXX"))
    with pytest.raises(sm.InputError, match="damaged"):
        sm.load(path)

from pathlib import Path

import pandas as pd
import pytest

from people import pair_scores, people

TABLE, TRUTH = people(600)


@pytest.fixture
def files(run):
    """Two files whose ids collide, with other headings on the right."""
    ids = [f"{row:04}" for row in range(300)]
    TABLE[:300].assign(id=ids, zip="01067").to_csv("left.csv", index=False)
    TABLE[300:].assign(ref=ids).rename(columns={"town": "City"}).to_csv("right.csv", index=False, sep=";")


def test_two_files_start_to_finish(run, files):
    line = "match left.csv right.csv --id id=ref -o all.csv --pairs pairs.csv --merged one.xlsx --html page.html"
    result = run(line)
    assert (result.code, "town = City" in result.out + result.err) == (0, True)
    records, pairs = (pd.read_csv(name, dtype=str) for name in ("all.csv", "pairs.csv"))
    assert min(pair_scores(records.entity.astype(int), TRUTH)) > 0.9
    assert records.loc[7, ["id", "source", "zip"]].tolist() == ["0007", "left", "01067"]
    sure = pairs[pairs.probability.astype(float) > 0.99]
    assert (TRUTH[sure.a.astype(int)] == TRUTH[300 + sure.b.astype(int)]).all()
    assert len(pd.read_excel("one.xlsx")) == records.entity.nunique()
    assert "Which fields counted" in Path("page.html").read_text(encoding="utf-8")


def test_hints_name_the_left_id_first_where_ids_collide(run, files):
    found = run("match left.csv right.csv --id id=ref -c pairs=said.csv", said="a,b,same\n0001,0002,yes\n").table
    assert TRUTH[1] != TRUTH[302]
    assert found.entity[1] == found.entity[302]


def test_a_column_of_known_entities_serves_as_hints(run):
    TABLE.assign(known=pd.Series(TRUTH, dtype="Int64")[:300]).to_csv("all.csv", index=False)
    report = run("match all.csv -c labels=known --json").json["report"]
    assert (report["precision"] > 0.9, list(report["left_out"])) == (True, ["known"])


def test_new_records_are_added_to_the_saved_result_once(run):
    table = TABLE.assign(name=[f"p{row}" for row in range(600)])
    table[:500].to_csv("old.csv", index=False)
    table[500:].to_csv("new.csv", index=False)
    before = run("match old.csv --id name --save people.matches").table
    after = run("match people.matches --add new.csv").table
    assert after[:500].equals(before)
    assert min(pair_scores(after.entity, TRUTH)) > 0.9
    saved, again = Path("people.matches").read_bytes(), run("match people.matches --add new.csv")
    assert (again.code, "already has the record 'p500'" in again.err) == (2, True)
    assert Path("people.matches").read_bytes() == saved
    assert "leave --pair out" in run("match people.matches --pair first=last").err


def test_new_records_may_have_other_headings_and_no_ids(run):
    TABLE[:500].to_csv("old.csv", index=False)
    TABLE[500:].rename(columns={"born": "Geboren"}).to_csv("new.csv", index=False)
    run("match old.csv --save saved")
    assert "--pair born=HEADING" in run("match saved --add new.csv").err
    after = run(line := "match saved --add new.csv --pair born=Geboren").table
    assert (after.row.tolist(), min(pair_scores(after.entity, TRUTH)) > 0.9) == (list(range(600)), True)
    assert "already has the records of new.csv" in run(line).err


def test_the_output_shows_a_record_that_joins_two_entities(run):
    head, rest = "first,last,born,street,town\n", TABLE.to_csv(index=False, header=False)
    run("match old.csv --save saved", old=f"{head}wilhelmina,,1961-02-03,,leeds\n,okonkwo,,12 quay road,\n{rest}")
    after = run("match saved --add new.csv", new=f"{head}wilhelmina,okonkwo,1961-02-03,12 quay road,leeds\n").table
    assert {after.entity[602], after.also_entity[602]} == {*after.entity[:2]}


def test_a_formula_stays_text(run):
    out = run("match items.csv", items="name,street\n=cmd|x,4 Quay Road\nYusuf Lind,7 Elm Way\n").out
    assert "'=cmd|x" in out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o left.csv", "would overwrite the input"),
        ("-o out.csv --pairs out.csv", "two outputs have one name"),
        ("-o out.csv --save saved.csv", "is no table"),
        ("-o out.csv --add right.csv", "needs a saved result"),
        ("right.csv -o out.csv --pair town=Cty", "City"),
        ("right.csv -o out.csv --threshold 2", "--threshold"),
        ("-o out.csv --one-to-one", "two tables"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, files, flags, message):
    result = run(f"match left.csv {flags}")
    assert (result.code, message in result.err) == (2, True), result.err
    assert sorted(path.name for path in Path().iterdir()) == ["left.csv", "right.csv"]

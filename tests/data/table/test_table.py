import numpy as np
import pytest

from sidemetric._data.table.table import Table
from sidemetric._support.errors import InputError

IDS = ["ann", "bob", "007", "12"]


@pytest.mark.parametrize(
    "headings", [("a", "b", "distance"), ("A ", "B", "Distance_km"), ("one", "other", "far"), ("id1", "id2", "value")]
)
def test_columns_match_by_name_word_or_order(headings):
    table = Table(dict(zip(headings, (["007"], ["ann"], ["2.5"]), strict=True)), IDS)
    table = table.select("a|1", "b|2", "distance|value", optional=["weight"])
    assert table.rows("a", "b").tolist() == [[2, 0]]
    assert table.numbers("distance").tolist() == [2.5]
    assert "weight" not in table


def test_names_beat_order_and_optional_columns_go_by_position_without_a_header():
    columns = {"weight": [3], "b": ["ann"], "notes": ["x"], "a": ["bob"]}
    assert Table(columns, IDS).select("a", "b", optional=["weight"]).rows("a", "b").tolist() == [[1, 0]]
    bare = Table({"x": ["ann"], "y": ["bob"], "z": [3]}, IDS, header=False).select("a", "b", optional=["weight", "w"])
    assert bare.columns == ("a", "b", "weight")


def test_unknown_headings_are_not_guessed_among_spare_columns():
    with pytest.raises(InputError, match="must have the columns a, b; its columns are n, p, q"):
        Table({"n": [0], "p": [1], "q": [2]}, 4).select("a", "b")


@pytest.mark.parametrize(
    ("items", "cell", "message"),
    [
        (IDS, "anne", r"hints.csv, line 9, column 'a': no item has the id 'anne' \(did you mean 'ann'\?\)"),
        (IDS, "7", "did you mean '007'"),
        (IDS, "", "the cell is empty"),
        (4, "4", "If this file counts from 1, pass --first-row 1"),
        (4, "-1", "row number, 0 to 3"),
        (4, "2.5", "names no item"),
        (2000, "1,000", "names no item"),
        (4, "ann", "pass --id COLUMN"),
    ],
)
def test_an_unknown_item_is_placed_and_explained(items, cell, message):
    with pytest.raises(InputError, match=message):
        Table({"a": [cell]}, items, source="hints.csv", lines=[9]).rows("a")


def test_whole_numbers_saved_with_a_point_are_the_same_ids():
    assert Table({"a": ["12.0", 12.0]}, IDS).rows("a").tolist() == [3, 3]


def test_bad_and_empty_numbers():
    table = Table({"x": ["1", "NA"], "y": ["1", "oops"]}, 2)
    np.testing.assert_array_equal(table.numbers("x", blank=True), [1, np.nan])
    with pytest.raises(InputError, match="line 3, column 'x': the cell is empty"):
        table.numbers("x")
    with pytest.raises(InputError, match="line 3, column 'y': 'oops' is not a number"):
        table.numbers("y", blank=True)


@pytest.mark.parametrize(
    "columns",
    [
        {"who": ["12", "ann"], "kind": ["z", "y"]},
        {"kind": ["z", "y"], "who": ["12", "ann"]},
        {"": [0, 1], "who": ["12", "ann"], "kind": ["z", "y"]},
        {"kind": ["y", "", "NA", "z"]},
    ],
)
def test_one_value_for_each_item_from_any_layout(columns):
    table = Table(columns, IDS).per_item()
    assert (table.columns, table.text(blank=True)) == (("kind",), ["y", "", "", "z"])


def test_errors_about_values_for_each_item_give_the_files_line():
    table = Table({"id": ["12", "ann"], "x": [1, 2]}, IDS).per_item()
    assert str(table.error(0, "odd", "x")) == "table, line 3, column 'x': odd"
    with pytest.raises(InputError, match="line 3, column 'id': item 'ann' is also on line 2"):
        Table({"id": ["ann", "ann"], "x": [1, 2]}, IDS).per_item()
    with pytest.raises(InputError, match="2 rows of values for 4 items"):
        Table({"x": [1, 2]}, IDS).per_item()


def test_a_matrix_is_read_by_its_names_and_a_list_of_pairs_is_no_matrix():
    rows, values = Table({"": ["bob", "ann"], "ann": [5, 0], "bob": [0, ""]}, IDS).square()
    assert rows.tolist() == [1, 0]
    np.testing.assert_array_equal(values, [[0, 5], [np.nan, 0]])
    assert Table({"x": [0, 1, 0], "y": [1, 2, 2], "z": [5, 6, 7]}, 3, header=False).square() is None

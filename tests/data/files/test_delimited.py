import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidemetric._data.files.read import read_sheet
from sidemetric._data.files.sheet import Reading
from sidemetric._data.typed import numbers
from sidemetric._support.errors import InputError, SidemetricWarning

CLEAN = "id,mass,length\n007,1234.5,1\nZoë,2.25,-2\nc,3,3\n"
FORMS = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "decomposed": CLEAN.replace("ë", "e\u0308").encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "decimal commas": "id;mass;length\n007;1.234,5;1\nZoë;2,25;−2\nc;3;3".encode(),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"').encode(),
    "money": CLEAN.replace("2.25", "$2.25").replace("-2", "(2)").encode(),
    "title": ("Birds, 2024\n\n" + CLEAN).encode(),
    "details": ("Exported:,today\nRows:,3\n\n" + CLEAN).encode(),
    "group headings": (",size,\n" + CLEAN).encode(),
    "declared": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "empty rows": (CLEAN.replace("\nc", "\n\n,,\n  \nc") + ",,\n").encode(),
    "spaces": CLEAN.replace(",", " , ").replace("Zoë", '"Zoë"').encode(),
    "aligned": CLEAN.replace(",", "   ").encode(),
    "trailing separators": CLEAN.replace("\n", ",\n").encode(),
    "footer": (CLEAN + "\nSource: the survey\n").encode(),
    "protected id": CLEAN.replace("007", '"=""007"""').encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **reading):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_sheet(str(tmp_path / "t.csv"), Reading(**reading))

    return read


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them_read_as_the_clean_one(read, form):
    columns = read(FORMS[form]).columns
    assert list(columns) == ["id", "mass", "length"]
    assert columns["id"].text() == ["007", "Zoë", "c"]
    assert columns["mass"].numbers()[0].tolist() == [1234.5, 2.25, 3]
    assert columns["length"].numbers()[0].tolist() == [1, -2, 3]


@pytest.mark.parametrize(
    ("content", "headings", "lines"),
    [
        ("1,2\n3,5\n", ["column1", "column2"], [1, 2]),
        ("a,NA,2\nb,3,5\nc,1,1\n", ["column1", "column2", "column3"], [1, 2, 3]),
        ("a,oops,2\nb,3,5\nc,1,1\n", ["column1", "column2", "column3"], [1, 2, 3]),
        ("x,y\nbad,worse\n3,5\n4,1\n2,2\n", ["x", "y"], [2, 3, 4, 5]),
        (",x\n0,1.5\n1,2.5\n", ["", "x"], [2, 3]),
        ("0,1,2\n5,1.5,7\n2,2,9\n", ["0", "1", "2"], [2, 3]),
        ("0,1,cat\n5,1.5,dog\n2,2,cat\n", ["column1", "column2", "column3"], [1, 2, 3]),
        ("x\ty\nr1\t1\t2\nr2\t3\t4\n", ["", "x", "y"], [2, 3]),
        ("# x y\n1.0e0 2.0e0\n3.0e0 5.0e0\n", ["x", "y"], [2, 3]),
        ('n,x\n"two\nlines",1\n\nb,2\n', ["n", "x"], [2, 5]),
        ("cat\ndog\ncat\n", ["column1"], [1, 2, 3]),
        ("kind\ndog\ncat\n", ["kind"], [2, 3]),
    ],
)
def test_the_header_is_found_and_no_row_is_lost(read, content, headings, lines):
    sheet = read(content)
    assert (list(sheet.columns), list(sheet.lines)) == (headings, lines)


@pytest.mark.parametrize(
    ("content", "header"),
    [("a,b,same\na,c,yes\nb,c,no\n", True), ("a,b,yes\na,c,yes\nb,c,no\n", False), ("a,zz,yes\nb,c,no\n", False)],
)
def test_a_first_line_that_names_items_is_a_hint(read, content, header):
    assert read(content, is_item={"a", "b", "c"}.__contains__).header is header


def test_a_row_of_totals_is_no_item(read):
    with pytest.warns(SidemetricWarning, match="line 5: skipped 'Total'"):
        assert len(read(CLEAN + "Total,1239.75,2\n")) == 3


@pytest.mark.parametrize("headings", ["400,410,420", "1990,2019,2020", "0,1,2"])
def test_numeric_headings_are_asked_about(read, headings):
    content = f"name,{headings}\na,1,7,2\nb,5,1,3\n"
    with pytest.raises(InputError, match="--header-line 1"):
        read(content)
    assert len(read(content, header_line=1)) == len(read(content, expected=["Name"])) == 2
    assert len(read(content, header_line=0)) == 3


def test_an_ambiguous_number_follows_its_file_or_is_asked_about(read):
    assert read("x;y\n1.500;0,5\n2.000;1\n").columns["x"].numbers()[0].tolist() == [1500, 2000]
    assert read('x,y\n"1,500",0.5\n7,1\n').columns["x"].numbers()[0].tolist() == [1500, 7]
    with pytest.raises(
        InputError, match=r"line 3, column 'x': '1,500' is ambiguous: pass --decimal point if it is 1500"
    ):
        read("x;y\n7;1\n1,500;2\n").columns["x"].numbers()
    assert read("x;y\n7;1\n1,500;2\n", decimal=",").columns["x"].numbers()[0].tolist() == [7, 1.5]


def test_gaps_are_nan_and_a_bad_cell_is_marked_in_a_column_that_stays_numeric(read):
    column = read("x,y\n1.5,1\nNA,1\nn/a,1\n#N/A,1\n,1\n1O,1\n2,1\n").columns["x"]
    values, bad = column.numbers()
    assert column.is_numeric()
    assert (np.isnan(values).sum(), bad.tolist()) == (5, [5])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows below it"),
        ("x,x\n1,2\n", "columns 1 and 2 are both named 'x'"),
        ("x,y\n1,2\n3,4,5\n", "line 3 has more cells than the 2"),
        ('n,x\na,1\n"b,2\nc,3\n', "line 3: a quote is left open"),
        (b"x,y\n\x81\x8d,2\n", "line 2 is not UTF-8 text; pass --encoding"),
        (b"\xd0\xcf\x11\xe0", "an old .xls"),
        (b"PK\x03\x04 cut short", "damaged"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@settings(derandomize=True, deadline=None)
@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]))
def test_a_formatted_number_reads_back(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert numbers.evident_mark([text]) == marks[1]
    assert numbers.parse(text, marks[1]) == cents / 100

"""From a sheet to a DataFrame. Typed columns keep their types, and text that is all numbers or dates becomes those."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sidemetric._data.files.footer import total_row
from sidemetric._data.files.parquet import batches
from sidemetric._data.files.sheet import Sheet
from sidemetric._data.pictures import located
from sidemetric._data.table.layout import blanked
from sidemetric._data.typed.cells import first_broken
from sidemetric._data.typed.column import Column
from sidemetric._data.typed.numbers import CURRENCIES
from sidemetric._support.errors import warn
from sidemetric._support.memory import require_memory

# What a number would not keep: a leading zero, a phone number's plus, or more digits than a float holds.
_CODE = r"^\s*(=\")?(0\d+|\+\d{7,}|\d{16,})\"?\s*$"


def as_frame(sheet: Sheet, headings: Sequence[str], as_text: Collection[str] = (), *, locate: bool = True) -> Any:
    """These columns. Those in `as_text` are not turned into numbers or dates, and their paths are not located."""
    require_memory(16 * len(sheet) * len(headings), f"loading {sheet.source}", "use fewer rows or columns")
    stored = [name for name in headings if sheet.dataset is not None and name in sheet.dataset.schema.names]
    whole = of_arrow(pa.concat_tables(batches(sheet, stored, len(sheet)))) if stored else {}
    columns = {name: whole[name] if name in whole else _values(sheet, name, name in as_text) for name in headings}
    if len(columns) > len(sheet) and all(type(each) is np.ndarray and each.dtype == float for each in columns.values()):
        frame = pd.DataFrame(
            np.array(list(columns.values())).T, columns=list(columns)
        )  # pandas is slow for each column
    else:
        frame = pd.DataFrame(columns, pd.RangeIndex(len(sheet)), copy=False)
    if (
        not sheet.typed
        and (row := total_row(frame.select_dtypes([int, float]).iloc[:, :8].to_numpy(float))) is not None
    ):
        where = f"{sheet.source}, line {sheet.lines[row]}"
        warn(f"{where} is the sum of other rows, but is read as an item; remove any totals and subtotals")
    return located(frame, sheet.folder, as_text) if locate else frame


def of_arrow(table: Any) -> Any:
    """An Arrow table as a DataFrame, with no integer rounded and the categories that pandas recorded."""
    recorded = (table.schema.pandas_metadata or {}).get("columns", [])
    ordered = {each["name"]: each["metadata"]["ordered"] for each in recorded if each["pandas_type"] == "categorical"}
    columns = {}
    for name, array in zip(table.column_names, table.columns, strict=True):
        if isinstance(array.type, pa.BaseExtensionType) and array.type.extension_name.startswith("arrow."):
            array = pa.array([None if cell is None else str(cell) for cell in array.to_pylist()], pa.string())
        has_gaps = array.null_count and (pa.types.is_integer(array.type) or pa.types.is_boolean(array.type))
        columns[name] = array.to_pandas(types_mapper=pd.ArrowDtype if has_gaps else None)
        # Parquet restores categories only where they are text.
        if name in ordered and not pa.types.is_dictionary(array.type):
            columns[name] = columns[name].astype(pd.CategoricalDtype(ordered=ordered[name]))
    return pd.DataFrame(columns, copy=False)


def id_index(sheet: Sheet, heading: str) -> Any:
    """A column of ids, which must be filled and distinct, as an index of text."""
    ids = sheet[heading].text()
    if "" in ids:
        more = ", or if this line holds units or more headings, remove it" * (not sheet.typed and not ids[0])
        raise sheet.error(ids.index(""), heading, f"the id is empty; give each item one{more}")
    if broken := first_broken(ids):
        raise sheet.error(broken[0], heading, broken[1])
    for row in np.flatnonzero(pd.Index(ids).duplicated())[:1]:
        earlier = f"{sheet.unit} {sheet.lines[ids.index(ids[row])]}"
        raise sheet.error(row, heading, f"the id {ids[row]!r} is also on {earlier}; give each item its own")
    # A database joins on the exact text, so what a typed file holds is not tidied.
    exact = sheet.typed and sheet[heading].is_text
    return pd.Index(sheet[heading].array.to_pylist() if exact else ids, name=heading or "id")


def _values(sheet: Sheet, heading: str, as_text: bool) -> Any:
    column = sheet[heading]
    if sheet.typed or not column.is_text:
        return column.array.to_pandas()
    if not as_text and (values := _numbers(column)) is not None:
        return values
    if broken := first_broken(cells := column.text()):
        raise sheet.error(broken[0], heading, broken[1])
    array = pa.array([cell or None for cell in blanked(cells)], pa.string())
    if not as_text and array.null_count < len(array):
        with suppress(pa.ArrowInvalid):  # Arrow takes only ISO 8601 with no time zone, which reads one way
            array = array.cast(pa.timestamp("us"))
    return array.to_pandas()


def _numbers(column: Column) -> Any:
    """The cells as integers, floats or booleans; None if any is something else."""
    if not column.is_numeric():
        return None
    if not {*"".join(column.sample)}.isdisjoint(CURRENCIES) and len({*"".join(column.text())} & {*CURRENCIES}) > 1:
        return None
    values, bad = column.numbers()
    if len(bad):
        return None
    if (values > np.floor(values)).any():
        return values
    if pc.any(pc.match_substring_regex(column.array, _CODE)).as_py():
        return None
    if {"true", "false"} & {cell.lower() for cell in column.sample} and np.isin(values[values == values], (0, 1)).all():
        return pd.array(values, "boolean") if np.isnan(values).any() else values.astype(bool)
    is_whole = (np.abs(values) < 2**53).all() and (values == np.floor(values)).all()
    return values.astype(np.int64) if is_whole else values

"""The cells of one or two tables, read so that one value has one spelling, whichever file it is from."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sidemetric._data.fields import open_fields
from sidemetric._data.typed import numbers
from sidemetric._data.typed.cells import as_text
from sidemetric._data.typed.field import Field
from sidemetric._support.spelling import folded

#: For each heading, how its column is read: its kind, decimal mark, date order and so on.
Readings = Mapping[str, Mapping[str, Any]]

# Filler that people type where a form insists on a value.
_FILLER = re.compile(r"0{4,}|9{5,}|x{3,}|0?123456789|0123456789|19000101|00010101|99991231|not (known|given|provided)")
_MISTYPED_DATE = re.compile(r"^(\d\d?)[./-](\d\d?)[./-](\d{4})$")
_DIGITS, _SERIAL = re.compile(r"[\d /-]+"), re.compile(r"\D{0,12}(\d{1,15})")


def read_cells(table: Any, readings: Readings | None = None) -> tuple[Any, Readings]:
    """The table as folded text, with "" for a gap or a placeholder, and the readings. New rows take earlier ones."""
    fields = open_fields(table)
    fields = fields if readings is None else fields.read_as(readings)
    readings = fields.readings()
    return pd.DataFrame({field.name: _text(field, readings[field.name]) for field in fields.fields}), readings


def _text(field: Field, reading: Mapping[str, Any]) -> Any:
    if field.kind in ("vector", "image"):
        return np.full(len(field), "", dtype=object)
    levels, which = field.levels()
    if field.kind == "date" and "day_first" in reading:  # the valid ones have their year first already
        order = r"\3-\2-\1" if reading["day_first"] else r"\3-\1-\2"
        levels = [_MISTYPED_DATE.sub(order, cell) for cell in levels]
    if field.kind != "number":
        return pd.Series(list(map(_plain, levels))).array.take(which)
    amounts = numbers.amounts(levels, reading).tolist()
    cells = [
        _plain(cell) if amount != amount else as_text(amount) for cell, amount in zip(levels, amounts, strict=True)
    ]
    return np.array(cells, dtype=object)[which]


def _plain(cell: str) -> str:
    if numbers.is_blank(cell) or not any(map(str.isalnum, cell)):
        return ""
    text = " ".join(folded(cell).split())
    if _DIGITS.fullmatch(text):  # a date or a phone number, however it is punctuated
        text = re.sub(r"\D", "", text).lstrip("0") or "0" * min(len(cell), 4)
    return "" if _FILLER.fullmatch(text) else text


def names_rows(filled: list[Any], kinds: set[str]) -> bool:
    """Whether a column, given as its filled cells in each file, only numbers the rows.

    Equal cells are then no sign of a match. Such ids are close together, or never repeat.
    A passport number or a barcode is neither.
    """
    if "id" in kinds and pd.concat(filled).is_unique:
        return True
    for column in filled:
        serials = [_SERIAL.fullmatch(cell.replace("-", "")) for cell in column[:1000]]
        if not all(serials) or not column.is_unique or len(column) < (1 if "id" in kinds else 20):
            return False
        values = pd.to_numeric(column.str.replace(r"\D", "", regex=True), errors="coerce")
        if values.max() - values.min() > 3 * len(column):
            return False
    return True

"""Choosing which columns of the items are measurements."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from sidemetric._data.files.sheet import Sheet
from sidemetric._data.table.headings import words
from sidemetric._data.typed import numbers
from sidemetric._data.typed.cells import first_broken
from sidemetric._data.typed.column import Column
from sidemetric._data.typed.vectors import looks_like_vectors
from sidemetric._support.errors import InputError, listed, warn

COUNTER, IDENTIFIER = "a counter, not a measurement", "an identifier, not a measurement"
_ID_NAMES = {"index", "idx", "row", "rownames", "rowname", "rowid", "no", "nr", "key"}
_CODE = re.compile(
    r"(.* )?(bar ?code|ean|upc|gtin|isbn|sku|(tele)?phone|zip|zipcode|post ?code|serial)( \d+| no| number| code)?"
)
_TIME_NAMES = {"time", "timestamp", "ts", "date", "datetime", "epoch", "at", "created", "updated", "ms", "us", "ns"}
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?[^\W\d]{1,5}(/\w+)?|[-+]?\d[\d.,]* ?°\w?")


def expand(sheet: Sheet, names: Sequence[str], flag: str) -> list[str]:
    """The headings meant by names, each of which may be several with commas between, or a pattern such as px_*."""
    headings: list[str] = []
    for name in names:
        for part in [name] if sheet.heading(name) is not None else filter(None, map(str.strip, name.split(","))):
            wild = "*" in part and sheet.heading(part) is None
            matches = [each for each in sheet.columns if fnmatchcase(each.casefold(), part.casefold())] if wild else []
            headings += matches or [sheet.find(part, flag)]
    return list(dict.fromkeys(headings))


def choose(sheet: Sheet, taken: Mapping[str, str], named: Sequence[str] = ()) -> tuple[list[str], dict[str, str]]:
    """The features, and why each other column is none. `taken` columns have another use; `named` are --columns."""
    wanted = [each for heading in expand(sheet, named, "--columns") for each in sheet.vectors.get(heading, [heading])]
    taken = {each: why for heading, why in taken.items() for each in sheet.vectors.get(heading, [heading])}
    for heading in wanted:
        if heading in taken and not any("*" in name for name in named):
            raise InputError(
                f"column {heading!r} cannot be a feature, as it is {taken[heading]}; take it out of --columns"
            )
    left_out, chosen = {}, set(wanted)
    for heading, column in sheet.columns.items():
        if heading in taken:
            left_out[heading] = taken[heading]
        elif named:
            if heading not in chosen:
                left_out[heading] = "not in --columns"
        elif sheet.matrix is None and (reason := _no_measurement(sheet, heading, column)):
            left_out[heading] = reason
    features = [heading for heading in wanted or sheet.columns if heading not in left_out]
    if not features:
        reasons = listed(f"{heading!r} is {reason}" for heading, reason in left_out.items())
        more = ", or --encode auto to use text" * ("text" in left_out.values())
        raise InputError(
            f"{sheet.source} has no column of measurements: {reasons}; check the file, or pass --columns{more}"
        )
    return features, left_out


def choose_any(sheet: Sheet, taken: Mapping[str, str], named: Sequence[str] = ()) -> tuple[list[str], dict[str, str]]:
    """As `choose`, for a table that will be encoded: columns of any type count, and a column of vectors is one."""
    owner = {entry: heading for heading, entries in sheet.vectors.items() for entry in entries}
    headings, wanted = dict.fromkeys(owner.get(each, each) for each in sheet.columns), expand(sheet, named, "--columns")
    if named:
        choose(sheet, taken, named)  # which refuses a column that has another use
    left_out = {heading: taken[heading] for heading in headings if heading in taken}
    for heading in (heading for heading in headings if heading not in taken and heading not in wanted):
        if named:
            left_out[heading] = "not in --columns"
        elif not heading or heading in sheet.unusable:
            left_out[heading] = _no_measurement(sheet, heading, sheet[heading]) or ""
    if not (features := [heading for heading in wanted or headings if heading not in left_out]):
        raise InputError(f"{sheet.source} has no column left to learn from; check --columns and --exclude")
    return features, left_out


def _no_measurement(sheet: Sheet, heading: str, column: Column) -> str | None:
    if not heading:
        return "an index with no heading"
    if heading in sheet.unusable:
        reason, warning = sheet.unusable[heading]
        if warning:
            warn(warning)
        return reason
    filled = [cell for cell in column.sample if not numbers.is_blank(cell)]
    if not column.is_numeric():
        if broken := first_broken(column.sample):
            warn(f"{sheet.error(broken[0], heading, broken[1])}. The column is left out")
            return "formulas that gave no value"
        if looks_like_vectors(column):
            warn(f"{sheet.source}: column {heading!r} is left out; to use its vectors, give it a heading of its own")
        elif filled and 2 * sum(bool(_WITH_UNIT.fullmatch(cell)) for cell in filled) > len(filled):
            warn(
                f"{sheet.source}: column {heading!r} is left out as text, such as {filled[0]!r}; "
                "if it is a measurement, move the unit to its heading"
            )
        elif 5 * sum(map(numbers.is_number, filled)) > len(filled):
            warn(
                f"{sheet.source}: column {heading!r} is left out as text, though some of it is numbers; "
                "name it in --columns to see which cells are not"
            )
        return "text" if filled or any(not numbers.is_blank(cell) for cell in column.text()) else "empty"
    if column.head.null_count == len(column.head) and column.array.null_count == len(column):
        return "empty"
    name = words(heading)
    if name[-1:] == ["id"] or "".join(name) in _ID_NAMES or heading == "#":
        whole = all(re.fullmatch(r"[^.,]*([.,]0*)?", cell) for cell in column.sample)
        if whole:
            return COUNTER if _counts(column) else IDENTIFIER
    if filled and filled[0].isdecimal() and all(map(str.isdecimal, filled)):
        shortest, longest = min(map(len, filled)), max(map(len, filled))
        if shortest > 3 and _CODE.fullmatch(" ".join(name)):
            return IDENTIFIER
        # Few amounts are so long, and fewer are all of one length, but times in milliseconds are.
        if shortest > 11 and longest <= shortest + 1 and not _TIME_NAMES.intersection(name):
            warn(
                f"{sheet.source}: column {heading!r} is left out as a code, such as {filled[0]}; if it is a "
                "measurement, name it in --columns, or if not, in --exclude"
            )
            return IDENTIFIER
    if not column.sample[0].isdecimal() or not all(cell.isdecimal() and len(cell) < 19 for cell in column.sample):
        return None
    if any(len(cell) > 2 and cell.startswith("0") for cell in column.sample):
        return IDENTIFIER
    return COUNTER if _counts(column) else None


def _counts(column: Column) -> bool:
    """Whether a column goes 1, 2, 3, perhaps starting again for each group, or is those numbers shuffled."""
    if len(column) < 8 or not all(cell.isdecimal() and len(cell) < 19 for cell in column.sample):
        return False
    values = np.array([int(cell) for cell in column.sample])
    steps = np.diff(values) == 1
    if steps.all() or (steps.mean() >= 0.9 and (values[1:][~steps] <= 1).all()):
        return True
    if values.max() > len(column) or len(set(column.sample)) < len(values) or len(column) < 20:
        return False
    ordered = np.sort(column.numbers()[0])
    return bool((np.diff(ordered) == 1).all())

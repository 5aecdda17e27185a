"""From rows of text, as a CSV file or a worksheet gives them, to a sheet."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sidemetric._data.files import numbers
from sidemetric._data.files.column import Column, tidy
from sidemetric._data.files.header import Row
from sidemetric._data.files.sheet import Sheet, numbered, unique_headings
from sidemetric._support.errors import InputError, warn
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Ints

_SUMMARY = re.compile(r"(grand )?totals?:?|(sum|average|mean):?", re.IGNORECASE)


def filled_rows(records: Iterable[tuple[int, list[str]]]) -> Iterable[Row]:
    """The records that hold anything, tidied."""
    for line, record in records:
        if any(cells := [tidy(cell) for cell in record]):
            yield Row(line, cells)


def transposed(records: Iterable[tuple[int, list[str]]], source: str) -> tuple[list[Any], Ints]:
    """Records as Arrow columns, with short ones padded, and the line of each."""
    lines, lengths, cells = [], [], []
    for line, record in records:
        lines.append(line)
        lengths.append(len(record))
        cells.extend(record)
    width, length = max(lengths, default=0), np.array(lengths, dtype=np.intp)
    require_memory(8 * width * len(lines), f"{source}, whose longest line has {width:,} cells,", "check that line")
    flat, start = pa.array([*cells, ""], pa.string()), np.cumsum(length) - length
    return [flat.take(np.where(j < length, start + j, len(cells))) for j in range(width)], np.array(lines, np.intp)


def assemble(source: str, top: list[Row], start: int, header: bool, body: list[Any], lines: Ints) -> Sheet:
    """Make a sheet of the `body` columns that follow the header, without empty rows, empty margins or a footer."""
    notes = [f"skipped the text above line {top[start].line}"] if start else []
    keep = np.zeros(len(lines), dtype=bool)
    for array in body:
        if not keep.all():
            keep |= _filled(array)
    notes += _drop_footer(source, body, lines, keep)
    if not keep.any():
        raise InputError(f"{source} has a header and no rows below it")
    if not keep.all():
        body, lines = [array.filter(keep) for array in body], lines[keep]

    cells = list(top[start].cells) if header else []
    if cells and cells[0].startswith("# "):
        cells[0] = cells[0][2:]
    for array in body[len(cells) :] if header else ():
        for row in np.flatnonzero(_filled(array))[:1]:
            raise InputError(
                f"{source}, line {lines[row]} has more cells than the {len(cells)} of the header on line "
                f"{top[start].line}; put quotes around a cell that holds the separator, or pass --delimiter"
            )
    width = max(len(cells), len(body))
    cells += [""] * (width - len(cells))
    body += [pa.repeat("", len(lines))] * (width - len(body))
    used = [j for j in range(width) if cells[j] or _filled(body[j].slice(0, 1)).any() or _filled(body[j]).any()]
    if not header:
        # With no headings, an empty column within the table still holds a place.
        used = list(range(used[0], used[-1] + 1))
    headings = unique_headings([cells[j] for j in used], source) if header else numbered(len(used))
    columns = {heading: Column.of(body[j]) for heading, j in zip(headings, used, strict=True)}
    return Sheet(source, columns, lines, header, notes=notes)


def settle_decimals(sheet: Sheet, given: str | None, usual: str | None) -> None:
    """Have a column such as 1,500 follow the mark `given`, the file's other columns, or its format's `usual`."""

    @cache
    def marks() -> set[str]:
        columns = (column.sample for column in sheet.columns.values() if column.is_numeric())
        return {mark for sample in columns if (mark := numbers.evident_mark(sample))}

    def arbiter(column: Column, cell: str) -> str:
        if given is not None:
            return given
        if len(marks()) == 1:
            return next(iter(marks()))
        if not marks() and usual is not None and usual in cell:
            return usual
        heading = next(name for name, each in sheet.columns.items() if each is column)
        point, comma = numbers.parse(cell, "."), numbers.parse(cell, ",")
        raise sheet.error(
            column.text().index(cell),
            heading,
            f"{cell!r} is ambiguous: pass --decimal point if it is {point:g}, or --decimal comma if it is {comma:g}",
        )

    for column in sheet.columns.values():
        column.arbiter = arbiter


def _filled(array: Any) -> Any:
    return pc.not_equal(pc.utf8_trim_whitespace(array), "").to_numpy(zero_copy_only=False)


def _drop_footer(source: str, body: list[Any], lines: Ints, keep: Any) -> list[str]:
    """Unmark in `keep` the totals and remarks that end a table."""
    notes: list[str] = []
    last = np.flatnonzero(keep)[-6:].tolist()
    while len(last) > 2:
        row = last.pop()
        first, *rest = (tidy(array[row].as_py()) for array in body)
        apart = any(lines[b] > lines[a] + 1 for a, b in zip(last[-2:], [*last[-1:], row], strict=True))
        remark = bool(rest) and not any(rest) and not numbers.is_number(first)
        remark = first == "```" or (remark and (first.startswith("#") or (" " in first and (apart or ":" in first))))
        unique = bool(_SUMMARY.fullmatch(first)) and pc.sum(pc.equal(body[0], body[0][row])).as_py() == 1
        if not (remark or (unique and any(map(numbers.is_number, rest)))):
            break
        keep[row] = False
        if remark:
            notes.insert(0, f"skipped line {lines[row]}, {first[:40]!r}, below the table")
        else:
            warn(f"{source}, line {lines[row]}: skipped {first!r} as a summary; if it is an item, rename it")
    return notes

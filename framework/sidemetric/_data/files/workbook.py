"""Reading a worksheet of an xlsx file."""

import re
import warnings
from itertools import islice
from typing import Any, BinaryIO

from sidemetric._data.files import grid, numbers
from sidemetric._data.files.header import HEAD_ROWS, Row, locate
from sidemetric._data.files.sheet import Reading, Sheet
from sidemetric._data.table.cells import as_text, find_heading
from sidemetric._support.errors import InputError, did_you_mean, listed


def read_workbook(stream: BinaryIO, source: str, part: str | None, reading: Reading) -> Sheet:
    """The worksheet named `part`, or else the first visible one that holds a table."""
    import openpyxl

    with warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it would lose on saving, and nothing is saved.
        warnings.simplefilter("ignore")
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        names = [each.title for each in book.worksheets if each.sheet_state == "visible"]
        if part is not None and (part := find_heading(asked := part, book.sheetnames)) is None:
            raise InputError(f"{source}: no such sheet{did_you_mean(asked, names)}; its sheets are {listed(names)}")
        found = None
        for name in names if part is None else [part]:
            # Some programs state the wrong size, which would cut the table short.
            book[name].reset_dimensions()
            rows = enumerate(book[name].iter_rows(), 1)
            records = [(line, [_text(cell) for cell in row]) for line, row in rows if row]
            top = list(islice(grid.filled_rows(records), HEAD_ROWS))
            if _is_wanted(top, reading):
                found = name, records, top
                break
            found = found or ((name, records, top) if top else None)
    if found is None:
        raise InputError(f"{source} is empty")
    name, records, top = found
    margin = min(next(j for j, cell in enumerate(record) if cell) for _, record in records if any(record))
    width = max(len(record) for _, record in records)
    records = [(line, record[margin:]) for line, record in records]
    top = [row._replace(cells=(row.cells + [""] * width)[margin:width]) for row in top]
    start, header = locate(top, reading, source)
    body, lines = grid.transposed((each for each in records if each[0] >= top[start].line + header), source)
    sheet = grid.assemble(source, top, start, header, body, lines)
    if part is None and len(names) > 1:
        sheet.notes.insert(0, f"read the sheet {name!r} of {listed(names)}; for another, write {source}#NAME")
    grid.settle_decimals(sheet, reading.decimal, ".")
    return sheet


def _is_wanted(top: list[Row], reading: Reading) -> bool:
    """Whether a sheet is a table with the headings that the user has named, and not, say, a cover page."""
    tabular = sum(sum(map(bool, row.cells)) > 1 for row in top) > 1
    return tabular and any(all(find_heading(name, row.cells) for name in reading.expected[:5]) for row in top)


def _text(cell: Any) -> str:
    text = as_text(cell.value)
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        # The sheet shows 007, and so do the files that refer to it.
        return text.zfill(len(cell.number_format))
    # A true number is never in doubt, as the text 1.500 is.
    return text + "0" if type(cell.value) is float and numbers.is_ambiguous(text) else text

"""What `adapt` and `transform` share: a file of embeddings or texts, with their ids."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sidemetric._data.files.items import ItemFile
from sidemetric._data.files.judgements import ID_HEADINGS, heading_among
from sidemetric._data.files.read import read_sheet
from sidemetric._data.files.sheet import Reading, Sheet
from sidemetric._data.rows import Rows
from sidemetric._data.typed.column import Column
from sidemetric._data.typed.field import of_values
from sidemetric._data.typed.vectors import holds_vectors
from sidemetric._steps.texts import text_columns
from sidemetric._support.blocks import row_blocks
from sidemetric._support.errors import InputError, counted, did_you_mean, listed

# Fewer numbers than this, beside a column named text, are facts about it and no embedding.
_FEWEST_DIMENSIONS = 8
_TEXTS_AT_ONCE = 10_000


def named(sheet: Sheet, role: str, ids: str | None, first: int | None, notes: Mapping[str, Any]) -> ItemFile:
    """A sheet of "queries" or "documents" under their ids. `notes` say how the file that was fitted was read."""
    if ids is not None:
        return ItemFile(sheet, column_or_file(sheet, ids, "the ids", "id"), first)
    if first is not None:
        return ItemFile(sheet, None, first)
    noted = sheet.heading(notes["id"]) if isinstance(notes.get("id"), str) else None
    found = [noted, heading_among(sheet, [*ID_HEADINGS[role], "id"]), *sheet.index]
    return ItemFile(
        sheet, next((each for each in found if each is not None), None), notes.get("first_row") == 1 or None
    )


def dimensions(file: ItemFile, columns: Sequence[str] | None, taken: Sequence[str | None] = ()) -> list[str]:
    """The headings of the embedding: those in `columns`, or else the column of vectors, the numbers, or the text."""
    sheet = file.sheet
    rest = [name for name in sheet.columns if name not in (file.id, *taken) and name not in sheet.aside]
    if columns or sheet.matrix is not None:
        return [name for name in sheet.expand(columns, "--columns") if name != file.id] or rest
    if len(lists := [name for name in rest if holds_vectors(sheet[name])]) > 1:
        raise InputError(f"{sheet.source} has vectors in {listed(lists)}; keep one, or give `adapt` --columns")
    if lists:
        return lists
    numbers = [name for name in rest if of_values(name, sheet[name].head).kind == "number"]
    words = [name for name in rest if _is_text(sheet[name])]
    if len(numbers) < _FEWEST_DIMENSIONS and (texts := text_columns(words, len(rest))):
        return texts
    if len(numbers) < 2:
        raise InputError(
            f"{sheet.source} holds no embeddings; give a vector of numbers in each row, or a column named text"
        )
    return numbers


def contents(file: ItemFile, headings: Sequence[str]) -> Any:
    """What `dimensions` named: a Series of texts, or else the rows of embeddings."""
    return file.texts(headings) if all(_is_text(file.sheet[name]) for name in headings) else file.vectors(headings)


def blocks(file: ItemFile, headings: Sequence[str]) -> Iterable[tuple[Any, Any]]:
    """The `contents` in blocks, each after the positions of its rows."""
    if isinstance(found := contents(file, headings), Rows):
        return found.map_blocks(lambda block, start: (start + np.arange(len(block)), block))
    return ((np.arange(own.start, own.stop), found.iloc[own]) for own in row_blocks(len(found), 1, _TEXTS_AT_ONCE))


def _is_text(column: Column) -> bool:
    return column.is_text and not holds_vectors(column) and not column.is_numeric()


def column_or_file(sheet: Sheet, name: str, what: str, heading: str) -> str:
    """The heading of a column. If `name` is a file with a line for each row, the sheet gains it as `heading`."""
    if (found := sheet.heading(name)) is not None:
        return found
    if not os.path.isfile(name):
        near = did_you_mean(name, sheet.columns)
        raise InputError(
            f"{sheet.source} has no column {name!r}{near}, and no file has that name; say where {what} are"
        )
    if name.endswith(".npy"):
        cells = [cell for column in read_sheet(name, Reading()).columns.values() for cell in column.text()]
    else:
        try:
            cells = [line.strip() for line in Path(name).read_text("utf-8-sig").rstrip("\n").split("\n")]
        except UnicodeError:
            raise InputError(f"{name} is not UTF-8 text; save {what} as that, one on each line") from None
    if len(cells) != len(sheet):
        raise InputError(
            f"{name} has {counted(len(cells), 'line')} but {sheet.source} has {counted(len(sheet), 'row')}; "
            f"give {what} one on each line, with no header"
        )
    heading = name if heading in sheet.columns else heading
    sheet.columns[heading] = Column.of(pa.array(cells, pa.string()))
    return heading

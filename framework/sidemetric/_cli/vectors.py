"""What `adapt` and `transform` share: a file of embeddings, with their ids."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from sidemetric._cli.console import Console
from sidemetric._cli.summary import say_notes
from sidemetric._data.array import ArrayRows
from sidemetric._data.files import features
from sidemetric._data.files.embeddings import ListRows
from sidemetric._data.files.items import ItemFile, item_names
from sidemetric._data.files.judgements import ID_HEADINGS, heading_among
from sidemetric._data.files.read import read_sheet
from sidemetric._data.files.sheet import Reading, Sheet
from sidemetric._data.open import open_rows
from sidemetric._data.rows import Rows
from sidemetric._data.typed.column import Column
from sidemetric._support.errors import InputError, counted, did_you_mean, listed


def open_vectors(
    path: str,
    role: str,
    reading: Reading,
    console: Console,
    *,
    ids: str | None,
    first: int | None,
    columns: Sequence[str] = (),
    groups: str | None = None,
    notes: Any = None,
) -> ItemFile:
    """A file of "queries" or "documents". `notes` are what `notes_of` gave for the file that was fitted."""
    console.progress(f"reading {path}", 0, None)
    sheet = read_sheet(path, replace(reading, expected=()))
    say_notes(console, sheet)
    notes = notes or {}
    heading = None
    if ids is not None:
        heading = column_or_file(sheet, ids, "the ids", "id")
    elif first is None:
        heading = sheet.heading(notes["id"]) if isinstance(notes.get("id"), str) else None
        heading = _id_heading(sheet, role) if heading is None else heading
        first = 1 if notes.get("first_row") == 1 else None
    if isinstance(used := notes.get("columns"), list) and all(sheet.heading(str(name)) for name in used):
        columns = list(map(str, used))
    if not columns and len(sheet.vectors) > 1:
        raise InputError(f"{sheet.source} has vectors in {listed(sheet.vectors)}; keep one, or give `adapt` --columns")
    if not (columns or sheet.vectors) and sum(column.is_numeric() for column in sheet.columns.values()) < 2:
        raise InputError(
            f"{sheet.source} holds no embeddings; give a vector of numbers in each row, and embed texts first"
        )
    taken = {name: "no vector" for name in (heading, groups and sheet.heading(groups)) if name is not None}
    chosen = features.choose(sheet, taken, columns or list(sheet.vectors))[0]
    named = f"row number, from {first or 0}" if heading is None else repr(ids or heading) if heading else "its index"
    console.say(f"{role.title():12}{len(sheet):,} × {len(chosen):,} in {path}, named by {named}")
    return ItemFile(sheet, item_names(sheet, heading, first), chosen)


def _id_heading(sheet: Sheet, role: str) -> str | None:
    """A column that is named as ids are, or else the index that pandas stored."""
    if (heading := heading_among(sheet, [*ID_HEADINGS[role], "id"])) is not None:
        return heading
    return next((name for name in sheet.columns if not name or sheet.unusable.get(name, ("", ""))[1] is None), None)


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
    heading = name if heading in sheet.columns or heading in sheet.beside else heading
    sheet.beside[heading] = Column.of(pa.array(cells, pa.string()))
    return heading


def notes_of(file: ItemFile) -> dict[str, Any]:
    """What lets `transform` read a like file in the same way."""
    columns = [name for name, entries in file.sheet.vectors.items() if entries == file.features] or file.features
    return {"id": file.names.heading, "first_row": file.names.first, "columns": columns if file.sheet.header else []}


def rows_of(file: ItemFile) -> Rows:
    """The vectors, which stay on disk if they are in .npy or Parquet."""
    sheet = file.sheet
    lists = [name for name, entries in sheet.vectors.items() if entries == file.features and not sheet[name].is_text]
    if lists and sheet.dataset is not None:
        return ListRows(sheet, lists[0])
    if file.streams:
        return open_rows(sheet.dataset, file.features)
    return ArrayRows(
        file.matrix() if file.array is None else file.array, tuple(file.features) if sheet.header else None
    )

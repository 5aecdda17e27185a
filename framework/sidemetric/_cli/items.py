"""The items as a command hands them to the library: their columns, under --missing, here or on a cluster."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

import sidemetric as sm
from sidemetric._cli.console import Console
from sidemetric._cli.flags import FileFlags
from sidemetric._cli.scheduler import lazy
from sidemetric._cli.settings import reading_of
from sidemetric._data.files.frame import as_frame
from sidemetric._data.files.items import ItemFile
from sidemetric._data.files.read import read_sheet
from sidemetric._data.files.sheet import Sheet, numbered
from sidemetric._model.metric import model_of
from sidemetric._steps.embedder import embedding
from sidemetric._support.errors import InputError, counted, did_you_mean, listed
from sidemetric._support.types import Ints

#: The encoders that compare cells as they are written, so that 1.10 is not 1.1.
OF_TEXT = ("text", "category", "ordinal")


def open_sheet(path: str, flags: FileFlags | None, console: Console, expected: Sequence[str] = ()) -> Sheet:
    """A file's table. What the reader skipped or assumed is said."""
    console.progress(f"reading {path}", 0, None)
    sheet = read_sheet(path, reading_of(flags or FileFlags(), expected))
    bare = [] if sheet.header or sheet.typed else ["no header, so its columns are column1, column2, ..."]
    for note in [*sheet.notes, *bare]:
        console.say(f"{sheet.source}: {note}")
    return sheet


@dataclass
class FileItems:
    """A file's items. `columns` maps the headings of their features to the names that the library knows them by."""

    file: ItemFile
    columns: dict[str, str]
    flags: FileFlags
    console: Console
    as_text: Sequence[str] = ()
    #: The positions of the rows that `table` gave, if --missing dropped any.
    kept: Ints | None = field(default=None, init=False)

    @classmethod
    def for_model(
        cls, path: str, metric: sm.Metric, flags: FileFlags, console: Console, *, need_id: bool = True
    ) -> "FileItems":
        """With the columns that a model was fitted on, and named as its items were."""
        notes, encoders = model_of(metric).notes, metric.encoders or {}
        needed = [name for name in metric.columns or () if encoders.get(name) != "ignore"]
        sheet = open_sheet(path, flags, console, needed)
        if flags.id is not None:
            id = sheet.find(flags.id, "--id") if need_id else sheet.heading(flags.id)
        elif flags.first_row is None:
            id = sheet.key or (sheet.heading(notes["id"]) if isinstance(notes.get("id"), str) else None)
        else:
            id = None
        file = ItemFile(sheet, id, 1 if flags.first_row is None and notes.get("first_row") == 1 else flags.first_row)
        columns = _by_position(file, metric, console) or _by_name(file, needed)
        as_text = [heading for heading, name in columns.items() if encoders.get(name) in OF_TEXT]
        return cls(file, columns, flags, console, as_text)

    @property
    def index(self) -> Any:
        """The names of the rows that `table` gave."""
        return self.file.index if self.kept is None else self.file.index[self.kept]

    def table(self, *, means: bool = False) -> Any:
        """The features: left on disk if they are large or an array, and otherwise a DataFrame under the items' names.

        With `means`, ``--missing mean`` takes those of this table, as a model takes those that it was fitted on.
        """
        file, headings = self.file, list(self.columns)
        if self.flags.scheduler is not None:
            return self._renamed(lazy(file, headings))
        renamed = file.sheet.header and any(heading != name for heading, name in self.columns.items())
        in_memory = self.flags.missing is not None or renamed or (file.id is not None and file.sheet.dataset is None)
        if not in_memory and (whole := file.unloaded(headings)) is not None:
            return whole
        frame = file.frame(headings, self.as_text)
        if means and self.flags.missing == "mean":
            numbers = frame.select_dtypes("number").dropna(axis=1, how="all")
            gappy = numbers.loc[:, numbers.isna().any()].astype(float)
            frame[gappy.columns] = gappy.fillna((gappy / gappy.count()).sum())  # a plain sum could overflow
            self.console.fact("Missing", f"filled {counted(int(gappy.isna().sum().sum()), 'cell')} with column means")
        if self.flags.missing not in ("drop", "error"):
            return self._renamed(frame)
        # A column with nothing in it is left out of the fit, so its gaps are no reason to lose a row.
        complete = self._complete(np.arange(len(frame)), frame.dropna(axis=1, how="all") if means else frame)
        self._say_dropped(len(frame) - int(complete.sum()))
        if not complete.all():
            frame, self.kept = frame[complete], np.flatnonzero(complete)
        return self._renamed(frame)

    def blocks(self) -> Iterator[tuple[Ints, Any]]:
        """`table` in blocks, each after the positions of its rows. None is empty."""
        dropped = 0
        for rows, block in self.file.blocks(list(self.columns), self.as_text):
            if not (complete := self._complete(rows, block)).all():
                rows, block, dropped = rows[complete], block[complete], dropped + int((~complete).sum())
            if len(rows):
                yield rows, self._renamed(block)
        self._say_dropped(dropped)

    def carried(self, names: Sequence[str] | None) -> Any:
        """The columns that --keep names, for every row."""
        cells = as_frame(self.file.sheet, self.file.sheet.expand(names, "--keep"), locate=False)
        return cells.set_axis(self.file.index).rename(columns={"": "index"})

    def labels(self, found: Any, table: Any) -> Any:
        """The names of rows that the library reported: it knows those of a DataFrame, and else gives positions."""
        return pd.Index(found) if isinstance(table, pd.DataFrame) else self.index[list(found)]

    @contextmanager
    def placing(self, rows: Ints | None = None) -> Iterator[None]:
        """Word an error or a warning about one of these rows, or of those that `table` gave, by its line."""
        rows, sheet = self.kept if rows is None else rows, self.file.sheet

        def placed(problem: Any) -> str:
            if (row := getattr(problem, "row", None)) is None or getattr(problem, "entry", None) is not None:
                return str(problem)
            place = f"{sheet.source}, {sheet.unit} {sheet.lines[row if rows is None else rows[row]]}"
            return re.sub(rf"\brow {row}\b", lambda _: place, str(problem), count=1)

        before, self.console.word = self.console.word, placed
        try:
            with embedding(self.console.progress):
                yield
        except InputError as error:
            raise InputError(placed(error)) from None
        finally:
            self.console.word = before

    def _renamed(self, block: Any) -> Any:
        is_same = list(self.columns) == list(self.columns.values())
        return block if is_same or "columns" not in dir(block) else block.rename(columns=self.columns)

    def _complete(self, rows: Ints, block: Any) -> Any:
        """Which rows stay under --missing."""
        if self.flags.missing not in ("drop", "error"):
            return np.ones(len(rows), dtype=bool)
        gaps = np.asarray(pd.isna(block))
        for row, column in np.argwhere(gaps)[:1] if self.flags.missing == "error" else ():
            heading = list(block if isinstance(block, pd.DataFrame) else self.columns)[column]
            raise self.file.sheet.error(rows[row], heading, "the cell is empty or NA; fill it, or leave --missing out")
        return ~gaps.any(axis=1)

    def _say_dropped(self, count: int) -> None:
        if count == len(self.file.sheet):
            raise InputError(f"every row of {self.file.sheet.source} has a gap; leave --missing out")
        if count:
            self.console.fact("Missing", f"dropped {counted(count, 'row')} of {self.file.sheet.source} with gaps")


def _by_position(file: ItemFile, metric: sm.Metric, console: Console) -> dict[str, str]:
    """The model's columns where it or the file has no headings; none if both have."""
    sheet, known, layout = file.sheet, metric.columns, model_of(metric).notes.get("layout")
    present = [heading for heading in sheet.columns if heading != file.id and heading not in sheet.aside]
    if known is None:
        if isinstance(layout, list) and len(layout) == len(sheet.columns) and not sheet.header:
            present = [heading for heading, used in zip(sheet.columns, layout, strict=True) if used == 1]
        known = list(metric.encoders or present)
    elif sheet.header and not {*known} <= {*numbered(len(known) + len(sheet.columns))} - {*sheet.columns}:
        return {}
    if len(present) != len(known):
        if not sheet.header and metric.columns and all(map(sheet.heading, known)):
            return {}
        raise InputError(
            f"{sheet.source} has {counted(len(present), 'column')}, and the model takes {len(known):,} by position; "
            "give just those, in the order that it was fitted on"
        )
    if sheet.header or metric.columns not in (None, present):
        console.say(f"{sheet.source}: columns taken by position, as {listed(metric.columns or present)}")
    return dict(zip(present, known, strict=True))


def _by_name(file: ItemFile, needed: Sequence[str]) -> dict[str, str]:
    sheet = file.sheet
    for name in needed:  # v_0, v_1 and so on may be the entries of a column v of vectors
        if name.endswith("_0") and sheet.heading(name) is None and (whole := sheet.heading(name[:-2])) is not None:
            file.spread(whole)
    found = {name: sheet.heading(name) for name in needed}
    if missing := [name for name, heading in found.items() if heading is None]:
        near = did_you_mean(missing[0], sheet.columns.keys() - set(found.values()))
        raise InputError(f"{sheet.source} lacks columns that the model needs: {listed(map(repr, missing))}{near}")
    return {str(heading): name for name, heading in found.items()}


def require_file(path: str | None, flag: str) -> None:
    """Refuse an id where a file of items belongs."""
    if path not in (None, "-") and not os.path.exists(str(path).partition("#")[0]) and not os.path.exists(str(path)):
        raise InputError(
            f"{flag} takes a file of items, and there is no file {path!r}. For one item, leave {flag} out and look "
            "for its id in the output, or save its row under the header as a file"
        )

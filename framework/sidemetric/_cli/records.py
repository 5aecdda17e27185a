"""The one or two files of records that `match` and `ask` read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sidemetric._cli.console import Console
from sidemetric._cli.flags import RecordFlags
from sidemetric._cli.items import open_sheet
from sidemetric._data.files.items import ItemFile
from sidemetric._data.files.sheet import Sheet
from sidemetric._data.pictures import are_pictures
from sidemetric._data.table.item_names import LinkedNames
from sidemetric._data.typed.column import Column
from sidemetric._support.errors import InputError
from sidemetric._tasks.match.adding import stacked
from sidemetric._tasks.match.resolve import Result

#: What the rows go by without --id.
ROW = "row"


class RecordFiles:
    """`tables` and `options` are the arguments of `match`, and `names` are those of the tables' rows, stacked."""

    def __init__(self, flags: RecordFlags, console: Console) -> None:
        paths = [flags.items] if flags.right is None else [flags.items, flags.right]
        left, _, right = (flags.id or "").partition("=")
        self.files = [
            open_records(path, id, flags, console) for path, id in zip(paths, (left, right or left), strict=False)
        ]
        self.tables = list(map(table_of, self.files))
        self.names = self.files[0].names if flags.right is None else LinkedNames(*(each.names for each in self.files))
        wanted = self._expanded(flags.columns, "--columns")
        others = [name for table in self.tables for name in table if wanted and name not in wanted]
        pairings = [self._pairing(text) for text in flags.pair or ()]
        named = {name for pairing in pairings for names in pairing for name in names}
        encode: dict[str, str] = {}
        for names, _, kind in (text.partition("=") for text in flags.encode or () if text != "auto"):
            if not names or not kind:
                raise InputError(f"--encode: cannot read {names!r}; write COLUMN=KIND, as in title=sentence")
            encode |= dict.fromkeys(self._expanded([names], "--encode"), kind)
        self.options: dict[str, Any] = {
            "columns": dict(pairings) or None,
            "exclude": self._expanded(flags.exclude, "--exclude") + [name for name in others if name not in named],
            "encode": encode,
            "one_to_one": "auto" if flags.one_to_one is None else flags.one_to_one,
            "rows_by": "position",
        }

    def stacked(self) -> ItemFile:
        """The columns that the files share, for hints that are one of them."""
        if len(self.files) == 1:
            return self.files[0]
        left, right = (file.sheet for file in self.files)
        shared = {name: own for name in left.columns if (own := right.heading(name)) is not None}
        cells = {name: Column.of(pa.array(left[name].text() + right[own].text())) for name, own in shared.items()}
        sheet = Sheet(f"both {left.source} and {right.source}", cells, np.r_[left.lines, right.lines], unit=left.unit)
        (file := ItemFile(sheet, None, None)).names = self.names
        return file

    def _expanded(self, names: Sequence[str] | None, flag: str) -> list[str]:
        """The headings that these names and patterns mean, in either file. An id is none, as it is never compared."""
        sheet, found = Sheet(" or ".join(file.sheet.source for file in self.files), {}, ()), []
        for file in self.files:
            sheet.columns |= file.sheet.columns
        for heading in sheet.expand(names, flag):
            found += [own for file in self.files if (own := file.sheet.heading(heading)) not in (None, file.id)]
        return [own or "index" for own in found]

    def _pairing(self, text: str) -> Any:
        if len(self.files) == 1 or not all(text.partition("=")):
            raise InputError(f"--pair {text}: give two files, and a column of each, as in --pair first+last=name")
        sides = zip((file.sheet for file in self.files), text.split("=", 1), strict=True)
        return tuple(
            tuple(sheet.find(name, "--pair") for name in ([own] if sheet.heading(own) else own.split("+")))
            for sheet, own in sides
        )


def new_records(path: str, result: Result, flags: RecordFlags, side: str | None, console: Console) -> Any:
    """The table to add to a saved result, under that result's headings. What it already holds is refused."""
    earlier = result.stack.tables[int(result.stack.is_linkage and side != "left")].index.name
    file = open_records(path, flags.id or (earlier if earlier != ROW else None), flags, console)
    pairings = (text.partition("=") for text in flags.pair or ())
    table = table_of(file).rename(columns={file.sheet.find(new, "--pair"): saved for saved, _, new in pairings})
    stack = stacked(result, table, side)
    for old in (own for own, at in zip(stack.tables[:-1], stack.sides, strict=False) if at == stack.sides[-1]):
        if file.id is None and old.to_csv(index=False) == stack.tables[-1].to_csv(index=False):
            raise InputError(f"{flags.items} already has the records of {path}; add only those that are new")
        for id in table.index.intersection(old.index)[: 0 if file.id is None else 1]:
            raise InputError(f"{flags.items} already has the record {id!r}; add only new ones, with ids of their own")
    return table if file.id else table.set_axis(table.index + len(result.stack))


def open_records(path: str, id: str | None, flags: RecordFlags, console: Console) -> ItemFile:
    """A file whose rows go by the column `id`, if it is given."""
    if flags.missing not in (None, "mean"):
        raise InputError("every row is matched, and a gap is no evidence; leave --missing out")
    sheet = open_sheet(path, replace(flags, id=id or None), console)
    flag = "--id (for two headings, write --id LEFT=RIGHT)" if path == flags.right else "--id"
    return ItemFile(sheet, sheet.find(id, flag) if id else None, flags.first_row)


def table_of(file: ItemFile) -> Any:
    """The file's cells, under its rows' names. A column of a text file stays text unless it can be written back."""
    sheet = file.sheet
    table = file.frame([name for name in sheet.columns if name != file.id])
    for name in () if sheet.typed else table:
        written = pd.Series(sheet[name].text(), table.index, dtype="string")
        if (
            not are_pictures(written[written != ""][:200].tolist())
            and (table[name].astype("string").fillna("") != written).any()
        ):
            table[name] = written.mask(written == "")
    return table.rename(columns={"": "index"}).rename_axis(file.index.name or ROW)

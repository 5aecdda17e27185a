"""From ``-c KIND=SOURCE`` to checked hints, with errors at the file's own lines."""

import copy
import os
import re
import shlex
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from sidemetric._cli.flags import HintFlags
from sidemetric._cli.settings import assignments
from sidemetric._files.features import expand
from sidemetric._files.read import STANDARD, read_sheet, split_part
from sidemetric._files.sheet import Reading, Sheet
from sidemetric._registry.registry import current
from sidemetric._support.checks import finite_number
from sidemetric._support.errors import InputError, did_you_mean, listed
from sidemetric._table.item_names import ItemNames
from sidemetric._table.table import Table
from sidemetric._terms.constraint import Constraint
from sidemetric._terms.hints import Hints, lower
from sidemetric._terms.items import Items

_ENTRY = re.compile(r"\b([a-z_]+)\[\d+\]")
_ENTRY_WORDS = {
    **dict.fromkeys(["rows", "pairs", "similar", "dissimilar"], "this line"),
    **dict.fromkeys(["weights", "similar_weights", "dissimilar_weights"], "the weight"),
    "values": "the value",
    "positions": "the position",
}


@dataclass(frozen=True)
class Request:
    """One KIND=SOURCE, for an attribute or for none."""

    kind: str
    source: str
    attribute: str | None = None
    weight: float | None = None

    def __str__(self) -> str:
        return f"{self.kind}={self.source}"

    def name_among(self, requests: Iterable["Request"]) -> str | None:
        """A name that tells this request from others of its kind; None if it is the only one."""
        rivals = sum((each.kind, each.attribute) == (self.kind, self.attribute) for each in requests)
        return str(self) if rivals > 1 else None

    @property
    def is_file(self) -> bool:
        path = split_part(self.source)[0]
        # A folder that merely shares a column's name, such as "species", is not meant.
        folder = os.path.isdir(path) and (os.sep in path or "." in path)
        return self.source == STANDARD or folder or (os.path.exists(path) and not os.path.isdir(path))

    @property
    def plugin(self) -> type[Constraint]:
        return current()._find("constraint", self.kind)


def parse(flags: HintFlags) -> list[Request]:
    """The side information that the flags ask for."""
    requests = [_request(text, None) for text in flags.constraint or ()]
    for text in flags.attribute or ():
        name, _, rest = text.partition(":") if "=" in text else (text, "", f"labels={text}")
        requests.append(_request(rest or name, name))
    if not requests:
        raise InputError(
            "say what you know, as in -c labels=COLUMN or -c pairs=FILE; `sidemetric plugins` lists the kinds"
        )
    for name, weight in assignments(flags.weight, "--weight").items():
        if not any(name in (each.kind, each.source) for each in requests):
            raise InputError(f"--weight: {name!r} is no KIND or SOURCE of {listed(requests)}")
        weight = finite_number(weight, f"--weight {name}", zero=True)
        requests = [replace(each, weight=weight) if name in (each.kind, each.source) else each for each in requests]
    return requests


def _request(text: str, attribute: str | None) -> Request:
    kind, _, source = text.partition("=")
    if not source or text == attribute:
        form = "-c KIND=SOURCE, as in -c pairs=pairs.csv" if attribute is None else "--attribute NAME:KIND=SOURCE"
        raise InputError(f"cannot read {text!r}; write {form}")
    # The shell does not expand a ~ that follows an equals sign.
    request = Request(kind.strip(), os.path.expanduser(source), attribute)
    if request.kind == "attributes":
        raise InputError("attributes have a flag of their own: --attribute NAME:KIND=SOURCE")
    _ = request.plugin
    return request


def own_columns(request: Request, items: Sheet) -> list[str]:
    """The columns of the items that a request names; none if it names a file."""
    if request.is_file:
        if items.heading(request.source) is not None:
            raise InputError(f"{request}: that is both a file and a column; write ./{request.source} for the file")
        return []
    if (
        items.heading(request.source) is None
        and re.search(r"\.\w+(#.*)?$|/", request.source)
        and "," not in request.source
    ):
        folder, name = os.path.split(request.source)
        near = did_you_mean(name, os.listdir(folder or ".")) if os.path.isdir(folder or ".") else ""
        raise InputError(f"{request}: there is no such file{near}, and no such column in {items.source}")
    headings = expand(items, [request.source], str(request))
    if len(headings) > 1 and (request.kind, request.attribute) == ("labels", request.source):
        flags = " ".join(f"--attribute {shlex.quote(heading)}" for heading in headings[:4])
        raise InputError(f"--attribute takes one column; repeat the flag, as in {flags}")
    return headings


def open_table(request: Request, items: Sheet, names: ItemNames, reading: Reading) -> tuple[Table, list[str]]:
    """The table that a request names, and the reader's notes on it."""
    if headings := own_columns(request, items):
        table = Table({name: items[name] for name in headings}, names, source=items.source, lines=items.lines)
        table._by_item, table._unit = True, items.unit
        return table, []
    path, part = split_part(request.source)
    if path.lower().endswith((".xlsx", ".xlsm", ".npz")):
        path, part = request.source, None
    sheet = read_sheet(
        path, replace(reading, header_line=None, expected=(), is_item=lambda cell: names.position(cell) >= 0)
    )
    table = Table(sheet.columns, names, source=sheet.source, lines=sheet.lines, header=sheet.header)
    table._unit = sheet.unit
    first = [column.sample[0] for column in sheet.columns.values()]
    if not sheet.header and sheet.unit == "line" and len(first) > 1 and first == list(map(str, range(len(first)))):
        sheet.notes.append(
            f"read line {sheet.lines[0]}, {','.join(first[:4])}, as a hint; if it is a header, remove it"
        )
    if part is not None:
        table = table.per_item()
        table._headings = {heading: heading for heading in expand(sheet, [part], str(request))}
    return table, sheet.notes


def lowered(request: Request, table: Table, items: Callable[[], Items]) -> list[Hints]:
    """Build the constraint and lower it. A fault in one hint is placed at its line, whoever wrote the plugin."""
    constraint = request.plugin.from_table(table)
    _refuse_doubtful_numbers(table)
    try:
        return lower(constraint, items)
    except InputError as error:
        fault = str(error)

    def same_fault(count: int) -> bool:
        try:
            lower(request.plugin.from_table(_first_rows(table, count)), items)
        except InputError as other:
            return str(other) == fault
        return False

    names = table._items
    message = re.sub(r"\brow (\d+)", lambda found: _item(names, int(found[1])), fault.removeprefix(f"{request.kind}: "))
    if _ENTRY.search(message):
        # The core counts entries, which only the plugin can relate to lines: the shortest start that fails says where.
        row = bisect_left(range(1, len(table)), True, key=same_fault)
        raise table.error(row, _ENTRY.sub(lambda found: _ENTRY_WORDS.get(found[1], found[1]), message))
    raise InputError(f"{request}: {re.sub('^y has', 'the column has', message)}")


def _item(names: ItemNames, row: int) -> str:
    if row >= names.count:
        return f"row {row}"
    return f"row {names.name(row)}" if names.ids is None else f"item {names.name(row)!r}"


def _first_rows(table: Table, count: int) -> Table:
    view = copy.copy(table)
    view._order = table._order[:count]
    if table._by_item:
        view._order = np.append(view._order, np.full(len(table) - count, -1))
    return view


def _refuse_doubtful_numbers(table: Table) -> None:
    """Numbers that are valid rows may still be ids, and would then name the wrong items without a sign."""
    names = table._items
    if names.ids is not None or names.first is not None or not table._named:
        return
    rows = np.unique(np.concatenate(list(table._named.values())))
    if (heading := names.rival({str(row) for row in rows.tolist()})) is not None:
        raise InputError(
            f"{table.source}: its numbers could be row numbers from 0, or the ids in column {heading!r} of the items; "
            f"pass --id {heading!r} if they are ids, or --first-row 0 if they are row numbers"
        )

"""From ``-c KIND=SOURCE`` to checked hints."""

import os
import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from sidemetric._cli.flags import HintFlags
from sidemetric._cli.lines import placed
from sidemetric._cli.settings import assignments
from sidemetric._data.files.features import expand
from sidemetric._data.files.items import ItemFile
from sidemetric._data.files.read import STANDARD, read_sheet, split_part
from sidemetric._data.files.sheet import Reading, Sheet
from sidemetric._data.table.item_names import ItemNames
from sidemetric._data.table.source import SourceTable
from sidemetric._hints.constraint import Constraint
from sidemetric._hints.hints import Hints
from sidemetric._hints.items import Items
from sidemetric._hints.lower import lower
from sidemetric._registry.registry import find
from sidemetric._support.checks import finite_number
from sidemetric._support.errors import InputError, did_you_mean, listed, warn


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
    def names_classes(self) -> bool:
        return self.kind in ("labels", "groups")

    @property
    def plugin(self) -> type[Constraint]:
        plugin: type[Constraint] = find("constraint", self.kind)
        return plugin


def parse(flags: HintFlags) -> list[Request]:
    """The side information that the flags ask for."""
    requests = [_request(text, None) for text in flags.constraint or ()]
    for text in flags.attribute or ():
        name, _, rest = text.partition(":") if "=" in text else (text, "", f"labels={text}")
        requests.append(_request(rest or name, name))
    if flags.unlabeled is not None and not any(each.names_classes for each in requests):
        raise InputError("--unlabeled is for labels and groups, and there are none; leave it out")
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


def read(
    request: Request, file: ItemFile, reading: Reading, unlabeled: str | None, items: Callable[[], Items]
) -> tuple[SourceTable, list[str], list[Hints]]:
    """The table that a request names, the reader's notes on it, and its hints."""
    table, notes = open_table(request, file.sheet, file.names, reading)
    table.unlabeled = unlabeled if request.names_classes else None
    hints = lowered(request, table, items)
    if request.names_classes and unlabeled is None:
        query_unlabeled(request, table)
    return table, notes, hints


def open_table(request: Request, items: Sheet, names: ItemNames, reading: Reading) -> tuple[SourceTable, list[str]]:
    """The table that a request names, and the reader's notes on it."""
    if headings := own_columns(request, items):
        columns = {name: items[name] for name in headings}
        return SourceTable(columns, names, items.source, items.lines, unit=items.unit, by_item=True), []
    path, part = split_part(request.source)
    if path.lower().endswith((".xlsx", ".xlsm", ".npz")):
        path, part = request.source, None
    sheet = read_sheet(
        path, replace(reading, header_line=None, expected=(), is_item=lambda cell: names.position(cell) >= 0)
    )
    table = SourceTable(sheet.columns, names, sheet.source, sheet.lines, unit=sheet.unit, header=sheet.header)
    first = [column.sample[0] for column in sheet.columns.values()]
    if not sheet.header and sheet.unit == "line" and len(first) > 1 and first == list(map(str, range(len(first)))):
        sheet.notes.append(
            f"read line {sheet.lines[0]}, {','.join(first[:4])}, as a hint; if it is a header, remove it"
        )
    return table if part is None else table.narrowed(expand(sheet, [part], str(request))), sheet.notes


def lowered(request: Request, table: SourceTable, items: Callable[[], Items]) -> list[Hints]:
    """Build the constraint and lower it. A fault in one hint is placed at its line, whoever wrote the plugin."""
    constraint = request.plugin.from_table(table)
    refuse_doubtful_numbers(table)
    try:
        return lower(constraint, items)
    except InputError as error:
        raise placed(
            error, request.kind, str(request), table, lambda part: lower(request.plugin.from_table(part), items)
        ) from None


def query_unlabeled(request: Request, table: SourceTable) -> None:
    """Warn of a class that many would mean as none. Beside 1 alone, 0 and 1, or a plus, it is a true class."""
    for heading in (heading for heading, role in table.roles.items() if role != "item"):
        values = {re.sub(r"[.,]0$", "", cell) for cell in set(table.text(heading, blank=True))} - {""}
        if "-1" in values and not values <= {"-1", "0", "1", "+1"} and sum(each[0] == "-" for each in values) == 1:
            warn(f"{request}: -1 is read as a value like the others; if it means none, pass --unlabeled -1")
        if "-" in values and "+" not in values:
            warn(f"{request}: - is read as a value like the others; if it means none, pass --unlabeled=-")


def refuse_doubtful_numbers(table: SourceTable) -> None:
    """Numbers that are valid rows may still be ids, and would then name the wrong items without a sign."""
    names, rows = table.names, table.named_rows
    if names.ids is not None or names.first is not None or not len(rows):
        return
    if (heading := names.rival({str(row) for row in rows.tolist()})) is not None:
        raise InputError(
            f"{table.source}: its numbers could be row numbers from 0, or the ids in column {heading!r} of the items; "
            f"pass --id {heading!r} if they are ids, or --first-row 0 if they are row numbers"
        )

"""What `fit`, `evaluate` and `compare` start from: the items, and the hints that apply to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sidemetric._cli import sources
from sidemetric._cli.console import Console, counted
from sidemetric._cli.flags import FileFlags, HintFlags, LearnFlags
from sidemetric._cli.rows import training_rows
from sidemetric._cli.settings import assignments, learn_options, reading_of
from sidemetric._cli.summary import Summary
from sidemetric._files import features
from sidemetric._files.items import ItemFile, item_names
from sidemetric._files.read import read_sheet
from sidemetric._rows.rows import Rows
from sidemetric._support.errors import InputError, listed
from sidemetric._support.types import Ints
from sidemetric._table.table import Table
from sidemetric._terms.constraint import Constraint, MultiAttribute
from sidemetric._terms.hints import Hints, Source
from sidemetric._terms.items import Items
from sidemetric._workflows.options import Options
from sidemetric._workflows.task import Task


class _Lowered(Constraint):
    """A constraint's terms as they stand, so that rows can be dropped from any kind without its help."""

    def __init__(self, source: Source) -> None:
        self.source, self.weight = source, source.weight
        self.name = source.name  # type: ignore[misc]

    def terms(self, items: Items) -> Any:
        return self.source.terms


@dataclass
class _Attributes(MultiAttribute):
    name = "attributes"
    own: dict[str, list[Constraint]]
    dims: dict[str, int]

    def attributes(self, items: Items) -> list[tuple[str, Sequence[Constraint], int]]:
        return [(name, constraints, self.dims[name]) for name, constraints in self.own.items()]


@dataclass(frozen=True)
class Job:
    """The arguments of a workflow, and what the command line knows beyond them."""

    rows: Rows
    constraints: list[Constraint]
    options: dict[str, Any]
    items: ItemFile
    summary: Summary
    #: Which items are among the rows.
    kept: Ints | slice
    tables: dict[sources.Request, Table]


def input_files(path: str, hints: HintFlags) -> list[str]:
    """The files that a job reads."""
    return [path, *(request.source for request in sources.parse(hints) if request.is_file)]


def prepare(path: str, hints: HintFlags, files: FileFlags, learning: LearnFlags, console: Console) -> Job:
    """Read everything, saying what is used as it goes."""
    requests, options = sources.parse(hints), learn_options(learning, console)
    checked = Options.of(options)
    named = [each.source for each in requests if not each.is_file] + (hints.columns or [])
    reading = reading_of(files, [name for name in ",".join(named).split(",") if name and "*" not in name])
    console.progress(f"reading {path}", 0, None)
    sheet = read_sheet(path, reading)

    taken = dict.fromkeys(features.expand(sheet, hints.exclude or (), "--exclude"), "excluded")
    taken |= {heading: "side information" for each in requests for heading in sources.own_columns(each, sheet)}
    heading = None if files.id is None else sheet.find(files.id, "--id")
    taken |= {} if heading is None else {heading: "the id"}
    chosen, left_out = features.choose(sheet, taken, hints.columns or ())
    items = ItemFile(sheet, item_names(sheet, heading, files.first_row), chosen)
    summary = Summary(console, items, left_out)
    rows, complete = training_rows(items, files, summary)

    task, problems, dropping = Task(rows, checked, []), [], files.missing == "drop"
    tables, kept = {}, np.flatnonzero(complete) if complete is not None and dropping else slice(None)
    for request in requests:
        console.progress(f"reading {request.source}", 0, None)
        table, notes = sources.open_table(request, sheet, items.names, reading)
        tables[request] = table
        lowered = sources.lowered(request, table, task.items)
        whole = lowered if complete is None else [each.select(complete) for each in lowered]
        summary.hints(request, table, notes, lowered, whole, dropping)
        problems += [_as_asked(each, request, requests) for each in (whole if dropping else lowered)]
    if not isinstance(kept, slice):
        if len(kept) < 2:
            raise InputError(
                f"--missing drop leaves {counted(len(kept), 'row')}; use --missing mean, or --exclude columns"
            )
        rows = rows.select(kept)
    return Job(rows, _constraints(problems, hints), options, items, summary, kept, tables)


def _as_asked(hints: Hints, request: sources.Request, requests: list[sources.Request]) -> Hints:
    """The hints with the request's weight and attribute, and a name that tells two of a kind apart."""
    own = tuple(
        replace(
            source,
            name=request.name_among(requests) or source.name,
            weight=source.weight if request.weight is None else request.weight,
        )
        for source in hints.sources
    )
    return replace(hints, sources=own, attribute=hints.attribute or request.attribute)


def _constraints(problems: list[Hints], flags: HintFlags) -> list[Constraint]:
    dims = assignments([text if "=" in text else f"*={text}" for text in flags.dims or ()], "--dims")
    attributes, beside = _Attributes({}, {}), list[Constraint]()
    for hints in problems:
        if (name := hints.attribute) is not None:
            attributes.dims[name] = dims.get(name, dims.get("*", hints.dims or 1))
        (beside if name is None else attributes.own.setdefault(name, [])).extend(map(_Lowered, hints.sources))
    if dims and not attributes.own:
        raise InputError("--dims is for --attribute; to keep the first axes of a plain fit, pass --n-components")
    for name in dims.keys() - {"*", *attributes.own}:
        raise InputError(f"--dims names {name!r}, but the attributes are {listed(attributes.own)}")
    return [attributes, *beside] if attributes.own else beside

"""What `fit`, `evaluate`, `compare` and `ask` start from: the arguments of `learn`."""

from typing import Any

import sidemetric as sm
from sidemetric._cli.console import Console
from sidemetric._cli.flags import JobFlags
from sidemetric._cli.hints import Requests
from sidemetric._cli.items import OF_TEXT, FileItems, open_sheet
from sidemetric._cli.settings import assignments, encoders_of, learn_options, reading_of
from sidemetric._data.files.items import ItemFile
from sidemetric._data.files.sheet import Sheet
from sidemetric._model.metric import model_of
from sidemetric._support.errors import InputError, counted, listed

_MOST_LISTED = 30


class Job:
    """The items `X`, the `constraints` and the `options`. What is read is said at once, so an error has its context."""

    def __init__(self, flags: JobFlags, console: Console, *, needs_hints: bool = True) -> None:
        self.flags, self.console, self.requests = flags, console, Requests(flags, console)
        if needs_hints and not self.requests.each:
            raise InputError(
                "say what you know, as in -c labels=COLUMN or -c pairs=FILE; `sidemetric plugins` lists the kinds"
            )
        self.left_out: dict[str, str] = {}

    @property
    def inputs(self) -> list[str | None]:
        """The files that it reads."""
        return [self.flags.items, *self.requests.files, self.flags.prior]

    def read(self, model: sm.Metric | None = None) -> "Job":
        """Read the items and the hints. A `model`, or the prior, says which columns are the features."""
        flags, console = self.flags, self.console
        self.options = learn_options(flags, console)
        model = model or self.options["prior"]
        if model is not None and model_of(model, "--prior").encoding.columns and not flags.columns:
            self.items = FileItems.for_model(flags.items, model, flags, console)
        else:
            self.items = self._chosen()
        file = self.items.file
        self.options["encode"] = encoders_of(flags, file.sheet) or ("auto" if flags.encode else None)
        weights = assignments(
            [each for text in flags.column_weights or () for each in text.split(",")], "--column-weights"
        )
        self.options["column_weights"] = {file.sheet.find(k, "--column-weights"): w for k, w in weights.items()} or None
        named = f"row number from {flags.first_row or 0}" if file.id is None else file.index.name
        console.fact("Items", f"{len(file.sheet):,} in {file.sheet.source}, named by {named}")
        console.fact("Columns", f"{len(self.items.columns):,}: {_names(list(self.items.columns))}")
        for place, reason in enumerate(dict.fromkeys(self.left_out.values())):
            headings = [heading or "column1" for heading, why in self.left_out.items() if why == reason]
            console.fact("" if place else "Left out", f"{_names(headings)} ({reason})")
        self.X = self.items.table(means=True)
        self.constraints = self.requests.constraints(file, reading_of(flags), self.items.kept)
        return self

    @property
    def record(self) -> dict[str, Any]:
        """What was read, for --json."""
        file = self.items.file
        read = {"items": len(file.sheet), "id": file.names.heading, "columns": list(self.items.columns)}
        return {**read, "left_out": self.left_out, "hints": list(self.requests.records.values())}

    @property
    def notes(self) -> dict[str, Any]:
        """What a model must remember to read a like file in the same way."""
        file = self.items.file
        id = None if file.id in (None, file.sheet.key) else file.id or "column1"
        notes: dict[str, Any] = {"id": id, "first_row": file.names.first}
        outcomes = [each for each in self.requests.each if each.kind in ("labels", "target") and not each.is_file]
        if len(outcomes) == 1:
            notes |= {"outcome": outcomes[0].source, "classes": outcomes[0].kind == "labels"}
        if not file.sheet.header and self.left_out:
            return notes | {"layout": [int(heading in self.items.columns) for heading in file.sheet.columns]}
        return notes

    @property
    def caveats(self) -> list[str]:
        """What the reader of a page, who did not see the command run, must be told."""
        sheet, kept = self.items.file.sheet, self.items.kept
        found = [f"{sheet.source}: {note}" for note in sheet.notes]
        if unused := [name for name, why in self.left_out.items() if why not in ("side information", "the id")]:
            found.append(f"left out {_names([name or 'the first column' for name in unused])}")
        if self.flags.missing == "mean":
            found.append("gaps among numbers were filled with the column's mean")
        if kept is not None:
            found.append(f"dropped {counted(len(sheet) - len(kept), 'row')} with gaps, and any hints on them")
        return found

    def weights(self, metric: sm.Metric) -> dict[str, float] | None:
        """Every column's share, for --json; None where the metric has no such shares."""
        try:
            return dict(zip(metric.columns or self.items.columns, metric.column_weights.tolist(), strict=True))
        except InputError:
            return None

    def _chosen(self) -> FileItems:
        """Every column that has no other use, or those of --columns. The library decides which are ids."""
        flags, requests = self.flags, self.requests.each
        named = ",".join([each.source for each in requests if not each.is_file] + (flags.columns or [])).split(",")
        sheet = open_sheet(flags.items, flags, self.console, [name for name in named if name and "*" not in name])
        usual = sheet.key if flags.first_row is None else None
        file = ItemFile(sheet, usual if flags.id is None else sheet.find(flags.id, "--id"), flags.first_row)
        encoders = encoders_of(flags, sheet)
        taken = dict.fromkeys(sheet.expand(flags.exclude, "--exclude"), "excluded")
        taken |= {heading: "side information" for each in requests for heading in each.columns(sheet)}
        taken |= {} if file.id in (None, sheet.key) else {file.id: "the id"}
        self.left_out = _left_out(sheet, taken, flags.columns, list(encoders))
        features = [
            name for name in sheet.expand(flags.columns, "--columns") or sheet.columns if name not in self.left_out
        ]
        if not features:
            reasons = listed(f"{heading!r} is {reason}" for heading, reason in self.left_out.items())
            raise InputError(f"{sheet.source} has no column left to learn from: {reasons}")
        as_text = [heading for heading, kind in encoders.items() if kind.partition(":")[0] in OF_TEXT]
        return FileItems(file, {name: name for name in features}, flags, self.console, as_text)


def _left_out(sheet: Sheet, taken: dict[str, str], columns: list[str] | None, encoded: list[str]) -> dict[str, str]:
    """Why each column that is no feature is none. `taken` columns have another use."""
    wanted = sheet.expand(columns, "--columns")
    for heading in wanted:
        if heading in taken and not any("*" in name for name in columns or ()):
            raise InputError(
                f"column {heading!r} cannot be a feature, as it is {taken[heading]}; take it out of --columns"
            )
    others = dict.fromkeys(sheet.columns, "not in --columns") if wanted else sheet.aside
    reasons = {heading: why for heading, why in others.items() if heading not in {*wanted, *encoded}} | taken
    return {heading: reasons[heading] for heading in sheet.columns if heading in reasons}


def _names(headings: list[str]) -> str:
    return ", ".join(headings if len(headings) <= _MOST_LISTED else [*headings[:5], "...", headings[-1]])

"""Telling the user what was read, what was used, and what was left out."""

from typing import TYPE_CHECKING, Any

from sidemetric._cli.console import Console
from sidemetric._data.files.items import ItemFile
from sidemetric._data.files.sheet import Sheet
from sidemetric._data.table.source import SourceTable
from sidemetric._hints.hints import Hints
from sidemetric._model.report import by_kind
from sidemetric._support.errors import counted, listed

if TYPE_CHECKING:
    from sidemetric._cli.sources import Request

_MOST_LISTED = 30


def _names(headings: list[str]) -> str:
    return ", ".join(headings if len(headings) <= _MOST_LISTED else [*headings[:5], "...", headings[-1]])


def say_notes(console: Console, sheet: Sheet) -> None:
    """Say what the reader skipped or assumed."""
    bare = [] if sheet.header or sheet.unit != "line" else ["no header, so its columns are column1, column2, ..."]
    for note in [*sheet.notes, *bare]:
        console.say(f"{sheet.source}: {note}")


class Summary:
    """Says each fact as it is learned, so that an error has its context, and keeps them in `data` for --json."""

    def __init__(self, console: Console, items: ItemFile, left_out: dict[str, str]) -> None:
        self._console, names = console, items.names
        self.data: dict[str, Any] = {
            "items": names.count,
            "id": names.heading,
            "columns": list(items.features),
            "left_out": left_out,
            "hints": [],
        }
        #: What the page must also tell a reader who did not see the command run.
        self.caveats = [f"{items.sheet.source}: {note}" for note in items.sheet.notes]
        say_notes(console, items.sheet)
        named = f"by {names.heading}" if names.ids else f"by row number from {names.first or 0}"
        self._line("Items", f"{names.count:,} in {items.sheet.source}, named {named}")
        self._line("Features", f"{len(items.features):,}: {_names(items.features)}")
        for index, reason in enumerate(dict.fromkeys(left_out.values())):
            headings = [heading or "column1" for heading, why in left_out.items() if why == reason]
            self._line("" if index else "Left out", f"{_names(headings)} ({reason})")
        if "text" in left_out.values():
            self._line("", "--encode auto would use the text, categories and dates")

    def encoders(self, kinds: dict[str, str]) -> None:
        """How each column is read."""
        self.data["encoders"] = kinds
        for index, (kind, headings) in enumerate(by_kind(kinds).items()):
            self._line("" if index else "Columns", f"{kind}: {_names(headings)}")

    def missing(self, policy: str, rows: int, cells: int, columns: list[str]) -> None:
        """What --missing did."""
        self.data["missing"] = {"policy": policy, "rows": rows, "cells": cells}
        done = "dropped" if policy == "drop" else f"filled {counted(cells, 'cell')} with column means, in"
        self._line("Missing", text := f"{done} {counted(rows, 'row')} with gaps in {listed(columns)}")
        self.caveats.append(text)

    def hints(
        self,
        request: "Request",
        table: SourceTable,
        notes: list[str],
        hints: list[Hints],
        whole: list[Hints],
        dropped: bool,
    ) -> None:
        """What one source gave. `whole` are those of its `hints` that name no row with a gap."""
        count, touched = sum(map(len, hints)), sum(map(len, hints)) - sum(map(len, whole))
        used = whole if dropped else hints
        whose = "" if request.attribute in (None, request.source) else f" for {request.attribute}"
        text = f"{request}{whose}: {_described(used)}"
        if touched:
            text += f"; {touched:,} dropped with their rows" if dropped else f"; {touched:,} on filled rows"
            fate = "were set aside, with their rows" if dropped else "name rows whose gaps were filled"
            self.caveats.append(f"{touched:,} of the {counted(count, 'hint')} from {request} {fate}")
        if request.weight is not None:
            text += f"; weight {request.weight:g}"
        self._line("" if self.data["hints"] else "Hints", text)
        if request.is_file:
            renamed = [
                f"{heading or 'column1'} as {name}"
                for heading, name in table.roles.items()
                if name != heading.lower() and name != heading
            ]
            for note in [
                *notes,
                *[f"read {listed(renamed)}"] * bool(renamed),
                *[f"did not use {listed(table.unused)}"] * bool(table.unused),
            ]:
                self._line("", f"  {note}")
        self.data["hints"].append(
            {
                "kind": request.kind,
                "source": request.source,
                "attribute": request.attribute,
                "count": count - touched * dropped,
                "dropped" if dropped else "on_filled_rows": touched,
            }
        )

    def _line(self, label: str, text: str) -> None:
        self._console.say(f"{label:<10}{text}")


def _described(hints: list[Hints]) -> str:
    return (
        listed(term.described() for each in hints for term in each.terms if len(term) and not term.implied) or "nothing"
    )

"""The fields that records are compared by, and how each is read from the columns of each side."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sidemetric._data.table.headings import find_heading, free_heading, words
from sidemetric._learn.learn import learn
from sidemetric._model.metric import Metric
from sidemetric._support.errors import InputError, did_you_mean, listed
from sidemetric._support.types import Matrix
from sidemetric._support.wording import either
from sidemetric._tasks.match.cells import Readings, names_rows, read_cells
from sidemetric._tasks.match.pairing import Pairing, pair_columns
from sidemetric._tasks.match.records import Role
from sidemetric._tasks.match.stack import SIDES, Stack

_LONGEST_SHORT, _TITLE_SPACES = 30, 2.5
_GIVEN = re.compile(
    r"(.* )?((first|given|fore|christian|f) ?(names?|nm)|vorname|pr[eé]nom|voornaam|f[oö]rna(mn|vn))|first|given"
)
_NAME = re.compile(r"(.* )?((full|sur)?name|naam|nom|nome|nombre)( .*)?|customer|contact|person|patient|member")
_BORN = re.compile(r"(.* )?(birth.*|born|[dy]ob|geburts.*|geboorte.*|naissance|nas?cimi?ento|nascita)( .*)?")


@dataclass(frozen=True)
class Layout:
    """`headings` holds, for each side, the columns of each role. `left_out` says why other columns are not compared."""

    roles: list[Role]
    headings: list[list[list[str]]]
    readings: list[Readings]
    left_out: dict[str, str]
    #: The starting distance of each field that has an encoder.
    metrics: dict[str, Metric] = field(default_factory=dict)

    @property
    def renamed(self) -> dict[str, str]:
        """The stack's heading for each right column that is paired with one left column, or would be taken for one."""
        pairings = list(zip(self.headings[0], self.headings[-1], strict=True))
        names = {theirs[0]: ours[0] for ours, theirs in pairings if len(ours) == len(theirs) == 1}
        taken = [name for each in self.readings for name in each]
        return names | {name: free_heading(name, taken) for name in names.values() if name not in names}

    def cells(self, stack: Stack) -> Any:
        """A column of folded text for each field."""
        needed = [[name for names in own for name in names] for own in self.headings]
        tables = zip(stack.tables, stack.sides, strict=True)
        return self.joined(
            [read_cells(each[needed[side]], self.readings[side])[0] for each, side in tables], stack.sides
        )

    def joined(self, cells: Sequence[Any], sides: Sequence[int]) -> Any:
        """The same, from the folded cells of each table."""
        parts = [
            pd.DataFrame(
                {role.name: _joined(own, names) for role, names in zip(self.roles, self.headings[side], strict=True)}
            )
            for own, side in zip(cells, sides, strict=True)
        ]
        return pd.concat(parts, ignore_index=True)

    def points(self, stack: Stack) -> dict[str, tuple[Matrix, Any]]:
        """For each encoded field, the rows' coordinates, and which rows have a cell."""
        table: Any = stack.frame(self.renamed) if self.metrics else None
        return {
            name: (own.transform(table[[name]]), table[name].notna().to_numpy()) for name, own in self.metrics.items()
        }


def lay_out(stack: Stack, columns: Any, exclude: Mapping[str, str], encode: Mapping[str, Any]) -> tuple[Layout, Any]:
    """The layout of one table or two, and their `Layout.cells`. `exclude` gives the reason for each of its columns."""
    left_out = {found: why for name, why in exclude.items() for found in _named(name, stack.tables, "exclude")}
    encode = {found: kind for name, kind in encode.items() for found in _named(name, stack.tables, "encode")}
    left_out |= {name: "ignored" for name, kind in encode.items() if kind == "ignore"}
    tables = [table.drop(columns=list(left_out), errors="ignore") for table in stack.tables]
    if any(table.empty for table in tables):
        raise InputError("every column is left out; keep at least one to compare the records by")
    cells, readings = zip(*map(read_cells, tables), strict=True)
    given = _given(columns, tables)
    pairings: list[Any] = pair_columns(cells[0], cells[1], given) if cells[1:] else [([name],) for name in cells[0]]
    roles, kept, encoders = [], [], {}
    for pairing in pairings:
        kinds = {own[name]["kind"] for own, names in zip(readings, pairing, strict=True) for name in names}
        name, texts = "+".join(pairing[0]), list(map(_joined, cells, pairing))
        named = [encode[each] for names in pairing for each in names if each in encode]
        encoder, filled = next(iter(named), "vector" if "vector" in kinds else None), [own[own != ""] for own in texts]
        if encoder not in (None, "text", "category") and all(len(names) == 1 for names in pairing):
            encoders[name] = encoder
        elif why := _why_not(filled, kinds, is_wanted=bool(named) or pairing in given):
            left_out |= {each: why for names in pairing for each in names}
            continue
        roles.append(_role(name, pd.concat(filled), kinds == {"number"} and encoder not in ("text", "category")))
        kept.append(pairing)
    for side, own in enumerate(cells):
        unpaired = [name for name in own if all(name not in pairing[side] for pairing in pairings)]
        left_out |= dict.fromkeys(unpaired, f"no clear partner in the {SIDES[1 - side]} table")
    if not roles:
        cure = (
            either("columns={'name': 'title'}", "--pair name=title")
            if stack.is_linkage
            else either("encode={'id': 'text'}", "--encode id=text")
        )
        reasons = listed(f"{name!r} ({why})" for name, why in left_out.items())
        cure = "give a table with some cells filled" if {*left_out.values()} == {"empty"} else f"name one, as in {cure}"
        raise InputError(f"no column can be compared: {reasons}; {cure}")
    layout = Layout(roles, [list(own) for own in zip(*kept, strict=True)], list(readings), left_out)
    for name, encoder in encoders.items():
        layout.metrics[name] = learn(stack.frame(layout.renamed)[[name]], [], encode={name: encoder})
    return layout, layout.joined(cells, stack.sides)


def _joined(cells: Any, names: Sequence[str]) -> Any:
    first, *others = (cells[name] for name in names)
    return first.str.cat(others, " ").str.split().str.join(" ") if others else first


def _named(name: Any, tables: Sequence[Any], option: str) -> list[str]:
    """What each table that has this column calls it."""
    if not (found := [own for table in tables if (own := find_heading(str(name), table)) is not None]):
        known = list(dict.fromkeys(heading for table in tables for heading in table))
        raise InputError(
            f"{option}: there is no column {name!r}{did_you_mean(name, known)}; there are {listed(known, 12)}"
        )
    return found


def _given(columns: Any, tables: Sequence[Any]) -> list[Pairing]:
    """The user's own pairings, checked."""
    if columns is not None and not (isinstance(columns, Mapping) and len(tables) == 2):
        raise InputError(
            "columns pairs the headings of two tables, as in {'name': 'title'}; to leave some out, pass exclude"
        )

    def found(side: int, names: Any) -> list[str]:
        names = names if isinstance(names, list | tuple) and names else [names]
        return [_named(name, [tables[side]], f"the {SIDES[side]} table")[0] for name in names]

    given = [(found(0, ours), found(1, theirs)) for ours, theirs in (columns or {}).items()]
    for names in ([name for pairing in given for name in pairing[side]] for side in (0, 1)):
        for name in (name for name in names if names.count(name) > 1):
            raise InputError(f"column {name!r} is paired twice; pair it once, with several columns that are joined")
    return given


def _why_not(filled: list[Any], kinds: set[str], *, is_wanted: bool) -> str:
    if "image" in kinds:
        return "pictures, which need " + either("encode={column: 'image'}", "--encode COLUMN=image")
    if not all(map(len, filled)):
        return "empty" + " in one table" * any(map(len, filled))
    return "row ids" if not is_wanted and names_rows(filled, kinds) else ""


def _role(name: str, filled: Any, is_number: bool) -> Role:
    filled = filled[:: len(filled) // 100_000 + 1]
    heading, size = " ".join(words(name)), filled.str.len().mean() if len(filled) else np.inf
    kind = "number" if is_number else "short" if size <= _LONGEST_SHORT else "long"
    is_born = _BORN.fullmatch(heading) and filled.str.contains(r"\d{4}").mean() > 0.5
    spaces, is_given = filled.str.count(" ").mean(), _GIVEN.fullmatch(" ".join(words(name.split("+")[0])))
    is_full = (is_given or _NAME.fullmatch(heading)) and 0.8 < spaces < 2 and filled.str.contains(r"\d").mean() < 0.1
    personal = "full" if is_full else "given" if is_given else "born" if is_born else ""
    return Role(name, kind, bool(spaces >= _TITLE_SPACES), personal)

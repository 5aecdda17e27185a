"""A whole column, read as levels, numbers, days or vectors, each at most once."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from sidemetric._data.typed import dates, numbers
from sidemetric._data.typed.cells import NO_TEXT, breakage
from sidemetric._data.typed.column import Column, floats
from sidemetric._data.typed.kinds import kind_of
from sidemetric._data.typed.vectors import entries
from sidemetric._support.errors import InputError, counted, warn
from sidemetric._support.types import Floats, Ints
from sidemetric._support.wording import abridged, either

_SECONDS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_DAY = 86_400
_LARGEST = 1e60
_WHOLE, _TRUTH = re.compile(r"(-?\d+)\.0+"), {"true": "1", "false": "0"}


class Whole:
    """`stored` is the `reading` of the column that a model was fitted on. What it leaves open, the cells decide."""

    def __init__(self, name: str, column: Column, stored: Mapping[str, Any] | None = None) -> None:
        self.name, self.column, self.stored = name, column, stored

    def error(self, row: int, message: str) -> InputError:
        """An error about one cell."""
        return InputError(message, row=row, column=self.name)

    @cached_property
    def kind(self) -> str:
        return str((self.stored or {}).get("kind") or kind_of(self))

    @cached_property
    def spelling(self) -> dict[str, Any]:
        """How the column writes numbers and dates."""
        own = {"zone": zone} if (zone := getattr(self.column.head.type, "tz", None)) else {}
        if self.column.is_text:
            cells, counts = self.filled
            own = numbers.rule_of(cells, counts)
            if any(map(dates.DATE.fullmatch, cells[:: len(cells) // 100 + 1])):
                own |= dates.rule_of(cells)
        if self.stored is None:
            return own
        # A unit or a zone of the new cells' own would move them all, so only the stored ones count.
        return {key: own[key] for key in ("decimal", "day_first") if key in own} | dict(self.stored)

    @cached_property
    def reading(self) -> Mapping[str, Any]:
        """All that was decided, as JSON. `values` are the placeholders, such as NA, that are levels here."""
        if self.stored is not None:
            return self.stored
        if self.kind in ("number", "date"):
            return {"kind": self.kind, **self.spelling, **({} if self.column.typed else {"typed": False})}
        values = sorted(NO_TEXT.intersection(self._distinct[0]) - {""}) if self.kind in ("category", "ordinal") else []
        return {"kind": self.kind, **self.spelling, **({"values": values} if values else {})}

    @cached_property
    def _distinct(self) -> tuple[list[str], Ints]:
        """The distinct cells as text, and the position of each row's among them."""
        array = self.column.array
        if pa.types.is_nested(array.type) or pa.types.is_null(array.type) or pa.types.is_float16(array.type):
            array = pa.array(self.column.text(), pa.string())
        if len(array) == 1:
            cells, codes = self.column.text(), np.zeros(1, np.intp)
        else:
            coded = array.dictionary_encode("encode")
            coded = coded.combine_chunks() if isinstance(coded, pa.ChunkedArray) else coded
            cells, codes = Column.of(coded.dictionary).text(), coded.indices.to_numpy().astype(np.intp)
        for code in (code for code, cell in enumerate(cells) if cell[:1] in ("#", "E") and breakage(cell)):
            raise self.error(int(np.argmax(codes == code)), str(breakage(cells[code])))
        return cells, codes

    @cached_property
    def filled(self) -> tuple[list[str], Ints]:
        """The distinct cells that are no placeholders, and how many rows hold each."""
        cells, codes = self._distinct
        kept = [code for code, cell in enumerate(cells) if not numbers.is_blank(cell)]
        return [cells[code] for code in kept], np.bincount(codes, minlength=len(cells))[kept]

    def spelled(self, cell: str) -> str:
        """One spelling for a level that files and frames write differently, with "" for a gap."""
        if self.reading.get("kind") == "text" and not cell.strip("-–—?.*_ "):
            return ""
        if cell in NO_TEXT:
            return cell if cell in self.reading.get("values", ()) else ""
        return whole[1] if cell[-1] == "0" and (whole := _WHOLE.fullmatch(cell)) else _TRUTH.get(cell.lower(), cell)

    @cached_property
    def levels(self) -> tuple[list[str], Ints]:
        (cells, codes), numbered = self._distinct, dict[str, int]()
        if self.reading.get("kind") == "date" and self.column.is_text:
            cells = dates.respelled(cells, self.spelling)
        merged = np.array([numbered.setdefault(self.spelled(cell), len(numbered)) for cell in cells], dtype=np.intp)
        return list(numbered), merged[codes]

    @cached_property
    def amounts(self) -> Floats:
        """The numbers, with NaN for any cell that holds none."""
        array = self.column.array
        if pa.types.is_duration(array.type) or pa.types.is_time(array.type):
            counts = array.cast(pa.int32() if array.type.bit_width == 32 else pa.int64())
            return floats(counts) / _SECONDS[array.type.unit] / 3600
        if self.column.typed:
            return floats(array)
        cells, codes = self._distinct
        return numbers.amounts(cells, self.spelling)[codes]

    @cached_property
    def numbers(self) -> Floats:
        if not self.column.typed:
            unit = f" of {self.spelling['unit']}" if "unit" in self.spelling else ""
            cure = either(f"encode={{{self.name!r}: 'category'}}", f"--encode {self.name}=category")
            self._report_unread(self.amounts, f"is not a number{unit}; correct or empty it, or fit with {cure}")
        return self._finite(self.amounts)

    @cached_property
    def days(self) -> Floats:
        array = self.column.array
        if pa.types.is_date(array.type):
            array = array.cast(pa.timestamp("ms"))
        if pa.types.is_timestamp(array.type):
            instants = floats(array.cast(pa.int64())) / _SECONDS[array.type.unit]
            clocks = dates.on_clock(instants, array.type.tz) if array.type.tz else instants
            offsets = clocks - instants if array.type.tz else np.full(len(clocks), np.nan)
        else:
            cells, codes = self._distinct
            clocks, offsets = (each[codes] for each in dates.parse(cells, self.spelling))
            order = {True: ", day first", False: ", month first", None: ""}[self.spelling.get("day_first")]
            self._report_unread(clocks, f"is not a date that reads one way{order}; write it as 2024-12-31")
        zone = self.spelling.get("zone")
        if self.stored and zone is None and (np.abs(offsets) > 1).any():
            warn(
                f"column {self.name!r} has a time zone, and had none when the metric was fitted, so its times are "
                "read in UTC; convert them to the clock of the training rows, and drop the zone"
            )
        if np.isnan(offsets).all():
            return clocks / _DAY
        return np.where(np.isnan(offsets), clocks, dates.on_clock(clocks - offsets, zone)) / _DAY

    @cached_property
    def vectors(self) -> Floats:
        parts = [floats(entry.array) for entry in entries(self.column, self.error)]
        for row in () if parts else np.flatnonzero(np.array(self.levels[0], dtype=bool)[self.levels[1]])[:1]:
            raise self.error(row, "it is no list of numbers; correct it, or give the column another encoder")
        return self._finite(np.column_stack(parts)) if parts else np.empty((len(self.column), 0))

    def _report_unread(self, values: Floats, fault: str) -> None:
        """A few cells that could not be read count as gaps, with a warning. If most could not, the column is wrong."""
        cells, codes = self._distinct
        filled = np.array([not numbers.is_blank(cell) for cell in cells], dtype=bool)[codes]
        if len(rows := np.flatnonzero(filled & np.isnan(values))):
            error = self.error(rows[0], f"{abridged(cells[codes[rows[0]]])!r} {fault}")
            if len(rows) > max(1, filled.sum() / 2):
                raise error
            warn(f"{error}. {counted(len(rows), 'such cell')} read as missing", row=error.row)

    def _finite(self, values: Floats) -> Floats:
        for row in (np.abs(values) > _LARGEST).nonzero()[0][:1].tolist():
            raise self.error(row, f"the number is infinite or beyond {_LARGEST:g}; correct it, or empty the cell")
        return values

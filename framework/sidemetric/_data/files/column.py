"""A column of a file, kept as Arrow holds it until it is wanted as text or as numbers."""

import re
import unicodedata
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sidemetric._data.files import numbers
from sidemetric._data.table.cells import NO_TEXT, Cells, as_text
from sidemetric._support.types import Floats, Ints

SAMPLE = 200
_NONE = np.empty(0, dtype=np.intp)
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x00"))
# How a spreadsheet is made to keep text as text: ="007", and '=SUM(A1), which is how sidemetric writes it too.
_PROTECTED = re.compile(r"""="(.*)"|'([=+\-@].*)""", re.DOTALL)
_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_SURE_POINT = re.compile(r"\.(\d{1,2}|\d{4,})\b|\b0\.")
_UNTIDY = r"[^ -~]|^[ =']| $"

#: Given a column and one of its cells that reads two ways, such as 1,500, gives the decimal mark or raises.
Arbiter = Callable[["Column", str], str]


def tidy(cell: str) -> str:
    """A cell without stray spaces or invisible marks, and with its accents composed."""
    if not cell.isascii() or "\x00" in cell:
        cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE)).replace("\xa0", " ")
    cell = cell.strip()
    if cell[:1] in ("=", "'") and (protected := _PROTECTED.fullmatch(cell)):
        return protected[1] or protected[2] or ""
    return cell


class Column(Cells):
    """`length` cells, of which ``load(count)`` gives at least the first `count` as an Arrow array."""

    def __init__(self, load: Callable[[int], Any], length: int) -> None:
        self._load, self._length = load, length
        self.arbiter: Arbiter = lambda column, cell: "."

    @classmethod
    def of(cls, array: Any) -> "Column":
        """A column that is already in memory."""
        return cls(lambda count: array, len(array))

    def __len__(self) -> int:
        return self._length

    @cached_property
    def array(self) -> Any:
        """All of the cells."""
        return _plain(self._load(self._length))

    @cached_property
    def head(self) -> Any:
        """The first cells, which a large file gives without being read through."""
        return _plain(self._load(SAMPLE).slice(0, SAMPLE))

    @cached_property
    def sample(self) -> list[str]:
        """The first cells as text."""
        return _as_text(self.head)

    @property
    def typed(self) -> bool:
        """Whether the file itself says that these are numbers."""
        kind = self.head.type
        return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind))

    def text(self) -> list[str]:
        return _as_text(self.array)

    def is_numeric(self) -> bool:
        """Whether at least half of the cells that hold anything are numbers."""
        if self.typed:
            return True
        if self._cast(self.head) is not None and any(not numbers.is_blank(cell) for cell in self.sample):
            return True
        # Spread over the column, so that a run of notes or gaps at the top does not hide the numbers below.
        filled = self._strings.filter(pc.invert(pc.is_in(self._strings, pa.array(sorted(NO_TEXT)))))
        cells = _as_text(filled.take(np.arange(0, len(filled), len(filled) // (5 * SAMPLE) + 1)))
        cells = [cell for cell in cells if not numbers.is_blank(cell)]
        return bool(cells) and 2 * sum(map(numbers.is_number, cells)) >= len(cells)

    def numbers(self) -> tuple[Floats, Ints]:
        if self.typed:
            return self.array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False), _NONE
        decimal = self._own_mark()
        if decimal == "." and (values := self._cast(self.array)) is not None:
            return values, _NONE
        strings = pc.utf8_trim_whitespace(self._strings)
        if decimal == ",":
            simple = pc.if_else(pc.match_substring(strings, "."), "", pc.replace_substring(strings, ",", "."))
        else:
            simple = strings
        plain = pc.match_substring_regex(simple, _PLAIN)
        values = np.array(pc.if_else(plain, simple, None).cast(pa.float64()).to_numpy(zero_copy_only=False))
        others = np.flatnonzero(np.isnan(values))
        cells = _as_text(strings.take(others))
        parsed = {cell: np.nan if numbers.is_blank(cell) else numbers.parse(cell, decimal) for cell in set(cells)}
        values[others] = [np.nan if parsed[cell] is None else parsed[cell] for cell in cells]
        return values, others[np.array([parsed[cell] is None for cell in cells], dtype=bool)]

    @cached_property
    def _strings(self) -> Any:
        return self.array.fill_null("") if pa.types.is_string(self.array.type) else pa.array(self.text(), pa.string())

    def _own_mark(self) -> str:
        if _SURE_POINT.search(" ".join(self.sample)) and self._cast(self.head) is not None:
            return "."
        if mark := numbers.evident_mark(self.sample[:20]):
            return mark
        marked = self._strings.filter(pc.or_(*(pc.match_substring(self._strings, mark) for mark in ".,")))
        cells = _as_text(pc.unique(marked).slice(0, 100 * SAMPLE))
        if mark := numbers.evident_mark(cells):
            return mark
        doubtful = next(filter(numbers.is_ambiguous, cells), None)
        return "." if doubtful is None else self.arbiter(self, doubtful)

    @staticmethod
    def _cast(array: Any) -> Floats | None:
        if not pa.types.is_string(array.type):
            return None
        try:
            values: Floats = array.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return None
        return values


def _plain(array: Any) -> Any:
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    if pa.types.is_large_string(array.type) or pa.types.is_string_view(array.type) or pa.types.is_decimal(array.type):
        return array.cast(pa.string())
    return array


def _as_text(array: Any) -> list[str]:
    if pa.types.is_integer(array.type) or pa.types.is_boolean(array.type):
        return list(array.cast(pa.string()).fill_null("").to_pylist())
    if pa.types.is_string(array.type):
        if len(array) <= SAMPLE:
            return [tidy(cell) if cell else "" for cell in array.to_pylist()]
        array = array.fill_null("")
        cells: list[str] = array.to_pylist()
        for index in np.flatnonzero(pc.match_substring_regex(array, _UNTIDY)).tolist():
            cells[index] = tidy(cells[index])
        return cells
    return [tidy(as_text(value)) for value in array.to_pylist()]

"""A column of any file or frame, kept as Arrow holds it until it is wanted as text or as numbers."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sidemetric._data.typed import numbers
from sidemetric._data.typed.cells import NO_TEXT, Cells, as_text, tidied, tidy
from sidemetric._support.types import Floats, Ints

SAMPLE = 200
PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_NONE = np.empty(0, dtype=np.intp)
_SURE_POINT = re.compile(r"\.(\d{1,2}|\d{4,})\b|\b0\.")
_UNTIDY = r"[^ -~]|^[ =']| $"

#: Given a column and one of its cells that reads two ways, such as 1,500, gives the decimal mark or raises.
Arbiter = Callable[["Column", str], str]


def is_number_type(kind: Any) -> bool:
    """Whether an Arrow type says that its values are numbers. True and false count as 1 and 0."""
    types = pa.types
    return bool(types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind) or types.is_decimal(kind))


def floats(array: Any) -> Floats:
    """An Arrow array of a number type, with NaN for null."""
    if pa.types.is_decimal(array.type):  # Arrow's direct cast can be off in the last digit
        array = array.cast(pa.string())
    if not (pa.types.is_floating(array.type) or pa.types.is_integer(array.type)):
        array = array.cast(pa.float64(), safe=False)
    return np.asarray(array.to_numpy(zero_copy_only=False), dtype=float)


def arrow_stream(data: Any) -> Any:
    """Bytes as a stream in Arrow's own memory. A thread of Arrow's that frees Python's at exit aborts the process."""
    buffer = pa.allocate_buffer(len(data))
    np.frombuffer(buffer, np.uint8)[:] = np.frombuffer(data, np.uint8)
    return pa.BufferReader(buffer)


class Column(Cells):
    """`length` cells, of which ``load(count)`` gives at least the first `count` as an Arrow array.

    A worksheet types each cell and not the column. Its array is then of text, and `stored` holds the cells that are
    typed as numbers, with NaN for the rest.
    """

    def __init__(self, load: Callable[[int], Any], length: int, stored: Floats | None = None) -> None:
        self._load, self._length, self._stored = load, length, stored
        self.arbiter: Arbiter = lambda column, cell: "."

    @classmethod
    def of(cls, array: Any, stored: Floats | None = None) -> "Column":
        """A column that is already in memory."""
        return cls(lambda count: array, len(array), stored)

    @classmethod
    def of_text(cls, arrays: list[Any], stored: Floats | None = None) -> list["Column"]:
        """Columns of text that are in memory. Short ones are looked at together, as each call to Arrow has a cost."""
        columns = [cls.of(array, None if stored is None else stored[:, j]) for j, array in enumerate(arrays)]
        if (length := len(arrays[0])) <= SAMPLE and isinstance(arrays[0], pa.Array):
            flat = pa.concat_arrays(arrays)
            plain = pc.if_else(pc.match_substring_regex(flat, f"^{PLAIN}$"), flat, None)
            cells, values = _as_text(flat), floats(plain).reshape(-1, length)
            for j in np.flatnonzero(~np.isnan(values).any(axis=1)).tolist():
                known = {"sample": cells[j * length : (j + 1) * length], "_head_values": values[j]}
                vars(columns[j]).update(known, array=arrays[j], head=arrays[j], typed=False, is_text=True)
        return columns

    def __len__(self) -> int:
        return self._length

    @cached_property
    def array(self) -> Any:
        """All of the cells."""
        return _plain(self._load(self._length))

    @cached_property
    def head(self) -> Any:
        """The first cells, which a large file gives without being read through."""
        return self.array if self._length <= SAMPLE else _plain(self._load(SAMPLE).slice(0, SAMPLE))

    @cached_property
    def categories(self) -> list[str] | None:
        """None, unless the source types the cells as categories. Then their order if they have one, or else empty."""
        if not pa.types.is_dictionary(kind := self._load(min(self._length, SAMPLE)).type):
            return None
        if not kind.ordered:
            return []
        array = self._load(self._length)
        return Column.of((array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array).dictionary).text()

    @cached_property
    def sample(self) -> list[str]:
        """The first cells as text."""
        return _as_text(self.head)

    @property
    def written(self) -> list[str]:
        """Those of the first cells that the source holds as text. Only they show how it writes numbers."""
        if self._stored is not None:
            return [cell for cell, number in zip(self.sample, self._stored, strict=False) if np.isnan(number)]
        return self.sample if self.is_text else []

    @cached_property
    def typed(self) -> bool:
        """Whether the source itself says that the whole column is numbers."""
        return is_number_type(self.head.type)

    @cached_property
    def is_text(self) -> bool:
        """Whether the source leaves it open what the cells are."""
        return bool(self.head.type == pa.string())

    def text(self) -> list[str]:
        return _as_text(self.array)

    def is_numeric(self) -> bool:
        """Whether at least half of the cells that hold anything are numbers."""
        if not self.is_text:
            return self.typed
        if self._head_values is not None and any(not numbers.is_blank(cell) for cell in self.sample):
            return True
        # Spread over the column, so that a run of notes or gaps at the top does not hide the numbers below.
        strings = self.array.fill_null("")
        filled = strings.filter(pc.invert(pc.is_in(strings, pa.array(sorted(NO_TEXT)))))
        cells = _as_text(filled.take(np.arange(0, len(filled), len(filled) // (5 * SAMPLE) + 1)))
        cells = [cell for cell in cells if not numbers.is_blank(cell)]
        return bool(cells) and 2 * sum(map(numbers.is_number, cells)) >= len(cells)

    def numbers(self) -> tuple[Floats, Ints]:
        if self.typed:
            return floats(self.array), _NONE
        if not self.is_text:  # dates, bytes and the like
            return np.full(len(self), np.nan), np.flatnonzero(self.array.is_valid())
        if self._stored is None:
            return self._parsed(self.array)
        untyped = np.isnan(self._stored)
        values, bad = self._parsed(pc.if_else(untyped, self.array, ""))
        return np.where(untyped, values, self._stored), bad

    def _parsed(self, strings: Any) -> tuple[Floats, Ints]:
        decimal = self._mark(strings)
        if decimal == "." and (values := self._head_values if strings is self.head else _cast(strings)) is not None:
            return values, _NONE
        simple = strings = pc.utf8_trim_whitespace(strings.fill_null(""))
        if decimal == ",":
            simple = pc.if_else(pc.match_substring(strings, "."), "", pc.replace_substring(strings, ",", "."))
        values = np.array(floats(pc.if_else(pc.match_substring_regex(simple, f"^{PLAIN}$"), simple, None)))
        others = np.flatnonzero(np.isnan(values))
        cells = _as_text(strings.take(others))
        parsed = {cell: np.nan if numbers.is_blank(cell) else numbers.parse(cell, decimal) for cell in set(cells)}
        values[others] = [np.nan if parsed[cell] is None else parsed[cell] for cell in cells]
        return values, others[np.array([parsed[cell] is None for cell in cells], dtype=bool)]

    @cached_property
    def _head_values(self) -> Floats | None:
        """The first cells as numbers, if Arrow's own parser takes them all."""
        return _cast(self.head)

    def _mark(self, strings: Any) -> str:
        """The decimal mark of the cells that are text."""
        written = " ".join(self.written)
        is_sure = _SURE_POINT.search(written) or (self._length <= SAMPLE and "." not in written)
        if is_sure and self._head_values is not None:
            return "."
        if mark := numbers.evident_mark(self.written[:20]):
            return mark
        marked = strings.filter(pc.or_(*(pc.match_substring(strings, mark) for mark in ".,")))
        cells = _as_text(pc.unique(marked).slice(0, 100 * SAMPLE))
        if mark := numbers.evident_mark(cells):
            return mark
        doubtful = next(filter(numbers.is_ambiguous, cells), None)
        return "." if doubtful is None else self.arbiter(self, doubtful)


def _cast(strings: Any) -> Floats | None:
    try:
        return floats(strings)
    except pa.ArrowInvalid:
        return None


def _plain(array: Any) -> Any:
    if pa.types.is_dictionary(array.type):
        kind = array.type.value_type
        if pa.types.is_string_view(kind):  # polars' categories, which Arrow decodes only as plain text
            array = array.cast(pa.dictionary(array.type.index_type, kind := pa.string()))
        array = array.cast(kind)
    if pa.types.is_large_string(array.type) or pa.types.is_string_view(array.type):
        return array.cast(pa.string())
    return array


def _as_text(array: Any) -> list[str]:
    if pa.types.is_string(array.type):
        if len(array) <= SAMPLE:
            return tidied([cell or "" for cell in array.to_pylist()])
        array = array.fill_null("")
        cells: list[str] = array.to_pylist()
        for index in np.flatnonzero(pc.match_substring_regex(array, _UNTIDY)).tolist():
            cells[index] = tidy(cells[index])
        return cells
    if pa.types.is_floating(array.type):  # as NumPy's own scalars, so that a float32 0.1 stays 0.1
        return list(map(as_text, array.to_numpy(zero_copy_only=False)))
    if is_number_type(array.type):
        return list(array.cast(pa.string()).fill_null("").to_pylist())
    return [tidy(as_text(value)) for value in array.to_pylist()]

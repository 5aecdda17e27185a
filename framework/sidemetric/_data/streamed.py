"""What tables share that can be read only in passes: the rows that are asked for are fetched once, and kept."""

import tempfile
import weakref
from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from typing import IO, Any

import numpy as np

from sidemetric._data.array import ArrayRows
from sidemetric._data.rows import Plan, Rows, T
from sidemetric._support.errors import InputError
from sidemetric._support.memory import format_bytes
from sidemetric._support.types import Block, Ints, Mask

_ABSENT, _EXPECTED = -2, -1


class StreamedRows(Rows):
    """A table for which one row costs as much as a pass.

    Rows that are taken go to an unnamed temporary file, which is mapped. So the operating system keeps them in memory
    while there is room, and hints may name more rows than memory holds.
    """

    def __init__(self, shape: tuple[int, int], dtype: Any, columns: tuple[str, ...] | None) -> None:
        self.shape, self.columns = shape, columns
        self._dtype = np.dtype(dtype)
        self._kept = ArrayRows(np.empty((0, shape[1]), self._dtype))

    @abstractmethod
    def _stream(self, plan: Plan[T], rows: Ints | None) -> Iterator[T]:
        """`scan`, from the source."""

    def _reduce(self, plan: Plan[T], merge: Callable[[T, T], T], rows: Ints | None) -> T:
        """`fold`, from the source."""
        return reduce(merge, self._stream(plan, rows))

    def scan(self, plan: Plan[T], rows: Ints | None = None) -> Iterator[T]:
        return super().scan(plan, rows) if self._has(rows) else self._stream(plan, rows)

    def fold(self, plan: Plan[T], merge: Callable[[T, T], T], rows: Ints | None = None, *, threads: bool = True) -> T:
        return super().fold(plan, merge, rows, threads=threads) if self._has(rows) else self._reduce(plan, merge, rows)

    def expect(self, rows: Ints) -> None:
        self._places[rows] = np.maximum(self._places[rows], _EXPECTED)

    def take(self, rows: Ints) -> Block:
        self.fetch(rows)
        return self._kept.take(self._places[rows])

    def identical(self, pairs: Ints) -> Mask:
        self.fetch(pairs)
        return self._kept.identical(self._places[pairs])

    @cached_property
    def _places(self) -> Ints:
        """Where each row is among those kept."""
        return np.full(len(self), _ABSENT)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(prefix="sidemetric-")  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def _has(self, rows: Ints | None) -> bool:
        if rows is None:
            return len(self._kept) == len(self)
        return bool((self._places[rows] >= 0).all())

    def fetch(self, rows: Ints) -> None:
        """Fetch these rows unless they are kept already, and with them every row that is expected."""
        if self._has(rows):
            return
        self.expect(rows)
        wanted, count = np.flatnonzero(self._places == _EXPECTED), len(self._kept)
        row_bytes = self._dtype.itemsize * self.shape[1]
        for number, block in enumerate(self._stream(lambda _: np.ascontiguousarray, wanted)):
            try:
                if number == 0:
                    self._file.seek(count * row_bytes)
                self._file.write(block.astype(self._dtype, copy=False).data)
                self._file.flush()
            except OSError as error:
                raise InputError(
                    f"the {len(wanted):,} rows that hints name need {format_bytes(len(wanted) * row_bytes)} of "
                    f"temporary disk space ({error.strerror}); set TMPDIR to a folder with room, or use fewer hints"
                ) from None
        self._kept = ArrayRows(np.memmap(self._file, self._dtype, "r", shape=(count + len(wanted), self.shape[1])))
        self._places[wanted] = np.arange(count, len(self._kept))


def within(rows: Ints | None, start: int, stop: int) -> tuple[slice, slice | Ints]:
    """Of the wanted rows (None is all), those from `start` to `stop`: their place among them, and from `start`."""
    if rows is None:
        return slice(start, stop), slice(None)
    first, last = map(int, np.searchsorted(rows, [start, stop]))
    return slice(first, last), slice(None) if last - first == stop - start else rows[first:last] - start

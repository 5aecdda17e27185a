"""One of the user's columns, as an encoder sees it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from sidemetric._data.typed.cells import as_text
from sidemetric._data.typed.column import Column
from sidemetric._data.typed.frames import index_of
from sidemetric._data.typed.whole import Whole
from sidemetric._support.errors import InputError
from sidemetric._support.types import Floats, Ints, Mask


class Field:
    """The cells of one column, as an `Encoder` is handed them. sidemetric makes these; ``len(field)`` counts the cells.

    Each method reads the cells one way. A few cells that cannot be read so are gaps, and a warning names the first. If
    most cannot, an InputError does. New cells are read by the training cells' decimal mark, date order and zone.

    Examples
    --------
    >>> import pandas as pd
    >>> import sidemetric as sm
    >>> @sm.register
    ... class Halved(sm.Encoder):
    ...     name = "halved"
    ...
    ...     def fit(self, field):
    ...         print(field.name, field.kind, field.numbers().tolist())
    ...         return {}
    ...
    ...     @classmethod
    ...     def transform(cls, field, state):
    ...         return field.numbers()[:, None] / 2
    >>> metric = sm.learn(pd.DataFrame({"depth": [1.5, 4.0, 2.5]}), [], encode={"depth": "halved"})
    depth number [1.5, 4.0, 2.5]
    """

    def __init__(self, whole: Whole, rows: Ints | None = None) -> None:
        self._whole, self._rows = whole, np.arange(len(whole.column)) if rows is None else rows
        self._is_whole = rows is None

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<Field {self.name!r}: {len(self):,} cells>"

    @property
    def name(self) -> str:
        """The column's name."""
        return self._whole.name

    @property
    def kind(self) -> str:
        """What it holds: "number", "category", "ordinal", "date", "text", "image", "vector", "id" or "empty"."""
        return self._whole.kind

    @property
    def order(self) -> list[str] | None:
        """The levels of an ordered categorical column, from the lowest; None for any other column."""
        return list(map(self._whole.spelled, self._whole.column.categories or ())) or None

    def numbers(self) -> Floats:
        """(n,): the cells as numbers, with NaN for a gap. A duration or a time of day is in hours."""
        return self._whole.numbers[self._rows]

    def days(self) -> Floats:
        """(n,): the cells as days since 1 January 1970 on the training column's clock, with NaN for a gap."""
        return self._whole.days[self._rows]

    def vectors(self) -> Floats:
        """(n, k): the cells as vectors, with a row of NaN for a gap. k is 0 if all the cells are gaps."""
        return self._whole.vectors[self._rows]

    def levels(self) -> tuple[list[str], Ints]:
        """The distinct cells as text, with "" for a gap, and the (n,) position of each cell among them."""
        levels, codes = self._whole.levels
        if self._is_whole:
            return levels.copy(), codes.copy()
        used, which = np.unique(codes[self._rows], return_inverse=True)
        return [levels[code] for code in used.tolist()], which

    def text(self) -> list[str]:
        """The cells as text, with "" for a gap."""
        levels, codes = self._whole.levels
        return [levels[code] for code in codes[self._rows].tolist()]

    def error(self, position: int, message: str) -> InputError:
        """An error to raise about the cell at this position. It names the user's own row and column."""
        return self._whole.error(int(self._rows[position]), message)

    def _gaps(self) -> Mask:
        if self.kind == "number":
            return np.asarray(np.isnan(self._whole.amounts)[self._rows])
        levels, codes = self._whole.levels
        return np.asarray(np.array([not level for level in levels])[codes[self._rows]])

    def take(self, rows: Ints) -> "Field":
        """The cells at these positions."""
        return Field(self._whole, self._rows[rows])

    def _as(self, name: str, reading: Mapping[str, Any] | None = None) -> "Field":
        """Under another name, and by the `reading` of a training column if one is given."""
        whole = self._whole
        return Field(
            Whole(name, whole.column, whole.stored if reading is None else reading),
            None if self._is_whole else self._rows,
        )


def of_values(name: str, values: Any) -> Field:
    """A pandas or polars series, an Arrow array or a sequence of Python values."""
    kind = None if index_of(values) is None else values.dtype
    is_text = getattr(kind, "name", None) == "str"
    if is_text and len(values) == 1:  # a lone query, for which each call to Arrow counts
        array = pa.array([values.values[0]], pa.string(), from_pandas=True)
    elif is_text or (isinstance(kind, np.dtype) and kind.kind in "biufM"):
        array = _as_arrow(name, pa.array(values.values, from_pandas=True))  # which skips pandas' slow accessors
    elif kind is not None and (categorical := getattr(values, "cat", None)) is not None:
        codes, levels = categorical.codes.to_numpy(), pa.array(of_values(name, categorical.categories).text(), "string")
        array = pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), levels, ordered=categorical.ordered)
    else:
        array = _as_arrow(name, values)
    return Field(Whole(name, Column.of(array)))


def _as_arrow(name: str, values: Any) -> Any:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        array = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        return array.storage if isinstance(array, pa.ExtensionArray) else array
    if hasattr(values, "to_arrow"):
        return values.to_arrow()
    import pandas as pd

    series = pd.Series(values)
    if series.dtype.kind == "c":
        raise InputError(f"column {name!r} holds complex numbers; give its real and imaginary parts a column each")
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.start_time
    try:
        array = pa.array(series.sparse.to_dense() if hasattr(series, "sparse") else series)
        if not isinstance(array.type, pa.BaseExtensionType):
            return _as_arrow(name, array)
    except (pa.ArrowException, OverflowError, TypeError):  # cells of several types
        pass
    return pa.array([as_text(None if gap else cell) for cell, gap in zip(series, series.isna(), strict=True)], "string")

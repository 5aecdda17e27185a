"""A table whose columns keep their own types, to be encoded."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from sidemetric._data.columns import match_columns, require_table
from sidemetric._data.open import stored
from sidemetric._data.rows import Rows
from sidemetric._data.typed.frames import frame_of, index_of, is_dask, loaded
from sidemetric._data.typed.masks import with_gaps
from sidemetric._support.errors import InputError
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Floats, Ints, Mask
from sidemetric._support.wording import option

if TYPE_CHECKING:
    from sidemetric._data.typed.field import Field


@dataclass(frozen=True)
class Fields:
    """Columns of `count` cells. Unless they are `named`, their names are their numbers."""

    fields: tuple["Field", ...]
    count: int
    named: bool = True
    index: Any = None

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)

    def take(self, rows: Ints) -> "Fields":
        """Just these rows. Their index holds the labels or numbers that they have here."""
        if len(rows) == self.count and (rows == np.arange(self.count)).all():
            return self if self.index is not None else replace(self, index=rows)
        index = rows if self.index is None else self.index[rows]
        return replace(self, fields=tuple(field.take(rows) for field in self.fields), count=len(rows), index=index)

    def gaps(self) -> Mask:
        """(columns, rows): which cells are empty."""
        return np.array([field._gaps() for field in self.fields])

    def renamed(self, names: Sequence[str]) -> "Fields":
        """The same columns under other names."""
        return replace(self, fields=tuple(field._as(name) for field, name in zip(self.fields, names, strict=True)))

    def readings(self) -> dict[str, Mapping[str, Any]]:
        """By name, how each column is read: its kind, decimal mark, unit, date order and zone, as JSON."""
        return {field.name: field._whole.reading for field in self.fields}

    def read_as(self, readings: Mapping[str, Mapping[str, Any]]) -> "Fields":
        """The same cells, read as those of a training table were. A column with no reading has the empty one."""
        return replace(self, fields=tuple(field._as(field.name, readings.get(field.name, {})) for field in self.fields))

    def with_numbers(self, place: int, values: Floats) -> "Fields":
        """With other cells in one column."""
        from sidemetric._data.typed.field import of_values

        field = of_values(self.fields[place].name, values)
        return replace(self, fields=(*self.fields[:place], field, *self.fields[place + 1 :]))

    def only(self, names: Sequence[str]) -> "Fields":
        """These columns, in this order."""
        if tuple(names) == self.names and len(set(names)) == len(names):
            return self
        return replace(self, fields=tuple(self.fields[place] for place in match_columns(self.names, names)))


def open_fields(X: Any) -> Fields:
    """The user's items, which are loaded into memory."""
    from sidemetric._data.typed.field import of_values

    if isinstance(X, Fields):
        return X
    if isinstance(X, Rows) and not X.is_sparse:
        X = X.take(np.arange(len(X)))
    if sparse.issparse(X) or isinstance(X, Rows):
        raise InputError(f"{option('encode')} is for tables, such as a DataFrame, and not for a sparse matrix")
    if (dataset := stored(X)) is not None:
        cure = "pass a data set of just its numeric columns, which is read in blocks, or a sample"
        require_memory(24 * dataset.count_rows() * len(dataset.schema), "loading this table to encode it", cure)
        X = X if isinstance(X, str | os.PathLike) else dataset.to_table()
    X = loaded(X)
    if (frame := frame_of(X)) is not None:
        require_table(frame.shape)
        fields = tuple(of_values(str(name), cells) for name, cells in frame.items())
        return Fields(fields, len(frame), index=index_of(X))
    X = with_gaps(X)
    array = np.asarray(X) if hasattr(X, "__array__") else np.array(X, dtype=object)
    require_table(array.shape)
    return Fields(tuple(of_values(str(j), column) for j, column in enumerate(array.T)), len(array), named=False)


def head(X: Any, count: int) -> tuple[Fields | None, bool]:
    """A table's first rows if it can be read in blocks, or else all of it, and whether it is all. None for a matrix."""
    if (dataset := stored(X)) is not None:
        from sidemetric._data.parquet import first_rows

        return open_fields(first_rows(dataset, count)), False
    if is_dask(X) and X.ndim == 2 and hasattr(X, "head"):
        return open_fields(X.partitions[0].map_partitions(lambda part: part[:count]).compute()), False
    is_table = isinstance(X, Fields | str | os.PathLike) or frame_of(X) is not None
    return open_fields(X) if is_table else None, is_table

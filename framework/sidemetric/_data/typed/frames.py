"""Frames of any library as pandas frames, and their values as numpy arrays in which no value has changed.

Only this module tells one frame library from another, and it asks narwhals.
"""

import os
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
from numpy.typing import NDArray

from sidemetric._data.columns import NotNumbersError, not_numbers
from sidemetric._support.errors import InputError
from sidemetric._support.types import Floats


def frame_of(X: Any) -> Any:
    """A table that is in memory, of any frame library, as a pandas DataFrame. None for anything else."""
    if nw.dependencies.is_pandas_dataframe(X):
        return X
    if nw.dependencies.is_polars_lazyframe(X):
        raise InputError("the items are a lazy frame; pass X.collect()")
    if not isinstance(frame := nw.from_native(X, eager_only=True, pass_through=True), nw.DataFrame):
        return None
    import pandas as pd
    import pyarrow as pa

    table = frame.to_arrow()
    # Arrow's own types keep a long integer exact beside a gap. Floats are the same in numpy, and quicker there.
    return table.to_pandas(types_mapper=lambda kind: None if pa.types.is_floating(kind) else pd.ArrowDtype(kind))


def index_of(values: Any) -> Any:
    """The labels of a frame's or a series' rows; None if its library has none."""
    is_pandas = nw.dependencies.is_pandas_like_series(values) or nw.dependencies.is_pandas_like_dataframe(values)
    return values.index if is_pandas else None


def is_dask(X: Any) -> bool:
    """Whether X is a Dask array, frame or series."""
    return hasattr(type(X), "__dask_graph__") and hasattr(type(X), "ndim")


def loaded(values: Any) -> Any:
    """A path, a Dask frame or series, or an Arrow table, as the pandas object that it stands for; the rest as it is."""
    if isinstance(values, str | os.PathLike):
        from sidemetric._data.files.read import read_table

        return read_table(values)
    if is_dask(values) and hasattr(values, "index"):
        return values.compute()
    return values.to_pandas() if nw.dependencies.is_pyarrow_table(values) else values


def frame_values(frame: Any, *, lenient: bool = False) -> NDArray[Any]:
    """A pandas frame of numbers as a matrix, with NaN for null. If `lenient`, text that is a number counts."""
    dtypes = list(frame.dtypes)
    plain = {dtype: isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(dtypes)}
    # Columns that numpy can hold as they are come in one call, which is all the work for most frames.
    at_once = np.array([plain[dtype] for dtype in dtypes], dtype=bool)
    if at_once.all():
        return np.asarray(frame.to_numpy(np.result_type(*plain)))
    values, names = np.empty(frame.shape, order="F"), [str(name) for name in frame.columns]
    if at_once.any():
        values[:, at_once] = frame_values(frame.iloc[:, at_once])
    for position in np.flatnonzero(~at_once).tolist():
        values[:, position] = _series_values(frame.iloc[:, position], names[position], lenient)
    return values


def _series_values(series: Any, name: str, lenient: bool) -> Floats:
    import pyarrow as pa

    from sidemetric._data.typed.column import Column

    if isinstance(series.dtype, np.dtype) and series.dtype == object:
        return object_values(series.to_numpy(na_value=None, copy=True)[:, None], [name], lenient=lenient)[:, 0]
    if hasattr(series, "sparse"):
        return np.asarray(series, dtype=float)
    if series.dtype.kind == "c" or (series.dtype == "category" and not lenient):
        raise not_numbers(name, series.dtype)
    column = Column.of(pa.array(series))
    if column.is_text and lenient:
        return object_values(np.array(column.array.to_pylist(), dtype=object)[:, None], [name], lenient=True)[:, 0]
    if not column.typed or (column.categories is not None and not lenient):
        raise not_numbers(name, series.dtype)
    return column.numbers()[0]


def object_values(array: NDArray[Any], names: Sequence[str] | None = None, *, lenient: bool = False) -> Floats:
    """A matrix of Python values as floats, with NaN for None. If `lenient`, text that `float` reads counts."""

    def counts(kind: type) -> bool:
        return lenient if issubclass(kind, str | bytes) else kind is type(None) or hasattr(kind, "__float__")

    kinds = set(map(type, array.flat))
    wrong = {kind for kind in kinds if issubclass(kind, complex | np.datetime64 | np.timedelta64) or not counts(kind)}
    if not wrong:
        try:
            return array.astype(float)
        except (TypeError, ValueError):
            pass
    (row, column), cell = next(each for each in np.ndenumerate(array) if type(each[1]) in wrong or _fails(each[1]))
    name = names[column] if names else column
    raise NotNumbersError(
        f"row {row}, column {name!r} holds {str(cell)!r}, not a number; leave the column out or convert it"
    )


def _fails(cell: Any) -> bool:
    try:
        float(0 if cell is None else cell)
    except (TypeError, ValueError):
        return True
    return False


def reindexed(values: Any, index: Any) -> NDArray[Any]:
    """A pandas object's values in the order of `index`, with NaN for a label that it lacks."""
    array = np.asarray(values.reindex(index))
    return np.asarray(values.astype(object).reindex(index)) if _may_be_rounded(array) else array


def _may_be_rounded(array: NDArray[Any]) -> bool:
    return array.dtype.kind == "f" and bool((np.abs(array) >= np.float64(2**53)).any())


def exact_array(values: Any) -> NDArray[Any]:
    """`np.asarray`, but as Python objects where that would round long integers, as it does beside a gap or a float."""
    array = np.asarray(values)
    if isinstance(values, np.ndarray) or not _may_be_rounded(array):
        return array
    if hasattr(values, "astype"):
        values = values.astype(object)
    elif not isinstance(values, list | tuple):
        import pyarrow as pa

        typed = nw.from_native(
            pa.chunked_array([values]) if isinstance(values, pa.Array) else values, allow_series=True, pass_through=True
        )
        values = typed.rows() if isinstance(typed, nw.DataFrame) else typed
    cells = np.array(values.to_list() if hasattr(values, "to_list") else values, dtype=object)
    cells[np.isnan(array)] = None
    return cells if any(isinstance(cell, Integral) for cell in cells.flat) else array

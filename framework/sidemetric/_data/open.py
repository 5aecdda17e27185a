"""Recognising what the user passed as items."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sidemetric._data.array import ArrayRows
from sidemetric._data.columns import match_columns, require_real, require_table
from sidemetric._data.rows import Rows
from sidemetric._data.sparse import SparseRows
from sidemetric._data.typed.frames import frame_values, object_values
from sidemetric._data.typed.masks import with_gaps
from sidemetric._support.errors import InputError


def open_rows(X: Any, columns: Sequence[str] | None = None) -> Rows:
    """Wrap the user's items. From a table with column names, take just `columns`, in that order, if they are given."""
    if isinstance(X, Rows):
        return X
    if sparse.issparse(X):
        return SparseRows(X)
    library = type(X).__module__.partition(".")[0]
    if isinstance(X, str | os.PathLike) or (library == "pyarrow" and _is_arrow_table(X)):
        from sidemetric._data.parquet import ParquetRows

        return ParquetRows(X, columns)
    if library in ("dask", "dask_expr") and hasattr(type(X), "ndim"):
        from sidemetric._data.dask import DaskRows

        return DaskRows(X, columns)
    if library == "polars" and hasattr(X, "collect"):
        raise InputError("the items are a lazy frame; pass X.collect()")
    if is_frame(X):
        return _from_data_frame(X, columns)
    return ArrayRows(_as_matrix(X))


def is_frame(X: Any) -> bool:
    """Whether X is a pandas or polars frame, or like one."""
    return hasattr(X, "columns") and hasattr(X, "to_numpy")


def _is_arrow_table(X: Any) -> bool:
    """Whether a pyarrow object has named columns and, unlike a stream, can be read more than once."""
    import pyarrow.dataset

    return isinstance(X, pyarrow.dataset.Dataset | pyarrow.Table | pyarrow.RecordBatch)


def _from_data_frame(table: Any, columns: Sequence[str] | None) -> Rows:
    positions = match_columns(table.columns, columns)
    is_pandas = hasattr(table, "iloc")
    if positions != list(range(table.shape[1])):
        table = table.iloc[:, positions] if is_pandas else table[:, positions]
    names = tuple(str(name) for name in table.columns)
    require_table(table.shape)
    return ArrayRows(frame_values(table), names, table.index if is_pandas else None)


def _as_matrix(X: Any) -> NDArray[Any]:
    X = with_gaps(X)
    try:
        array = X if isinstance(X, np.memmap) else np.asarray(X)
    except ValueError:
        raise InputError("the rows of the items differ in length; give every row the same columns") from None
    require_table(array.shape)
    if array.dtype.kind not in "OUS":
        require_real(array.dtype)
        return array
    return object_values(array)

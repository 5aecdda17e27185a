"""Recognising what the user passed as items."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidemetric._rows.array import ArrayRows
from sidemetric._rows.rows import Rows
from sidemetric._support.errors import InputError, did_you_mean, listed


def open_rows(X: Any, columns: Sequence[str] | None = None) -> Rows:
    """Wrap the user's items. From a table with column names, take just `columns`, in that order, if they are given."""
    if isinstance(X, Rows):
        return X
    if hasattr(X, "columns") and hasattr(X, "to_numpy"):
        return _from_data_frame(X, columns)
    return ArrayRows(_as_matrix(X))


def match_columns(present: Sequence[Any], wanted: Sequence[str] | None) -> list[int]:
    """The positions of the wanted column names among those present; all positions if none are asked for."""
    names = [str(name) for name in present]
    wanted = names if wanted is None else wanted
    counts = Counter(names)
    if doubled := [name for name in wanted if counts[name] > 1]:
        raise InputError(f"two columns are named {doubled[0]!r}; rename one")
    if missing := [name for name in wanted if name not in counts]:
        hint = did_you_mean(missing[0], set(names) - set(wanted))
        raise InputError(f"the metric needs columns that are missing here: {listed(map(repr, missing))}{hint}")
    position = {name: number for number, name in enumerate(names)}
    return [position[name] for name in wanted]


def _from_data_frame(table: Any, columns: Sequence[str] | None) -> Rows:
    positions = match_columns(table.columns, columns)
    is_pandas = hasattr(table, "iloc")
    if positions != list(range(table.shape[1])):
        table = table.iloc[:, positions] if is_pandas else table[:, positions]
    names = tuple(str(name) for name in table.columns)
    for name, dtype in zip(names, table.dtypes, strict=True):
        if is_pandas:
            numeric = dtype.kind in "biuf" or dtype == np.dtype(object)
        else:
            numeric = dtype.is_numeric() or dtype.to_python() is bool
        if not numeric:
            raise InputError(f"column {name!r} holds {dtype}, not numbers; leave it out or encode it as numbers")
    array = table.to_numpy()
    if is_pandas and array.dtype == object:
        array = np.where(table.isna(), np.nan, array)
    return ArrayRows(_as_matrix(array, names), names, table.index if is_pandas else None)


def _as_matrix(X: Any, columns: Sequence[str] | None = None) -> NDArray[Any]:
    if np.ma.is_masked(X):
        X = X.astype(float).filled(np.nan)
    try:
        array = X if isinstance(X, np.memmap) else np.asarray(X)
    except ValueError:
        raise InputError("the rows of the items differ in length; give every row the same columns") from None
    if array.ndim != 2:
        cure = "; use X.reshape(-1, 1) for one column or X.reshape(1, -1) for one item" if array.ndim == 1 else ""
        raise InputError(f"the items must be a table of rows × columns, not of shape {array.shape}{cure}")
    if array.shape[1] == 0:
        raise InputError("the items have no columns; give at least one column of numbers")
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind not in "OUS":
        raise InputError(f"the items hold {array.dtype}; convert them to real numbers")
    for (row, column), cell in np.ndenumerate(array):
        if cell is not None and (isinstance(cell, str | bytes | complex) or not hasattr(cell, "__float__")):
            name = columns[column] if columns else column
            raise InputError(
                f"row {row}, column {name!r} holds {str(cell)!r}, not a number; leave the column out or convert it"
            )
    return array.astype(float)

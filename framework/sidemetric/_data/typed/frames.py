"""pandas and polars objects, and arrays of Python values, as numpy arrays in which no value has changed."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidemetric._data.columns import NotNumbersError, not_numbers
from sidemetric._support.types import Floats


def frame_values(frame: Any, *, lenient: bool = False) -> NDArray[Any]:
    """A frame of numbers as a matrix, with NaN for null. If `lenient`, text and categories that are numbers count."""
    is_pandas, dtypes = hasattr(frame, "iloc"), list(frame.dtypes)
    cells = frame.iloc if is_pandas else frame
    if is_pandas:
        plain = {dtype: isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(dtypes)}
    else:
        plain = {dtype: dtype.is_float() or dtype.is_integer() for dtype in set(dtypes)}
    # Columns that numpy can hold as they are come in one call, which is all the work for most frames.
    at_once = np.array([plain[dtype] for dtype in dtypes], dtype=bool)
    if at_once.all():
        return np.asarray(frame.to_numpy(np.result_type(*plain)) if is_pandas else frame.to_numpy())
    values, names = np.empty(frame.shape, order="F"), [str(name) for name in frame.columns]
    if at_once.any():
        values[:, at_once] = frame_values(cells[:, np.flatnonzero(at_once).tolist()])
    for position in np.flatnonzero(~at_once).tolist():
        values[:, position] = _series_values(cells[:, position], names[position], lenient)
    return values


def _series_values(series: Any, name: str, lenient: bool) -> Floats:
    import narwhals.stable.v1 as nw

    from sidemetric._data.typed.column import Column

    if isinstance(series.dtype, np.dtype) and series.dtype == object:
        return object_values(series.to_numpy(na_value=None, copy=True)[:, None], [name], lenient=lenient)[:, 0]
    if hasattr(series, "sparse"):
        return np.asarray(series, dtype=float)
    typed = nw.from_native(series, series_only=True)
    if (typed.dtype in (nw.Categorical, nw.Enum, nw.String) and not lenient) or str(series.dtype).startswith("complex"):
        raise not_numbers(name, series.dtype)
    column = Column.of(typed.to_arrow())
    if column.is_text:
        return object_values(np.array(column.array.to_pylist(), dtype=object)[:, None], [name], lenient=lenient)[:, 0]
    if not column.typed:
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


def loaded(values: Any) -> Any:
    """A Dask frame or series, or an Arrow table, as the pandas object that it stands for; anything else as it is."""
    if hasattr(type(values), "dask") and hasattr(values, "index"):
        return values.compute()
    is_arrow_table = type(values).__module__.startswith("pyarrow") and hasattr(values, "column_names")
    return values.to_pandas() if is_arrow_table else values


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
    if hasattr(values, "astype"):  # pandas
        values = values.astype(object)
    elif not isinstance(values, list | tuple):
        import narwhals.stable.v1 as nw
        import pyarrow as pa

        typed = nw.from_native(
            pa.chunked_array([values]) if isinstance(values, pa.Array) else values, allow_series=True, pass_through=True
        )
        values = typed.rows() if isinstance(typed, nw.DataFrame) else typed
    cells = np.array(values.to_list() if hasattr(values, "to_list") else values, dtype=object)
    cells[np.isnan(array)] = None
    return cells if any(isinstance(cell, Integral) for cell in cells.flat) else array

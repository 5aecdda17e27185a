"""Rows with their labels, cells and points. An index holds its table so, and reads queries the same way."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like
from scipy import sparse

from sidemetric._data.open import stored
from sidemetric._data.table.headings import free_heading
from sidemetric._data.typed.field import of_values
from sidemetric._data.typed.frames import frame_of, loaded
from sidemetric._model.metric import Metric, model_of
from sidemetric._steps.directions import Vectors
from sidemetric._steps.embedder import EmbeddedColumn, embedding
from sidemetric._support.errors import InputError, did_you_mean, listed
from sidemetric._support.memory import require_memory
from sidemetric._support.nearest import Searchable
from sidemetric._support.types import Ints, Matrix

T = TypeVar("T")

# Beside its cells, a row of a result takes so many bytes while it is found. A few are not worth measuring.
_FOUND_BYTES, _ALWAYS_FIT = 120, 10_000


@dataclass(frozen=True, eq=False)
class EmbeddedTable:
    """`items` is what the metric reads, and `cells` a DataFrame on the rows' labels.

    For a frame the two are one. A matrix, or a data set that stays on disk, has cells with no columns.
    `vectors` are those of each column that a pretrained model reads.
    """

    items: Any
    cells: Any
    points: Matrix
    vectors: tuple[Vectors, ...]
    _kept: dict[Any, Any] = field(default_factory=dict, init=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return EmbeddedTable, (self.items, self.cells, self.points, self.vectors)

    @classmethod
    def of(cls, metric: Metric, given: Any) -> Self:
        """Embed a table, a file, or one row as a Series or a mapping."""
        items = _opened(given)
        points: Any = metric.transform(items)
        points = sparse.csr_array(points) if sparse.issparse(points) else np.asarray(points)
        cells = items if isinstance(items, pd.DataFrame) else pd.DataFrame(index=pd.RangeIndex(points.shape[0]))
        return cls(items, cells, points, tuple(column.vectors() for column in _embedded_columns(metric, items)))

    def remembered(self, metric: Metric) -> AbstractContextManager[None]:
        """Within the block, these rows can be encoded again without the pretrained model, and without their files."""
        known: dict[Any, tuple[str, dict[str, Vectors]]] = {}
        for (cells, embedder, state), vectors in zip(_embedded_columns(metric, self.items), self.vectors, strict=False):
            own = known.setdefault((type(embedder), embedder.model), (state["fingerprint"], {}))[1]
            own.update(zip(cells.text(), vectors, strict=True))
        return embedding(known=known)

    def __len__(self) -> int:
        return len(self.cells)

    def kept(self, key: Any, make: Callable[[], T]) -> T:
        """What `make` works out from these rows. They never change, so it runs only once for a key."""
        if key not in self._kept:
            self._kept[key] = make()
        result: T = self._kept[key]
        return result

    @property
    def searchable(self) -> Searchable:
        """The points, for the neighbour search."""
        return self.kept("searchable", lambda: Searchable(self.points))

    def items_at(self, rows: Ints) -> Any:
        """The items at these positions, in memory."""
        if self.items is self.cells:
            return self.cells.iloc[rows]
        if (dataset := stored(self.items)) is not None:
            return dataset.take(rows).to_pandas()
        return self.items[rows] if sparse.issparse(self.items) else np.asarray(self.items[rows])

    def take(self, rows: Ints) -> "EmbeddedTable":
        """The rows at these positions."""
        cells, vectors = self.cells.iloc[rows], tuple(each[rows] for each in self.vectors)
        items = cells if self.items is self.cells else self.items_at(rows)
        return EmbeddedTable(items, cells, self.points[rows], vectors)

    def joined(self, more: "EmbeddedTable", labels: Any) -> "EmbeddedTable":
        """These rows and then those, which get these labels."""
        own, new = (each.items_at(np.arange(len(each))) for each in (self, more))
        if isinstance(own, pd.DataFrame) != isinstance(new, pd.DataFrame):
            raise InputError("one of the index and the new rows is a frame and the other a matrix; give the same kind")
        cells = _stacked(self.cells, more.cells.set_axis(labels.set_names(self.cells.index.names)))
        items, vectors = cells if self.items is self.cells else _stacked(own, new), (self.vectors, more.vectors)
        return EmbeddedTable(items, cells, _stacked(self.points, more.points), tuple(map(_stacked, *vectors)))

    def column(self, name: Any, role: str, whose: str = "the table") -> Any:
        """The cells of the column that the user named for this role."""
        known = list(self.cells.columns)
        if name not in known:
            cure = f"use one of {listed(known)}" if known else "give a frame with named columns"
            raise InputError(f"{role} names {name!r}, which is no column of {whose}{did_you_mean(name, known)}; {cure}")
        return self.cells[name]

    def per_row(self, values: Any, role: str) -> Any:
        """A Series with a value for each row. A Series goes by its labels, unless it has only row numbers."""
        labels = self.cells.index
        if isinstance(values, pd.Series) and values.index.equals(labels):
            return values
        if isinstance(values, pd.Series) and values.index.is_unique:
            is_numbered = values.index.equals(pd.RangeIndex(len(labels)))
            if labels.isin(values.index).all() or (not is_numbered and values.index.isin(labels).all()):
                return values.reindex(labels)
            if not is_numbered:
                stray = values.index[~values.index.isin(labels)].tolist()[0]
                raise InputError(f"{role} has the label {stray!r}, which the table lacks; give it the table's labels")
        if np.ndim(values) != 1 or len(values) != len(labels):
            raise InputError(f"{role} has shape {np.shape(values)}; give one value for each of {len(labels):,} rows")
        return pd.Series(values).set_axis(labels)

    def positions(self, rows: Any, role: str) -> Ints:
        """The positions, in order, of the rows that a mask, some labels or one label names."""
        if np.ndim(rows) > 1 and not isinstance(self.cells.index, pd.MultiIndex):
            raise InputError(f"{role} is a table; give its rows' labels, such as {role}.index, or a mask")
        named = (
            rows
            if isinstance(rows, pd.Series | pd.Index | np.ndarray)
            else list(rows)
            if is_list_like(rows)
            else [rows]
        )
        kind = infer_dtype(named, skipna=True)
        if kind == "boolean" or (
            kind == "integer" and len(named) == len(self) > 2 and pd.Index(named).isin([0, 1]).all()
        ):
            return np.flatnonzero(self.per_row(rows, role).astype("boolean").fillna(False))
        found = self.cells.index.get_indexer(named)
        for label in pd.Index(named)[found < 0][:1].tolist():
            hint = did_you_mean(label, self.cells.index[:100_000]) if self.cells.index.dtype.kind == "O" else ""
            raise InputError(f"{role} names the row {label!r}, which is not in the index{hint}")
        return np.unique(found)

    def require_room(self, count: int, cure: str) -> None:
        """Refuse a result of so many `described` rows if it would not fit in memory."""
        if count > _ALWAYS_FIT:
            cells = self.cells.iloc[:: len(self) // 1000 + 1]
            size = cells.memory_usage(index=False, deep=True).sum() / max(1, len(cells))
            require_memory(count * (_FOUND_BYTES + size), f"a result of {count:,} rows", cure)

    def described(self, rows: Ints, columns: Mapping[str, Any]) -> Any:
        """A frame of these columns, and then the rows' cells. A cell whose name is taken gets "neighbor_" before it."""
        arrays = self.kept("arrays", lambda: [_array_of(cells) for _, cells in self.cells.items()])
        # Put together from arrays, which takes a third of the time that joining two frames does.
        cells = (pd.Series(each[rows], dtype=object) if each.dtype == object else each.take(rows) for each in arrays)
        frame = pd.DataFrame(dict(enumerate([*columns.values(), *cells])), copy=False)
        frame.columns = self.kept(
            ("headings", *columns), lambda: _headings(list(columns), list(self.cells.columns))
        ).copy()
        return frame

    def labels(self, rows: Ints) -> Any:
        """The labels at these positions."""
        return self.cells.index.to_flat_index().take(rows)


def _array_of(cells: Any) -> Any:
    return cells.to_numpy() if isinstance(cells.dtype, np.dtype) else cells.array


def _headings(first: list[str], names: list[Any]) -> Any:
    for place in (place for place, name in enumerate(names) if name in first):
        names[place] = free_heading(f"neighbor_{names[place]}", names)
    return pd.Index(first + names, tupleize_cols=False)


def _embedded_columns(metric: Metric, items: Any) -> list[EmbeddedColumn]:
    model = model_of(metric)
    return model.open(items).embedded_columns() if model.encoding.embeddings else []


def _opened(given: Any) -> Any:
    """A frame of any library as a pandas frame of our own, which the user's later edits do not reach."""
    if isinstance(given, pd.Series | Mapping):
        return pd.DataFrame([given])
    if (frame := frame_of(loaded(given))) is not None:
        return frame.copy()
    if sparse.issparse(given):
        return sparse.csr_array(given, copy=True)
    if isinstance(given, list | tuple):
        return pd.DataFrame(given).to_numpy()
    return given.copy() if isinstance(given, np.ndarray) and not isinstance(given, np.memmap) else given


def _stacked(first: Any, second: Any) -> Any:
    if not isinstance(first, pd.DataFrame):
        if sparse.issparse(first):
            return sparse.vstack([first, sparse.csr_array(second)], format="csr")
        return np.vstack([first, second.toarray() if sparse.issparse(second) else second])
    second = second.copy()
    for name in first.columns.intersection(second.columns):
        second[name] = _retyped(second[name], first[name])
    both = pd.concat([first, second])
    # pandas gives up a column's type where the new cells have another. Classes must stay classes, and dates dates.
    for name, kind in first.dtypes.items():
        if isinstance(kind, pd.CategoricalDtype):
            levels = kind.categories.union(pd.Index(both[name].dropna().unique().tolist()), sort=False)
            both[name] = pd.Categorical(both[name], levels, kind.ordered)
    return both.infer_objects()


def _retyped(cells: Any, like: Any) -> Any:
    """New cells as the table's column holds its own, where one of the two is text and the other is not."""
    is_text = [infer_dtype(each, skipna=True) in ("string", "mixed", "mixed-integer") for each in (like, cells)]
    if is_text[0] == is_text[1] or like.dtype == "category":
        return cells
    read = of_values(str(cells.name), cells)
    if is_text[0]:
        return [cell or None for cell in read.text()]
    if like.dtype.kind == "M":
        days = pd.to_datetime(np.round(read.days() * 86_400_000), unit="ms")
        return days.tz_localize(getattr(like.dtype, "tz", None))
    return read.numbers() if like.dtype.kind in "iuf" else cells

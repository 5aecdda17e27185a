"""A table whose columns are all numbers. Each is a feature as it stands, so it can stay on disk or on a cluster."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import add
from typing import Any

import numpy as np
from scipy import sparse

from sidemetric._data.array import ArrayRows
from sidemetric._data.columns import NotNumbersError
from sidemetric._data.fields import Fields, open_fields
from sidemetric._data.mapped import MappedRows
from sidemetric._data.open import open_rows
from sidemetric._data.rows import Rows, column_name
from sidemetric._data.sparse import SparseRows
from sidemetric._steps.chain import Chain
from sidemetric._steps.choice import IGNORE
from sidemetric._steps.features import Encoding, Features
from sidemetric._steps.moments import GapError, means_and_spreads
from sidemetric._steps.projection import Projection
from sidemetric._steps.wild import Wild, tamed, wild_in_rows
from sidemetric._support.errors import InputError
from sidemetric._support.linalg import dense
from sidemetric._support.types import Block, Floats, Ints, Mask

# The square of a larger coordinate could overflow.
_LARGEST = 1e140


@dataclass(frozen=True, eq=False)
class Numbers(Encoding):
    """The `kept` columns of a table of `count`. A missing number counts as its column's training mean."""

    name = "numbers"
    is_linear = True

    columns: tuple[str, ...] | None
    count: int
    kept: Ints
    means: Floats
    readings: Mapping[str, Any]

    @classmethod
    def fitted(cls, rows: Rows) -> Features:
        """The features of all the columns."""
        count = rows.shape[1]
        return cls(rows.columns, count, np.arange(count), np.zeros(count), {})._fitted_to(rows)

    @classmethod
    def of_table(cls, X: Any, names: tuple[str, ...], judged: Fields, ignored: Collection[str]) -> Features:
        """The features of a table with these columns. `judged` holds the first cells of any that are in doubt."""
        kept = np.flatnonzero([name not in ignored for name in names])
        readings = {name: own for name, own in judged.readings().items() if name not in ignored and len(own) > 1}
        return cls(names if judged.named else None, len(names), kept, np.zeros(len(kept)), readings)._fitted_to(X)

    def _fitted_to(self, X: Any) -> Features:
        return _Features(self, self._stored(X)).refitted()

    @property
    def kinds(self) -> dict[str, str]:
        names = list(map(str, self.names(range(self.count))))
        return dict.fromkeys(names, IGNORE) | {names[place]: "number" for place in self.kept}

    @property
    def is_plain(self) -> bool:
        return self.width == self.count and not self.readings

    @cached_property
    def blocks(self) -> Ints:
        return np.arange(len(self.kept))

    @cached_property
    def sources(self) -> Any:
        return sparse.csr_array((np.ones(self.width), (self.blocks, self.kept)), (self.width, self.count))

    def transform(self, rows: Block) -> Block:
        if rows.dtype.kind != "f" or not np.isnan(rows.data if sparse.issparse(rows) else rows).any():
            return rows
        if not sparse.issparse(rows):
            return np.where(np.isnan(rows), self.means, rows)
        filled = np.where(np.isnan(rows.data), self.means[rows.indices], rows.data)
        return sparse.csr_array((filled, rows.indices, rows.indptr), rows.shape)

    def open(self, X: Any) -> Features:
        return X if isinstance(X, Features) and X.encoding is self else _Features(self, self._stored(X))

    def embedded(self, X: Any, chain: Chain) -> Any:
        rows, step = self._stored(X), chain.steps[0]
        if rows.is_sparse and len(chain.steps) == 1 and isinstance(step, Projection) and step.keeps_zeros:
            _require_bounded(whole := rows.take(np.arange(len(rows))), 0, rows.columns)
            return step.transform(self.transform(sparse.csr_array(whole)))
        return rows.map_rows(Chain((self, chain)).transform, chain.width, check=_require_bounded)

    def empty_row(self) -> Block:
        return self.means.reshape(1, self.sources.shape[0])

    def _stored(self, X: Any) -> Rows:
        """The kept columns, with their gaps."""
        if isinstance(X, _Features):
            return X.stored
        wanted = self.columns and tuple(self.columns[place] for place in self.kept)
        try:
            rows = None if isinstance(X, Fields) else open_rows(X, wanted)
        except NotNumbersError:  # but text may spell them
            rows = None
        if rows is None:
            return self._spelled(open_fields(X), wanted)
        if rows.columns and wanted:
            return rows if rows.columns == wanted else _picked(rows, list(map(rows.columns.index, wanted)))
        self.require_count(rows.shape[1])
        return rows if self.width == self.count else _picked(rows, self.kept)

    def _spelled(self, table: Fields, wanted: tuple[str, ...] | None) -> Rows:
        if not (table.named and wanted):
            self.require_count(len(table.fields))
            table = table.renamed(list(self.kinds))
        table = table.only([str(name) for name in self.names(self.kept)]).read_as(self.readings)
        return ArrayRows(np.column_stack([field.numbers() for field in table.fields]), wanted, table.index)


def _picked(rows: Rows, places: Any) -> Rows:
    names = rows.columns and tuple(rows.columns[place] for place in places)
    return MappedRows(rows, lambda block: block[:, places], len(places), thread_safe=True, columns=names)


def _require_bounded(block: Block, start: int, columns: tuple[str, ...] | None) -> None:
    cells = block.data if sparse.issparse(block) else block
    if (
        cells.dtype.kind == "f"
        and cells.size
        and max(-np.fmin.reduce(cells, None), np.fmax.reduce(cells, None)) > np.float64(_LARGEST)
    ):
        row, column = np.argwhere(np.abs(dense(block), dtype=float) > _LARGEST)[0]
        where = f"row {start + row}, column {column_name(columns, column)!r}"
        raise InputError(
            f"{where} is infinite (inf) or beyond {_LARGEST:g}; correct or empty the cell", row=start + row
        )


@dataclass(frozen=True, eq=False)
class _Features(Features):
    encoding: Numbers
    stored: Rows

    def __len__(self) -> int:
        return len(self.stored)

    def refitted(self) -> "_Features":
        """With the means of these rows."""
        try:
            means = (moments := means_and_spreads(self.stored))[0]
        except GapError:
            sums, counts = self.stored.fold(lambda _: _known_sums, add)
            return _Features(replace(self.encoding, means=sums / np.maximum(counts, 1)), self.stored)
        features = _Features(replace(self.encoding, means=means), self.stored)
        vars(features)["_read"] = self.stored, moments
        return features

    @cached_property
    def _read(self) -> tuple[Rows, tuple[Floats, Floats] | None]:
        """The rows without gaps, and their moments if the pass that looked for gaps gave them."""
        rows, fill = self.stored, self.encoding.transform
        with suppress(GapError):
            if len(rows) > 1:
                return rows, means_and_spreads(rows)
        if rows.wide_sparse:
            return SparseRows(fill(rows.take(np.arange(len(rows)))), rows.index), None
        return MappedRows(rows, fill, rows.shape[1], thread_safe=True, columns=rows.columns), None

    @property
    def rows(self) -> Rows:
        return self._read[0]

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        return self._read[1] or means_and_spreads(self.rows)

    def select(self, rows: Ints, *, refit: bool = False) -> Features:
        chosen = _Features(self.encoding, self.stored.select(rows))
        return chosen.refitted() if refit else chosen

    def wild(self) -> list[Wild]:
        found = wild_in_rows(self.rows, self.moments[1])
        return [replace(wild, column=int(self.encoding.kept[wild.column])) for wild in found]

    def tamed(self, found: list[Wild]) -> Features:
        own, rows = [replace(wild, column=self._place(wild.column)) for wild in found], self.stored
        mended = MappedRows(rows, partial(tamed, own), rows.shape[1], thread_safe=True, columns=rows.columns)
        return _Features(self.encoding, mended).refitted()

    def cells(self, column: int) -> Callable[[int], Any]:
        def cell(row: int) -> Any:
            value = self.stored.take(np.array([row]))[0, self._place(column)].item()
            return None if value != value else value

        return cell

    def values(self, rows: Ints, *, levels: bool = True) -> tuple[Floats, Mask]:
        return dense(self.stored.take(rows)).astype(float), np.ones(self.encoding.width, dtype=bool)

    def _place(self, column: int) -> int:
        return int(np.searchsorted(self.encoding.kept, column))


def _known_sums(block: Block) -> Floats:
    known = np.isfinite(cells := dense(block))
    return np.array([cells.sum(axis=0, dtype=float, where=known), known.sum(axis=0)])

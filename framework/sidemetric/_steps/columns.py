"""A table with categories, dates or text. Each column's encoder gives a block of features."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from sidemetric._data.fields import Fields, open_fields
from sidemetric._data.pieces import by_pieces
from sidemetric._data.rows import Rows
from sidemetric._registry.plugin import name_of
from sidemetric._registry.registry import name_or_instance
from sidemetric._steps.chain import Chain
from sidemetric._steps.choice import IGNORE
from sidemetric._steps.embedder import EmbeddedColumn, Embedder
from sidemetric._steps.encoder import Encoder
from sidemetric._steps.features import Encoding, Features
from sidemetric._steps.step import Step
from sidemetric._steps.wild import Wild, sampled_rows, wild_in
from sidemetric._support.blocks import row_blocks
from sidemetric._support.errors import InputError, PluginError
from sidemetric._support.memory import require_memory
from sidemetric._support.sparse import side_by_side
from sidemetric._support.types import Block, Floats, Ints, Mask, Matrix

if TYPE_CHECKING:
    from sidemetric._data.typed.field import Field

# Up to this many dense features, the table is encoded once, whole.
_WHOLE_CELLS = 2**26
_ROWS_AT_ONCE, _FEW_ROWS = 10_000, 100


@dataclass(frozen=True)
class ColumnPart(Step):
    """One encoder, fitted on one column or on several that it joins. `shares` divides its weight among them.

    A column whose share is 0 only stands in for the gaps of the first, at half its weight. So two rows that both lack
    the first are compared by the rest, and a gap is nearer to any value than another value is.
    """

    name = "encoded"
    encoder: type[Encoder]
    columns: tuple[str, ...]
    state: Mapping[str, Any]
    width: int
    is_sparse: bool
    shares: tuple[float, ...]
    #: Its weight in the starting distance, in columns.
    weight: float

    @classmethod
    def of_group(cls, encoder: Encoder, table: Fields) -> list["ColumnPart"]:
        """For all the columns that one encoder takes together."""
        whole = cls.fitted(encoder, table)
        if len(table.fields) == 1 or not encoder.also_alone:
            return [whole, *(cls.fitted(each, table) for each in encoder.companions())]
        parts, shares = [replace(whole, weight=whole.weight / 2)], (1.0,) + (0.0,) * (len(table.fields) - 1)
        for name in table.names:
            columns = name, *(other for other in table.names if other != name)
            parts.append(replace(cls.fitted(encoder, table.only([name])), columns=columns, shares=shares, weight=0.5))
        return parts

    @classmethod
    def fitted(cls, encoder: Encoder, table: Fields) -> "ColumnPart":
        """On all the columns of the table."""
        field = _joined(table.fields)
        try:
            state = encoder.fit(field)
        except InputError as error:
            raise error if repr(field.name) in str(error) else InputError(f"column {field.name!r}: {error}") from None
        if not isinstance(state, Mapping):
            raise PluginError(f"the encoder {name_of(encoder)!r} must give a mapping from fit()")
        first = encoder.transform(field.take(np.arange(1)), state)
        sizes = [1 + sum(map(len, each.text())) for each in table.fields] if len(table.fields) > 1 else [1]
        shares = tuple(size / sum(sizes) for size in sizes)
        width, is_sparse = np.shape(first)[-1], sparse.issparse(first)
        return cls(type(encoder), table.names, dict(state), width, is_sparse, shares, float(len(shares)))

    def transform(self, fields: Sequence["Field"]) -> Any:
        if all(self.shares):
            return self._encoded(_joined(fields)) * np.sqrt(self.weight)
        cells = fields[0].text()
        gaps, sizes = np.flatnonzero([not cell for cell in cells]), np.full(len(cells), np.sqrt(self.weight))
        if not len(gaps):
            return self._encoded(fields[0]) * sizes[0]
        for row, cell in zip(gaps.tolist(), _joined([field.take(gaps) for field in fields]).text(), strict=True):
            cells[row] = cell
        sizes[gaps] /= np.sqrt(2)
        found = self._encoded(_of_text(fields[0].name, cells))
        if not self.is_sparse:
            return found * sizes[:, None]
        # A product would leave the columns out of order, and many later steps would each sort them.
        return sparse.csr_array(
            (found.data * np.repeat(sizes, np.diff(found.indptr)), found.indices, found.indptr), found.shape
        )

    def _encoded(self, field: "Field") -> Any:
        found = self.encoder.transform(field, self.state)
        fits = np.shape(found) == (len(field), self.width) and sparse.issparse(found) == self.is_sparse
        found = sparse.csr_array(found, dtype=float) if sparse.issparse(found) else np.asarray(found, dtype=float)
        if not fits or not np.isfinite(found.data if self.is_sparse else found).all():
            raise PluginError(
                f"the encoder {self.kind!r} must give {self.width} finite numbers for each cell of {self.columns[0]!r}"
            )
        return found

    @property
    def kind(self) -> str:
        return getattr(self.encoder, "name", self.encoder.__name__)


def _joined(fields: Sequence["Field"]) -> "Field":
    if len(fields) == 1:
        return fields[0]
    cells = map(" ".join, zip(*(field.text() for field in fields), strict=True))
    return _of_text(" + ".join(field.name for field in fields), list(cells))


def _of_text(name: str, cells: Sequence[str | None]) -> "Field":
    from sidemetric._data.typed.field import of_values  # which imports Arrow

    return Fields((of_values(name, cells),), len(cells)).read_as({}).fields[0]


@dataclass(frozen=True, eq=False)
class Columns(Encoding):
    """A block for each of the `parts`. Unless the columns are `named`, their `headings` are their numbers."""

    name = "columns"
    is_linear = False

    headings: tuple[str, ...]
    named: bool
    parts: tuple[ColumnPart, ...]
    readings: Mapping[str, Any]

    @classmethod
    def fitted(cls, table: Fields, encoders: Sequence[Encoder | None]) -> Features:
        """The table's features, with an encoder for each column, or None to ignore it."""
        if table.count < 2:
            raise InputError(f"there are {table.count} items; a distance needs at least 2")
        groups: dict[object, tuple[Encoder, list[str]]] = {}
        for name, encoder in zip(table.names, encoders, strict=True):
            if encoder is not None:
                key = (type(encoder), repr(vars(encoder))) if encoder.joins else name
                groups.setdefault(key, (encoder, []))[1].append(name)
        # Among records, a date such as a birthday may be mistyped like the text, so its spelling counts too.
        dates = [name for name, own in zip(table.names, encoders, strict=True) if own and name_of(own) == "date"]
        for encoder, names in groups.values():
            names += dates if name_of(encoder) == "text" and len(names) > 1 else []
        parts = [part for encoder, names in groups.values() for part in ColumnPart.of_group(encoder, table.only(names))]
        readings = table.only([name for _, names in groups.values() for name in names]).readings()
        encoding = cls(table.names, table.named, tuple(sorted(parts, key=lambda part: part.is_sparse)), readings)
        return _Features(encoding, table, dict(zip(table.names, encoders, strict=True)))

    @property
    def columns(self) -> tuple[str, ...] | None:
        return self.headings if self.named else None

    @property
    def count(self) -> int:
        return len(self.headings)

    @cached_property
    def kinds(self) -> dict[str, str]:
        return dict.fromkeys(self.headings, IGNORE) | {
            name: part.kind for part in self.parts[::-1] for name in part.columns
        }

    @cached_property
    def blocks(self) -> Ints:
        return np.repeat(np.arange(len(self.parts)), [part.width for part in self.parts])

    @cached_property
    def sources(self) -> Any:
        place = {name: number for number, name in enumerate(self.headings)}
        shares = np.zeros((len(self.parts), self.count))
        for own, part in zip(shares, self.parts, strict=True):
            own[[place[name] for name in part.columns]] = part.shares
        return sparse.csr_array(shares)

    @property
    def dense_width(self) -> int:
        return sum(part.width for part in self.parts if not part.is_sparse)

    @property
    def embeddings(self) -> list[int]:
        return [number for number, part in enumerate(self.parts) if part.encoder.is_embedding(part.state)]

    def transform(self, table: Fields) -> Matrix:
        fields = dict(zip(table.names, table.fields, strict=True))
        return side_by_side([part.transform([fields[name] for name in part.columns]) for part in self.parts])

    def open(self, X: Any) -> "_Features":
        if isinstance(X, _Features) and X.encoding is self:
            return X
        if isinstance(X, _Features):
            return _Features(self, X.table.only(self._used_headings))
        if not ((table := open_fields(X)).named and self.named):
            self.require_count(len(table.fields))
            table = table.renamed(self.headings)
        return _Features(self, table.only(self._used_headings).read_as(self.readings))

    @cached_property
    def _used_headings(self) -> list[str]:
        return [self.headings[place] for place in self.used]

    def empty_row(self) -> Block:
        return self.transform(Fields(tuple(_of_text(name, [None]) for name in self.headings), 1))

    def embedded(self, X: Any, chain: Chain) -> Any:
        if isinstance(X, _Features) and 0 < X.table.count <= _FEW_ROWS and not self.embeddings:  # such as a query
            return chain.transform(self.transform(self.open(X).table))
        is_sparse = self.dense_width < self.width and sparse.issparse(
            chain.transform(sparse.csr_array((1, self.width)))
        )

        def of_piece(piece: Any) -> Matrix:
            features = self.open(piece)
            # Each block is wanted once, so none is held, unless it took a pretrained model to make it.
            is_held = self.embeddings or features.rows.whole is not None
            rows = features.rows if is_held else _Encoded(features.table, self, holds=False)
            if not is_sparse:
                return rows.map_rows(chain.transform, chain.width)
            parts = [sparse.csr_array((0, chain.width))]
            for part in rows.scan(lambda _: chain.transform):
                if len(parts) == 1:  # a non-zero takes 12 bytes, in its part and again in the result
                    size = 24 * part.nnz * len(rows) / part.shape[0]
                    require_memory(size, f"embedding {len(rows):,} rows", "pass fewer rows at a time")
                parts.append(part)
            return sparse.vstack(parts, format="csr")

        return by_pieces(X, of_piece, chain.width, is_sparse=is_sparse)


@dataclass(frozen=True, eq=False)
class _Features(Features):
    encoding: Columns
    table: Fields
    #: Each column's encoder, where it is to be fitted again on a part of the table.
    encoders: Mapping[str, Encoder | None] = dataclasses.field(default_factory=dict)

    @cached_property
    def rows(self) -> "_Encoded":
        return _Encoded(self.table, self.encoding)

    def select(self, rows: Ints, *, refit: bool = False) -> Features:
        chosen = self._like(self.table.take(rows), refit)
        if isinstance(chosen, _Features) and chosen.encoding is self.encoding and self.rows.whole is not None:
            chosen.rows.whole = self.rows.whole[rows]
        return chosen

    def wild(self) -> list[Wild]:
        kinds = enumerate(self.encoding.kinds.values())
        return [
            wild for place, kind in kinds if kind == "number" for wild in wild_in(place, self._field(place).numbers())
        ]

    def tamed(self, found: list[Wild]) -> Features:
        table = self.table
        for wild in found:
            place = table.names.index(self.encoding.headings[wild.column])
            table = table.with_numbers(place, wild.tamed(table.fields[place].numbers()))
        return self._like(table, True)

    def cells(self, column: int) -> Callable[[int], Any]:
        field = self._field(column)
        values = field.numbers().tolist() if field.kind == "number" else field.text()
        return lambda row: None if values[row] != values[row] or values[row] == "" else values[row]

    def values(self, rows: Ints, *, levels: bool = True) -> tuple[Floats, Mask]:
        table, kinds = self.table.only(self.encoding._used_headings).take(rows), self.encoding.kinds
        is_number = np.array([kinds[name] == "number" for name in table.names])
        values = np.where(table.gaps(), np.nan, 0) if levels else np.zeros((len(is_number), len(rows)))
        for place, field in enumerate(table.fields):
            values[place] = field.numbers() if is_number[place] else values[place] + (levels and field.levels()[1])
        return values.T, is_number

    def embedded_columns(self) -> list[EmbeddedColumn]:
        return [
            EmbeddedColumn(self.table.only(part.columns).fields[0], part.encoder(model=part.state["model"]), part.state)
            for part in self.encoding.parts
            if issubclass(part.encoder, Embedder)
        ]

    def new_levels(self) -> dict[str, list[str]]:
        sample, found = self.table.take(sampled_rows(self.table.count)), {}
        for part in (part for part in self.encoding.parts if len(part.columns) == 1):
            field = sample.only(part.columns).fields[0]
            levels = list(filter(None, part.encoder.unknown(field, part.state)))
            if levels and 2 * sum(map({*levels}.__contains__, field.text())) > len(field):
                found[field.name] = levels
        return found

    @property
    def settled(self) -> dict[str, Any]:
        return self.encoding.kinds | {name: name_or_instance(own) for name, own in self.encoders.items() if own}

    def with_encoders(self, encoders: Mapping[str, Encoder | None]) -> Features:
        return replace(self, encoders={name: encoders[name] for name in self.table.names})

    def exchange(self, rows: Ints, others: Features, partners: Ints) -> Callable[[int], Block]:
        assert isinstance(others, _Features)
        alone, start = super().exchange(rows, others, partners), self.table.take(rows)
        joined = {name for part in self.encoding.parts if len(part.columns) > 1 for name in part.columns}

        def change(column: int) -> Block:
            if (name := self.encoding.headings[column]) not in joined:
                return alone(column)
            fields = [others._field(column).take(partners) if own.name == name else own for own in start.fields]
            return self.encoding.transform(replace(start, fields=tuple(fields))) - self.rows.take(rows)

        return change

    def _field(self, column: int) -> "Field":
        return self.table.only([self.encoding.headings[column]]).fields[0]

    def _like(self, table: Fields, refit: bool) -> Features:
        if not (refit and self.encoders):
            return _Features(self.encoding, table)
        return Columns.fitted(table, [self.encoders[name] for name in table.names])


class _Encoded(Rows):
    """A table's features. Unless there are very many, they are all computed when any is first needed."""

    in_memory = True

    def __init__(self, table: Fields, encoding: Columns, *, holds: bool = True) -> None:
        self._table, self._encoding = table, encoding
        self._holds = holds and 0 < table.count * max(1, encoding.dense_width) <= _WHOLE_CELLS
        self.whole: Matrix | None = None
        self.shape, self.index = (table.count, encoding.width), table.index
        self.wide_sparse = encoding.dense_width < encoding.width

    @property
    def row_cells(self) -> int:
        return self._encoding.dense_width + 256 * self.wide_sparse

    def take(self, rows: Ints) -> Block:
        self.fetch(rows)
        return self._encoding.transform(self._table.take(rows)) if self.whole is None else self.whole[rows]

    def fetch(self, rows: Ints) -> None:
        if self.whole is None and self._holds:
            spans = row_blocks(len(self), 1, _ROWS_AT_ONCE)
            parts = [self._encoding.transform(self._table.take(np.arange(span.start, span.stop))) for span in spans]
            self.whole = sparse.vstack(parts, format="csr") if self.wide_sparse else np.vstack(parts)

    def fold(self, plan: Any, merge: Any, rows: Ints | None = None, *, threads: bool = True) -> Any:
        self.fetch(np.arange(0))
        return super().fold(plan, merge, rows, threads=threads and self.whole is not None)

"""A distance on a table's rows, for scoring hints."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from sidemetric._data.rows import Rows
from sidemetric._support.blocks import CACHE_CELLS, row_blocks
from sidemetric._support.distances import smallest, squared_distances
from sidemetric._support.linalg import row_norms_squared
from sidemetric._support.memory import require_memory
from sidemetric._support.nearest import nearest
from sidemetric._support.sampling import thinned
from sidemetric._support.sparse import side_by_side, total_variance
from sidemetric._support.types import Block, Floats, Ints, Mask, Matrix

_SAMPLE = 2_000


class Space(ABC):
    """Coordinates for each row, in which the distance is Euclidean."""

    @abstractmethod
    def take(self, rows: Ints) -> Matrix:
        """The coordinates of these rows, which may be sparse."""

    @abstractmethod
    def squared(self, pairs: Ints) -> Floats:
        """Each pair's squared distance."""

    def between(self, first: Ints, second: Ints) -> Floats:
        """(first, second): the squared distances."""
        return squared_distances(self.take(first), self.take(second))

    def nearest(self, rows: Ints, queries: Ints, k: int) -> Ints:
        """(queries, k): the positions among `rows` of each query's nearest."""
        return nearest(self.take(rows), self.take(queries), k)[0]

    def mean_squared(self, rows: Mask) -> float:
        """The mean squared distance between these rows, or 1 if they coincide. The same rows give the same sample."""
        points = self.take(np.flatnonzero(thinned(rows, np.random.default_rng(0), _SAMPLE)))
        return 2 * total_variance(points) or 1.0


@dataclass(frozen=True)
class Embedded(Space):
    """Coordinates that are held in memory."""

    coordinates: Matrix

    def take(self, rows: Ints) -> Matrix:
        points = self.coordinates
        # `take` is the faster, but first copies the whole of an array that is not in row order.
        return points[rows] if sparse.issparse(points) or not points.flags.c_contiguous else points.take(rows, axis=0)

    def squared(self, pairs: Ints) -> Floats:
        # Dense differences are taken in blocks that stay in the cache.
        result, width = np.empty(len(pairs)), 0 if sparse.issparse(self.coordinates) else self.coordinates.shape[1]
        for block in row_blocks(len(pairs), width, CACHE_CELLS):
            result[block] = row_norms_squared(self.take(pairs[block, 0]) - self.take(pairs[block, 1]))
        return result


@dataclass(frozen=True)
class Mixture(Space):
    """The sum of two spaces' squared distances, the first `factor` times.

    Copies with another factor share what was `measured`, so trying several costs little more than trying one.
    """

    first: Space
    second: Space
    factor: float = 1.0
    measured: dict[tuple[bytes, ...], tuple[Floats, Floats]] = field(default_factory=dict)

    def take(self, rows: Ints) -> Matrix:
        return side_by_side([self.first.take(rows) * np.sqrt(self.factor), self.second.take(rows)])

    def squared(self, pairs: Ints) -> Floats:
        return self._summed(lambda space: space.squared(pairs), pairs)

    def between(self, first: Ints, second: Ints) -> Floats:
        return self._summed(lambda space: space.between(first, second), first, second)

    def nearest(self, rows: Ints, queries: Ints, k: int) -> Ints:
        return smallest(self.between(queries, rows), k)[0]

    def _summed(self, measure: Callable[[Space], Floats], *rows: Ints) -> Floats:
        if (key := tuple(each.tobytes() for each in rows)) not in self.measured:
            self.measured[key] = measure(self.first), measure(self.second)
        first, second = self.measured[key]
        return self.factor * first + second


@dataclass(frozen=True)
class Projected(Space):
    """A table's rows, seen a block at a time through `project`, which gives `width` coordinates for each."""

    rows: Rows
    project: Callable[[Block], Floats]
    width: int

    @cached_property
    def _is_sparse(self) -> bool:
        return self.rows.wide_sparse and sparse.issparse(self.project(self.rows.take(np.arange(1))))

    def take(self, rows: Ints) -> Matrix:
        if self._is_sparse:
            return self.project(self.rows.take(rows))
        what = f"the coordinates of {len(rows):,} rows"
        require_memory(16 * len(rows) * self.width, what, "use fewer columns, or hints on fewer rows")
        self.rows.expect(rows)
        return np.concatenate([self.project(self.rows.take(rows[block])) for block in self._blocks(len(rows))])

    def squared(self, pairs: Ints) -> Floats:
        result = np.empty(len(pairs))
        self.rows.expect(pairs)
        for block in self._blocks(len(pairs)):
            rows, ends = np.unique(pairs[block].ravel(), return_inverse=True)
            points = self.project(self.rows.take(rows))
            result[block] = row_norms_squared(points[ends[::2]] - points[ends[1::2]])
        return result

    def _blocks(self, count: int) -> list[slice]:
        return row_blocks(count, max(0 if self._is_sparse else self.width, self.rows.row_cells), 2**22)

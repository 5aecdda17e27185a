"""A distance on a table's rows, for scoring hints."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sidemetric._data.rows import Rows
from sidemetric._support.blocks import row_blocks
from sidemetric._support.linalg import row_norms_squared
from sidemetric._support.memory import require_memory
from sidemetric._support.sampling import thinned
from sidemetric._support.types import Block, Floats, Ints, Mask

_SAMPLE = 2_000


class Space(ABC):
    """Coordinates for each row, in which the distance is Euclidean."""

    @abstractmethod
    def take(self, rows: Ints) -> Floats:
        """The coordinates of these rows."""

    @abstractmethod
    def squared(self, pairs: Ints) -> Floats:
        """Each pair's squared distance."""

    def mean_squared(self, rows: Mask) -> float:
        """The mean squared distance between these rows, or 1 if they coincide. The same rows give the same sample."""
        points = self.take(np.flatnonzero(thinned(rows, np.random.default_rng(0), _SAMPLE)))
        return 2 * float(points.var(axis=0, ddof=1).sum()) or 1.0


@dataclass(frozen=True)
class Embedded(Space):
    """Coordinates that are held in memory."""

    coordinates: Floats

    def take(self, rows: Ints) -> Floats:
        return self.coordinates.take(rows, axis=0)

    def squared(self, pairs: Ints) -> Floats:
        return row_norms_squared(self.take(pairs[:, 0]) - self.take(pairs[:, 1]))


@dataclass(frozen=True)
class Projected(Space):
    """A table's rows, seen a block at a time through `project`, which gives `width` coordinates for each."""

    rows: Rows
    project: Callable[[Block], Floats]
    width: int

    def take(self, rows: Ints) -> Floats:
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
        return row_blocks(count, max(self.width, self.rows.row_cells), 2**22)

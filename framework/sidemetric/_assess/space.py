"""A distance on a task's rows, measured a block at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sidemetric._assess.reading import thinned
from sidemetric._rows.rows import Rows
from sidemetric._solve.axes import best_multiple
from sidemetric._support.blocks import row_blocks
from sidemetric._support.linalg import row_norms_squared
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Block, Floats, Ints, Mask
from sidemetric._terms.terms import PairLoss, Term

_SAMPLE = 2_000


@dataclass(frozen=True)
class Space:
    """A table's rows, seen through `project`, which gives `width` coordinates for each row of a block."""

    rows: Rows
    project: Callable[[Block], Floats]
    width: int

    def take(self, rows: Ints) -> Floats:
        """The coordinates of these rows."""
        what = f"the coordinates of {len(rows):,} rows"
        require_memory(16 * len(rows) * self.width, what, "use fewer columns, or hints on fewer rows")
        self.rows.expect(rows)
        return np.concatenate([self.project(self.rows.take(rows[block])) for block in self._blocks(len(rows))])

    def squared(self, pairs: Ints) -> Floats:
        """Each pair's squared distance."""
        result = np.empty(len(pairs))
        self.rows.expect(pairs)
        for block in self._blocks(len(pairs)):
            rows, ends = np.unique(pairs[block].ravel(), return_inverse=True)
            points = self.project(self.rows.take(rows))
            result[block] = row_norms_squared(points[ends[::2]] - points[ends[1::2]])
        return result

    def mean_squared(self, rows: Mask) -> float:
        """The mean squared distance between these rows, or 1 if they coincide. The same rows give the same sample."""
        points = self.take(np.flatnonzero(thinned(rows, np.random.default_rng(0), _SAMPLE)))
        return 2 * float(points.var(axis=0, ddof=1).sum()) or 1.0

    def unit(self, terms: Sequence[Term]) -> float | None:
        """The one factor on squared distances that best fits the hints in the user's units; None if there are none."""
        rng = np.random.default_rng(0)
        known = [
            term._only(thinned(term.weights > 0, rng))
            for term in terms
            if isinstance(term, PairLoss) and not term.unitless and term.weights.any()
        ]
        if not known:
            return None
        values = np.concatenate([term.matrix @ self.squared(term.pairs) for term in known])
        target, weights = np.concatenate([t.target for t in known]), np.concatenate([t.weights for t in known])
        hinge = np.repeat([term.hinge for term in known], [len(term) for term in known])
        # Bounds can leave the factor open. Starting from the targets' size keeps it free of the columns' units.
        start = float(weights @ np.abs(target)) / (float(weights @ np.abs(values)) or 1.0) or 1.0
        return start * best_multiple(start * values, target, weights, hinge)

    def _blocks(self, count: int) -> list[slice]:
        return row_blocks(count, max(self.width, self.rows.row_cells), 2**22)

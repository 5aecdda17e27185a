"""Running means and variances that merge across blocks without loss of precision."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from sidemetric._rows.rows import Rows, column_name, require_finite
from sidemetric._support.errors import InputError
from sidemetric._support.types import Block, Floats

# Squared distances are squared again in the losses, and must stay within float64.
_LARGEST = 1e60


@dataclass(frozen=True)
class Moments:
    """A row count, the column means, and the sums of squared deviations: a vector, or the full matrix."""

    count: int
    mean: Floats
    squares: Floats

    @classmethod
    def of(cls, block: Block, *, full: bool = False) -> "Moments":
        # Shifting by the first row keeps a large offset out of the squares, and makes a constant column exactly zero.
        first = block[0].astype(float)
        shifted = np.subtract(block, first, dtype=float)
        count, mean = len(shifted), shifted.mean(axis=0)
        if full:
            return cls(count, first + mean, shifted.T @ shifted - count * np.outer(mean, mean))
        return cls(count, first + mean, np.einsum("ij,ij->j", shifted, shifted) - count * mean**2)

    def merge(self, other: "Moments") -> "Moments":
        """The moments of both blocks together (Chan, Golub and LeVeque)."""
        count, step = self.count + other.count, other.mean - self.mean
        between = (np.outer(step, step) if self.squares.ndim == 2 else step**2) * (self.count * other.count / count)
        return Moments(count, self.mean + step * (other.count / count), self.squares + other.squares + between)

    @property
    def variance(self) -> Floats:
        """Half the mean squared difference between two distinct rows."""
        return self.squares / (self.count - 1)


def column_moments(rows: Rows) -> Moments:
    """Each column's moments, in one pass that also checks that every cell is finite."""
    columns = rows.columns

    def of_block(block: Block, start: int) -> Moments:
        with np.errstate(all="ignore"):
            moments = Moments.of(block)
        size = np.maximum(np.abs(moments.mean), np.sqrt(np.abs(moments.squares)))
        if not (size < _LARGEST).all():
            require_finite(block, start, columns)
            name = column_name(columns, int(np.argmin(size < _LARGEST)))
            raise InputError(f"column {name!r} has values beyond {_LARGEST:g}; divide it by a power of ten")
        return moments

    return reduce(Moments.merge, rows.map_blocks(of_block))

"""Finding cells so far from the rest of their column that they alone set its spread, as −999 for "unknown" does."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from sidemetric._data.rows import Rows
from sidemetric._support.linalg import dense
from sidemetric._support.types import Block, Floats, Ints

_FEWEST_ROWS, _SAMPLE = 20, 256
# At most this share of a column is wild on each side, beyond a gap of so many times the range of the rest.
_MOST, _GAP = 0.05, 5
# The usual codes for "unknown" may fill more of a column, and need stand off by only its range.
_CODES, _MOST_CODES = 10.0 ** np.arange(2, 10) - 1, 0.3


@dataclass(frozen=True)
class Wild:
    """The wild cells at one end of a column, farthest first. They lie beyond `limit`, and count as `tame`."""

    column: int
    rows: Ints
    values: Floats
    limit: float
    tame: float

    def tamed(self, cells: Floats) -> Floats:
        return np.where(cells > self.limit if self.values[0] > self.limit else cells < self.limit, self.tame, cells)


def sampled_rows(count: int) -> Ints:
    """The rows that show which columns need a closer look."""
    return np.arange(count) if count <= _SAMPLE else np.linspace(0, count - 1, _SAMPLE, dtype=np.intp)


def wild_in_rows(rows: Rows, spreads: Floats) -> list[Wild]:
    """The wild cells of a table. Only columns whose spread is too large for a sample's range are read again."""
    if len(rows) < _FEWEST_ROWS or rows.wide_sparse:
        return []
    sample = np.sort(dense(rows.take(sampled_rows(len(rows)))), axis=0)
    cut = int(_MOST * len(sample))
    width = sample[-1 - cut].astype(float) - sample[cut]
    coded = np.isin(np.abs(sample[[0, -1]].astype(float)), _CODES).any(axis=0)
    suspects = np.flatnonzero((width > 0) & ((spreads > 0.55 * width) | coded))
    found = []
    for some in np.array_split(suspects, 1 + len(suspects) * len(rows) // 2**25) if suspects.size else ():
        pick: Callable[[Block], Floats] = partial(_columns, some)
        whole = np.concatenate(list(rows.scan(lambda _, pick=pick: pick)))  # type: ignore[misc]
        found += [each for column, cells in zip(some.tolist(), whole.T, strict=True) for each in wild_in(column, cells)]
    return found


def _columns(which: Ints, block: Block) -> Floats:
    return dense(block[:, which]).astype(float)


def wild_in(column: int, cells: Floats) -> list[Wild]:
    """The wild cells of one column, which may have NaN in its gaps."""
    ordered, found = np.sort(cells[~np.isnan(cells)]), []
    if (count := len(ordered)) < _FEWEST_ROWS:
        return []
    cut = int(_MOST * count)
    for sign, values in ((1, ordered), (-1, -ordered[::-1])):
        first = int(np.searchsorted(values, values[-1]))
        coded = abs(values[-1]) in _CODES and count - first <= _MOST_CODES * count
        # The rest ends at one of these places. The other end is trimmed, for it may be wild too.
        ends = np.arange(min(count - cut, first if coded else count) - 1, count - 1)
        gaps, ranges = values[ends + 1] - values[ends], values[ends] - values[cut]
        needed = np.where(coded & (ends == first - 1), 1, np.where(ends >= count - cut - 1, _GAP, np.inf))
        # In a column that is nearly constant, the few other values are all that it says.
        varies = values[ends[0]] > values[cut] if coded else values[-1 - 3 * cut] > values[3 * cut]
        if varies and (apart := ends[gaps > needed * ranges]).size:
            edge, nearest = values[apart[0] : apart[0] + 2]
            rows = np.flatnonzero(sign * cells > edge)
            rows = rows[np.argsort(-sign * cells[rows], kind="stable")]
            # One value is a code or a slip. Several may be real, and then their side says something.
            tame = values[apart[0] // 2] if nearest == values[-1] else edge
            found.append(Wild(column, rows, cells[rows], sign * (edge + nearest) / 2, sign * tame))
    return found


def tamed(found: list[Wild], block: Block) -> Floats:
    """A block of rows without its wild cells."""
    result = dense(block).astype(float)
    for wild in found:
        result[:, wild.column] = wild.tamed(result[:, wild.column])
    return result

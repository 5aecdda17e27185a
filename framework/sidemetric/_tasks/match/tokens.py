"""The words or trigrams of records, and those that pairs of records share."""

from collections import deque
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sidemetric._support.blocks import row_blocks, threaded
from sidemetric._support.types import Ints

#: So few records cannot show that a token is common, so it is weighed as if there were this many.
FEWEST = 100
_BLOCK = 4_000


class Tokens:
    """The set of tokens in each record. `weights` are the tokens' inverse document frequencies.

    `values` is CSR (the distinct cells of all fields, tokens), and `cells` is (fields, records): rows of that.
    `matrix` is CSR (records, tokens). An entry is a row of the CSR `fields`, which marks those that hold the token.
    """

    def __init__(self, values: Any, cells: Ints) -> None:
        values, count = _csr(values.data, values.indices, values.indptr, values.shape[1]), cells.shape[1]
        tags = np.random.default_rng(0).integers(1, 2**62 // len(cells), len(cells))  # each set has another sum

        def summed(rows: slice) -> tuple[Any, Any]:
            """A block of `matrix` that numbers its own sets of fields, and those sets."""
            parts = deque(values[own] * tag for own, tag in zip(cells[:, rows], tags, strict=True))
            while len(parts) > 1:
                parts.append(parts.popleft() + parts.popleft())
            (block,), (sets, sums) = parts, pd.factorize(parts[0].data, size_hint=64)
            examples = np.empty(len(sums), np.intp)
            examples[sets] = np.arange(len(sets))
            holders = cells[:, rows][:, np.searchsorted(block.indptr, examples, "right") - 1]
            held = values[holders.ravel(), np.tile(block.indices[examples], len(cells))] if len(sums) else []
            block.data = sets.astype(np.int32)
            return block, np.reshape(held, holders.shape).T

        blocks, sets = zip(*threaded(summed, row_blocks(count, 1, _BLOCK)), strict=True)
        for block, first in zip(blocks, np.cumsum([1, *map(len, sets)]).tolist(), strict=False):
            block.data += first
        self.matrix = sparse.vstack(blocks, format="csr")
        self.fields = sparse.csr_array(np.vstack([np.zeros(len(cells), bool), *sets]), dtype=np.float32)
        self.frequencies = np.zeros(values.shape[1], np.intp)
        np.add.at(self.frequencies, self.matrix.indices, 1)
        self.weights = np.log((max(count, FEWEST) + 1) / (self.frequencies + 0.5)).astype(np.float32)
        #: (records, fields): the sum of the squared weights in each field.
        self.sizes = (values @ self.weights**2)[cells.T]

    def unit(self) -> Any:
        """The records as vectors of length 1. A field counts by the root of its size, so no long one drowns a name."""
        matrix, values = self.matrix, np.empty(self.matrix.nnz, np.float32)

        def fill(rows: slice) -> None:
            starts = matrix.indptr[rows.start : rows.stop + 1]
            span, row = slice(starts[0], starts[-1]), np.repeat(np.arange(len(starts) - 1), np.diff(starts))
            held, shares = self.fields[matrix.data[span]], (self.sizes[rows] + 1e-9) ** -0.25
            held.data = shares.take(np.repeat(row * shares.shape[1], np.diff(held.indptr)) + held.indices)
            own = self.weights.take(matrix.indices[span]) * (held @ np.ones(shares.shape[1], np.float32))
            values[span] = own / np.sqrt(np.bincount(row, own**2))[row]

        threaded(fill, row_blocks(len(self.sizes), 1, _BLOCK))
        return _csr(values, matrix.indices, matrix.indptr, matrix.shape[1])

    def shared(self, first: Ints, second: Ints) -> tuple[Any, Any]:
        """Two CSR (pairs, tokens) of one pattern: the entries of the first records, and of the second, that agree."""
        one, other = self.matrix[first], self.matrix[second]
        # One sum aligns the rows: the first entry is in the low 31 bits, the second in the next, and bit 62 marks it.
        other.data = (other.data.astype(np.int64) << 31) + (1 << 62)
        both = one + other
        both.data *= (both.data & (2**31 - 1) > 0) & (both.data >= 1 << 62)
        both.eliminate_zeros()
        halves = both.data & (2**31 - 1), (both.data >> 31) & (2**31 - 1)
        one, other = (sparse.csr_array((half, both.indices, both.indptr), both.shape) for half in halves)
        return one, other

    def by_field(self, entries: Any, power: int) -> Any:
        """(rows, fields): for rows of entries, the sum of this power of their weights in each field."""
        weights = self.weights[entries.indices] ** power
        return (_csr(weights, entries.data, entries.indptr, self.fields.shape[0]) @ self.fields).toarray()


def _csr(values: Any, columns: Any, starts: Any, width: int) -> Any:
    """With indices of one type, since a product of two types would first convert the whole of its larger side."""
    places = (each.astype(np.int32, copy=False) for each in (columns, starts))
    return sparse.csr_array((values, *places), (len(starts) - 1, width))

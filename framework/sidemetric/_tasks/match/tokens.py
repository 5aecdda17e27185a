"""The words or trigrams of records, and those that pairs of records share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from sidemetric._support.types import Ints

#: So few records cannot show that a token is common, so it is weighed as if there were this many.
FEWEST = 100


class Tokens:
    """The set of tokens in each record, each weighed by its inverse document frequency.

    `matrix` is CSR (records, tokens), and `fields` is CSR (its entries, fields): which fields hold each entry.
    """

    def __init__(self, parts: Sequence[Any]) -> None:
        count, whole = parts[0].shape[0], sparse.csr_array(sum(parts))
        whole.sort_indices()
        self.frequencies = np.bincount(whole.indices, minlength=whole.shape[1])
        self.weights = np.log((max(count, FEWEST) + 1) / (self.frequencies + 0.5)).astype(np.float32)[whole.indices]
        # Each entry holds its own number from 1, so that rows taken from the matrix still say which entries they are.
        numbers = np.arange(1, whole.nnz + 1, dtype=np.int32)
        self.matrix = _csr(numbers, whole.indices, whole.indptr, whole.shape[1])
        entries = [self.matrix.multiply(part).data - 1 for part in parts]
        starts = np.cumsum([0, *map(len, entries)])
        self.fields = _csr(np.ones(starts[-1], np.float32), np.concatenate(entries), starts, whole.nnz).T.tocsr()
        #: (records, fields): the sum of the squared weights in each field.
        self.sizes = self.by_field(self.matrix, 2)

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
        chosen = entries.data - 1
        return (_csr(self.weights[chosen] ** power, chosen, entries.indptr, self.matrix.nnz) @ self.fields).toarray()

    def with_values(self, values: Any) -> Any:
        """`matrix` with these values in its entries."""
        return sparse.csr_array((values, self.matrix.indices, self.matrix.indptr), self.matrix.shape)


def _csr(values: Any, columns: Any, starts: Any, width: int) -> Any:
    """With indices of one type, since a product of two types would first convert the whole of its larger side."""
    places = (each.astype(np.int32, copy=False) for each in (columns, starts))
    return sparse.csr_array((values, *places), (len(starts) - 1, width))

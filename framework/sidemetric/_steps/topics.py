"""The two views of features with sparse blocks, such as those of text: a dense summary, and the blocks themselves."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from sidemetric._data.sparse import SparseRows
from sidemetric._steps.copies import first_of, row_tags
from sidemetric._steps.features import Features
from sidemetric._steps.sparse import sparse_span
from sidemetric._steps.step import Step
from sidemetric._support.types import Floats, Ints

# There are this many topics, unless more axes are asked for.
_USUAL = 32
# Topics that fit a few rows, or terms that few distinct cells hold, would tell who was in the table.
_ROWS_TO_A_TOPIC, _FEWEST_CELLS = 20, 5
# Only the most frequent coordinates count, which bounds the size of a model file.
_MOST_TERMS, _MOST_ROWS = 8_192, 5_000


@dataclass(frozen=True)
class Topics(Step):
    """The first `dense` features, and then x[terms] @ basis: the leading directions of the rest."""

    name = "topics"
    thread_safe = True

    dense: int
    terms: Ints
    basis: Floats

    @classmethod
    def fitted(cls, features: Features, axes: int | None, rng: np.random.Generator) -> "Topics":
        """Enough of them to give so many axes."""
        count, dense = len(features.rows), features.encoding.dense_width
        matrix = features.rows.take(np.sort(rng.permutation(count)[:_MOST_ROWS]))
        counts = np.zeros(matrix.shape[1])
        ends = np.cumsum(np.bincount(features.encoding.blocks))
        for own in (slice(start, stop) for start, stop in pairwise([0, *ends]) if start >= dense):
            block = matrix[:, own]
            counts[own] = (block[np.unique(first_of(row_tags(block)))] != 0).sum(axis=0)
        terms = np.flatnonzero(counts >= min(_FEWEST_CELLS, counts.max()))
        terms = np.sort(terms[np.argsort(-counts[terms], kind="stable")[:_MOST_TERMS]])
        kept = matrix[:, terms]
        if not any((kept[1:end] - kept[: end - 1]).nnz for end in (2, kept.shape[0])):
            return cls(dense, np.array([dense]), np.zeros((1, 1)))
        rows = SparseRows(kept)
        rows.wide_sparse = True
        wanted = max(axes or 0, int(np.clip(count // _ROWS_TO_A_TOPIC, 2, _USUAL)))
        basis = sparse_span(rows, kept.mean(axis=0), np.ones(len(terms)), wanted, rng)
        return cls(dense, terms, basis)

    @property
    def width(self) -> int:
        return self.dense + int(self.basis.shape[1])

    def transform(self, rows: Any) -> Floats:
        return np.hstack([rows[:, : self.dense].toarray(), rows[:, self.terms] @ self.basis])


@dataclass(frozen=True)
class SparseBlocks(Step):
    """The features after the first `dense`, in blocks of these `widths`, each times its own scale."""

    name = "sparse"
    thread_safe = True

    dense: int
    widths: Ints
    scales: Floats

    @property
    def width(self) -> int:
        return int(self.widths.sum())

    def transform(self, rows: Any) -> Any:
        own = rows[:, self.dense :]
        own.data = own.data * self.scales[np.searchsorted(np.cumsum(self.widths), own.indices, side="right")]
        own.eliminate_zeros()
        return own

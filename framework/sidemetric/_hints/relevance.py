"""Relevance judgements: which documents answer which query, and how well a search finds them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from sidemetric._support.checks import as_floats
from sidemetric._support.errors import InputError, counted, warn
from sidemetric._support.types import Floats, Ints, Mask

#: The rows of `Relevance.scores`, as trec_eval defines them for the first `DEPTH` results.
MEASURES, DEPTH = ("nDCG@10", "recall@10", "recall@100", "MRR"), 100

_FORM = "give rows of (query, document) or (query, document, grade), with row numbers from 0"


@dataclass(frozen=True)
class Relevance:
    """Distinct pairs of a query and a document, in order. A grade of 0 is a judged negative; higher is better.

    `selves` has, for each query, the document that goes by its id, or −1. As in BEIR, that one is no result for it.
    """

    queries: Ints
    documents: Ints
    grades: Floats
    selves: Ints

    @staticmethod
    def checked(relevant: Any, queries: int, documents: int) -> tuple[Floats, Floats]:
        """The user's judgements on so many queries and documents, as a table, and their grades."""
        table = _table(relevant)
        for column, (what, count) in enumerate((("query", queries), ("document", documents))):
            rows = table[:, column]
            for entry in np.flatnonzero(~((rows >= 0) & (rows < count) & (rows == np.floor(rows))))[:1]:
                raise InputError(
                    f"relevant[{entry}] names {what} {rows[entry]:.15g}; use a row number from 0 to {count - 1}, "
                    "with the query first and the document second"
                )
        grades = table[:, 2] if table.shape[1] == 3 else np.ones(len(table))
        for entry in np.flatnonzero(~((grades >= 0) & (grades < 1e100)))[:1]:
            raise InputError(
                f"relevant[{entry}] has the grade {grades[entry]:g}; use 0 for a wrong document, and more for an answer"
            )
        if not grades.any():
            raise InputError("every grade is 0, so no query has an answer; give answers a grade above 0")
        return table, grades

    @classmethod
    def given(cls, relevant: Any, queries: int, documents: int) -> Self:
        """From the user's judgements."""
        table, grades = cls.checked(relevant, queries, documents)
        found = cls.best(table[:, 0].astype(np.intp), table[:, 1].astype(np.intp), grades)
        graded = np.unique(np.column_stack([table[:, :2], grades]), axis=0)[:, :2]
        if mixed := int((np.unique(graded, axis=0, return_counts=True)[1] > 1).sum()):
            warn(f"the highest grade is used for {counted(mixed, 'pair')} of query and document with several grades")
        return found

    @classmethod
    def best(cls, queries: Ints, documents: Ints, grades: Floats) -> Self:
        """Each pair once, with its highest grade."""
        order = np.lexsort((-grades, documents, queries))
        first = order[np.append(True, (np.diff(queries[order]) != 0) | (np.diff(documents[order]) != 0))]
        return cls(queries[first], documents[first], grades[first], np.full(queries.max() + 1, -1))

    @property
    def answered(self) -> Ints:
        """The queries that have an answer."""
        return np.unique(self.queries[self.grades > 0])

    def of(self, queries: Ints) -> "Relevance":
        """The judgements of these queries, which ascend, and which are numbered anew from 0."""
        kept: Mask = np.isin(self.queries, queries)
        return Relevance(
            np.searchsorted(queries, self.queries[kept]), self.documents[kept], self.grades[kept], self.selves[queries]
        )

    @property
    def shares(self) -> Floats:
        """Each grade over the sum of its query's, so that all queries weigh the same. Each needs an answer."""
        return np.asarray(self.grades / np.bincount(self.queries, self.grades)[self.queries])

    def scores(self, found: Ints) -> Floats:
        """(measures, queries), given the documents that a search found for each query, best first.

        Of `DEPTH` + 1 results, the query's own document is passed over, or else the last.
        """
        found = np.take_along_axis(found, np.argsort(found == self.selves[:, None], axis=1, kind="stable"), 1)[
            :, :DEPTH
        ]
        shape = len(found), max(found.max(), self.documents.max()) + 1
        table = sparse.csr_array((self.grades, (self.queries, self.documents)), shape)
        gains = table[np.repeat(np.arange(len(found)), found.shape[1]), found.ravel()].reshape(found.shape)
        ranks = np.arange(len(self.queries)) - np.searchsorted(self.queries, self.queries)
        ideal = self.grades[np.lexsort((-self.grades, self.queries))] * _discounts(ranks)
        hits, answers, places = gains > 0, np.bincount(self.queries, self.grades > 0), np.arange(found.shape[1])
        return np.array(
            [
                gains @ _discounts(places) / np.bincount(self.queries, ideal),
                hits[:, :10].sum(axis=1) / answers,
                hits.sum(axis=1) / answers,
                (hits / (places + 1)).max(axis=1),
            ]
        )


def _discounts(ranks: Ints) -> Floats:
    return np.asarray((ranks < 10) / np.log2(ranks + 2))


def _table(relevant: Any) -> Floats:
    if sparse.issparse(relevant) or getattr(relevant, "dtype", None) == np.bool_:
        raise InputError(f"relevant is a matrix of queries × documents; {_FORM}, as numpy.argwhere does")
    if isinstance(relevant, list | tuple | set | Iterator):
        relevant = [(*row, 1) if isinstance(row, list | tuple) and len(row) == 2 else row for row in relevant]
    try:
        table = as_floats(relevant, "relevant")
    except InputError as error:
        raise InputError(f"{error}; {_FORM}") from None
    if not table.size:
        raise InputError(f"relevant is empty; {_FORM}")
    if table.ndim != 2 or table.shape[1] not in (2, 3):
        raise InputError(f"relevant has shape {table.shape}; {_FORM}")
    return table

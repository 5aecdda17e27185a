"""What the hints say of the records: which are the same, and which differ."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from sidemetric._data.typed.cells import as_text
from sidemetric._hints.hints import Hints
from sidemetric._hints.items import Items
from sidemetric._hints.lower import as_list, lower
from sidemetric._hints.positions import pair_codes
from sidemetric._learn.options import Options
from sidemetric._learn.task import Data
from sidemetric._support.errors import InputError, listed
from sidemetric._support.types import Ints, Mask
from sidemetric._tasks.cluster.links import Links, components, verdicts
from sidemetric._tasks.match.grouping import Marks
from sidemetric._tasks.match.stack import Stack

_MOST_CONTRADICTIONS = 20


@dataclass(frozen=True)
class Judged:
    """Among `count` rows, `pairs` and whether each is the `same`.

    Each of `classes` gives every row a label, or −1. Rows with different labels differ.
    """

    count: int
    pairs: Ints
    same: Mask
    classes: tuple[Ints, ...] = ()

    @classmethod
    def of(cls, hints: Hints, count: int) -> "Judged":
        """A group, or a class, becomes the pairs of each member with its first."""
        pairs, same, classes = [np.empty((0, 2), dtype=np.intp)], [np.empty(0, dtype=bool)], []
        for term in (term.weighted() for _, term in verdicts(hints)):
            if (grouping := term.grouping()) is None:
                pairs.append(term.rows().reshape(-1, 2))
            else:
                members, (_, first, label) = grouping[0], np.unique(grouping[1], return_index=True, return_inverse=True)
                pairs.append(np.column_stack([members[first[label]], members])[members[first[label]] != members])
                if not term.pulls:
                    classes.append(np.full(count, -1))
                    classes[-1][members] = label
            same.append(np.full(len(pairs[-1]), term.pulls or grouping is not None))
        return cls(count, np.vstack(pairs), np.concatenate(same), tuple(classes))

    @cached_property
    def chained(self) -> Ints:
        """For each row, a number that it shares with those that a chain of "same" leads to."""
        return components(self.pairs[self.same], self.count)

    @cached_property
    def _contradicted(self) -> Ints:
        """Pairs that differ, although such a chain joins them."""
        found = [self.pairs[~self.same]]
        for labels in self.classes:
            rows = np.flatnonzero(labels >= 0)[np.lexsort((labels[labels >= 0], self.chained[labels >= 0]))]
            found.append(np.column_stack([rows[:-1], rows[1:]])[np.diff(labels[rows]) != 0])
        pairs = np.vstack(found)
        return pairs[np.equal(*self.chained[pairs.T])]

    def contradictions(self) -> list[Ints]:
        """The rows of a chain for each such pair."""
        ends, rows = np.vstack([self.pairs[self.same], self._contradicted]), np.arange(self.count)
        links = Links(rows, rows, self.count, ends, np.where(np.arange(len(ends)) < self.same.sum(), 1.0, -1.0), 0, 0)
        chains = dict.fromkeys(map(tuple, islice(links.contradictions(rows), 10 * _MOST_CONTRADICTIONS)))
        return list(map(np.array, chains))[:_MOST_CONTRADICTIONS]

    @property
    def keys(self) -> Ints:
        """A number for each row, which is 0 unless it is judged. Copies count as one record only under one key."""
        is_judged = np.any([np.isin(np.arange(self.count), self.pairs), *(own >= 0 for own in self.classes)], axis=0)
        in_doubt = np.isin(self.chained, self.chained[self._contradicted])
        return np.where(is_judged, 1 + np.where(in_doubt, self.count + np.arange(self.count), self.chained), 0)

    def among(self, rows: Ints, of_row: Ints) -> "Judged":
        """For the records that these rows stand for, with each pair once and in order. "Different" beats "same"."""
        pairs = np.sort(of_row[self.pairs], axis=1)
        order = np.lexsort((self.same, pairs[:, 1], pairs[:, 0]))
        kept = order[np.unique(pair_codes(pairs[order], len(rows)), return_index=True)[1]]
        kept = kept[pairs[kept, 0] != pairs[kept, 1]]
        return Judged(len(rows), pairs[kept], self.same[kept], tuple(own[rows] for own in self.classes))

    def without(self, hidden: Mask) -> "Judged":
        """As if nothing were known of these rows."""
        kept, classes = ~hidden[self.pairs].any(axis=1), tuple(np.where(hidden, -1, own) for own in self.classes)
        return replace(self, pairs=self.pairs[kept], same=self.same[kept], classes=classes)

    def verdicts(self, pairs: Ints) -> Ints:
        """For these pairs: 1 if the hints say or imply that they are the same, −1 if different, and otherwise 0."""
        said: Ints = np.equal(*self.chained[pairs.T]).astype(np.int8)
        for labels in self.classes:
            first, second = labels[pairs.T]
            said[(first != second) & (first >= 0) & (second >= 0)] = -1
        said[np.isin(pair_codes(pairs, self.count), pair_codes(self.pairs[~self.same], self.count))] = -1
        return said

    @cached_property
    def marks(self) -> Marks:
        """What keeps apart the rows that differ."""
        marks = defaultdict[int, dict[object, int]](dict)
        for a, b in self.pairs[~self.same].tolist():
            marks[a][a, b], marks[b][a, b] = 0, 1
        for number, labels in enumerate(self.classes):
            for row in np.flatnonzero(labels >= 0).tolist():
                marks[row]["class", number] = labels[row]
        return dict(marks)


def read_hints(constraints: Any, stack: Stack, rows_by: str) -> tuple[Judged, list[str]]:
    """What the constraints say of the stack's rows, and the columns that are their very labels."""
    if not (given := as_list(constraints)):
        return Judged.of(Hints(()), len(stack)), []
    # Numbers that both tables use as labels can only mean positions.
    index = stack.index if stack.index.is_unique or stack.index.dtype.kind not in "iu" else None
    rows = Data.of(pd.DataFrame({"row": np.arange(len(stack)) + 0.5}, index), Options(rows_by=rows_by))

    def spelling() -> Any:
        text = stack.frame({}).astype("string").fillna("").agg(" ".join, axis=1).to_frame("record")
        return Data.of(text, Options(encode={"record": "text"})).points

    *attributes, hints = lower(given, lambda: Items(rows.features, spelling, rows_by, 0))
    used = {source.name for source, _ in verdicts(hints)}
    unused = [source.name for source in hints.counted().sources if source.name not in used]
    if attributes or hints.attribute is not None or unused:
        raise InputError(
            f"{listed(unused) or 'attributes'}: these hints do not say which records are the same or different; "
            "give pairs, groups or labels"
        )
    labels = [source.given[1] for source in hints.sources if source.given is not None]
    table = stack.frame({}) if labels else {}
    return Judged.of(hints, len(stack)), [name for name in table if any(_repeats(table[name], own) for own in labels)]


def _repeats(column: Any, labels: Any) -> bool:
    rows = np.flatnonzero(pd.notna(labels) & (labels != ""))[:200]
    return bool(len(rows)) and list(map(as_text, column.iloc[rows])) == list(map(as_text, labels[rows]))

"""The hints that say alike or different, as one signed graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components

from sidemetric._hints.hints import Hints, Source
from sidemetric._hints.term import Scatter
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Floats, Ints


def verdicts(hints: Hints) -> list[tuple[Source, Scatter]]:
    """The terms that say alike or different. Bands of an outcome do not, since their edges are arbitrary."""
    return [
        (source, term)
        for source in hints.sources
        for term in source.scatters
        if source.weight and term.weights.any() and not term.implied and term.outcome() is None
    ]


def graph_of(ends: Ints, count: int) -> Any:
    """The sparse pattern of these edges among `count` nodes."""
    return sparse.csr_array((np.ones(len(ends)), (ends[:, 0], ends[:, 1])), (count, count))


def components(ends: Ints, count: int) -> Ints:
    """The connected component of each node."""
    return np.asarray(connected_components(graph_of(ends, count), directed=False)[1], dtype=np.intp)


@dataclass(frozen=True)
class Links:
    """Edges of positive weight join nodes that are alike, and those of negative weight nodes that differ.

    The first nodes are the hinted `rows`. After them comes a node for each group or class, which is joined to its
    members. A member that no other hint names is merged into that node, so labels cost nothing for each row.
    """

    rows: Ints
    #: The node of each row of the table; −1 if no hint names it.
    node_of: Ints
    count: int
    ends: Ints
    weights: Floats
    #: The number of hints, and the most classes that one term keeps apart.
    hints: int
    classes: int

    @classmethod
    def of(cls, hints: Hints, count: int) -> "Links":
        """For a table of `count` rows. The weights are scaled so that the mean hint has 1."""
        terms = [(source.weight, term.weighted()) for source, term in verdicts(hints)]
        nothing = np.empty(0, dtype=np.intp)
        mentions = np.bincount(np.concatenate([nothing, *(term.rows() for _, term in terms)]), minlength=count)
        merged = np.zeros(count, dtype=bool)
        for _, term in terms:
            if term.grouping() is not None:
                merged[term.rows()] = mentions[term.rows()] == 1
        rows, node_of = np.flatnonzero((mentions > 0) & ~merged), np.full(count, -1)
        node_of[rows] = np.arange(nodes := len(rows))
        ends, weights, classes = [nothing.reshape(0, 2)], [np.empty(0)], 0
        for weight, term in terms:
            if (grouping := term.grouping()) is None:
                ends.append(node_of[term.rows()].reshape(-1, 2))
                weights.append(weight * term.weights * (1 if term.pulls else -1))
                continue
            members, (_, group_of, sizes) = grouping[0], np.unique(grouping[1], return_inverse=True, return_counts=True)
            inside = merged[members]
            node_of[members[inside]] = nodes + group_of[inside]
            ends.append(np.column_stack([node_of[members[~inside]], nodes + group_of[~inside]]))
            weights.append(weight * term.weights[~inside])
            if not term.pulls:
                require_memory(100 * len(sizes) ** 2, f"keeping {len(sizes):,} classes apart", "give them as groups")
                rivals, classes = np.column_stack(np.triu_indices(len(sizes), 1)), max(classes, len(sizes))
                ends.append(nodes + rivals)
                weights.append(-weight * sizes[rivals].min(axis=1))
            nodes += len(sizes)
        stated = sum(len(term) for _, term in terms)
        mean = sum(weight * term.weights.sum() for weight, term in terms) / stated if terms else 1.0
        return cls(rows, node_of, nodes, np.concatenate(ends), np.concatenate(weights) / mean, stated, classes)

    @cached_property
    def chained(self) -> Ints:
        """For each node, a number that it shares with those that a chain of "alike" leads to."""
        return components(self.ends[self.weights > 0], self.count)

    @cached_property
    def contradicted(self) -> Ints:
        """The edges that say "different" of two nodes that such a chain joins."""
        return np.flatnonzero((self.weights < 0) & np.equal(*self.chained[self.ends.T]))

    def contradictions(self, labels: Ints) -> Iterator[Ints]:
        """The rows of the shortest chain for each of those edges, beginning with the edges that the labels break."""
        alike = self.ends[self.weights > 0]
        graph, ends = graph_of(np.vstack([alike, alike[:, ::-1]]), self.count), self.ends[self.contradicted]
        for first, last in ends[np.argsort(np.not_equal(*labels[ends.T]), kind="stable")]:
            before, chain = breadth_first_order(graph, last)[1], [first]
            while chain[-1] != last:
                chain.append(before[chain[-1]])
            yield self.rows[[node for node in chain if node < len(self.rows)]]


def broken_hints(term: Scatter, labels: Ints) -> Iterator[tuple[int, Ints, str]]:
    """The entry, the rows and the claim of each of a term's hints that these labels of the rows go against.

    A group belongs to the cluster that holds most of it. Of classes that share a cluster, the largest has it.
    """
    if (grouping := term.grouping()) is None:
        pairs = term.rows().reshape(-1, 2)
        for entry in np.flatnonzero((np.equal(*labels[pairs.T]) != term.pulls) & (term.weights > 0)).tolist():
            yield entry, pairs[entry], "similar" if term.pulls else "dissimilar"
        return
    members, group_of = grouping
    width = labels.max() + 1
    counts = np.bincount(group_of * width + labels[members], minlength=(group_of.max() + 1) * width).reshape(-1, width)
    home, order = counts.argmax(axis=1), np.argsort(-counts.max(axis=1), kind="stable")
    if not term.pulls:
        home[np.delete(order, np.unique(home[order], return_index=True)[1])] = -1
    for hint in np.flatnonzero(labels[members] != home[group_of]).tolist():
        yield int(members[hint]), members[[hint]], "in its group" if term.pulls else "in its class, and no other"

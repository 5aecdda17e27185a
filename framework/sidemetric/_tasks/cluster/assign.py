"""Giving each hinted node a cluster: a local search on Σ cost + λ · (the weight of the broken hints), as λ grows.

It starts from the nearest centres. Moving one node at a time soon stalls, because that breaks the node's other hints.
So it also moves whole runs of nodes that are alike, and swaps two clusters along Kempe chains, which breaks nothing.
"""

import numpy as np

from sidemetric._support.types import Floats, Ints, Mask
from sidemetric._tasks.cluster.links import Links, components

# The share of the hints that may be broken to spare the data, as when one wrong pair would merge two clusters.
_SPARED = 0.01
# Values of λ, in mean squared distances between rows. The last of them is final if few enough hints are broken by then.
_PENALTIES = (0.02, 0.1, 0.5, 8)
_MOST_SWEEPS, _MOST_IDLE_WALKS = 30, 60


def assigned(costs: Floats, links: Links, unit: float, rng: np.random.Generator, *, thorough: bool) -> Ints:
    """A column of the (nodes, clusters) `costs` for each node. `unit` is the mean squared distance between rows."""
    labels: Ints = costs.argmin(axis=1)
    # Parts of the graph in which nothing is broken are at their best already.
    part = components(links.ends, links.count)
    active = np.isin(part, part[links.ends[_broken(labels, links.ends, links.weights), 0]])
    if not active.any() or costs.shape[1] == 1:
        return labels
    edges, costs = active[links.ends[:, 0]], costs[active] / unit
    search = _Search(labels[active], (np.cumsum(active) - 1)[links.ends[edges]], links.weights[edges], rng)
    for penalty in _PENALTIES:
        search.descend(costs / penalty)
    if thorough and search.broken > _SPARED * links.hints:
        slight = costs / (1000 * costs.sum() or 1.0)
        search.descend(slight)
        if not len(links.contradicted):
            search.walk(costs.shape, _SPARED * links.hints)
            search.descend(slight)
    if thorough and len(links.contradicted):
        # Contradictions show that some hints are wrong, and only some of those are in one. The costliest go next.
        search.relax(costs, search.broken + min(2 * search.broken, 1.5 * _SPARED * links.hints))
    labels[active] = search.labels
    return labels


def _broken(labels: Ints, ends: Ints, weights: Floats) -> Mask:
    return np.asarray(np.equal(*labels[ends.T]) != (weights > 0))


class _Search:
    """Labels, and the moves that lower Σ cost + the weight of the broken edges."""

    def __init__(self, labels: Ints, ends: Ints, weights: Floats, rng: np.random.Generator) -> None:
        self.labels, self._ends, self._weights, self._rng = labels, ends, weights, rng
        # Each edge, as seen from either end.
        (self._here, self._there), self._pulls = np.vstack([ends, ends[:, ::-1]]).T.copy(), np.tile(weights, 2)

    @property
    def broken(self) -> float:
        return float(np.abs(self._weights) @ _broken(self.labels, self._ends, self._weights))

    def descend(self, costs: Floats, sweeps: int = _MOST_SWEEPS) -> None:
        """Move until no move gains."""
        for _ in range(sweeps):
            moved = self._move(costs, np.arange(len(costs)))
            alike = (self._weights > 0) & np.equal(*self.labels[self._ends.T])
            moved += self._move(costs, components(self._ends[alike], len(costs))) if alike.any() else 0
            if not moved + self._swap(costs):
                return

    def relax(self, costs: Floats, most: float) -> None:
        """Lower λ for as long as no more than so much is broken."""
        for penalty in np.geomspace(_PENALTIES[-1], _PENALTIES[0], 16):
            before = self.labels
            self.descend(costs / penalty)
            if self.broken > most:
                self.labels = before
                return

    def walk(self, shape: tuple[int, ...], enough: float) -> None:
        """Leave a local minimum: under slight random costs, nodes wander wherever that breaks no more hints."""
        idle, start, first = 0, self.labels.copy(), self.broken
        while idle < _MOST_IDLE_WALKS and (before := self.broken) > enough:
            self.descend(self._rng.random(shape) / (1000 * shape[0]), 1)
            idle = 0 if self.broken < before else idle + 1
        if self.broken > max(enough, first / 2):  # too little gain to be worth leaving the data behind
            self.labels = start

    def _move(self, costs: Floats, piece: Ints) -> int:
        """Offer each piece, whose nodes have one label, its best cluster."""
        width, count, across = costs.shape[1], piece.max() + 1, piece[self._here] != piece[self._there]
        totals = np.bincount((piece[:, None] * width + np.arange(width)).ravel(), costs.ravel())
        places = piece[self._here[across]] * width + self.labels[self._there[across]]
        totals -= np.bincount(places, self._pulls[across], count * width)
        return self._accept(costs, piece, totals.reshape(count, width).argmin(axis=1)[piece])

    def _swap(self, costs: Floats) -> int:
        """Pair off the clusters that broken edges lie in, and offer each chain of kept edges to exchange the two."""
        width, broken = costs.shape[1], _broken(self.labels, self._ends, self._weights)
        partner = np.arange(width)
        for edge in self._rng.permutation(np.flatnonzero(broken))[: 2 * width]:
            a, b = self.labels[self._ends[edge]]
            if a == b:
                others = costs[self._ends[edge, self._rng.integers(2)]] * self._rng.uniform(0.5, 1, width)
                b = np.where(np.arange(width) == a, np.inf, others).argmin()
            if partner[a] == a and partner[b] == b:
                partner[[a, b]] = b, a
        first, second = self.labels[self._ends.T]
        chains = components(self._ends[~broken & ((first == second) | (partner[first] == second))], len(costs))
        return self._accept(costs, chains, partner[self.labels])

    def _accept(self, costs: Floats, piece: Ints, offered: Ints) -> int:
        """Give the offered labels to each piece that gains, and gains more than any piece next to it. Counts them."""
        labels, nodes, here, there = self.labels, np.arange(len(costs)), piece[self._here], piece[self._there]
        gains = np.bincount(piece, costs[nodes, labels] - costs[nodes, offered])
        theirs = labels[self._there]
        change = (offered[self._here] == theirs).astype(float) - (labels[self._here] == theirs)
        gains += np.bincount(here, self._pulls * change * (here != there), len(gains))
        moves = gains > 1e-13
        outdone = (gains[there] > gains[here]) | ((gains[there] == gains[here]) & (there < here))
        moves[here[outdone]] = False
        self.labels = np.where(moves[piece], offered, labels)
        return int(moves.sum())

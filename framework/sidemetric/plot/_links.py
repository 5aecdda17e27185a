"""Hints drawn as lines between their items."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from sidemetric._support.types import Floats, Ints
from sidemetric._terms.hints import Hints, Source
from sidemetric._terms.terms import PairLoss, Pull, Push, Scatter
from sidemetric.plot._canvas import INK

# More lines than this of one kind hide the points.
_MOST_LINES = 25
_CLOSE, _FAR, _KNOWN = "should be close", "should be far", "known distance"
_STYLES = {_CLOSE: ("-", INK, 1.1), _FAR: ("--", "#888888", 0.7), _KNOWN: (":", "#555555", 0.9)}


@dataclass(frozen=True)
class Links:
    """A sample of the pairs of one kind, and how many there are in all."""

    kind: str
    pairs: Ints
    total: int

    def draw(self, ax: Axes, points: Floats, rows: Ints) -> tuple[Artist, str]:
        """Draw them among the points of `rows`, and return their entry for a legend."""
        order = np.argsort(rows)
        ends = points[order[np.searchsorted(rows, self.pairs, sorter=order)]]
        dashes, color, width = _STYLES[self.kind]
        ax.add_collection(LineCollection(list(ends), linestyles=dashes, colors=color, linewidths=width, alpha=0.8))
        share = f" ({len(self.pairs)} of {self.total:,})" if self.total > len(self.pairs) else ""
        return Line2D([], [], linestyle=dashes, color=color, linewidth=width), self.kind + share  # type: ignore[arg-type]


def links_of(problems: list[Hints]) -> list[Links]:
    """The lines to draw for these hints. Classes have none, because colour shows them."""
    found = [each for hints in problems for source in hints.sources if source.weight for each in _pairs(source)]
    links, rng = [], np.random.default_rng(0)
    for kind in _STYLES:
        pairs = np.concatenate([np.empty((0, 2), dtype=np.intp), *(pairs for own, pairs in found if own == kind)])
        if len(pairs):
            chosen = rng.choice(len(pairs), min(len(pairs), _MOST_LINES), replace=False)
            links.append(Links(kind, pairs[chosen], len(pairs)))
    return links


def _pairs(source: Source) -> Iterator[tuple[str, Ints]]:
    has_classes = any(isinstance(term, Push) and len(term.members) for term in source.terms)
    for term in source.terms:
        term = term._only(term.weights > 0)
        if isinstance(term, PairLoss) and term.hinge:
            # A hinge reads M q ≤ b, so it shortens the pairs with a positive coefficient and lengthens the others.
            signs = term.matrix.sum(axis=0)
            yield _CLOSE, term.pairs[signs > 0]
            yield _FAR, term.pairs[signs < 0]
        elif isinstance(term, PairLoss):
            yield _KNOWN, term.pairs
        elif isinstance(term, Scatter) and not len(term.members):
            yield _CLOSE if isinstance(term, Pull) else _FAR, term.pairs
        elif isinstance(term, Pull) and not has_classes:
            chain = np.column_stack([term.members[:-1], term.members[1:]])
            yield _CLOSE, chain[np.diff(term.group_of) == 0]

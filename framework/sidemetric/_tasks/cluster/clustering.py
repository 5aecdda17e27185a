"""The result of `cluster`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sidemetric._support.errors import counted, listed
from sidemetric._support.types import Ints

_MOST_PRINTED = 5


@dataclass(frozen=True)
class BrokenHint:
    """A hint that the clusters go against. Its fields are those of `worst_hints`."""

    constraint: str
    entry: int
    rows: tuple[Any, ...]
    said: str

    def __str__(self) -> str:
        return f"{listed(self.rows)} ({self.constraint}): said {self.said}"


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """Each row's cluster, and what became of the hints. Prints as a short summary.

    Attributes
    ----------
    labels : (n,) whole numbers
        The clusters are numbered from 0, the largest first.
    n_clusters : int
    chosen : str
        How that number came about.
    hints : int
        The number of hints that say alike or different.
    broken : tuple of records
        Each has `constraint`, `entry`, `rows` and `said`.
    contradictions : tuple of tuples of rows
        In each, the hints say that every row is like the next, and yet that the first and the last differ. At most 100.
    """

    labels: Ints
    n_clusters: int
    chosen: str
    hints: int
    broken: tuple[BrokenHint, ...]
    contradictions: tuple[tuple[Any, ...], ...]

    def __repr__(self) -> str:
        sizes = listed(f"{size:,}" for size in np.bincount(self.labels))
        lines = [f"{counted(self.n_clusters, 'cluster')}, with these numbers of rows: {sizes}.", self.chosen]
        if self.broken:
            lines.append(f"Broke {len(self.broken):,} of {counted(self.hints, 'hint')}:")
            lines += _first([str(hint) for hint in self.broken])
        elif self.hints:
            lines.append(f"Kept all of {counted(self.hints, 'hint')}.")
        if self.contradictions:
            lines.append("Hints that contradict each other:")
            lines += _first([contradiction(chain) for chain in self.contradictions])
        return "\n".join(lines)


def contradiction(chain: tuple[Any, ...]) -> str:
    """Such as "a = b = c, but a ≠ c"."""
    if len(chain) == 1:
        return f"{chain[0]} is in two classes"
    return f"{' = '.join(map(str, chain))}, but {chain[0]} ≠ {chain[-1]}"


def _first(lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - _MOST_PRINTED:,} more"] * (len(lines) > _MOST_PRINTED)
    return [f"  {line}" for line in [*lines[:_MOST_PRINTED], *more]]

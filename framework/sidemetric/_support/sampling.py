"""Random choices of hints and of pairs."""

import numpy as np

from sidemetric._support.types import Ints, Mask

#: Scoring more hints than this adds time, and no precision that matters.
MOST_HINTS = 20_000


def thinned(chosen: Mask, rng: np.random.Generator, most: int = MOST_HINTS) -> Mask:
    """At most `most` of the chosen, at random."""
    if chosen.sum() <= most:
        return chosen
    kept = np.zeros_like(chosen)
    kept[rng.choice(np.flatnonzero(chosen), most, replace=False)] = True
    return kept


def random_pairs(rows: Ints, count: int, rng: np.random.Generator) -> Ints:
    """`count` random pairs of two different rows, or all the pairs if there are no more than that."""
    if len(rows) * (len(rows) - 1) // 2 <= count:
        return rows[np.column_stack(np.triu_indices(len(rows), 1))]
    first = rng.integers(len(rows), size=count)
    return np.column_stack([rows[first], rows[(first + rng.integers(1, len(rows), count)) % len(rows)]])

"""Which pairs to ask a person about, and whether more answers still help."""

import numpy as np

from sidemetric._support.types import Ints
from sidemetric._tasks.match.scored import Scored


def least_sure(scored: Scored) -> Ints:
    """The positions of the pairs that are not judged, best first: in turn the least sure match and non-match."""
    open_ = np.flatnonzero((scored.said == 0) & scored.levels.any(axis=1))
    open_ = open_[np.argsort(np.abs(scored.chances[open_] - 0.5), kind="stable")]
    is_match = scored.chances[open_] > 0.5
    return open_[np.argsort(np.where(is_match, np.cumsum(is_match), np.cumsum(~is_match)), kind="stable")]

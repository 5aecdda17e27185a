"""Warnings about pairs that no metric can honour."""

import numpy as np

from sidemetric._data.rows import Rows
from sidemetric._hints.hints import Hints
from sidemetric._hints.positions import pair_codes, shown
from sidemetric._support.errors import listed, warn
from sidemetric._support.types import Ints


def warn_of_conflicts(hints: Hints, rows: Rows) -> None:
    """Name the pairs that are both similar and dissimilar, and the dissimilar pairs of identical rows."""
    terms = [term for term in hints.scatters if term.kind == "pairs"]
    similar, dissimilar = (
        np.concatenate([np.empty(0, dtype=np.intp), *(t.rows() for t in terms if t.pulls == pulls)]).reshape(-1, 2)
        for pulls in (True, False)
    )
    where = hints.where
    if len(similar) and len(dissimilar):
        close, far = (np.sort(pair_codes(pairs, len(rows))) for pairs in (similar, dissimilar))
        both = np.unique(far[close[np.minimum(np.searchsorted(close, far), len(close) - 1)] == far])
        if both.size:
            pairs = named_pairs(np.column_stack(np.divmod(both, len(rows))), rows)
            warn(f"{where}given as both similar and dissimilar: {pairs}; each vote counts, so remove any mistaken one")
    if (same := rows.identical(dissimilar)).any():
        pairs = named_pairs(dissimilar[same], rows)
        warn(f"{where}dissimilar pairs of identical rows, which no metric can part: {pairs}; check those hints")


def named_pairs(pairs: Ints, rows: Rows) -> str:
    """The first few pairs, by the labels of their rows."""
    names = range(len(rows)) if rows.index is None else rows.index
    first = listed(f"({shown(names[a])}, {shown(names[b])})" for a, b in pairs[:5])
    return first + (f" and {len(pairs) - 5:,} more" if len(pairs) > 5 else "")

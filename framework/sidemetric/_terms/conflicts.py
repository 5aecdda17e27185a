"""Warnings about pairs that no metric can honour."""

import numpy as np

from sidemetric._rows.rows import Rows
from sidemetric._support.errors import listed, warn
from sidemetric._support.types import Ints
from sidemetric._terms.hints import Hints
from sidemetric._terms.positions import pair_codes, shown
from sidemetric._terms.terms import Pull, Push


def warn_of_conflicts(hints: Hints, rows: Rows) -> None:
    """Name the pairs that are both similar and dissimilar, and the dissimilar pairs of identical rows."""
    similar, dissimilar = (
        np.concatenate([np.empty((0, 2), dtype=np.intp), *(t.pairs for t in hints.terms if isinstance(t, kind))])
        for kind in (Pull, Push)
    )
    where = "" if hints.attribute is None else f"attribute {hints.attribute!r}: "
    if len(similar) and len(dissimilar):
        close, far = (np.sort(pair_codes(pairs, len(rows))) for pairs in (similar, dissimilar))
        both = np.unique(far[close[np.minimum(np.searchsorted(close, far), len(close) - 1)] == far])
        if both.size:
            pairs = _described(np.column_stack(np.divmod(both, len(rows))), rows)
            warn(f"{where}given as both similar and dissimilar: {pairs}; each vote counts, so remove any mistaken one")
    if (same := rows.identical(dissimilar)).any():
        pairs = _described(dissimilar[same], rows)
        warn(f"{where}dissimilar pairs of identical rows, which no metric can part: {pairs}; check those hints")


def _described(pairs: Ints, rows: Rows) -> str:
    names = range(len(rows)) if rows.index is None else rows.index
    first = listed(f"({shown(names[a])}, {shown(names[b])})" for a, b in pairs[:5])
    return first + (f" and {len(pairs) - 5:,} more" if len(pairs) > 5 else "")

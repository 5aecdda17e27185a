"""Each of the user's columns' share of a metric on an encoded table."""

import numpy as np

from sidemetric._encode.chain import Chain
from sidemetric._encode.encoded import EncodedRows
from sidemetric._support.linalg import dense
from sidemetric._support.sparse import total_variance
from sidemetric._support.types import Floats

_SAMPLE = 2_000


def column_moves(rows: EncodedRows, chain: Chain, beside: float) -> Floats | None:
    """Half the mean squared move of an item when one column takes another item's value. None for a kernel."""
    if (loadings := chain.loadings) is None:
        return None
    sample, encoding = np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE), dtype=np.intp), rows.encoding
    Z, moves, start = rows.take(sample), np.zeros(len(encoding.parts)), 0
    for number, part in enumerate(encoding.parts):
        if (own := np.flatnonzero(encoding.blocks == number)).size:
            moves[number] = np.sum(np.cov(Z[:, own].T) * dense(loadings[own] @ loadings[own].T))
        if part.is_sparse:
            moves[number] += beside**2 * total_variance(rows.beside[sample][:, start : start + part.width])
            start += part.width
    return encoding.by_column(np.maximum(moves, 0))

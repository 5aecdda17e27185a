"""Names, addresses and other short text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import sidemetric as sm
from sidemetric.numerics import trigrams
from sidemetric_plugins._shared import require_positive

_BITS, _ROWS_AT_ONCE = 16, 5_000
# A trigram that fewer distinct cells hold could tell who was in the table, so it is not remembered.
_FEWEST_CELLS = 5
# Most texts are about equally far apart, so text needs a greater length than a number to have the same say in which
# rows are near. Its squared distances get the standard deviation that a number's have, within these lengths.
_SPREAD, _SHORTEST, _LONGEST = 2.5, 1.0, 6.0
_SAMPLE = 300


@dataclass(frozen=True, kw_only=True)
class Text(sm.Encoder):
    """Text, by the trigrams of its words, weighted by TF-IDF. It stays sparse.

    Each column is a block, and all of them together are one more, for values that stray between columns. Trigrams are
    hashed, so one that training did not see still counts, and as the rarest. A `length` fixes that of each row.
    """

    name = "text"
    joins = also_alone = True

    length: float | None = None

    def __post_init__(self) -> None:
        if self.length is not None:
            require_positive(self, "length")

    def fit(self, field: sm.Field) -> dict[str, Any]:
        (levels, which), state = field.levels(), dict[str, Any](bits=_BITS, folding=2)
        cells, rows, times = np.zeros(2**_BITS), np.zeros(2**_BITS), np.bincount(which)
        for start in range(0, len(levels), _ROWS_AT_ONCE):
            held = trigrams(levels[start : start + _ROWS_AT_ONCE], _BITS).sign()
            cells, rows = cells + held.sum(axis=0), rows + times[start : start + _ROWS_AT_ONCE] @ held
        seen = np.flatnonzero(cells >= _FEWEST_CELLS)
        state |= {"seen": seen, "counts": rows[seen], "rows": len(field), "rare": 1}
        sample = _unit_vectors(sorted(filter(None, field.text()))[:: len(field) // _SAMPLE + 1], state)
        products = (sample @ sample.T).toarray()[np.triu_indices(sample.shape[0], 1)]
        spread = 2 * products.std() if products.size else 0.0
        usual = np.clip(np.sqrt(_SPREAD / max(spread, 1e-9)), _SHORTEST, _LONGEST)
        return state | {"length": float(self.length or usual)}

    @classmethod
    def transform(cls, field: sm.Field, state: Mapping[str, Any]) -> Any:
        levels, which = field.levels()
        return state["length"] * _unit_vectors(levels, state)[which]


def _unit_vectors(cells: list[str], state: Mapping[str, Any]) -> Any:
    matrix, counts = trigrams(cells, state["bits"], state["folding"]), np.full(2 ** state["bits"], float(state["rare"]))
    counts[state["seen"].astype(np.intp)] = state["counts"]
    matrix.data = (1 + np.log(matrix.data)) * (1 + np.log((1 + state["rows"]) / (1 + counts[matrix.indices])))
    matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
    return matrix

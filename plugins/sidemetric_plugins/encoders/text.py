"""Names, addresses and other short text."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

import sidemetric as sm

_BITS = 18
_ROWS_AT_ONCE = 5_000
# Most texts are about equally far apart, so text needs a greater length than a number to have the same say in which
# rows are near. Its squared distances get the standard deviation that a number's have, within these lengths.
_SPREAD, _SHORTEST, _LONGEST = 2.5, 1.0, 6.0
_SAMPLE = 300
# Accents, and marks inside a word, so that "PS-LX350" meets "PSLX350".
_SKIPPED = re.compile(r"[\u0300-\u036f]|(?<=\w)[-/.'’](?=\w)")
_SEPARATORS = re.compile(r"[\x00-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u3002]+")
_MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], dtype=np.uint64)


class Text(sm.Encoder):
    """Text, by the trigrams of its words, weighted by TF-IDF. It stays sparse, and all text columns are joined.

    Trigrams are hashed, so one that training did not see still counts, and as the rarest.
    """

    name = "text"
    joins = True

    def fit(self, field: sm.Field) -> dict[str, Any]:
        cells, counts = field.text(), np.zeros(2**_BITS)
        for start in range(0, len(cells), _ROWS_AT_ONCE):
            counts += np.bincount(_trigrams(cells[start : start + _ROWS_AT_ONCE]).indices, minlength=2**_BITS)
        seen = np.flatnonzero(counts)
        state = {"seen": seen.astype(float), "counts": counts[seen], "rows": len(cells)}
        sample = _unit_vectors(sorted(cells)[:: len(cells) // _SAMPLE + 1], state)
        spread = 2 * (sample @ sample.T).toarray()[np.triu_indices(sample.shape[0], 1)].std()
        return state | {"length": float(np.clip(np.sqrt(_SPREAD / max(spread, 1e-9)), _SHORTEST, _LONGEST))}

    @classmethod
    def transform(cls, field: sm.Field, state: Mapping[str, Any]) -> Any:
        return state["length"] * _unit_vectors(field.text(), state)


def _unit_vectors(cells: list[str], state: Mapping[str, Any]) -> Any:
    matrix, counts = _trigrams(cells), np.zeros(2**_BITS)
    counts[state["seen"].astype(np.intp)] = state["counts"]
    matrix.data = (1 + np.log(matrix.data)) * (1 + np.log((1 + state["rows"]) / (1 + counts[matrix.indices])))
    matrix.data /= np.repeat(np.sqrt((matrix * matrix).sum(axis=1)), np.diff(matrix.indptr))
    return matrix


def _trigrams(cells: list[str]) -> Any:
    """How often each cell holds each hashed trigram. An empty cell has one of its own, and so is far from all text."""
    words = [_SEPARATORS.sub(" ", _SKIPPED.sub("", unicodedata.normalize("NFKD", cell).casefold())) for cell in cells]
    padded = [f" {each.strip() or chr(0)} " for each in words]
    letters = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), dtype="<u4").astype(np.uint64)
    rows = np.repeat(np.arange(len(cells)), list(map(len, padded)))
    middle = np.flatnonzero(letters != ord(" "))
    mixed = sum(letters[middle + step - 1] * multiplier for step, multiplier in enumerate(_MULTIPLIERS))
    hashes = ((mixed ^ (mixed >> 29)) * _MULTIPLIERS[0]) >> (64 - _BITS)
    places = rows[middle].astype(np.int32), hashes.astype(np.int32)
    return sparse.csr_array((np.ones(len(middle)), places), (len(cells), 2**_BITS))

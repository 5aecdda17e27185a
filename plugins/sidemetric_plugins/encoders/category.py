"""Levels that have no order."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

import sidemetric as sm

_MOST_LEVELS = 48
_CODE_BYTES = 4


class Category(sm.Encoder):
    """Levels that are either the same or different. A gap is a level.

    Each frequent level has a 0/1 coordinate. Where there are many levels, the rest share 32 coordinates, in which each
    has a code of length 1 that is made from its name. So the width is bounded, and two rows of a rare level still meet.
    """

    name = "category"

    def fit(self, field: sm.Field) -> dict[str, Any]:
        levels, which = field.levels()
        frequent = sorted(zip(-np.bincount(which), levels, strict=True))[:_MOST_LEVELS]
        return {"levels": [level for _, level in frequent], "codes": len(levels) > _MOST_LEVELS}

    @classmethod
    def transform(cls, field: sm.Field, state: Mapping[str, Any]) -> Any:
        (levels, which), known = field.levels(), {level: place for place, level in enumerate(state["levels"])}
        places = np.array([known.get(level, -1) for level in levels], dtype=np.intp)
        table = (places[:, None] == np.arange(len(known))).astype(float)
        if state["codes"]:
            digests = b"".join(hashlib.blake2s(level.encode(), digest_size=_CODE_BYTES).digest() for level in levels)
            bits = np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(len(levels), 8 * _CODE_BYTES)
            table = np.hstack([table, (2.0 * bits - 1) * (places[:, None] < 0) / np.sqrt(8 * _CODE_BYTES)])
        return table[which]

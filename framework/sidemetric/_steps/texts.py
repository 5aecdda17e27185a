"""Queries and documents that come as text, and the pretrained model that a search adapter embeds them by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sidemetric._data.array import ArrayRows
from sidemetric._data.rows import Rows
from sidemetric._data.typed.frames import frame_of, index_of
from sidemetric._steps.directions import on_sphere
from sidemetric._steps.embedder import Embedder, embeddings
from sidemetric._support.errors import InputError


@dataclass(frozen=True)
class Texts:
    """A text for each row, under the rows' labels if they have any."""

    cells: Any
    index: Any = None

    @classmethod
    def of(cls, X: Any) -> "Texts | None":
        """From a sequence of texts, or from a frame's `text_columns`. None for anything else, such as embeddings."""
        if (frame := frame_of(X)) is not None:
            filled = (name for name, cells in frame.items() if cells.dtype.kind in "OU" and _holds_text(cells))
            names = text_columns(list(filled), frame.shape[1])
            if not names or any(isinstance(cell, list | np.ndarray) for cell in frame.iloc[0]):
                return None
            return cls(list(map(" ".join, frame[names].astype("string").fillna("").to_numpy())), index_of(X))
        is_flat = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
        return cls(X, index_of(X)) if is_flat and _holds_text(X) else None

    def embedded(self, embedder: Embedder, side: str, fingerprint: str | None) -> tuple[Rows, str]:
        """The vectors of these "queries" or "documents", and the fingerprint of the weights."""
        from sidemetric._data.typed.field import of_values

        field, role = of_values(side, self.cells), {"queries": "query", "documents": "document"}[side]
        vectors, fingerprint = embeddings(embedder, field, fingerprint, role)
        if not vectors.size:
            raise InputError(f"the {side} are empty; give some text")
        # Real collections have a few empty texts. They get a direction that is like no other.
        gaps = ~vectors.any(axis=1)
        vectors[gaps] = on_sphere(vectors[gaps], np.zeros(vectors.shape[1]))
        return ArrayRows(vectors, None, self.index), fingerprint


def text_columns(names: Sequence[Any], count: int) -> list[Any]:
    """Of the columns of text in a table of `count`, those to embed: "title" and "text" as in BEIR, or the only one."""
    known = {str(name).lower(): name for name in names}
    if "text" in known:
        return [known[name] for name in ("title", "text") if name in known]
    return list(names) if len(names) == count == 1 else []


def _holds_text(cells: Any) -> bool:
    return any(isinstance(cell, str) for cell in cells)

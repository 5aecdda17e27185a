"""The search adapter, and its entries in a model file."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sidemetric._data.rows import Rows
from sidemetric._model.archive import write_archive
from sidemetric._model.search_report import SearchReport, read_search_report, search_report_as_json
from sidemetric._model.stored import require
from sidemetric._steps.directions import (
    Maps,
    Vectors,
    directions,
    mapped,
    open_vectors,
    require_directions,
    require_same_order,
)
from sidemetric._steps.embedder import Embedder
from sidemetric._steps.texts import Texts
from sidemetric._support.errors import InputError
from sidemetric._support.types import Block


@dataclass(frozen=True, eq=False)
class Adaptation:
    """The state of an Adapter for vectors of `width` numbers. `notes` say how each side's table was laid out."""

    maps: Maps
    width: int
    report: SearchReport
    notes: Mapping[str, Any] = field(default_factory=dict)
    #: If it was fitted on text: the class of the encoder, its model, and the fingerprint of that one's weights.
    embedder: tuple[type[Embedder], str, str] | None = None

    @property
    def axes(self) -> int:
        """The width of the output."""
        return self.width if self.maps.queries is None else int(self.maps.queries.matrix.shape[1])

    def function(self, rows: Rows, side: str) -> Callable[[Block], Vectors]:
        """What to apply to each block of these "queries" or "documents"."""
        if rows.shape[1] != self.width:
            raise InputError(
                f"the {side} have {rows.shape[1]:,} dimensions but the adapter takes {self.width:,}; "
                "pass vectors from the model that it was fitted on"
            )
        require_same_order(rows.columns, self.notes.get(side, {}).get("columns"), side)
        by = getattr(self.maps, side)
        return lambda block: mapped(by, directions(block))

    def blocks(self, rows: Rows, side: str) -> Iterator[tuple[int, Vectors]]:
        """Each block's first row and its adapted vectors."""
        function = self.function(rows, side)

        def checked(block: Block, start: int) -> tuple[int, Vectors]:
            require_directions(side, block, start)
            return start, function(block)

        return rows.map_blocks(checked)


class Adapter:
    """Maps embeddings so that search finds more answers. `adapt` and `load` make these.

    Both methods give float32 vectors of length 1, so cosine, inner product and Euclidean distance rank alike. They
    read a memory map in blocks, and give a lazy array for Dask input. One vector gives one vector. An adapter that
    was fitted on text also takes text, in any form that `adapt` does, or one string.

    Examples
    --------
    >>> import numpy as np
    >>> import sidemetric as sm
    >>> D = np.random.default_rng(0).normal(size=(300, 8))
    >>> Q = np.roll(D, 1, axis=1)
    >>> adapter = sm.adapt(Q, D, [(row, row) for row in range(300)], side="query")
    >>> int((adapter.documents(D) @ adapter.queries(Q[7])).argmax())
    7
    """

    def __init__(self, state: Adaptation) -> None:
        self._state = state

    def __repr__(self) -> str:
        state = self._state
        return f"<Adapter: {state.width} to {state.axes} dimensions, {state.report.method}, side {state.report.side}>"

    @property
    def report(self) -> SearchReport:
        """Search on held-out queries before and after, and how the fit went."""
        return self._state.report

    def queries(self, Q: Any) -> Vectors:
        """The vectors to search with, for (n, width) embeddings of queries, or for texts if it was fitted on texts.

        Examples
        --------
        >>> import numpy as np
        >>> import sidemetric as sm
        >>> D = np.random.default_rng(0).normal(size=(300, 8))
        >>> Q = np.roll(D, 1, axis=1)
        >>> adapter = sm.adapt(Q, D, [(row, row) for row in range(300)], side="query")
        >>> index = adapter.documents(D)
        >>> (adapter.queries(Q[:3]) @ index.T).argmax(axis=1).tolist()
        [0, 1, 2]
        """
        return self._applied(Q, "queries")

    def documents(self, D: Any) -> Vectors:
        """The vectors to index, for documents given as in `queries`. With ``side="query"``, D at length 1.

        Examples
        --------
        >>> import numpy as np
        >>> import sidemetric as sm
        >>> D = np.random.default_rng(0).normal(size=(300, 8))
        >>> Q = np.roll(D, 1, axis=1)
        >>> adapter = sm.adapt(Q, D, [(row, row) for row in range(300)], side="query")
        >>> np.allclose(adapter.documents(D), D / np.linalg.norm(D, axis=1, keepdims=True))
        True
        """
        return self._applied(D, "documents")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, atomically. It holds a mean and a matrix for each side that changes.

        Examples
        --------
        >>> import numpy as np
        >>> import sidemetric as sm
        >>> D = np.random.default_rng(0).normal(size=(300, 8))
        >>> Q = np.roll(D, 1, axis=1)
        >>> adapter = sm.adapt(Q, D, [(row, row) for row in range(300)], side="query")
        >>> adapter.save("adapter.npz")
        >>> np.array_equal(sm.load("adapter.npz").queries(Q), adapter.queries(Q))
        True
        """
        state = self._state
        plain = {"width": state.width, "report": search_report_as_json(state.report), "notes": dict(state.notes)}
        maps = {"queries": state.maps.queries, "documents": state.maps.documents}
        write_archive(path, plain, maps | {"embedder": state.embedder})

    def _applied(self, X: Any, side: str) -> Vectors:
        if (texts := Texts.of([X] if isinstance(X, str) and self._state.embedder else X)) is not None:
            if self._state.embedder is None:
                raise InputError(f"the adapter was fitted on embeddings, so embed the {side} with the same model first")
            kind, model, fingerprint = self._state.embedder
            vectors = self._applied(texts.embedded(kind(model=model), side, fingerprint)[0], side)
            return vectors[0] if isinstance(X, str) else vectors
        single = (bool(X) and np.isscalar(X[0])) if isinstance(X, list | tuple) else getattr(X, "ndim", None) == 1
        rows, state = open_vectors(np.asarray(X)[None] if single else X, side), self._state
        result: Vectors = rows.map_rows(
            state.function(rows, side), state.axes, np.float32, partial(require_directions, side)
        )
        return result[0] if single else result


def state_of(adapter: Adapter) -> Adaptation:
    """The state of an Adapter."""
    return adapter._state


def read_adapter(contents: dict[str, Any]) -> Adapter:
    """What `Adapter.save` wrote."""
    width, notes, embedder = contents["width"], contents["notes"], contents.get("embedder")
    require(all(isinstance(own, dict) for own in notes.values()), "its notes are bad")
    sides = contents["queries"], contents["documents"]
    state = Adaptation(Maps(*sides), width, read_search_report(contents["report"]), notes, embedder)
    require(embedder is None or (issubclass(embedder[0], Embedder) and len(embedder) == 3), "its encoder is bad")
    require(type(width) is int and 0 < state.axes <= width, "its widths are bad")
    for by in sides:
        shapes = ((width,), (width, width)) if by is None else (by.center.shape, by.matrix.shape)
        require(shapes == ((width,), (width, state.axes)), "its maps do not match its widths")
        require(by is None or max(np.abs(by.center).max(), np.abs(by.matrix).max()) < 1e12, "its numbers are too large")
    return Adapter(state)

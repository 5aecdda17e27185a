"""Applying a function to a table piece by piece, with its cells' types kept, where the table is not in memory."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from sidemetric._data.open import stored
from sidemetric._data.pictures import folder_of, located
from sidemetric._data.typed.frames import frame_of, is_dask
from sidemetric._support.blocks import row_blocks
from sidemetric._support.errors import InputError
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Matrix

_PIECE_ROWS = 2**16


def by_pieces(X: Any, function: Callable[[Any], Matrix], width: int, *, is_sparse: bool) -> Any:
    """``function(X)``, which gives `width` numbers a row. For Dask items the result is a lazy array."""
    if is_dask(X) and X.ndim == 2:
        return _lazily(X, function, width, is_sparse)
    if (dataset := stored(X)) is not None and (count := dataset.count_rows()):
        pieces = (each for each in dataset.to_batches(batch_size=_PIECE_ROWS, batch_readahead=1) if len(each))
        if isinstance(X, str | os.PathLike):
            import pyarrow as pa

            pieces = (located(frame_of(pa.Table.from_batches([each])), folder_of(X)) for each in pieces)
    elif isinstance(X, np.memmap) and X.ndim == 2 and (count := len(X)):
        pieces = (np.asarray(X[block]) for block in row_blocks(count, X.shape[1]))
    else:
        return function(X)
    require_memory(
        0 if is_sparse else 8 * count * width, f"a result of {count:,} × {width:,}", "pass fewer rows at a time"
    )
    result, parts, start = np.empty((0 if is_sparse else count, width)), [], 0
    for piece in pieces:
        found = _from_row(function, start, piece)
        if is_sparse:
            parts.append(found)
        else:
            result[start : start + len(piece)] = found
        start += len(piece)
    return sparse.vstack(parts, format="csr") if is_sparse else result


def _from_row(function: Callable[[Any], Matrix], start: int, piece: Any) -> Matrix:
    try:
        return function(piece)
    except InputError as error:
        if error.row is not None and error.column is not None:
            raise InputError(error.fault, row=start + error.row, column=error.column) from None
        raise InputError(f"counting from row {start:,}: {error}" if start else str(error)) from None


def _lazily(X: Any, function: Callable[[Any], Matrix], width: int, is_sparse: bool) -> Any:
    import dask
    import dask.array

    if hasattr(X, "columns"):
        pieces, counts = X.to_delayed(), X.map_partitions(len).compute().tolist()
    else:
        X = (X.copy().compute_chunk_sizes() if np.isnan(X.shape).any() else X).rechunk({1: -1})
        pieces, counts = X.to_delayed().ravel(), X.chunks[0]
    # Dask joins scipy's sparse matrices in every release, and its sparse arrays only in some.
    wrap: Any = sparse.csr_matrix if is_sparse else np.asarray
    meta, chunks = wrap(np.empty((0, width))), []
    for piece, start, count in zip(pieces, np.cumsum([0, *counts]).tolist(), counts, strict=False):
        if count:
            found = dask.delayed(wrap)(dask.delayed(partial(_from_row, function, start), pure=False)(piece))
            chunks.append(dask.array.from_delayed(found, (count, width), meta=meta))
    return dask.array.concatenate(chunks) if chunks else dask.array.from_array(meta, asarray=False)

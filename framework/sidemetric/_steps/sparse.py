"""The frame of a wide sparse table: its leading principal directions, with the centring left implicit."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from sidemetric._data.rows import Rows
from sidemetric._support.blocks import row_blocks, threaded
from sidemetric._support.linalg import RANK_TOLERANCE
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Block, Floats

DEFAULT_RANK = 256
_SPARE_DIRECTIONS = 16
_PASSES = 4
# Products go by panels of this many dense columns, which threads share out and caches hold.
_PANEL = 16
_BLOCK_CELLS = 2**24


def centred(block: Block, center: Floats, scale: Floats) -> tuple[Any, Floats]:
    """A sparse S and a vector s with (block − center) · scale = S − s.

    Columns without a gap are centred in S. Only they can have a mean that dwarfs their spread, and would cancel.
    """
    full = np.bincount(block.indices, minlength=block.shape[1]) == block.shape[0]
    values = (block.data - np.where(full, center, 0)[block.indices]) * scale[block.indices]
    return sparse.csr_array((values, block.indices, block.indptr), block.shape), np.where(full, 0, center * scale)


def sparse_span(rows: Rows, center: Floats, scale: Floats, rank: int, rng: np.random.Generator) -> Floats:
    """An orthonormal basis, columns × at most `rank`, for the leading directions of Z = (rows − center) · scale.

    This is randomised subspace iteration (Halko, Martinsson and Tropp). It is exact if Z has no more directions.
    """
    varying = np.flatnonzero(scale)
    width = min(rank + _SPARE_DIRECTIONS, len(rows) + _SPARE_DIRECTIONS, len(varying))
    what = f"a frame of rank {rank:,} over {rows.shape[1]:,} sparse columns"
    require_memory(32 * rows.shape[1] * width, what, "lower it with kernel_params={'rank': ...}")
    directions = rng.standard_normal((len(varying), width))

    @lru_cache(1)  # so that rows which fit in one block are prepared once
    def prepared(start: int, stop: int) -> tuple[Any, Floats]:
        block, shift = centred(rows.take(np.arange(start, stop)), center, scale)
        return block[:, varying], shift[varying]

    for _ in range(_PASSES):
        gram, image = np.zeros((directions.shape[1],) * 2), np.zeros_like(directions)
        for span in row_blocks(len(rows), max(width, rows.row_cells), _BLOCK_CELLS):
            gram += _there_and_back(*prepared(span.start, span.stop), directions, image)
        # Zᵀ times an orthonormal basis of ZQ, whose left singular vectors are the next Q.
        directions = image @ _orthonormaliser(gram)
        del image
        directions = directions @ _orthonormaliser(directions.T @ directions)
    directions = directions[:, :rank]
    # A Gram matrix squares the rounding error; a second round removes it.
    directions = directions @ np.linalg.inv(np.linalg.cholesky(directions.T @ directions)).T
    basis = np.zeros((rows.shape[1], directions.shape[1]))
    basis[varying] = directions
    return basis


def _there_and_back(block: Any, shift: Floats, directions: Floats, image: Floats) -> Floats:
    """With Z = block − shift and Q the directions, add ZᵀZQ to `image` and return (ZQ)ᵀZQ."""
    coordinates, origin = np.empty((block.shape[0], directions.shape[1])), shift @ directions

    def multiply(panel: slice) -> None:
        coordinates[:, panel] = part = block @ directions[:, panel] - origin[panel]
        image[:, panel] += block.T @ part - np.outer(shift, part.sum(axis=0))

    threaded(multiply, row_blocks(directions.shape[1], 1, _PANEL))
    return coordinates.T @ coordinates


def _orthonormaliser(gram: Floats) -> Floats:
    """W such that YW holds the left singular vectors of Y, largest first, given YᵀY."""
    values, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(values > RANK_TOLERANCE * values[-1])[::-1]
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))

"""Embeddings as unit vectors, and the maps that a search adapter applies to them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sidemetric._data.open import open_rows
from sidemetric._data.rows import Rows
from sidemetric._steps.step import Step
from sidemetric._support.errors import InputError, listed
from sidemetric._support.linalg import dense
from sidemetric._support.types import Block, Ints

#: A vector in each row. They are float32, but for a check in float64.
Vectors: TypeAlias = NDArray[Any]

_EMBEDDING_WEIGHT = 10


def open_vectors(X: Any, what: str) -> Rows:
    """The user's embeddings of `what`, such as "queries"."""
    try:
        return open_rows(X)
    except InputError as error:
        raise InputError(f"the {what} must be embeddings, one in each row: {error}") from None


def require_same_order(columns: Any, expected: Any, what: str) -> None:
    """Dimensions go by position, so refuse columns whose names show that they were reordered."""
    if (
        columns
        and isinstance(expected, list | tuple)
        and [*columns] != [*expected]
        and {*columns} == {*map(str, expected)}
    ):
        raise InputError(f"the {what} have their columns in another order; put them as {listed(expected, 4)}")


def unit(vectors: Vectors) -> Vectors:
    """Scale the rows to length 1, in place. A row of zeros stays."""
    vectors /= np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-18)[:, None]
    return vectors


def on_sphere(vectors: Vectors, mean: Vectors) -> Vectors:
    """The coordinates of (n, width) embeddings: their directions from the mean, with the variance of ten columns.

    A row of zeros or NaN is a gap. At the mean it would be every row's nearest neighbour, so it lies further out.

    Examples
    --------
    >>> import numpy as np
    >>> from sidemetric.numerics import on_sphere
    >>> (on_sphere(np.array([[1.0, 9.0], [0.0, 1.0]]), np.ones(2)) ** 2).round().tolist()
    [[0.0, 10.0], [10.0, 0.0]]
    """
    points: Vectors = np.sqrt(_EMBEDDING_WEIGHT) * unit(np.nan_to_num(vectors - mean))
    aside = np.cos(np.arange(len(mean)) ** 2)  # a direction that means nothing
    points[~np.nan_to_num(vectors).any(axis=1)] = aside * np.sqrt(2 * _EMBEDDING_WEIGHT / (aside @ aside))
    return points


def directions(block: Block) -> Vectors:
    """Stored rows as float32 unit vectors, however large or small their numbers are."""
    values = dense(block).astype(np.result_type(block.dtype, np.float32), order="C")
    values /= np.abs(values).max(axis=1, keepdims=True)
    return unit(values.astype(np.float32, copy=False))


def require_directions(what: str, block: Block, start: int, _: object = None) -> None:
    """Raise an InputError that names the first unusable row of a block of `what`, which begins at row `start`."""
    values = dense(block)
    finite = np.asarray(np.isfinite(values).all(axis=1))
    for row in np.flatnonzero(~(finite & values.any(axis=1)))[:1]:
        fault = "is all zeros, so it has no direction" if finite[row] else "holds NaN, infinity or a gap"
        raise InputError(f"row {start + row} of the {what}, counting from 0, {fault}; embed it again, or leave it out")


def check_directions(what: str, rows: Rows) -> None:
    """`require_directions` for a whole table."""
    list(rows.map_blocks(partial(require_directions, what)))


def direction_blocks(rows: Rows, chosen: Ints | None = None) -> Iterator[tuple[slice, Vectors]]:
    """The `directions` of all the rows, or of the chosen ones, which ascend, with each block's place among them."""
    return rows.scan(lambda span: lambda block: (span, directions(block)), chosen)


def take_directions(rows: Rows, chosen: Ints) -> Vectors:
    """The `directions` of some rows, which ascend."""
    result = np.empty((len(chosen), rows.shape[1]), np.float32)
    for span, vectors in direction_blocks(rows, chosen):
        result[span] = vectors
    return result


@dataclass(frozen=True, eq=False)
class Map(Step):
    """Takes a unit vector x to the direction of (x − center) @ matrix."""

    name = "direction"
    center: Vectors
    matrix: Vectors

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    def transform(self, vectors: Vectors) -> Vectors:
        return unit((vectors - self.center) @ self.matrix)


@dataclass(frozen=True, eq=False)
class Maps:
    """What is done to queries and to documents before they are compared. None leaves a side as it is."""

    queries: Map | None = None
    documents: Map | None = None


def mapped(by: Map | None, vectors: Vectors) -> Vectors:
    """Unit vectors under one side of `Maps`."""
    return vectors if by is None else by.transform(vectors)

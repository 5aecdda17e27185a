"""The neighbour search. It is exact: points are sought by a fast product, and confirmed by true differences.

‖a‖² − 2a·b + ‖b‖² loses small distances to cancellation, so it only serves as a lower bound. A query is settled once
its k-th true distance is below the bound of every point that was not measured.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from sidemetric._support.blocks import CACHE_CELLS, row_blocks, threaded_products
from sidemetric._support.distances import middle_of, paired, smallest
from sidemetric._support.linalg import row_norms_squared
from sidemetric._support.memory import require_memory
from sidemetric._support.sparse import SparsePoints, paired_rows
from sidemetric._support.types import Floats, Ints, Mask, Matrix

#: From a column of queries' positions and a row of points' positions, to whether each query may find each point.
Allowed: TypeAlias = Callable[[Ints, Ints], Mask]

_TILE, _TILE_CELLS = 2**13, 2**21
# In so few dimensions, among so many points, a tree is faster than any product.
_TREE_WIDTH, _TREE_PAIRS = 6, 2**24
# Measuring a non-zero of a sparse pair costs what single precision saves on this many pairs.
_MEASURING = 3
# A lone query waits for memory. So it first reads the third of the axes that vary most, if they hold this share.
_LEADING = 0.6


def nearest(
    points: Matrix, queries: Matrix, k: int, own: Ints | None = None, allowed: Allowed | None = None
) -> tuple[Ints, Floats]:
    """(queries, k): each query's nearest points and their distances, nearest first, and the first among equals.

    `own` is a point that each query must skip, and `allowed` says which points it may find. Where a query has fewer
    than k, the rest are −1, at an infinite distance.

    Examples
    --------
    >>> import numpy as np
    >>> from sidemetric.numerics import nearest
    >>> points = np.array([[0.0], [1.0], [3.0]])
    >>> nearest(points, points, 1, allowed=lambda query, point: point > query)[0].tolist()
    [[1], [2], [-1]]
    """
    return Searchable(points).nearest(queries, k, own, allowed)


class Searchable:
    """Points that keep what a search prepared of them, which takes as long as a hundred queries do."""

    def __init__(self, points: Matrix) -> None:
        self.points = points

    def __reduce__(self) -> tuple[Any, ...]:
        return Searchable, (self.points,)

    def nearest(
        self, queries: Matrix, k: int, own: Ints | None = None, allowed: Allowed | None = None
    ) -> tuple[Ints, Floats]:
        """As the function `nearest`."""
        count = queries.shape[0]
        require_memory(32 * count * k, f"finding {k:,} neighbours for {count:,} rows", "ask for fewer rows at a time")
        indices, squares = np.full((count, k), -1), np.full((count, k), np.inf)
        if count and (most := min(k, self.points.shape[0])):
            search = (
                self._among_sparse if sparse.issparse(self.points) or sparse.issparse(queries) else self._among_dense
            )
            search(queries, np.full(count, -1) if own is None else own, allowed, indices[:, :most], squares[:, :most])
        indices[np.isinf(squares)] = -1
        return indices, np.sqrt(squares, out=squares)

    @cached_property
    def _single(self) -> "_Bounds":
        return _Bounds(self.points, np.float32)

    @cached_property
    def _double(self) -> "_Bounds":
        return _Bounds(self.points, np.float64)

    @cached_property
    def _leading(self) -> "tuple[Ints, _Bounds] | None":
        sample = self.points[:: len(self.points) // 1000 + 1]
        variances = (sample / (np.abs(sample).max() or 1)).var(axis=0)
        axes = np.argsort(-variances)[: len(variances) // 3]
        is_telling = variances[axes].sum() > _LEADING * variances.sum()
        return (axes, _Bounds(self.points.take(axes, axis=1), np.float32)) if is_telling else None

    @cached_property
    def _tree(self) -> "_Tree":
        return _Tree(self.points)

    @cached_property
    def _sparse(self) -> SparsePoints:
        return SparsePoints(sparse.csr_array(self.points))

    def _among_dense(
        self, queries: Floats, skipped: Ints, allowed: Allowed | None, indices: Ints, squares: Floats
    ) -> None:
        """Single precision or a tree settles most queries. The rest have ties, or need double precision."""
        points, k = self.points, indices.shape[1]
        wanted = min(len(points), k + 4 + k // 16)
        if len(queries) == 1 and len(points) > 1024 * k and self._leading:
            axes, bounds = self._leading
            near = bounds.around(
                queries[:, axes], allowed, 16 * k, lambda found: measured(points, queries, found, k, skipped)[1][:, -1]
            )
            if k <= len(near) < len(points) / 16:
                indices[:], squares[:] = measured(points, queries, near[None], k, skipped)
                return

        def settle(search: _Tree | _Bounds, rows: Ints) -> Ints:
            found, beyond = search.candidates(queries, rows, allowed, wanted)
            indices[rows], squares[rows] = measured(points, queries[rows], found, k, skipped[rows])
            return np.asarray(rows[(squares[rows, -1] >= beyond) & (found.min(axis=1) >= 0) & (wanted < len(points))])

        def measure_all(search: _Bounds, most: float, rows: Ints) -> Ints:
            """Every point that may be within the k-th distance so far, unless a query has over `most` of those."""
            mask = search.within(queries, rows, allowed, squares[rows, -1])
            few = np.count_nonzero(mask, axis=1) <= most
            some, (asked, near) = rows[few], np.divmod(np.flatnonzero(mask[few]), len(points))
            exact = np.where(near == skipped[some][asked], np.inf, paired(queries[some], asked, points, near))
            first = np.lexsort((exact, asked))[np.searchsorted(asked, np.arange(len(some)))[:, None] + range(k)]
            indices[some], squares[some] = near[first], exact[first]
            return np.asarray(rows[~few])

        by_tree = allowed is None and points.shape[1] <= _TREE_WIDTH and len(points) * len(queries) >= _TREE_PAIRS
        width = max(min(len(points), _TILE), 8 * wanted)
        left = _left_by(
            partial(settle, self._tree if by_tree else self._single), np.arange(len(queries)), width, _TILE_CELLS
        )
        if len(left):
            left = _left_by(partial(measure_all, self._single, wanted + len(points) / 32), left, len(points), 2**23)
        if len(left):
            left = _left_by(partial(settle, self._double), left, width, _TILE_CELLS)
        if len(left):
            _left_by(partial(measure_all, self._double, np.inf), left, len(points), 2**21)

    def _among_sparse(
        self, queries: Matrix, skipped: Ints, allowed: Allowed | None, indices: Ints, squares: Floats
    ) -> None:
        """Single precision settles most queries. For the rest, which have ties, every distance is computed."""
        ready, points, queries = self._sparse, sparse.csr_array(self.points), sparse.csr_array(queries)
        count, k = points.shape[0], indices.shape[1]
        wanted = k + 3 + k // 16

        def among_allowed(values: Any, rows: Ints) -> Any:
            values[skipped[rows] >= 0, skipped[rows][skipped[rows] >= 0]] = np.inf
            if allowed is not None:
                _forbid(values, allowed(rows[:, None], np.arange(count)))
            return values

        def settle(rows: Ints) -> Ints:
            found, bounds = _least(among_allowed(ready.bounds(own := queries[rows]), rows), wanted)
            exact = paired_rows(own, np.repeat(np.arange(len(rows)), wanted), points, found.ravel())
            indices[rows], squares[rows] = _first(
                found, np.where(np.isinf(bounds), np.inf, exact.reshape(-1, wanted)), k
            )
            return np.asarray(rows[(squares[rows, -1] >= (beyond := bounds.max(axis=1))) & (beyond < np.inf)])

        def measure_all(rows: Ints) -> Ints:
            indices[rows], squares[rows] = smallest(among_allowed(ready.squared(queries[rows]), rows), k)
            return rows[:0]

        left, cells = np.arange(len(skipped)), max(3 * _TILE_CELLS, 16 * ready.cells)
        if (
            count > wanted * (1 + _MEASURING * points.nnz / count)
            and max(ready.norms.max(), row_norms_squared(queries).max()) < 1e20
        ):
            left = _left_by(settle, left, ready.cells, cells)
        _left_by(measure_all, left, ready.cells, cells)


def _left_by(step: Callable[[Ints], Ints], rows: Ints, width: int, cells: int) -> Ints:
    """Run a step on blocks of the queries, and gather those that it did not settle."""
    return np.concatenate(
        [rows[:0], *threaded_products(step, [rows[part] for part in row_blocks(len(rows), width, cells)])]
    )


def _forbid(values: Any, allowed: Mask) -> None:
    """Make the values that are not allowed infinite. Arithmetic is many times faster than a mask that is random."""
    with np.errstate(divide="ignore"):
        values += np.divide(~allowed, allowed, dtype=values.dtype)


def measured(points: Floats, queries: Floats, found: Ints, k: int, skipped: Ints) -> tuple[Ints, Floats]:
    """The k nearest of the points found for each query, but for −1 and the one that it skips, and their squares."""
    exact = np.empty(found.shape)
    for part in row_blocks(len(found), found.shape[1] * points.shape[1], 2**16):
        exact[part] = row_norms_squared(points.take(found[part], axis=0) - queries[part, None])
    exact[(found == skipped[:, None]) | (found < 0)] = np.inf
    return _first(found, exact, k)


def _first(found: Ints, squares: Floats, k: int) -> tuple[Ints, Floats]:
    order = np.arange(len(found))[:, None], np.lexsort((found, squares))[:, :k]
    return found[order], squares[order]


class _Bounds:
    """Lower bounds on squared distances, from one product in the precision `dtype`."""

    def __init__(self, points: Floats, dtype: Any) -> None:
        count, width = points.shape
        require_memory(np.dtype(dtype).itemsize * count * (width + 1), f"searching {count:,} rows", "use fewer rows")
        low, high = points.min(axis=0), points.max(axis=0)
        # A power of two adds no rounding, and this one rules out overflow.
        self._middle, self._size = middle_of(points), 2.0 ** int(np.frexp(max(high.max(), -low.min()))[1])
        self._varies = np.flatnonzero(low < high)
        self._sure = 1 - (width + 8) * float(np.finfo(dtype).eps)
        self._underflow = width * 16 * float(np.finfo(dtype).tiny)
        # A point is a column, for a lone query reads those twice as fast as rows.
        self._points = np.empty((len(self._varies) + 1, count), dtype)
        for block in row_blocks(count, width, CACHE_CELLS):
            centred, self._points[-1, block] = self._prepared(points[block])
            self._points[:-1, block] = centred.T[self._varies]

    def _prepared(self, rows: Floats) -> tuple[Floats, Floats]:
        """The rows about the middle, and a little less than their squared norms."""
        centred = rows - self._middle
        centred *= 1 / self._size
        return centred, self._sure * row_norms_squared(centred) - self._underflow

    def _products(self, queries: Floats, rows: Ints, allowed: Allowed | None) -> tuple[Iterator[Any], Floats]:
        """Each tile's start and these queries' bounds less their norms, infinite where not allowed; and the norms."""
        # A query that would overflow is drawn in towards the points, which only lowers its bounds.
        centred, norms = self._prepared(queries[rows].clip(-(far := 2.0**40 * self._size), far, dtype=float))
        own = np.ones((len(rows), len(self._points)), self._points.dtype)
        own[:, :-1] = -2 * centred[:, self._varies]

        def product(tile: slice) -> tuple[int, Any]:
            values = own @ self._points[:, tile]
            if allowed is not None:
                _forbid(values, allowed(rows[:, None], np.arange(tile.start, tile.stop)))
            return tile.start, values

        return map(product, row_blocks(self._points.shape[1], len(rows), _TILE_CELLS)), norms

    def candidates(self, queries: Floats, rows: Ints, allowed: Allowed | None, count: int) -> tuple[Ints, Floats]:
        """For each of these queries, the points with the least bounds, or −1, and a bound for all the others."""
        products, norms = self._products(queries, rows, allowed)
        found, values = _least(next(products)[1], count)
        limits = values.max(axis=1)
        for start, tile in products:
            columns, more = _below(tile, limits, count)
            found, values = np.hstack([found, start + columns]), np.hstack([values, more])
            if values.shape[1] > 2 * count or start + tile.shape[1] == self._points.shape[1]:
                kept, values = _least(values, count)
                found, limits = np.take_along_axis(found, kept, 1), values.max(axis=1)
        found[np.isinf(values)] = -1
        return found, (limits + norms) * self._size * self._size

    def within(self, queries: Floats, rows: Ints, allowed: Allowed | None, squares: Floats) -> Mask:
        """(rows, points): whether each may be within the query's squared distance."""
        products, norms = self._products(queries, rows, allowed)
        return np.hstack([values <= self._limits(squares, norms) for _, values in products])

    def around(self, query: Floats, allowed: Allowed | None, count: int, reach: Callable[[Ints], Floats]) -> Ints:
        """The points that may be within a lone query's `reach`, which follows from its `candidates`."""
        products, norms = self._products(query, np.arange(1), allowed)
        found, least = _least(values := np.hstack([values for _, values in products]), count)
        return np.flatnonzero(values <= self._limits(reach(np.where(np.isinf(least), -1, found)), norms))

    def _limits(self, squares: Floats, norms: Floats) -> Any:
        limits = squares / self._size / self._size * (1 + 1e-12) - norms
        return np.nextafter(limits.clip(max=1e37).astype(self._points.dtype), np.inf)[:, None]


class _Tree:
    """A k-d tree, which measures by true differences."""

    def __init__(self, points: Floats) -> None:
        from scipy.spatial import KDTree

        self._tree = KDTree(points)

    def candidates(self, queries: Floats, rows: Ints, allowed: Allowed | None, count: int) -> tuple[Ints, Floats]:
        distances, found = self._tree.query(queries[rows], list(range(1, count + 1)))
        return found, distances[:, -1] ** 2 * (1 - 1e-12)


def _below(values: Any, limits: Any, count: int) -> tuple[Ints, Any]:
    """As `_least`, where only values below each row's limit matter. Infinite ones fill up the rows that have few."""
    places = np.flatnonzero(values < limits[:, None])
    if len(places) > 4 * count * len(values):
        return _least(values, count)
    ends = np.searchsorted(places, values.shape[1] * np.arange(len(values) + 1))
    filled = np.arange(np.diff(ends).max()) < np.diff(ends)[:, None]
    columns, least = np.zeros(filled.shape, np.intp), np.full(filled.shape, np.inf, values.dtype)
    columns[filled], least[filled] = places % values.shape[1], values.take(places)
    return columns, least


def _least(values: Any, count: int) -> tuple[Ints, Any]:
    """The columns of each row's least values, in any order, and those values.

    Columns are dealt into hands. Only the hands with the least minima can hold them, and one quick pass finds those.
    """
    rows, width = values.shape
    columns = None
    if (size := int(np.sqrt(width / count))) >= 3:
        hands = width // size
        minima = values[:, : size * hands].reshape(rows, size, hands).min(axis=1)
        best = np.argpartition(minima, count - 1, axis=1)[:, None, :count]
        dealt = (best + hands * np.arange(size)[:, None]).reshape(rows, -1)
        columns = np.hstack([dealt, np.broadcast_to(np.arange(size * hands, width), (rows, width - size * hands))])
        values = values.take(columns + width * np.arange(rows)[:, None])
    chosen = np.argpartition(values, min(count, width) - 1, axis=1)[:, :count]
    return chosen if columns is None else np.take_along_axis(columns, chosen, 1), np.take_along_axis(values, chosen, 1)

"""Items held in a Dask array or DataFrame, computed by whichever scheduler is active."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial, reduce
from typing import Any

import dask
import numpy as np

from sidemetric._data.columns import match_columns, not_numbers, require_real, require_table
from sidemetric._data.rows import Check, OfPairs, Plan, T, require_finite
from sidemetric._data.streamed import StreamedRows, within
from sidemetric._support.blocks import row_blocks
from sidemetric._support.errors import InputError
from sidemetric._support.types import Block, Floats, Ints, Mask

# The results for about this many cells come to the client at a time, when they are not merged on the workers.
_WAVE_CELLS = 2**25
_MERGED_AT_ONCE = 8
# From this many cells, pairs are summed on the workers, in at most so many tasks.
_SUMMED_FROM, _MOST_HANDS = 2**24, 16


class DaskRows(StreamedRows):
    """A Dask collection. Where its chunk sizes are unknown, as a DataFrame's are, its rows are counted first."""

    def __init__(self, collection: Any, columns: Sequence[str] | None = None) -> None:
        if collection.ndim != 2:
            raise InputError(f"the items must be a table of rows × columns, not of {collection.ndim} dimension(s)")
        array, names = _from_frame(collection, columns) if hasattr(collection, "columns") else (collection, None)
        self._frame = None if names is None else collection
        require_table(array.shape)
        require_real(array.dtype)
        if np.isnan(array.shape).any():
            array = array.copy().compute_chunk_sizes()  # which works in place
        self._array = array.rechunk({1: -1}) if array.numblocks[1] > 1 else array
        self._starts = [0, *np.cumsum(self._array.chunks[0]).tolist()]
        super().__init__((int(array.shape[0]), int(array.shape[1])), array.dtype, names)

    @cached_property
    def labels(self) -> Any:
        return None if self._frame is None else self._frame.index.compute()

    def map_rows(
        self, function: Callable[[Block], Floats], width: int, dtype: Any = float, check: Check | None = None
    ) -> Any:
        columns, starts, column_count = self.columns, self._starts, self.shape[1]

        def embed(chunk: Any, block_id: tuple[int, int]) -> Floats:
            start, stop = starts[block_id[0] : block_id[0] + 2]
            if start == stop:
                return np.empty((0, width), dtype)
            block = _as_block(chunk, (stop - start, column_count))
            (check or require_finite)(block, start, columns)
            return function(block)

        return self._array.map_blocks(embed, chunks=(self._array.chunks[0], (width,)), meta=np.empty((0, 0), dtype))

    def _stream(self, plan: Plan[T], rows: Ints | None) -> Iterator[T]:
        waves: list[list[Any]] = [[]]
        cells = 0
        for task, count in self._tasks(plan, rows, None):
            if cells >= _WAVE_CELLS and len(waves[-1]) > 1:
                waves.append([])
                cells = 0
            waves[-1].append(task)
            cells += count * self.shape[1]
        for wave in waves:
            for results in _computed(wave):
                yield from results

    def _reduce(self, plan: Plan[T], merge: Callable[[T, T], T], rows: Ints | None) -> T:
        tasks = [task for task, _ in self._tasks(plan, rows, merge)]
        merged = dask.delayed(partial(_merged, merge), name="sidemetric-merge", pure=False)
        while len(tasks) > 1:
            tasks = [merged(*tasks[part]) for part in row_blocks(len(tasks), 1, _MERGED_AT_ONCE)]
        result: T = _computed(tasks)[0]
        return result

    def sums_pairs(self, count: int) -> bool:
        return count * self.shape[1] >= _SUMMED_FROM

    def sum_pairs(self, function: OfPairs, pairs: Ints, weights: Floats) -> Floats:
        """Each chunk deals its rows out among some tasks. A pair goes to that of its first row, which seldom moves."""
        if not self.sums_pairs(len(pairs)) or self._has(pairs):
            return super().sum_pairs(function, pairs, weights)
        starts, count = np.array(self._starts), len(self._chunks)
        chunk_of = (np.searchsorted(starts, pairs, "right") - 1).astype(np.min_scalar_type(count))
        hands = min(count, _MOST_HANDS)
        hand_of, wanted, sums = chunk_of[:, 0].astype(np.intp) * hands // count, [], []
        for chosen in (np.flatnonzero(hand_of == hand) for hand in range(hands)):
            order = np.argsort(chunks := chunk_of[chosen].ravel(), kind="stable")
            places = np.empty(len(order), dtype=np.int32)
            places[order] = np.arange(len(order))
            local = (pairs[chosen].ravel() - starts[chunks])[order].astype(np.int32)
            wanted.append(np.split(local, np.cumsum(np.bincount(chunks, minlength=count))[:-1]))
            sums.append(partial(_summed, function, places.reshape(-1, 2), weights[chosen]))
        dealt = [
            dask.delayed(partial(_dealt, own, (stop - start, self.shape[1])), pure=False, nout=hands)(chunk)
            for chunk, own, start, stop in zip(
                self._chunks, zip(*wanted, strict=True), starts, starts[1:], strict=False
            )
        ]
        tasks = [dask.delayed(each, pure=False)(*(own[hand] for own in dealt)) for hand, each in enumerate(sums)]
        return np.asarray(sum(_computed(tasks)))

    def identical(self, pairs: Ints) -> Mask:
        if not self.sums_pairs(len(pairs)):
            return super().identical(pairs)
        # A few columns clear nearly every pair, and only they are sent.
        named, same = np.zeros(len(self), dtype=bool), np.zeros(len(pairs), dtype=bool)
        named[pairs] = True
        few = partial(np.take, indices=np.linspace(0, self.shape[1] - 1, 4, dtype=int), axis=1)
        cells = self.fold(lambda _: few, lambda a, b: np.concatenate([a, b]), np.flatnonzero(named))
        ends = cells[np.cumsum(named)[pairs] - 1]
        suspects = np.flatnonzero((ends[:, 0] == ends[:, 1]).all(axis=1))
        same[suspects] = super().identical(pairs[suspects])
        return same

    @cached_property
    def _chunks(self) -> Any:
        return self._array.to_delayed().ravel()

    def _tasks(self, plan: Plan[T], rows: Ints | None, merge: Callable[[T, T], T] | None) -> Iterator[tuple[Any, int]]:
        """A task for each chunk that holds wanted rows, and how many it holds."""
        for chunk, start, stop in zip(self._chunks, self._starts, self._starts[1:], strict=False):
            span, local = within(rows, start, stop)
            if count := span.stop - span.start:
                steps = [
                    (
                        part if isinstance(local, slice) else local[part],
                        plan(slice(span.start + part.start, span.start + part.stop)),
                    )
                    for part in row_blocks(count, self.shape[1])
                ]
                yield dask.delayed(partial(_run, steps, (stop - start, self.shape[1]), merge), pure=False)(chunk), count


def _from_frame(table: Any, columns: Sequence[str] | None) -> tuple[Any, tuple[str, ...]]:
    table = table[[table.columns[position] for position in match_columns(table.columns, columns)]]
    names = tuple(str(name) for name in table.columns)
    require_table((0, len(names)))
    for name, dtype in zip(names, table.dtypes, strict=True):
        if dtype.kind not in "biuf":
            raise not_numbers(name, dtype)
    dtype = np.float32 if all(dtype == np.float32 for dtype in table.dtypes) else np.float64
    return table.astype(dtype).to_dask_array(lengths=True), names


def _as_block(chunk: Any, shape: tuple[int, int]) -> Block:
    if not isinstance(chunk, np.ndarray):
        raise InputError(
            f"the Dask array's chunks are of type {type(chunk).__name__}; convert them to numpy arrays with "
            "map_blocks, or pass one scipy.sparse matrix"
        )
    if chunk.shape != shape:
        raise InputError(
            f"a Dask chunk has shape {chunk.shape} where {shape} was expected; declare the true chunk sizes, and "
            "persist a collection that differs each time it is computed"
        )
    return np.ma.filled(chunk.astype(float), np.nan) if np.ma.is_masked(chunk) else np.asarray(chunk)


def _run(steps: list[tuple[Any, Callable[[Block], Any]]], shape: tuple[int, int], merge: Any, chunk: Any) -> Any:
    """One chunk's results. Bad input is returned, so that the first is reported whichever worker is the quickest."""
    try:
        block = _as_block(chunk, shape)
        results = (function(block[which]) for which, function in steps)
        return list(results) if merge is None else reduce(merge, results)
    except InputError as error:
        return error


def _dealt(wanted: Sequence[Ints], shape: tuple[int, int], chunk: Any) -> list[Block]:
    block = _as_block(chunk, shape)
    return [block[rows] for rows in wanted]


def _summed(function: OfPairs, pairs: Any, weights: Floats, *parts: Block) -> Floats:
    return function(partial(np.concatenate(parts).take, axis=0), pairs, weights)


def _merged(merge: Callable[[Any, Any], Any], *results: Any) -> Any:
    return next((result for result in results if isinstance(result, InputError)), None) or reduce(merge, results)


def _computed(tasks: list[Any]) -> Any:
    with warnings.catch_warnings():
        # The row numbers of a million hints make a graph large, and each task carries only its own.
        warnings.filterwarnings("ignore", "Sending large graph")
        results = dask.compute(*tasks)
    for result in results:
        if isinstance(result, InputError):
            raise result
    return results

"""Cutting work into blocks of rows, and running the blocks on threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

#: Cells in a block that should stay in a core's cache, for work that is bound by memory traffic.
CACHE_CELLS = 2**15
#: Cells in a block for matrix products, which need tall blocks to run at full rate.
PRODUCT_CELLS = 2**21


def row_blocks(count: int, width: int, cells: int = PRODUCT_CELLS) -> list[slice]:
    """Slices that cover `count` rows of `width` cells, with about `cells` cells in each."""
    step = max(1, cells // max(1, width))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def thread_count() -> int:
    """The cores that this process may use, capped by OMP_NUM_THREADS as joblib and Dask workers set it."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cap = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(cap) if cap.isdigit() else 16))


def threaded(function: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """``map`` on threads, for numpy work that releases the GIL and that BLAS does not spread by itself."""
    workers = min(thread_count(), len(parts))
    if workers < 2:
        return [function(part) for part in parts]
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(function, parts))
    finally:
        pool.shutdown(cancel_futures=True)

"""Cutting work into blocks of rows, and running the blocks on threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")

#: Cells in a block that should stay in a core's cache, for work that is bound by memory traffic.
CACHE_CELLS = 2**15
#: Cells in a block for matrix products, which need tall blocks to run at full rate.
PRODUCT_CELLS = 2**21

_BLAS_LIMIT = threading.Lock()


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
    workers = len(parts) > 1 and min(thread_count(), len(parts))
    if workers < 2:
        return [function(part) for part in parts]
    pool = _pool(workers)
    try:
        return list(pool.map(function, parts))
    finally:
        pool.shutdown(cancel_futures=True)


def threaded_products(function: Callable[[T], R], parts: Sequence[T]) -> Iterator[R]:
    """As `threaded`, for work that mixes matrix products with memory traffic, and with few results held at a time."""
    workers = len(parts) > 1 and min(thread_count(), len(parts))
    if workers < 2:
        yield from map(function, parts)
        return
    waiting: deque[Future[R]] = deque()
    with one_blas_thread(), _pool(workers) as pool:
        for part in parts:
            waiting.append(pool.submit(function, part))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _pool(workers: int) -> ThreadPoolExecutor:
    """Threads that share the caller's context variables, such as the wording of errors."""
    # glibc gives memory back to the system after each block, until it has seen a larger array freed: see mallopt(3).
    np.empty(2**25 - 2**14, np.uint8)
    values = list(copy_context().items())
    return ThreadPoolExecutor(workers, initializer=lambda: [variable.set(value) for variable, value in values])


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to the calling thread. Its own threads spin for a while after each product, on the cores of ours."""
    # The limit is the whole process's. Were two fits to set it at once, the later would restore the other's 1.
    if not _BLAS_LIMIT.acquire(blocking=False):
        yield
        return
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _BLAS_LIMIT.release()


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()

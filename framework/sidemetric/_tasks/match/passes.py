"""Where the passes over blocks of records run: on this machine's threads, or on Dask."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from sidemetric._support.blocks import row_blocks, threaded_products
from sidemetric._support.types import Progress

R = TypeVar("R")


@dataclass(frozen=True)
class Passes:
    """With `on_dask`, the active scheduler does the work."""

    progress: Progress
    on_dask: bool = False

    def each(self, stage: str, function: Callable[[Any, Any], R], shared: Any, blocks: Sequence[Any]) -> Iterator[R]:
        """``function(shared, block)`` for the blocks in order, with few results held at a time."""
        local = threaded_products(partial(function, shared), blocks)
        for done, result in enumerate(_on_dask(function, shared, blocks) if self.on_dask else local):
            self.progress(stage, done, len(blocks))
            yield result


def _on_dask(function: Callable[[Any, Any], R], shared: Any, blocks: Sequence[Any]) -> Iterator[R]:
    import dask

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # which is sent once, and stays with the workers
        held = dask.delayed(shared, pure=False, traverse=False).persist()
    for batch in row_blocks(len(blocks), 1, 64):
        yield from dask.compute(*(dask.delayed(function, pure=False)(held, block) for block in blocks[batch]))

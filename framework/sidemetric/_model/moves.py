"""How far each of the user's columns moves an item: towards one other row, and on average.

Write m for the move in the embedding when just that cell takes another row's value, and Δ for the whole way to that
row. The column's size is |m|², and its part of the way is m · Δ. Under a linear metric the parts sum to |Δ|².
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from sidemetric._steps.chain import Chain
from sidemetric._steps.copies import row_tags
from sidemetric._steps.features import Features, only_in
from sidemetric._steps.projection import Projection
from sidemetric._support.blocks import threaded_products
from sidemetric._support.linalg import dense, row_norms_squared
from sidemetric._support.types import Floats, Ints

_SAMPLE = 2_000
# A nonlinear metric embeds about so many changed rows in all, within these bounds for each block.
_CHANGED, _FEWEST, _MOST, _MOST_BLOCKS = 10_000, 16, 2_000, 4_096


def moves(chain: Chain, queries: Features, items: Features, asked: Ints, found: Ints) -> tuple[Ints, Floats, Floats]:
    """Some columns, and their (pairs, columns) sizes and parts. The other columns move nothing."""
    encoding, start = queries.encoding, queries.rows.take(asked).astype(float)
    change = items.rows.take(found) - start
    changed = np.flatnonzero((change != 0).sum(axis=0))
    blocks = encoding.blocks[changed]
    columns = np.unique(encoding.sources[np.unique(blocks)].indices).astype(np.intp)
    if chain.loadings is not None and encoding.sources.nnz == encoding.sources.shape[0]:
        change, loadings, owners = (
            dense(change[:, changed]),
            chain.loadings[changed],
            encoding.sources[blocks][:, columns],
        )
        if encoding.is_linear:
            own = change * row_norms_squared(loadings)
        else:
            own = change @ (dense(loadings @ loadings.T) * (blocks[:, None] == blocks))
        return columns, (change * own) @ owners, (change * (change @ loadings @ loadings.T)) @ owners
    origin, (sizes, parts) = chain.transform(start), np.zeros((2, len(asked), len(columns)))
    way, exchange = chain.transform(start + change) - origin, queries.exchange(asked, items, found)
    for place, step in enumerate(map(exchange, columns.tolist())):
        if (moved := np.flatnonzero((step != 0).sum(axis=1))).size:
            move = chain.transform(start[moved] + step[moved]) - origin[moved]
            sizes[moved, place], parts[moved, place] = row_norms_squared(move), (move * way[moved]).sum(axis=1)
    return columns, sizes, parts


def mean_moves(chain: Chain, features: Features, known: "BlockMoves | None" = None) -> Floats | None:
    """For each column, half the mean size of its move between two items. Some may be `known` of the same distance.

    None for a kernel that the user named, and for a nonlinear metric on thousands of columns.
    """
    encoding, loadings = features.encoding, chain.loadings
    if loadings is not None and encoding.is_linear:
        return np.asarray(row_norms_squared(loadings) * features.moments[1] ** 2 @ encoding.sources)
    count = encoding.sources.shape[0]
    named_kernel = any(isinstance(step, Projection) and step.kernel for step in chain.steps)
    if loadings is None and (named_kernel or count > _MOST_BLOCKS):
        return None
    return np.asarray((known or BlockMoves(chain, features)).of(np.arange(count)) @ encoding.sources)


class BlockMoves:
    """The same for blocks of features, each measured once."""

    def __init__(self, chain: Chain, features: Features) -> None:
        self._chain, self._features = chain, features
        self._sizes = np.full(features.encoding.sources.shape[0], np.nan)

    def of(self, wanted: Ints) -> Floats:
        new = np.unique(wanted[np.isnan(self._sizes[wanted])])
        run = threaded_products if self._chain.loadings is None and self._chain.thread_safe else map
        self._sizes[new] = list(run(self._measure, new.tolist()))
        return self._sizes[wanted]

    @cached_property
    def _measure(self) -> Callable[[int], float]:
        chain, rows, blocks = self._chain, self._features.rows, self._features.encoding.blocks
        Z = rows.take(np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE), dtype=np.intp)).astype(float)
        placed, most = chain.transform(Z) if chain.loadings is None else Z, _CHANGED // len(self._sizes)
        first, second = np.random.default_rng(0).integers(Z.shape[0], size=(2, _CHANGED))

        def size(number: int) -> float:
            own = blocks == number
            if chain.loadings is not None:
                part = chain.loadings[np.flatnonzero(own)]
                return float(max(0, np.sum(np.cov(Z[:, own].T) * dense(part @ part.T))))
            # Only pairs that differ in the block are embedded, or a rare value would be missed.
            tags = row_tags(Z[:, np.flatnonzero(own)])
            if not (differ := np.flatnonzero(tags[first] != tags[second])).size:
                return 0.0
            tried = differ[: np.clip(most, _FEWEST, _MOST)]
            start = Z[first[tried]]
            moved = chain.transform(start + only_in(Z[second[tried]] - start, own)) - placed[first[tried]]
            return float(row_norms_squared(moved).mean() * len(differ) / len(first) / 2)

        return size

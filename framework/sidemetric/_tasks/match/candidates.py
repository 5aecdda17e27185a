"""Blocking: the pairs of records that are worth comparing, found through an inverted index in linear time."""

from typing import Any

import numpy as np
from scipy import sparse

from sidemetric._support.blocks import row_blocks, thread_count, threaded
from sidemetric._support.nearest import nearest
from sidemetric._support.types import Floats, Ints
from sidemetric._tasks.match.passes import Passes
from sidemetric._tasks.match.records import Records

# The multiplications that a search may spend on each record. The commonest tokens go first, and they say the least.
_BUDGET = 6_000
_NEIGHBORS, _ACROSS = 10, 8
# Beyond this many records, those three fall as the size grows, down to a share. Rare words then do most of the work.
_THOROUGH, _LEAST_EFFORT = 20_000, 0.2
# An entity may have many records, so neighbours beyond the first few are taken too if they are this alike.
_ALIKE, _MOST_ALIKE = 0.4, 40
# The ranks of the neighbours that show how crowded it is around a record.
_CROWD = (20, 75)
# Neighbours that are this much nearer than usual are no crowd of strangers, but the many records of one entity.
_MOST_CROWDED = 0.2
_KEY_WORDS, _LARGEST_BLOCK, _BY_KEYS = 6, 50, 5


def candidates(records: Records, queries: Ints, passes: Passes) -> tuple[Ints, Floats]:
    """Pairs of a query and a record near it, and (records, 2): each query's cosines to its neighbours of two ranks."""
    effort, everyone = np.clip(_THOROUGH / len(records), _LEAST_EFFORT, 1), np.arange(len(records))
    unit, keys = (_affordable(each, effort * _BUDGET) for each in (records.unit, _keys(records)))
    searches, across = [(queries, everyone, round(effort * _NEIGHBORS), _MOST_ALIKE)], round(effort * _ACROSS)
    if records.is_linkage:  # the last search of each record gives its crowd, which is in the other file
        left, right = (np.flatnonzero(records.sides == side) for side in (0, 1))
        searches = [(queries, everyone, across // 2, across // 2)]
        for own, others in ((left, right), (right, left)):
            searches.append((np.intersect1d(own, queries), others, across, across))
    pairs, crowd = [np.empty((0, 2), dtype=np.intp)], np.zeros((len(records), 2))
    for own, others, few, most in searches:
        shared = unit, unit[others].T.tocsr(), keys, keys[others].T.tocsr(), few, most
        blocks = [own[block] for block in row_blocks(len(own), 1, 10_000)]
        for rows, (found, around) in zip(blocks, passes.each("finding candidates", _near, shared, blocks), strict=True):
            pairs.append(np.column_stack([rows[found[:, 0]], others[found[:, 1]]]))
            crowd[rows] = around
        for points in _coordinates(records) if len(own) else ():
            found = nearest(points[others], points[own], few + 1)[0]
            pairs.append(np.column_stack([np.repeat(own, few + 1), others[found.ravel()]])[found.ravel() >= 0])
    found, usual = np.vstack(pairs), np.median(crowd[queries], axis=0) if len(queries) else 0
    crowd = np.minimum(crowd, usual + _MOST_CROWDED)
    return found if effort == 1 else np.vstack([found, _through_others(records, found)]), crowd


def _near(shared: Any, rows: Ints) -> tuple[Ints, Floats]:
    """For a block of queries, pairs of places in it and in the index, and their crowds."""
    unit, by_trigram, keys, by_key, few, most = shared
    row, found, cosine, rank = _best(unit[rows], by_trigram, _CROWD[-1] + 1)
    kept, crowd = (rank <= few) | ((rank <= most) & (cosine > _ALIKE)), np.zeros((len(rows), 2))
    for place, at in enumerate(_CROWD):
        crowd[row[rank == at], place] = cosine[rank == at].clip(max=0.99)
    return np.hstack([[row[kept], found[kept]], _best(keys[rows], by_key, _BY_KEYS + 1)[:2]]).T, crowd


def _through_others(records: Records, pairs: Ints) -> Ints:
    """The records that are alike to one that a query is alike to. They fill in an entity that has many records."""
    pairs, unit = pairs[pairs[:, 0] != pairs[:, 1]], records.unit
    blocks = [pairs[block].T for block in row_blocks(len(pairs), 1, 20_000)]
    cosines = np.concatenate([[], *threaded(lambda ends: unit[ends[0]].multiply(unit[ends[1]]).sum(axis=1), blocks)])
    near = pairs[cosines > _ALIKE]
    alike = sparse.csr_array((np.ones(len(near), dtype=bool), tuple(near.T)), (len(records),) * 2)
    return np.column_stack((alike @ alike).nonzero())


def _coordinates(records: Records) -> list[Any]:
    """What has no spelling to index: encoded fields, and a table of nothing but numbers."""
    is_numeric = len(records.numbers) == len(records.roles)
    ranks = (
        [np.nan_to_num(np.column_stack([own[0] for own in records.numbers.values()]), nan=0.5)] if is_numeric else []
    )
    return [*(points for points, _ in records.points.values()), *ranks]


def _best(queries: Any, index: Any, count: int) -> tuple[Ints, Ints, Floats, Ints]:
    """The row, the column, the value and the rank of the greatest products in each row."""
    from sparse_dot_topn import sp_matmul_topn

    if not queries.nnz or not index.nnz:
        return (nothing := np.empty(0, dtype=np.intp)), nothing, np.empty(0), nothing
    best = sp_matmul_topn(
        sparse.csr_matrix(queries), sparse.csr_matrix(index), count, sort=True, n_threads=thread_count()
    )
    rows = np.repeat(np.arange(best.shape[0]), np.diff(best.indptr))
    return rows, best.indices, best.data, np.arange(best.nnz) - best.indptr[rows]


def _affordable(matrix: Any, budget: float) -> Any:
    """Without its commonest columns. One that f rows hold costs f² multiplications."""
    counts = np.bincount(matrix.indices, minlength=matrix.shape[1])
    ordered = np.sort(counts)
    limit = ordered[max(1, np.searchsorted(np.cumsum(ordered**2), budget * matrix.shape[0])) - 1]
    return matrix[:, np.flatnonzero((counts > 0) & (counts <= limit))]


def _keys(records: Records) -> Any:
    """CSR (records, keys): a record's rarest words, alone and in pairs, where few other records have them too.

    In a large table every trigram is common, but a surname together with a town is not.
    """
    words, count = records.words, len(records)
    rows, frequency = np.repeat(np.arange(count), np.diff(words.matrix.indptr)), words.frequencies[words.matrix.indices]
    rows, tokens, frequency = (each[frequency > 1] for each in (rows, words.matrix.indices, frequency))
    order = np.lexsort((frequency, rows))
    rank = np.arange(len(rows)) - np.searchsorted(rows, rows)
    rarest = np.full((count, _KEY_WORDS), -1)
    rarest[rows[rank < _KEY_WORDS], rank[rank < _KEY_WORDS]] = tokens[order][rank < _KEY_WORDS]
    first, second = np.triu_indices(_KEY_WORDS)
    rows, places = np.nonzero(rarest[:, second] >= 0)
    keys = rarest[rows, first[places]] * words.matrix.shape[1] + rarest[rows, second[places]]
    _, keys, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    kept = (sizes[keys] > 1) & (sizes[keys] <= _LARGEST_BLOCK)
    values = (sizes[keys[kept]] ** -0.5).astype(np.float32)
    return sparse.csr_array((values, (rows[kept], keys[kept])), (count, len(sizes) + 1))

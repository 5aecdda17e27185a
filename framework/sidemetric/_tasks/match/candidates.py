"""Blocking: the pairs of records that are worth comparing, found through an inverted index in linear time."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sidemetric._support.blocks import row_blocks, thread_count, threaded
from sidemetric._support.nearest import nearest
from sidemetric._support.types import Floats, Ints, Mask
from sidemetric._tasks.match.passes import Passes
from sidemetric._tasks.match.records import Records
from sidemetric._tasks.match.tokens import Tokens

# The multiplications that a search may spend on each record. The commonest tokens go first, and they say the least.
_BUDGET = 6_000
_NEIGHBORS, _ACROSS = 10, 8
# Beyond this many records, those three fall as the size grows, and keys do most of the work. They fall to this share
# for records of two words, which have three keys, and further for those with more.
_THOROUGH, _LEAST_EFFORT = 20_000, 0.2
# An entity may have many records, so neighbours beyond the first few are taken too if they are this alike.
_ALIKE, _MOST_ALIKE = 0.4, 40
# The ranks of the neighbours that show how crowded it is around a record.
_CROWD = (20, 75)
# Neighbours that are this much nearer than usual are no crowd of strangers, but the many records of one entity.
_MOST_CROWDED = 0.2
_KEY_WORDS, _LARGEST_BLOCK, _BY_KEYS = 6, 50, 5
# A record has no rare words if more than this share of its keys are too common. At most so many count so.
_COMMON, _MOST_COMMON = 0.45, 10_000


def candidates(records: Records, queries: Ints, passes: Passes) -> tuple[Ints, Floats]:
    """Pairs of a query and a record near it, and (records, 2): each query's cosines to its neighbours of two ranks."""
    jobs: list[Callable[[], Any]] = [lambda: records.unit, lambda: _keys(records.words)]
    unit, (keys, offered, too_common) = threaded(operator.call, jobs)
    effort = np.clip(_THOROUGH / len(records), _LEAST_EFFORT * (3 / max(3, offered.mean())) ** 2, 1)
    everyone, columns = np.arange(len(records)), _affordable(unit, effort)
    searches = [(queries, everyone, columns, max(1, round(effort * _NEIGHBORS)), _MOST_ALIKE)]
    if records.is_linkage:  # the last search of each record gives its crowd, which is in the other file
        across, left = max(2, round(effort * _ACROSS)), records.sides == 0
        searches = [(queries, everyone, columns, across // 2, across // 2)]
        searches += [(queries[own[queries]], everyone[~own], columns, across, across) for own in (left, ~left)]
    # An entity of very many spellings has no rare words. So records without any get a thorough search among themselves.
    shares = too_common / offered.clip(1)
    if effort < 1 and (is_common := shares > max(_COMMON, np.quantile(shares, 1 - _MOST_COMMON / len(records)))).any():
        thorough = _affordable(unit[is_common], 1)
        searches.insert(0, (queries[is_common[queries]], everyone[is_common], thorough, 0, _MOST_ALIKE))
    pairs, alike, crowd = [np.empty((0, 2), np.intp)], [np.empty((0, 2), np.intp)], np.zeros((len(records), 2))
    for own, others, used, few, most in searches:
        inverted = [each[others].T.tocsr() for each in (unit[:, used], keys)]
        index = _Index(unit, keys, used, inverted, others, few, most, again=effort < 1 and used is columns)
        # sparse_dot_topn copies the index for each block, so there must not be many.
        blocks = [own[block] for block in row_blocks(len(own), 1, max(10_000, len(others) // 40))]
        results = passes.each("finding candidates", _Index.near, index, blocks)
        for rows, (found, are_alike, around) in zip(blocks, results, strict=True):
            pairs.append(found)
            alike.append(found[are_alike])
            crowd[rows] = around
        for points in _coordinates(records) if len(own) else ():
            found = nearest(points[others], points[own], few + 1)[0]
            pairs.append(np.column_stack([np.repeat(own, few + 1), others[found.ravel()]])[found.ravel() >= 0])
    # Records that are alike to one that a query is alike to fill in an entity that has many.
    graph = sparse.csr_array((np.ones(sum(map(len, alike)), bool), tuple(np.vstack(alike).T)), (len(records),) * 2)
    usual = np.median(crowd[queries], axis=0) if len(queries) else 0
    return np.vstack([*pairs, np.column_stack((graph @ graph).nonzero())]), np.minimum(crowd, usual + _MOST_CROWDED)


@dataclass(frozen=True)
class _Index:
    """The trigrams and the keys of all records. `inverted` has both for the `others`, with only some `columns`.

    Where that leaves out many trigrams, what the search finds is ranked `again` by all of them.
    """

    unit: Any
    keys: Any
    columns: Ints
    inverted: list[Any]
    others: Ints
    few: int
    most: int
    again: bool

    def near(self, rows: Ints) -> tuple[Ints, Mask, Floats]:
        """Pairs for a block of queries, which of them are known to be alike, and the queries' crowds."""
        row, found, cosine, rank = _best(self.unit[rows][:, self.columns], self.inverted[0], _CROWD[-1] + 1)
        kept, crowd = (rank <= self.few) | ((rank <= self.most) & (cosine > _ALIKE)), np.zeros((len(rows), 2))
        for place, at in enumerate(_CROWD):
            crowd[row[rank == at], place] = cosine[rank == at].clip(max=0.99)
        by_keys = _best(self.keys[rows], self.inverted[1], _BY_KEYS + 1)[:2]
        row, found = np.hstack([[row[kept], found[kept]], by_keys])
        pairs = distinct_pairs(np.column_stack([rows[row], self.others[found]]), self.unit.shape[0])
        if not self.again:
            return pairs, np.zeros(len(pairs), dtype=bool), crowd
        blocks = (pairs[block].T for block in row_blocks(len(pairs), 1 + self.unit.nnz // self.unit.shape[0], 2**20))
        cosine = np.concatenate([[], *(self.unit[a].multiply(self.unit[b]).sum(axis=1) for a, b in blocks)])
        order = np.argsort(2.0 * pairs[:, 0] - cosine, kind="stable")
        pairs, alike = pairs[order], cosine[order] > _ALIKE
        kept = alike | (np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0]) < self.few)
        return pairs[kept], alike[kept], crowd


def distinct_pairs(pairs: Ints, count: int) -> Ints:
    """In order, each once, and none of a record with itself. `np.unique` hashes, which is far slower."""
    codes = np.sort((pairs[:, 0] * count + pairs[:, 1])[pairs[:, 0] != pairs[:, 1]])
    return np.column_stack(np.divmod(codes[np.diff(codes, prepend=-1) > 0], count))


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


def _affordable(matrix: Any, effort: float) -> Ints:
    """All but its commonest columns. One that f rows hold costs f² multiplications."""
    counts = np.bincount(matrix.indices, minlength=matrix.shape[1])
    ordered = np.sort(counts)
    limit = ordered[max(1, np.searchsorted(np.cumsum(ordered**2), effort * _BUDGET * matrix.shape[0])) - 1]
    return np.flatnonzero((counts > 0) & (counts <= limit))


def _keys(words: Tokens) -> tuple[Any, Ints, Ints]:
    """CSR (records, keys): a record's rarest words, alone and in pairs, where few other records have them too.

    In a large table every trigram is common, but a surname together with a town is not. With it come the number of keys
    that each record had to offer, and the number of those that too many have.
    """
    count = words.matrix.shape[0]
    order = np.argsort(words.frequencies, kind="stable")[np.sum(words.frequencies < 2) :]
    ranked, rarest, entries = words.matrix[:, order].sorted_indices(), [], []
    for rank in range(_KEY_WORDS):
        rows = np.flatnonzero(np.diff(ranked.indptr) > rank)
        rarest.append(np.zeros(count, np.intp))
        rarest[-1][rows] = order[ranked.indices[ranked.indptr[rows] + rank]]
        # A key and its record are one number, which sorts quickly. Keys that this folds together only add candidates.
        entries += [
            (own[rows] * len(words.frequencies) + rarest[-1][rows]) % (2**62 // count) * count + rows for own in rarest
        ]
    (ordered := np.concatenate(entries)).sort()
    keys = ordered // count
    sizes = np.diff(np.flatnonzero(np.r_[True, keys[1:] != keys[:-1], True][: len(keys) + 1]))
    kept = (sizes > 1) & (sizes <= _LARGEST_BLOCK)
    too_common = np.bincount(ordered[np.repeat(sizes > _LARGEST_BLOCK, sizes)] % count, minlength=count)
    rows, sizes = (ordered[np.repeat(kept, sizes)] % count).astype(np.int32), sizes[kept]
    values, starts = np.repeat(sizes**-0.5, sizes).astype(np.float32), np.r_[0, np.cumsum(sizes), len(rows)]
    matrix = sparse.csc_array((values, rows, starts.astype(np.int32)), (count, len(sizes) + 1))
    used = np.diff(ranked.indptr).clip(max=_KEY_WORDS)
    return matrix.tocsr(), used * (used + 1) // 2, too_common

"""Searching an `Index` with raw rows, beside libraries that are given ready vectors.

Usage: queries.py [rows] [text] [titles] [growth].
"""

import sys
import tracemalloc
import warnings
from functools import partial

import faiss
import generated
import numpy as np
from measure import best_times, ratio, row
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sparse_dot_topn import sp_matmul_topn

import sidemetric as sm
from sidemetric_plugins import Target

LONE = 100


def homes(rows):
    table = generated.homes(rows)
    return sm.learn(table.drop(columns="price")[:20_000], Target(table.price[:20_000])), table


def one_by_one(name, ours, theirs, queries, vectors):
    """The mean time of one query."""
    mine, others = best_times(lambda: list(map(ours, queries)), lambda: list(map(theirs, vectors)), repeats=3)
    row(name, f"{mine / others:.2f}× ({1e3 * mine / len(queries):.2f} ms / {1e3 * others / len(queries):.2f} ms)")


def rows():
    metric, table = homes(100_000)
    index, new = sm.Index(metric, table), generated.homes(10_000, seed=1).drop(columns="price")
    points, vectors = (np.asarray(metric.transform(each), np.float32) for each in (table, new))
    flat = faiss.IndexFlatL2(points.shape[1])
    flat.add(points)
    search, lone = partial(flat.search, k=5), [new[j : j + 1] for j in range(LONE)]
    threads = faiss.omp_get_max_threads()

    def lone_time(count):
        faiss.omp_set_num_threads(count)
        return best_times(lambda: list(map(search, vectors[:20, None])))[0]

    lone_time(min({1, threads}, key=lone_time))  # FAISS gets the threads that suit a lone query best
    filters = {"same": "c5"}, {"same": "c40"}, {"before": "sold"}, {"among": table.rooms > 3}
    for given in ({}, *filters):
        name = f"one row of {points.shape[1]} axes {given.get('same', '')} {' '.join(given)}"
        one_by_one(name, partial(index.search, **given), search, lone, vectors[:LONE, None])
    faiss.omp_set_num_threads(threads)
    predict = partial(index.predict, new, "price")
    (first,) = best_times(predict, repeats=1)
    searched, predicted, theirs = best_times(lambda: index.search(new), predict, lambda: search(vectors))
    row("10,000 rows", ratio(searched, theirs))
    row("predict for them", ratio(predicted, theirs), f"the first time {ratio(first, theirs)}")


def text():
    table, new = generated.titles(100_000), generated.titles(LONE, seed=1)
    index = sm.Index(metric := sm.learn(table, []), table)
    points, vectors = (sparse.csr_array(metric.transform(each)) for each in (table, new))
    lone, ready, columns = [new[j : j + 1] for j in range(LONE)], [vectors[[j]] for j in range(LONE)], points.T.tocsr()
    one_by_one("one title, beside query @ columns", index.search, lambda query: query @ columns, lone, ready)
    one_by_one("the same, beside rows @ query", index.search, lambda query: points @ query.T, lone[:10], ready[:10])


def titles():
    table = generated.titles(20_000)

    def theirs():
        vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32).fit_transform(table.title)
        return sp_matmul_topn(vectors, vectors.T.tocsr(), top_n=11, sort=True, n_threads=2)

    row("20,000 titles", ratio(*best_times(lambda: sm.Index(sm.learn(table, []), table).search(k=10), theirs)))


def cost(job):
    """The seconds and the peak megabytes of one run."""
    tracemalloc.start()
    (seconds,) = best_times(job, repeats=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def costs(rows):
    metric, table = homes(rows)
    new, made = generated.homes(1_000, seed=1), []
    return {
        "Index": cost(lambda: made.append(sm.Index(metric, table))),
        "the first search, of 1,000 rows": cost(lambda: made[0].search(new)),
        "the first predict, of 1,000 rows": cost(lambda: made[0].predict(new, "price")),
        "the next predict": cost(lambda: made[0].predict(new, "price")),
    }


def growth():
    large, small = costs(1_000_000), costs(100_000)
    for name, (seconds, peak) in large.items():
        row(
            f"{name}, at ten times the rows",
            ratio(seconds, small[name][0]),
            f"{peak / small[name][1]:.1f}× ({peak:,.0f} MB)",
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", sm.SidemetricWarning)  # a few of the lone rows are far out
    parts = {"rows": rows, "text": text, "titles": titles, "growth": growth}
    for part in sys.argv[1:] or parts:
        parts[part]()

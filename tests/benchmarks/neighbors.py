"""Exact and approximate neighbours, and layouts. Usage: neighbors.py [exact] [approximate] [layouts]."""

import sys

import faiss
import numpy as np
from measure import best_times, ratio, row
from sklearn.neighbors import NearestNeighbors

import sidemetric as sm
from sidemetric._support.nearest import nearest


def clustered(rows, columns, clusters):
    rng = np.random.default_rng(0)
    return (
        rng.normal(size=(rows, columns)) + 0.7 * rng.normal(size=(clusters, columns))[rng.integers(clusters, size=rows)]
    )


def exact():
    X = np.random.default_rng(0).normal(size=(12_000, 64))
    metric = sm.learn(X, [])
    Z = metric.transform(X)
    for k in (1, 5, 50, 500):
        ours, brute, flat = best_times(
            lambda k=k: metric.neighbors(X, k=k),
            lambda k=k: NearestNeighbors(n_neighbors=k, algorithm="brute").fit(Z).kneighbors(),
            lambda k=k: faiss.knn(Z.astype(np.float32), Z.astype(np.float32), k + 1),
            repeats=3,
        )
        row(f"12,000 × 64, k = {k}", f"scikit-learn {ratio(ours, brute)}", f"FAISS flat {ratio(ours, flat)}")


def approximate(rows=1_000_000, asked=100_000):
    X = clustered(rows, 64, 300)
    beside_faiss("axes of equal spread", X, asked)
    beside_faiss("axis j scaled by 1/j", X / np.arange(1, 65), asked)


def beside_faiss(name, X, asked):
    """The index that is used directly is told the least `nprobe` that gives the recall, at no cost."""
    metric, found, lists = sm.learn(X, [], scale="none"), [], int(np.sqrt(len(X)))
    Z = metric.transform(X)
    truth, single = nearest(Z, Z[:1000], 10)[0], Z.astype(np.float32)
    index = faiss.index_factory(64, f"IVF{lists},SQfp16")

    def recall(indices):
        return np.mean((indices[:1000, :, None] == truth[:, None]).any(axis=2))

    ours, built = best_times(
        lambda: found.append(metric.neighbors(X, X[:asked], k=10, approximate=True).indices),
        lambda: (index.train(single), index.add(single)),
        repeats=1,
    )
    while recall(index.search(single[:1000], 10)[1]) < 0.95:
        index.nprobe += 1 + index.nprobe // 20
    (searched,) = best_times(lambda: index.search(single[:asked], 10), repeats=1)
    row(f"{asked:,} queries of {len(X):,}, {name}", f"recall@10 {recall(found[0]):.3f}", ratio(ours, built + searched))


def layouts():
    X = clustered(20_000, 16, 5)
    metric = sm.learn(X, [])
    for method, rows in {"laplacian": 20_000, "tsne": 5_000, "mds": 2_000, "isomap": 5_000, "lle": 5_000}.items():
        jobs = (lambda count=count, method=method: sm.embed(metric, X[:count], method) for count in (rows, rows // 10))
        row(f"{method}, {rows:,} rows against a tenth", ratio(*best_times(*jobs, repeats=1)))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("exact", "approximate", "layouts"):
        {"exact": exact, "approximate": approximate, "layouts": layouts}[part]()

"""`cluster` beside scikit-learn's k-means. Usage: clustering.py [FOLDER of .npz files with X and y ...]."""

import sys
from pathlib import Path

import numpy as np
from measure import best_times, random_pairs, ratio, row
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import sidemetric as sm
from sidemetric_plugins import Labels, Pairs


def hinted(y, count):
    """As many similar pairs as dissimilar ones."""
    pairs = random_pairs(np.random.default_rng(0), len(y), 30 * count)
    same = np.equal(*y[pairs.T])
    return pairs[same][: count // 2], pairs[~same][: count // 2]


def speed(rows, spread, pairs):
    """Ten classes in 20 columns. Both sides embed the rows, and k-means makes its default single try."""
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=rows)
    X = spread * rng.normal(size=(10, 20))[y] + rng.normal(size=(rows, 20))
    hints = Pairs(*hinted(y, pairs)) if pairs else Labels(np.where(np.arange(rows) % 2, y, -1), unlabeled=-1)
    metric = sm.learn(X, hints)
    jobs = (
        lambda: sm.cluster(metric, X, hints, n_clusters=10),
        lambda: KMeans(10, random_state=0).fit(metric.transform(X)),
    )
    times = best_times(*jobs, repeats=4)
    kind = f"{pairs:,} pairs" if pairs else "half labelled"
    row(f"{rows:,} rows, classes {'apart' if spread > 1 else 'overlapping'}, {kind}", ratio(*times))


def quality(paths, pairs):
    found = []
    for path in paths:
        with np.load(path) as file:
            X, y = file["X"].astype(float), np.unique(file["y"], return_inverse=True)[1]
        similar, dissimilar = hinted(y, pairs)
        metric, count = sm.learn(X, hints := Pairs(similar, dissimilar)), y.max() + 1
        theirs = KMeans(count, n_init=10, random_state=0).fit_predict(metric.transform(X))
        runs = theirs, sm.cluster(metric, X, hints, n_clusters=count).labels, sm.cluster(metric, X, hints).labels
        broken = [np.r_[np.not_equal(*each[similar.T]), np.equal(*each[dissimilar.T])].mean() for each in runs]
        found.append([broken, [adjusted_rand_score(y, each) for each in runs]])
    cells = zip(np.mean(found, axis=0)[1], np.max(found, axis=0)[0], strict=True)
    row(f"{pairs:,} pairs", *(f"{index:.2f}, {broken:.1%}" for index, broken in cells))


if __name__ == "__main__":
    if paths := [path for folder in sys.argv[1:] for path in sorted(Path(folder).glob("*.npz"))]:
        row("mean adjusted Rand index, most hints broken", "k-means", "cluster", "cluster, choosing the number")
        for pairs in (60, 300, 1500):
            quality(paths, pairs)
    else:
        for case in [(3, 1_000), (0.7, 1_000), (0.7, 10_000), (0.7, 0)]:
            speed(100_000, *case)
        speed(1_000_000, 0.7, 1_000)

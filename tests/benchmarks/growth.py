"""Time and memory at ten times the rows or hints, and the accuracy that labels give up to stay linear."""

import tracemalloc
from functools import partial
from unittest import mock

import numpy as np
from losses import planted
from measure import best_times, random_pairs, row, verified
from sklearn.neighbors import KNeighborsClassifier

import sidemetric as sm
from sidemetric._hints import local
from sidemetric_plugins import Distances, Labels, Pairs

COLUMNS = 64


def problem(kind, rows, count):
    rng = np.random.default_rng(0)
    X, truth, pairs, values = planted(rng, rows, COLUMNS, 5, count)
    if kind == "distances":
        return X, Distances(pairs, values)
    y = truth.argmax(axis=1)
    pairs = random_pairs(rng, rows, count)
    same = y[pairs[:, 0]] == y[pairs[:, 1]]
    return X, Labels(y) if kind == "labels" else Pairs(pairs[same], pairs[~same])


def cost(kind, rows, count):
    learn = partial(sm.learn, *problem(kind, rows, count))
    tracemalloc.start()
    verified(learn())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([best_times(learn)[0], peak])


def growth():
    for kind, rows, count in (("pairs", 20_000, 50_000), ("distances", 20_000, 50_000), ("labels", 3000, 1)):
        base = cost(kind, rows, count)
        grown = {"rows": (10 * rows, count)} | ({} if kind == "labels" else {"hints": (rows, 10 * count)})
        start = f"{rows:,} × {COLUMNS}" + ("" if kind == "labels" else f", {count:,} hints")
        for what, size in grown.items():
            time, memory = cost(kind, *size) / base
            row(
                f"{kind}, 10× the {what}",
                f"{start} ({base[0]:.2f} s)",
                f"time {time:.1f}×, memory {memory:.1f}×",
                "10×",
            )


def batched_labels(path):
    """Neighbours sought within batches, as shipped, against neighbours sought among all rows."""
    with np.load(path) as stored:
        X, y, test, truth = (stored[key] for key in ("X_train", "y_train", "X_test", "y_test"))
    for name, batch in (("in batches", local.BATCH), ("among all rows", len(X))):
        with mock.patch.object(local, "BATCH", batch):
            metric = verified(sm.learn(X, Labels(y), scale="none"))
        accuracy = KNeighborsClassifier(5).fit(metric.transform(X), y).score(metric.transform(test), truth)
        row(f"labels on {path.stem}, {len(X):,} rows", name, f"{accuracy:.2%} in {metric.report.seconds:.1f} s", "")


def main(folder):
    growth()
    if folder:
        batched_labels(folder / "banking77.npz")

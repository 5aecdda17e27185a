"""Known distances and triplets: against a plain cvxpy script, and against the machine's matrix-product rate."""

import time
import tracemalloc

import numpy as np
from measure import best_times, random_pairs, ratio, row, speedup, verified

import sidemetric as sm
from sidemetric_plugins import Distances, Triplets


def planted(rng, rows, columns, rank, count):
    """Items, their true embedding, pairs, and the pairs' distances with 10% noise."""
    X = rng.normal(size=(rows, columns)) * np.linspace(1, 0.2, columns)
    truth, pairs = X @ rng.normal(size=(columns, rank)), random_pairs(rng, rows, count)
    return X, truth, pairs, lengths(truth, pairs) * rng.lognormal(0, 0.1, count)


def lengths(points, pairs):
    return np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1)


def triplets(rng, truth, pairs):
    rows = np.column_stack([pairs, rng.integers(len(truth), size=len(pairs))])
    rows = rows[(rows[:, 2] != rows[:, 0]) & (rows[:, 2] != rows[:, 1])]
    return np.where((lengths(truth, rows[:, :2]) < lengths(truth, rows[:, ::2]))[:, None], rows, rows[:, [0, 2, 1]])


def classic(columns, count):
    import cvxpy as cp

    X, _, pairs, values = planted(np.random.default_rng(0), 1000, columns, 5, count)
    D = X[pairs[:, 0]] - X[pairs[:, 1]]
    started = time.perf_counter()
    A = cp.Variable((columns, columns), PSD=True)
    cp.Problem(cp.Minimize(cp.sum_squares(cp.sum(cp.multiply(D @ A, D), axis=1) - values**2))).solve("SCS")
    script = time.perf_counter() - started

    def learn():
        return verified(sm.learn(X, Distances(pairs, values), formulation="classic"))

    def loss(matrix):  # SCS's matrix is slightly indefinite, and only a metric may compete
        sizes, vectors = np.linalg.eigh(matrix)
        return np.sum(((D @ vectors) ** 2 @ np.maximum(sizes, 0) - values**2) ** 2)

    figure = f"{speedup(best_times(learn, repeats=3)[0], script)}, loss {loss(learn().matrix) / loss(A.value):.8f}×"
    row(f"classic distances, d = {columns}, {count:,} pairs", "cvxpy on SCS", figure, "100×")


def product_rate(rows=20_000, columns=768, count=100_000):
    rng = np.random.default_rng(0)
    X, truth, pairs, values = planted(rng, rows, columns, 32, count)
    square = rng.normal(size=(columns, columns))
    both = {"triplets": Triplets(triplets(rng, truth, pairs)), "distances": Distances(pairs, values)}
    for kind, constraint in both.items():
        single, single_square = X.astype(np.float32), square.astype(np.float32)
        products = best_times(lambda: X.T @ (X @ square), lambda: single.T @ (single @ single_square), repeats=3)  # noqa: B023
        started = time.perf_counter()
        report = verified(sm.learn(X, constraint, shrinkage=0.1)).report
        seconds = time.perf_counter() - started
        tracemalloc.start()
        sm.learn(X, constraint, shrinkage=0.1)
        peak = tracemalloc.get_traced_memory()[1] / X.nbytes
        tracemalloc.stop()
        rates = report.iterations * products / seconds
        row(
            f"{count:,} {kind} over {rows:,} × {columns}, shrinkage 0.1",
            "two n × d × d products an iteration",
            f"{rates[0]:.0%} of the float64 rate ({rates[1]:.0%} of float32), {report.iterations} iterations, "
            f"{seconds:.1f} s, memory {peak:.1f}× X",
            "70%, 150, 4×",
        )


def tuning(rows=5000, count=20_000):
    for columns in (400, 500):
        X, _, pairs, values = planted(np.random.default_rng(0), rows, columns, 32, count)
        hints, chosen = Distances(pairs, values), []
        times = best_times(
            lambda: chosen.append(verified(sm.learn(X, hints)).report.shrinkage),  # noqa: B023
            lambda: verified(sm.learn(X, hints, shrinkage=chosen[-1])),  # noqa: B023
        )
        row(f"automatic shrinkage, {count:,} distances at rank {columns}", "one fit", ratio(*times), "at most 2×")


def kernel(rows=300):
    X, pairs = np.random.default_rng(0).normal(size=(rows, 3)), np.column_stack(np.triu_indices(rows, 1))
    (seconds,) = best_times(lambda: verified(sm.learn(X, Distances(pairs, lengths(X, pairs)), kernel="rbf")), repeats=1)
    row(f"all distances among {rows} points in 3 dimensions, rbf kernel", "", f"verified in {seconds:.1f} s", "15 s")


def main():
    tuning()
    kernel()
    classic(30, 3000)
    classic(50, 5000)
    product_rate()

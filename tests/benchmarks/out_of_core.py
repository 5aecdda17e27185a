"""Time and memory past the size of memory, as Markdown table rows. Each ratio is measured side by side in one run.

    python tests/benchmarks/out_of_core.py [--fraction 0.1] [disk] [workers] [memory] [wide] [sparse]

The full size writes a file of 5.1 GB to the temporary folder, and removes it.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from measure import best_times, ratio, row, verified, with_peak_memory
from scipy import sparse

import sidemetric as sm
from sidemetric_plugins import Groups, Pairs

COLUMNS, CLASSES, BLOCK = 256, 10, 2**14
PARTS = ("disk", "workers", "memory", "wide", "sparse")


def fill(X):
    """Noise, with row i in class i % CLASSES and the classes apart in the first columns."""
    rng = np.random.default_rng(0)
    for start in range(0, len(X), BLOCK):
        block = X[start : start + BLOCK]
        block[:] = rng.random(block.shape, dtype=np.float32)
        block[np.arange(len(block)), (start + np.arange(len(block))) % CLASSES] += 1
    return X


def class_pairs(rows, count):
    """Half similar and half dissimilar, among a number of rows that CLASSES divides."""
    rng = np.random.default_rng(1)
    first = rng.integers(rows, size=count)
    steps = CLASSES * rng.integers(1, rows // CLASSES, size=count)
    steps[count // 2 :] += rng.integers(1, CLASSES, size=count - count // 2)
    return np.split(np.column_stack([first, (first + steps) % rows]), [count // 2])


def fit(X, hints):
    verified(sm.learn(X, hints))


def gram(X, dtype):
    blocks = (np.asarray(X[start : start + BLOCK], dtype) for start in range(0, len(X), BLOCK))
    return sum(block.T @ block for block in blocks)


def disk(path, fraction):
    X = np.load(path, mmap_mode="r")
    count = len(X) // 5
    hints, tenth = Pairs(*class_pairs(len(X), count)), Pairs(*class_pairs(len(X) // 10, count // 10))
    work = f"{len(X):,} × {COLUMNS} float32 on disk, {count:,} pairs"
    row(work, "peak memory of the process", f"{with_peak_memory(lambda: fit(X, hints))[1]:.0f} MB", "under 1 GB")
    ours, single, double, small = best_times(
        lambda: fit(X, hints),
        lambda: gram(X, np.float32),
        lambda: gram(X, np.float64),
        lambda: fit(X[: len(X) // 10], tenth),
    )
    row(work, "a blocked float32 `X.T @ X`", ratio(ours, single), "at most 2×")
    row(work, "a blocked float64 `X.T @ X`", ratio(ours, double), "at most 2×")
    row(work, "a tenth of the rows and pairs", ratio(ours, small), "at most 11×")


def read_chunk(path, block_info=None):
    return np.asarray(np.load(path, mmap_mode="r")[slice(*block_info[None]["array-location"][0])])


def workers(path, fraction):
    import dask.array as da
    from distributed import Client, LocalCluster

    count = len(np.load(path, mmap_mode="r"))
    X = da.map_blocks(read_chunk, path, chunks=((count // 20,) * 20, (COLUMNS,)), meta=np.empty((0, 0), np.float32))
    cases = {
        f"{CLASSES} groups": Groups([np.arange(start, count, CLASSES) for start in range(CLASSES)]),
        f"{count // 5:,} pairs": Pairs(*class_pairs(count, count // 5)),
    }
    times = []
    for size in (1, 2):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
        options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=size, **options) as cluster, Client(cluster):
            fit(X[: count // 500], Pairs(*class_pairs(count // 500, 1000)))  # the workers import the library
            times.append(best_times(*(lambda hints=hints: fit(X, hints) for hints in cases.values()), repeats=1))
    for name, one, two in zip(cases, *times, strict=True):
        row(f"{count:,} × {COLUMNS} in Dask, {name}, one worker", "two workers", ratio(one, two), "at least 1.6×")


def gathered_scatter(X, pairs):
    blocks = np.array_split(pairs, 1 + len(pairs) // 4096)
    return sum(D.T @ D for D in (X[block[:, 0]] - X[block[:, 1]] for block in blocks))


def memory(path, fraction):
    count = round(1_000_000 * fraction)
    sides = class_pairs(100_000, count)
    for dtype in ("float64", "float32"):
        X = fill(np.empty((100_000, COLUMNS), dtype))
        times = best_times(lambda X=X: fit(X, Pairs(*sides)), lambda X=X: [gathered_scatter(X, p) for p in sides])
        work = f"100,000 × {COLUMNS} {dtype} in memory, {count:,} pairs"
        row(work, f"a blocked {dtype} gather and `D.T @ D`", ratio(*times), "at most 1.25×")


def wide(path, fraction):
    X, hints = fill(np.empty((60, 40_000))), Pairs(*class_pairs(60, 60))
    (seconds,), peak = with_peak_memory(lambda: best_times(lambda: fit(X, hints), repeats=1))
    row("60 × 40,000, 60 pairs", "time and peak memory", f"{seconds:.2f} s, {peak:.0f} MB", "about 1 s, under 1 GB")


def sparse_text(path, fraction):
    from sklearn.decomposition import TruncatedSVD

    count, words, length = round(50_000 * fraction), 100_000, 80
    rng = np.random.default_rng(0)
    used = (words ** rng.random(count * length)).astype(int)  # Zipf's law
    X = sparse.csr_array((rng.random(len(used)), (np.repeat(np.arange(count), length), used)), (count, words))
    hints = Pairs(*class_pairs(count, count // 5))
    ours, peak = with_peak_memory(lambda: best_times(lambda: fit(X, hints), repeats=1))
    theirs = best_times(lambda: TruncatedSVD(256, random_state=0).fit(X), repeats=1)
    work = f"{count:,} × {words:,} sparse, {count // 5:,} pairs"
    row(work, "scikit-learn's `TruncatedSVD(256)` alone", f"{ratio(*ours, *theirs)}, {peak:.0f} MB")


def main(parts=PARTS, fraction=1.0):
    """Print the rows. Each part runs in a fresh process, so that its memory is its own."""
    runners = dict(zip(PARTS, (disk, workers, memory, wide, sparse_text), strict=True))
    with tempfile.TemporaryDirectory(prefix="sidemetric-benchmark-") as folder:
        path = str(Path(folder) / "items.npy")
        if {"disk", "workers"} & set(parts):
            fill(np.lib.format.open_memmap(path, "w+", np.float32, (5000 * round(1000 * fraction), COLUMNS))).flush()
        for part in parts:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(runners[part], path, fraction).result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--fraction", type=float, default=1.0, help="of the full size")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    main(arguments.parts, arguments.fraction)

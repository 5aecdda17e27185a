"""Timing, memory and table rows for the benchmarks."""

import subprocess
import sys
import threading
import time
import venv

import numpy as np
import psutil


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def environment(folder, requirements):
    """The Python of the peers' own environment, which is made on first use."""
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *requirements], check=True)
    return python


def best_times(*jobs, repeats=2):
    """Each job's best time, taking turns so that a slow spell of the machine falls on all."""
    times = np.empty((repeats, len(jobs)))
    for repeat, number in np.ndindex(times.shape):
        started = time.perf_counter()
        jobs[number]()
        times[repeat, number] = time.perf_counter() - started
    return times.min(axis=0)


def ratio(ours, theirs):
    return f"{ours / theirs:.2f}× ({ours:.2f} s / {theirs:.2f} s)"


def speedup(ours, theirs):
    return f"{theirs / ours:.3g}× as fast ({ours:.3g} s / {theirs:.3g} s)"


def with_peak_memory(job):
    """The job's result, and this process's peak megabytes, leaving out the pages of mapped files (on Linux)."""
    process, done, readings = psutil.Process(), threading.Event(), []

    def watch():
        while not done.wait(0.005):
            used = process.memory_info()
            readings.append(used.rss - getattr(used, "shared", 0))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return job(), max(readings) / 1e6
    finally:
        done.set()
        watcher.join()


def random_pairs(rng, rows, count):
    first = rng.integers(rows, size=count)
    return np.column_stack([first, (first + rng.integers(1, rows, size=count)) % rows])


def verified(metric):
    """The metric, which counts only at a verified optimum."""
    assert metric.report.status == "optimal", metric.report
    return metric

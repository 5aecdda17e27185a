"""Mixed tables beside a random forest, and at scale. Usage: tables.py [FOLDER of CSV files, target last]."""

import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from measure import best_times, ratio, row, with_peak_memory
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import sidemetric as sm
from sidemetric_plugins import Labels, Target


def generated(rows):
    """30 columns: numbers with gaps, counts, categories of up to 10,000 levels, a date and a text of 12 words."""
    rng = np.random.default_rng(0)
    table = {f"n{j}": np.where(rng.random(rows) < 0.05, np.nan, rng.lognormal(size=rows)) for j in range(12)}
    table |= {f"k{j}": rng.poisson(0.3, rows) for j in range(4)}
    table |= {f"c{j}": np.char.add("L", rng.integers(2 + j if j else 10_000, size=rows).astype(str)) for j in range(12)}
    words = ["".join(each) for each in rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (20_000, 7))]
    table["date"] = np.datetime64("2020-01-01") + rng.integers(1000, size=rows)
    table["text"] = [" ".join(words[word] for word in each) for each in rng.zipf(1.2, (rows, 12)) % len(words)]
    return pd.DataFrame(table), Target(np.nan_to_num(table["n0"]) * (1 + table["k0"]) + rng.random(rows))


def growth():
    large = generated(100_000)
    megabytes = with_peak_memory(lambda: sm.learn(*large).transform(large[0]).shape)[1]
    row("100,000 × 30 with text, learn and transform", f"{megabytes:,.0f} MB")
    small, peaks = generated(10_000), []
    row("ten times the rows: time", ratio(*best_times(lambda: sm.learn(*large), lambda: sm.learn(*small))))
    for each in (large, small):
        tracemalloc.start()
        sm.learn(*each)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    row("ten times the rows: memory", f"{peaks[0] / peaks[1]:.1f}×")


def beside_a_forest(folder):
    cases = []
    for path in sorted(Path(folder).glob("*.csv*")):
        table = pd.read_csv(path).sample(frac=0.7, random_state=0).reset_index(drop=True)
        y = table.pop(table.columns[-1])
        dates = {name: pd.to_datetime(table[name]).astype("int64") for name in table if name.endswith("_date")}
        numbers = pd.get_dummies(table.assign(**dates)).astype(float)
        cases.append((table, numbers.fillna(numbers.median()).to_numpy(), y, y.nunique() > 20))

    def ours():
        for table, _, y, is_number in cases:
            sm.learn(table, Target(y) if is_number else Labels(y))

    def forest():
        for _, X, y, is_number in cases:
            kind = RandomForestRegressor if is_number else RandomForestClassifier
            kind(100, min_samples_leaf=3, max_features=0.33, random_state=0).fit(X, y)

    row(f"{len(cases)} tables, beside the forest", ratio(*best_times(ours, forest, repeats=3)))


if __name__ == "__main__":
    growth()
    for folder in sys.argv[1:]:
        beside_a_forest(folder)

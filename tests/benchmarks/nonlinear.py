"""The nonlinear formulation beside scikit-learn's default random forest.

Usage: nonlinear.py [FILE.csv with its classes last ...]. Without a file, 100,000 generated rows × 50 columns.
"""

import sys
import warnings

import pandas as pd
from measure import best_times, ratio, row, with_peak_memory
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

import sidemetric as sm
from sidemetric_plugins import Labels


def learn(X, y):
    return sm.learn(X, Labels(y), formulation="nonlinear")


def on_table(path):
    table = pd.read_csv(path)
    y = table.pop(table.columns[-1])
    forest, X = RandomForestClassifier(n_jobs=2, random_state=0), pd.get_dummies(table).to_numpy(float)
    row(path, ratio(*best_times(lambda: learn(table, y), lambda: forest.fit(X, y), repeats=5)))


def at_scale():
    X, y = make_classification(102_000, 50, n_informative=12, n_classes=5, n_clusters_per_class=3, random_state=0)
    X, y, new, truth = X[:100_000], y[:100_000], X[100_000:], y[100_000:]
    forest, found = RandomForestClassifier(n_jobs=2, random_state=0), []
    whole, tenth, theirs = best_times(
        lambda: found.append(with_peak_memory(lambda: learn(X, y))),
        lambda: learn(X[:10_000], y[:10_000]),
        lambda: forest.fit(X, y),
        repeats=1,
    )
    metric, megabytes = found[0]
    row("beside the forest", ratio(whole, theirs), f"{megabytes:,.0f} MB")
    row("ten times the rows", ratio(whole, tenth))
    votes = y[metric.neighbors(X, new).indices]
    right = (votes[:, :, None] == range(5)).sum(axis=1).argmax(axis=1) == truth
    row("accuracy, and the forest's", f"{right.mean():.3f}", f"{forest.score(new, truth):.3f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", sm.SidemetricWarning)
    for path in sys.argv[1:]:
        on_table(path)
    if not sys.argv[1:]:
        at_scale()

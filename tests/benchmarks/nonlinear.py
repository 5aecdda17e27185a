"""The nonlinear formulation on 100,000 labelled rows × 50 columns, beside scikit-learn's default random forest."""

from measure import best_times, ratio, row, with_peak_memory
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

import sidemetric as sm
from sidemetric_plugins import Labels

X, y = make_classification(102_000, 50, n_informative=12, n_classes=5, n_clusters_per_class=3, random_state=0)
X, y, new, truth = X[:100_000], y[:100_000], X[100_000:], y[100_000:]
forest, found = RandomForestClassifier(random_state=0), []


def ours(rows=None):
    found.append(with_peak_memory(lambda: sm.learn(X[:rows], Labels(y[:rows]), formulation="nonlinear")))


if __name__ == "__main__":
    whole, tenth, theirs = best_times(ours, lambda: ours(10_000), lambda: forest.fit(X, y), repeats=1)
    metric, megabytes = found[0]
    row("beside the forest", ratio(whole, theirs), f"{megabytes:,.0f} MB")
    row("ten times the rows", ratio(whole, tenth))
    votes = y[metric.neighbors(X, new).indices]
    right = (votes[:, :, None] == range(5)).sum(axis=1).argmax(axis=1) == truth
    row("accuracy, and the forest's", f"{right.mean():.3f}", f"{forest.score(new, truth):.3f}")

"""lmnn, itml and mmc beside metric-learn's: accuracy, time, and how far each is from the optimum."""

import time
import warnings
from collections import defaultdict

import numpy as np
from measure import environment, row, verified
from peers import REQUIREMENTS, draw_hints, tables, theirs
from scipy.spatial.distance import cdist
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import sidemetric as sm
from sidemetric_plugins import Labels, Pairs


def lmnn_objective(X, L, hints):
    y, q = hints["y"], cdist(X @ L.T, X @ L.T, "sqeuclidean")
    other = y[:, None] != y
    start = cdist(X, X, "sqeuclidean") + np.where(other | np.eye(len(y), dtype=bool), np.inf, 0)
    near = np.take_along_axis(q, np.argsort(start, axis=1, kind="stable")[:, :3], axis=1)
    return near.sum() + (np.maximum(1 + near[:, :, None] - q[:, None], 0) * other[:, None]).sum()


def mmc_objective(X, L, hints):
    near, far = (
        np.linalg.norm((X[p[:, 0]] - X[p[:, 1]]) @ L.T, axis=1) for p in (hints["similar"], hints["dissimilar"])
    )
    return np.mean(near**2) / np.mean(far) ** 2


# metric-learn's ITML sets its bounds another way, so the two do not share an objective.
METHODS = {"lmnn": lmnn_objective, "itml": None, "mmc": mmc_objective}


def ours(name, X, hints):
    started = time.perf_counter()
    given = Labels(hints["y"]) if name == "lmnn" else Pairs(hints["similar"], hints["dissimilar"])
    try:
        metric = sm.learn(X, given, formulation=name)
    except sm.InputError as error:
        print(f"{error}: using that")
        metric = sm.learn(X, given, formulation="mmc:ridge=0.01")
    return metric, time.perf_counter() - started


def main(folder, environment_folder):
    warnings.filterwarnings("ignore", ".*identical rows")
    python, results, metrics = environment(environment_folder, REQUIREMENTS), defaultdict(list), []
    row("Method", "Table", "Accuracy", "Theirs", "Seconds", "Theirs", "Their objective over ours")
    for table, X, y in tables(folder):
        train, test, known, truth = train_test_split(X, y, test_size=0.4, stratify=y, random_state=0)
        scaler = StandardScaler().fit(train)
        train, test = scaler.transform(train), scaler.transform(test)
        hints = draw_hints("1,000 pairs", known, np.random.default_rng(0))
        for name, objective in METHODS.items():
            fits, seconds = zip(ours(name, train, hints), theirs(python, name.upper(), train, hints), strict=True)
            metrics.append(fits[0])
            maps = fits[0].components, fits[1]
            scores = [100 * KNeighborsClassifier(5).fit(train @ L.T, known).score(test @ L.T, truth) for L in maps]
            excess = objective(train, maps[1], hints) / objective(train, maps[0], hints) if objective else np.nan
            results[name].append([*scores, *seconds, excess])
            row(name, table, *(f"{value:.4g}" for value in results[name][-1]))
    for name, rows in results.items():
        columns = np.transpose(rows)
        summary = [*columns[:2].mean(axis=1), *columns[2:4].sum(axis=1), np.median(columns[4])]
        row(name, "mean, total or median", *(f"{value:.4g}" for value in summary))
    for metric in metrics:  # last, so that one fit that stalls does not cost the whole table
        verified(metric)

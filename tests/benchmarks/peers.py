"""Accuracy and time beside metric-learn and scikit-learn, on the same splits and hints."""

import subprocess
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from measure import best_times, environment, random_pairs, row, speedup, verified
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import sidemetric as sm
from sidemetric_plugins import Labels, Pairs, Triplets

# metric-learn 0.7.0 fails on scikit-learn 1.8 and later.
REQUIREMENTS = ["metric-learn==0.7.0", "scikit-learn==1.5.2"]
FILES = ("vehicle", "ionosphere", "vowel", "segment", "balance")
TASKS = {"100 pairs": ["ITML"], "1,000 pairs": ["ITML"], "1,000 triplets": ["LSML"], "labels": ["NCA", "LMNN"]}
TARGETS = {("1,000 pairs", "ITML"): "300×", ("labels", "LMNN"): "50×", ("labels", "NCA"): "10×"}


def tables(folder):
    for name in ("iris", "wine", "breast_cancer", "digits"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True)
    for name in FILES if folder else ():
        with np.load(folder / f"{name}.npz") as stored:
            yield name, stored["X"].astype(float), stored["y"]


def draw_hints(task, y, rng, wrong=0.0):
    """Hints drawn at random from the classes y, of which the share `wrong` is false."""
    half = 50 if task == "100 pairs" else 500
    pairs = random_pairs(rng, len(y), 200_000)
    same = y[pairs[:, 0]] == y[pairs[:, 1]]
    similar, dissimilar = pairs[same][:half], pairs[~same][:half]
    triplets = np.column_stack([pairs, rng.integers(len(y), size=len(pairs))])[same]
    triplets = triplets[y[triplets[:, 0]] != y[triplets[:, 2]]][:1000]
    count = int(wrong * half)
    similar[:count], dissimilar[:count] = dissimilar[:count].copy(), similar[:count].copy()
    triplets[: int(wrong * 1000), 1:] = triplets[: int(wrong * 1000), :0:-1].copy()
    shift = rng.integers(1, y.max() + 1, len(y)) * (rng.random(len(y)) < wrong)
    return {"y": (y + shift) % (y.max() + 1), "similar": similar, "dissimilar": dissimilar, "triplets": triplets}


def ours(task, X, hints):
    def learn():
        if "pairs" in task:
            return sm.learn(X, Pairs(hints["similar"], hints["dissimilar"]))
        return sm.learn(X, Labels(hints["y"]) if task == "labels" else Triplets(hints["triplets"]))

    return verified(learn()).components, best_times(learn, repeats=1)[0]


def theirs(python, peer, X, hints):
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "in.npz"), Path(scratch, "out.npz")
        np.savez(source, X=X, **hints)
        subprocess.run([python, Path(__file__).with_name("peer_fit.py"), peer, source, target], check=True)
        with np.load(target) as fitted:
            return fitted["components"], float(fitted["seconds"])


def measure(folder, python, splits):
    """Accuracies by (task, method) and table, and total seconds by (task, method)."""
    accuracy, seconds = defaultdict(lambda: defaultdict(list)), defaultdict(float)
    for name, X, y in tables(folder):
        for seed in range(splits):
            train, test, known, truth = train_test_split(X, y, test_size=0.4, stratify=y, random_state=seed)
            scaler = StandardScaler().fit(train)
            train, test = scaler.transform(train), scaler.transform(test)
            for task, peers in TASKS.items():
                hints, noisy = (draw_hints(task, known, np.random.default_rng(seed), wrong) for wrong in (0, 0.1))
                fits = {"Euclidean": (np.eye(X.shape[1]), 0), "sidemetric": ours(task, train, hints)}
                fits["10% wrong"] = ours(task, train, noisy)
                fits |= {peer: theirs(python, peer, train, hints) for peer in peers}
                for method, (L, time) in fits.items():
                    model = KNeighborsClassifier(5).fit(train @ L.T, known)
                    accuracy[task, method][name].append(100 * model.score(test @ L.T, truth))
                    seconds[task, method] += time / splits
    return {key: {name: np.mean(runs) for name, runs in scores.items()} for key, scores in accuracy.items()}, seconds


def chart(accuracy, seconds, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    bars = [(task, method) for task, peers in TASKS.items() for method in ("sidemetric", *peers)]
    places = np.cumsum([1 + 0.6 * (method == "sidemetric") for _, method in bars])
    colours = ["#0072B2" if method == "sidemetric" else "#999999" for _, method in bars]
    means = {key: np.mean(list(scores.values())) for key, scores in accuracy.items()}
    gains = [means[task, method] - means[task, "Euclidean"] for task, method in bars]
    left.bar_label(left.barh(places, gains, color=colours), fmt="%+.1f", padding=3)
    right.bar_label(right.barh(places, [seconds[key] for key in bars], color=colours, log=True), fmt="%.3g", padding=3)
    left.set_yticks(places, [f"{task}: {method}" for task, method in bars])
    left.invert_yaxis()
    left.set_xlabel("5-NN accuracy, points above Euclidean")
    right.set_xlabel("seconds for all the tables (log scale)")
    for axes in (left, right):
        axes.margins(x=0.12)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main(folder, environment_folder, splits, chart_path):
    warnings.filterwarnings(
        "ignore", ".*(both similar and dissimilar|identical rows|nothing was learned)"
    )  # wrong hints are on purpose
    accuracy, seconds = measure(folder, environment(environment_folder, REQUIREMENTS), splits)
    row("Hints", "Method", "Mean", *next(iter(accuracy.values())))
    for (task, method), scores in accuracy.items():
        row(task, method, f"{np.mean(list(scores.values())):.2f}", *(f"{score:.1f}" for score in scores.values()))
    print()
    for task, peers in TASKS.items():
        for peer in peers:
            row(task, peer, speedup(seconds[task, "sidemetric"], seconds[task, peer]), TARGETS.get((task, peer), ""))
    if chart_path:
        chart(accuracy, seconds, chart_path)

"""Search adapters: gain and time beside a plain gradient script, what the tolerance costs, and a million documents.

A task is an .npz file with `queries`, `documents`, `relevant` (rows of query and document) and `train` (a mask of the
queries). Run `python tests/benchmarks/search.py PART --data FOLDER`.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from measure import row, speedup, with_peak_memory
from scipy.optimize import minimize
from scipy.special import log_softmax

import sidemetric as sm
from sidemetric._tasks.adapt.adapt import TOLERANCE

SETTINGS = {"both": {}, "query": {"side": "query"}, "64": {"n_components": 64}}


def unit(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def ndcg(scores, answers):
    discounts = 1 / np.log2(np.arange(10) + 2)
    found = np.take_along_axis(answers, np.argsort(-scores)[:, :10], 1)
    return 100 * np.mean(found @ discounts / ((answers.sum(axis=1)[:, None] > np.arange(10)) @ discounts))


def descend(Q, D, answers, penalty, both, W):
    """Thirty steps of scipy's L-BFGS-B on cross-entropy over all the answers, with one map held near the identity."""
    asked_for, identity = answers.any(axis=0), np.eye(len(W), dtype="f4")
    D, targets = D[asked_for], (answers[:, asked_for] / answers.sum(axis=1)[:, None]).astype("f4")

    def back(X, mapped, slope):
        y = unit(mapped)
        return X.T @ ((slope - y * (slope * y).sum(axis=1)[:, None]) / np.linalg.norm(mapped, axis=1)[:, None])

    def objective(x):
        W = x.reshape(identity.shape).astype("f4")
        QW, DW = Q @ W, D @ W if both else D
        q, d = (unit(QW), unit(DW)) if both else (QW, DW)
        logs = log_softmax(20 * q @ d.T, axis=1)
        slopes, change = 20 * (np.exp(logs) - targets), W - identity
        gradient = back(Q, QW, slopes @ d) + back(D, DW, slopes.T @ q) if both else Q.T @ (slopes @ d)
        value = penalty / 2 * (change**2).sum() - (targets * logs).sum()
        return float(value), (gradient + penalty * change).ravel().astype(float)

    found = minimize(objective, W.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 30})
    return found.x.reshape(W.shape).astype("f4")


def script(Q, D, pairs, side="both", n_components=None):
    """What a user might write: `descend`, with the best of five penalties on three folds."""
    both, identity, scores = side == "both", np.eye(Q.shape[1], dtype="f4"), dict.fromkeys((100, 30, 10, 3, 1), 0.0)
    answers = np.zeros((len(Q), len(D)), bool)
    answers[pairs[:, 0], pairs[:, 1]] = True
    for held in np.random.default_rng(0).permutation(len(Q)) % 3 == np.arange(3)[:, None]:
        W = identity
        for penalty in scores:
            W = descend(Q[~held], D, answers[~held], penalty, both, W)
            scores[penalty] += ndcg(Q[held] @ W @ (unit(D @ W) if both else D).T, answers[held])
    W = descend(Q, D, answers, max(scores, key=scores.get), both, identity)
    if n_components:
        W = W @ np.linalg.svd(unit(np.vstack([Q, D]) @ W), full_matrices=False).Vh[:n_components].T
    return SimpleNamespace(queries=lambda X: X @ W, documents=lambda X: unit(X @ W) if both else X)


def measured(adapt, data, options):
    """Each task's gain in points of nDCG@10 on its test queries, and the seconds for all."""
    gains, seconds = [], 0.0
    for task in map(np.load, sorted(data.glob("*.npz"))):
        Q, D, train = unit(task["queries"].astype("f4")), unit(task["documents"].astype("f4")), task["train"]
        answers = np.zeros((len(Q), len(D)), bool)
        answers[tuple(task["relevant"].T)] = True
        started = time.perf_counter()
        adapter = adapt(Q[train], D, np.argwhere(answers[train]), **options)
        seconds += time.perf_counter() - started
        after = ndcg(adapter.queries(Q[~train]) @ adapter.documents(D).T, answers[~train])
        gains.append(after - ndcg(Q[~train] @ D.T, answers[~train]))
    return f"{np.mean(gains):+.1f} ({', '.join(f'{gain:+.1f}' for gain in gains)})", seconds


def beside_the_script(data, setting):
    (gain, ours), (other, theirs) = (measured(adapt, data, SETTINGS[setting]) for adapt in (sm.adapt, script))
    row(setting, gain, other, speedup(ours, theirs))


def tolerances(data):
    for side, usual in TOLERANCE.items():
        for tolerance in (10 * usual, usual, usual / 10):
            with patch.dict(TOLERANCE, {side: tolerance}):
                gain, seconds = measured(sm.adapt, data, {"side": side})
            row(side, f"{tolerance:g}", gain, f"{seconds:.1f} s")


def scale(judgements, documents, side, width=384):
    """Each query is a document, distorted, with noise that is strong in 32 directions."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        D = np.lib.format.open_memmap(f"{folder}/documents.npy", "w+", "f4", (documents, width))
        for part in np.array_split(D, 100):
            part[:] = rng.standard_normal(part.shape, "f4") * np.linspace(2, 0.5, width)
        answers, style = rng.choice(documents, judgements, replace=False), rng.standard_normal((32, width), "f4")
        Q = D[answers] @ (np.eye(width) + 0.05 * rng.standard_normal((width, width))).astype("f4")
        Q += 4 * rng.standard_normal((judgements, width), "f4")
        Q += 0.6 * rng.standard_normal((judgements, 32), "f4") @ style
        relevant = np.column_stack([np.arange(judgements), answers])
        report, peak = with_peak_memory(lambda: sm.adapt(Q, D, relevant, side=side).report)
    score = report.scores["nDCG@10"]
    fit = f"{report.method}, {report.status} in {report.iterations} iterations"
    change = f"{100 * score.before:.1f} to {100 * score.after:.1f}"
    row(f"{judgements:,}", f"{documents:,}", side, f"{report.seconds:.0f} s", f"{peak:,.0f} MB", change, fit)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*SETTINGS, "tolerance", "scale"])
    parser.add_argument("--data", type=Path, help="a folder of tasks, which every part but scale needs")
    parser.add_argument("--judgements", type=int, default=100_000)
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--side", choices=list(TOLERANCE), default="both")
    given = parser.parse_args()
    warnings.simplefilter("ignore", sm.SidemetricWarning)
    if given.part == "scale":
        scale(given.judgements, given.documents, given.side)
    elif given.data is None or not any(given.data.glob("*.npz")):
        parser.error("--data must name a folder of .npz tasks")
    elif given.part == "tolerance":
        tolerances(given.data)
    else:
        beside_the_script(given.data, given.part)

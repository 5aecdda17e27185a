"""The pairs that `ask` picks, beside pairs drawn among near neighbours. Usage: asking.py FOLDER

Each CSV file there has the columns `source` and `entity`, which answers. A table of two sources is a linkage.
Drawn pairs are half matches, and half a record with its nearest non-match. F1 is among records that neither way met.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from measure import row
from sklearn.feature_extraction.text import TfidfVectorizer

import sidemetric as sm
from sidemetric_plugins import Pairs

sys.path.append(str(Path(__file__).parents[1]))
from people import pair_scores

ANSWERS, AT_A_TIME, SEEDS = 50, 10, 2


def matched(tables, truth, pairs):
    same = np.equal(*truth[pairs.T])
    return sm.match(*tables, hints=[Pairs(pairs[same], pairs[~same])] if len(pairs) else [])


def asked(tables, truth):
    pairs = np.empty((0, 2), dtype=int)
    while len(pairs) < ANSWERS:
        pairs = np.vstack([pairs, matched(tables, truth, pairs).questions(AT_A_TIME)[["a", "b"]]])
    return pairs


def drawn(table, side, truth, rng):
    text = table.fillna("").agg(" ".join, axis=1)
    X = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), sublinear_tf=True).fit_transform(text)
    rows = rng.permutation(len(table))[:2_000]
    cosines, same = np.where(side[rows, None] != side, (X[rows] @ X.T).toarray(), -1), truth[rows, None] == truth
    near = rng.permutation(np.argwhere(same & (cosines >= np.sort(cosines)[:, [-20]].clip(0))))[: ANSWERS // 2]
    misses = np.column_stack([rows, np.where(same, -1, cosines).argmax(axis=1)])[: ANSWERS - len(near)]
    return np.vstack([np.column_stack([rows[near[:, 0]], near[:, 1]]), misses])


if __name__ == "__main__":
    warnings.simplefilter("ignore", sm.SidemetricWarning)
    row("table", "no answers", f"{ANSWERS} drawn", f"{ANSWERS} asked")
    means = []
    for path in sorted(Path(sys.argv[1]).glob("*.csv*")):
        table = pd.read_csv(path, dtype=str).sort_values("source", kind="stable", ignore_index=True)
        source, truth = (pd.factorize(table.pop(name))[0] for name in ("source", "entity"))
        tables = [table[source == side] for side in (0, 1)] if source.max() == 1 else [table]
        side, ours, scores = source if tables[1:] else np.arange(len(table)), asked(tables, truth), []
        for rng in map(np.random.default_rng, range(SEEDS)):
            theirs = drawn(table, side, truth, rng)
            unmet = ~np.isin(np.arange(len(table)), [ours, theirs])
            for pairs in (ours[:0], theirs, ours):
                precision, recall = pair_scores(matched(tables, truth, pairs).entities[unmet], truth[unmet])
                scores.append(200 * precision * recall / (precision + recall))
        means.append(np.reshape(scores, (-1, 3)).mean(axis=0))
        row(path.name.split(".")[0], *means[-1].round(1))
    row("mean", *np.mean(means, axis=0).round(1))

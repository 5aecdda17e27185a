"""Seeded random problems through `learn`. Each must end verified, honestly inaccurate, or in a SidemetricError.

python tests/benchmarks/stress.py [FIRST_SEED] [COUNT]
"""

import re
import sys
import traceback
import warnings
from collections import Counter

import numpy as np
from measure import random_pairs

import sidemetric as sm
import sidemetric_plugins as kinds


def items(rng):
    rows, columns = (
        rng.choice([4, 8, 25, 60, 150]),
        rng.choice([1, 2, 5, 9, 14, 40], p=[0.1, 0.2, 0.3, 0.2, 0.15, 0.05]),
    )
    rank = rng.choice([columns, rng.integers(1, columns + 1)])
    hidden = rng.standard_t(rng.choice([2, 30]), size=(rows, rank))
    X = hidden @ rng.normal(size=(rank, columns))
    if rng.random() < 0.2:
        X = np.round(X)
    if rng.random() < 0.2:
        X[:, rng.integers(columns)] = 7
    if rng.random() < 0.2:
        X[rng.integers(rows, size=rows // 3)] = X[0]
    X = X + rng.choice([0, 0, 1e3])
    return X * 10 ** rng.uniform(-9, 9, size=rng.choice([1, 1, columns])), hidden[:, :2]


def constraint(rng, truth):
    rows, count = len(truth), rng.choice([1, 4, 30, 120])
    pairs, y = random_pairs(rng, rows, count), np.digitize(truth[:, 0], [-0.5, 0.5])
    values = np.linalg.norm(truth[pairs[:, 0]] - truth[pairs[:, 1]], axis=1) * rng.lognormal(
        0, rng.choice([0, 0.3]), count
    )
    values *= 10 ** rng.uniform(-9, 9)
    same = y[pairs[:, 0]] == y[pairs[:, 1]]
    ranked = np.array([rng.choice(rows, 4, replace=False) for _ in range(count)])
    known = rng.permutation(rows)[:12]
    weight = {"weight": 10 ** rng.uniform(-2, 2)}
    builders = [
        lambda: kinds.Pairs(pairs[same], pairs[~same], **weight),
        lambda: kinds.Pairs(pairs[same], **weight),
        lambda: kinds.Pairs(dissimilar=pairs, **weight),
        lambda: kinds.Labels(y, **weight),
        lambda: kinds.Groups(np.array_split(rng.permutation(rows), max(1, rows // 3)), **weight),
        lambda: kinds.Distances(pairs, values, weights=rng.random(count), **weight),
        lambda: kinds.Coordinates(truth[known], known, **weight),
        lambda: kinds.Bounds(pairs, *[(0.9 * values, None), (None, values), (values, 2 * values)][rng.integers(3)]),
        lambda: kinds.Triplets(ranked[:, :3], **weight),
        lambda: kinds.Quadruplets(ranked, **weight),
    ]
    return builders[rng.integers(len(builders))]()


def attempt(seed):
    """The outcome of one problem, and for an error or an inaccurate answer, what was said."""
    rng = np.random.default_rng(seed)
    X, truth = items(rng)
    constraints = [constraint(rng, truth) for _ in range(rng.choice([1, 1, 2, 3]))]
    if rng.random() < 0.1:
        constraints = [kinds.Attributes({"a": constraints, "b": constraint(rng, truth)})]
    options = {"solver": str(rng.choice(["auto", "auto", "auto", "eigen", "lbfgs", "scs", "clarabel"]))}
    options["scale"] = str(rng.choice(["auto", "standard", "none"]))
    if rng.random() < 0.3:
        options["formulation"] = "classic"
    elif rng.random() < 0.4:
        options["shrinkage"] = rng.choice([0, 1e-4, 0.1, 100])
    if rng.random() < 0.25:
        options |= {"kernel": str(rng.choice(["rbf", "poly", "cosine", "linear"])), "kernel_params": {"rank": 12}}
    if X.shape[1] > 20 and options["solver"] in ("scs", "clarabel"):  # to keep the run short
        options["kernel_params"] = {"rank": 12}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("error")
        warnings.simplefilter("always", sm.SidemetricWarning)
        try:
            metric = sm.learn(X, constraints, **options)
        except sm.SidemetricError as error:
            return "error", str(error)
        assert np.isfinite(metric.transform(X)).all()
    report, said = metric.report, [str(w.message) for w in caught if "inaccurate" in str(w.message)]
    assert bool(said) == (report.status == "inaccurate")
    assert report.gap <= 1e-6 or said
    return report.status, f"{report.formulation} on {report.solver}" if said else ""


def main(first=0, count=2000):
    outcomes, causes = Counter(), {}
    for seed in range(first, first + count):
        try:
            outcome, said = attempt(seed)
        except Exception:
            outcome, said = "FAULT", traceback.format_exc(limit=-2)
        outcomes[outcome] += 1
        if said:
            causes.setdefault(
                (outcome, re.sub(r"\b\d[\d.e+-]*", "#", said)[: None if outcome == "FAULT" else 90]), []
            ).append(seed)
    for (outcome, said), seeds in sorted(causes.items()):
        print(f"{outcome} × {len(seeds)}, seeds {seeds[:4]}: {said}")
    print(dict(outcomes))
    return outcomes["FAULT"]


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))

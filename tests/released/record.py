"""What a release gives for each constraint, formulation, solver and command, through public names alone.

`python tests/released/record.py > tests/released/COMMIT.json`, with that release installed, writes its record.
"""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))

import sidemetric as sm
from samples import SOLVERS, blobs, class_pairs, every_constraint, lengths, problem_of, random_pairs

X, y = blobs()
HINTS = every_constraint(X, y)
HINTS["mix"] = [HINTS[name] for name in ("labels", "distances", "triplets")]
SETTINGS = {
    "auto": {},
    "fixed": {"shrinkage": 0.1},
    "classic": {"formulation": "classic"},
    "kernel": {"kernel": "rbf", "kernel_params": {"rank": 6}},
    "two axes": {"n_components": 2, "scale": "none"},
}
COMMANDS = {
    "fit": "fit items.csv --id name -c pairs=pairs.csv -c distances=far.csv -o new.npz --calibrate",
    "fit attributes": "fit items.csv --id name --attribute kind --dims 2 -o new.npz",
    "evaluate": "evaluate items.csv --id name -c labels=kind -c distances=far.csv",
    "compare": "compare items.csv --id name -c labels=kind --formulation classic --solver eigen --solver lbfgs",
    "transform": "transform model.npz few.csv --keep kind",
    "neighbors": "neighbors model.npz items.csv --query few.csv -k 2",
    "demo": "demo",
}
UNSETTLED = {"seconds", "gap", "iterations", "difference", "warnings"}


def fit(kind, setting, solver):
    try:
        metric = sm.learn(X, HINTS[kind], solver=solver, **SETTINGS[setting])
    except sm.InputError:
        return "refused"
    features = sorted(problem_of(X, HINTS[kind], **SETTINGS[setting]).features)
    points = metric.transform(X)
    return {**asdict(metric.report), "features": features, "distances": lengths(points, random_pairs(60, 4)).tolist()}


def assess(kind):
    metric = sm.learn(X, HINTS[kind])
    found = {
        "axis": metric.transform(X[:4])[:, 0].tolist(),
        "scores": [asdict(score) for score in sm.evaluate(X, HINTS[kind], shrinkage=0.1).scores],
        "worst": [asdict(hint) for hint in sm.worst_hints(metric, X, HINTS[kind], count=2)],
    }
    if kind in ("labels", "mix"):
        found["threshold"] = sm.calibrate(metric, X, HINTS[kind]).threshold
    return found


def command(line):
    table = pd.DataFrame(X, columns=list("uvwxz")).assign(name=[f"i{row}" for row in range(60)], kind=y)
    names, pairs, verdicts = table.name.to_numpy(), random_pairs(60, 80), np.vstack(class_pairs(y, 100))
    with tempfile.TemporaryDirectory() as folder:
        files = {
            "items": table,
            "few": table[:2],
            "pairs": pd.DataFrame(names[verdicts], columns=["a", "b"]).assign(same=np.repeat(["yes", "no"], 100)),
            "far": pd.DataFrame(names[pairs], columns=["a", "b"]).assign(distance=lengths(X[:, :2], pairs)),
        }
        for name, each in files.items():
            each.to_csv(os.path.join(folder, f"{name}.csv"), index=False)
        sm.learn(table[list("uvwxz")], HINTS["labels"]).save(os.path.join(folder, "model.npz"))
        words = [sys.executable, "-m", "sidemetric", *line.split(), "--json"]
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    return {"code": done.returncode, "output": json.loads(done.stdout)}


CASES = {
    **{
        f"learn {kind}, {setting}, {solver}": partial(fit, kind, setting, solver)
        for kind in HINTS
        for setting in SETTINGS
        for solver in (SOLVERS if setting in ("auto", "fixed", "classic") else ["auto"])
    },
    **{f"assess {kind}": partial(assess, kind) for kind in HINTS},
    **{f"$ {name}": partial(command, line) for name, line in COMMANDS.items()},
}


def settled(value):
    """As JSON, to nine digits, without what depends on the machine."""
    if isinstance(value, dict):
        return {key: settled(each) for key, each in value.items() if key not in UNSETTLED}
    if isinstance(value, list | tuple):
        return [settled(each) for each in value]
    return (float(f"{value:.9g}") if np.isfinite(value) else None) if isinstance(value, float) else value


def result(case):
    with warnings.catch_warnings(action="ignore", category=sm.SidemetricWarning):
        return settled(CASES[case]())


if __name__ == "__main__":
    print("{\n" + ",\n".join(f"{json.dumps(case)}: {json.dumps(result(case))}" for case in CASES) + "\n}")

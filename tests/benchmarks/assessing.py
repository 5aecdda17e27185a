"""`calibrate` and `evaluate` beside one `learn`. Usage: assessing.py [FILE.csv with an `entity` column ...]."""

import sys
import warnings
from functools import partial

import generated
import pandas as pd
from measure import best_times, ratio, row

import sidemetric as sm
from sidemetric_plugins import Labels


def beside_learn(name, table, entities):
    hints = Labels(entities)
    metric = sm.learn(table, hints)
    jobs = (
        partial(sm.learn, table, hints),
        partial(sm.calibrate, metric, table, hints),
        partial(sm.evaluate, table, hints),
    )
    once, calibrated, evaluated = best_times(*jobs, repeats=1)
    row(name, metric.report.recipe, f"calibrate {ratio(calibrated, once)}", f"evaluate {ratio(evaluated, once)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", sm.SidemetricWarning)
    for path in sys.argv[1:]:
        records = pd.read_csv(path, dtype=str)
        beside_learn(path, records.drop(columns=["entity", "source"], errors="ignore"), records.entity)
    if not sys.argv[1:]:
        beside_learn("5,000 generated people", *generated.people(5_000))

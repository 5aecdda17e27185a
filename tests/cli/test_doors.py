"""Every door and every format gives the same metric."""

import decimal
import gzip
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sidemetric as sm
from sidemetric.sklearn import MetricLearner
from sidemetric_plugins import Labels

ROWS = 24
# Each makes a typed column from plain numbers, which are the independent answer.
COLUMNS = {
    "float": (lambda x: x.round(5), lambda x: x),
    "float32": (lambda x: (8 * x).round() / 8, lambda x: x.astype("float32")),
    "int": (lambda x: (100 * x).round(), lambda x: x.astype(int)),
    "bool": (lambda x: 1.0 * (x > np.median(x)), lambda x: x.astype(bool)),
    "Int64": (lambda x: (100 * x).round(), lambda x: pd.array(x, dtype="Int64")),
    "Float64": (lambda x: x.round(5), lambda x: pd.array(x, dtype="Float64")),
    "boolean": (lambda x: 1.0 * (x > np.median(x)), lambda x: pd.array(x > 0, dtype="boolean")),
    "arrow": (lambda x: x.round(5), lambda x: pd.array(x, dtype="double[pyarrow]")),
    # Such as 1.234, which as text could be a thousand.
    "decimal": (lambda x: (1 + abs(x)).round(3), lambda x: [decimal.Decimal(f"{each:.3f}") for each in x]),
}
CLASSES = {
    "text": lambda y: pd.Series(np.array(["cat", "dog", "eel"])[y]),
    "category": lambda y: pd.Series(np.array(["cat", "dog", "eel"])[y], dtype="category"),
    "codes": lambda y: pd.Series(y, dtype="Int64"),
    "long codes": lambda y: pd.Series(1450000000000000001 + y, dtype="Int64"),
    "dates": lambda y: pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(y, "D")),
}


@settings(max_examples=12, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from(list(COLUMNS)), min_size=2, max_size=4),
    st.sampled_from(list(CLASSES)),
    st.booleans(),
    st.integers(0, 1000),
)
def test_every_door_and_format_gives_the_same_metric(run, kinds, classes, gap, seed):
    y = np.arange(ROWS) % 3
    raw = np.random.default_rng(seed).normal(size=(ROWS, len(kinds))) + y[:, None] * np.arange(1, len(kinds) + 1)
    X = np.column_stack([COLUMNS[kind][0](values) for kind, values in zip(kinds, raw.T, strict=True)])
    frame = pd.DataFrame({f"c{j}": COLUMNS[kind][1](X[:, j]) for j, kind in enumerate(kinds)})
    labels = CLASSES[classes](y).where(np.arange(ROWS) >= gap)
    expected = sm.learn(X, Labels([None] * gap + list(y[int(gap) :])), shrinkage=0.1)

    def check(metric, door):
        np.testing.assert_allclose(metric.matrix, expected.matrix, rtol=1e-4, atol=1e-7, err_msg=door)

    frame.to_parquet("frame.parquet")
    arrow = pa.table(frame)
    doors = {"pandas": frame, "polars": pl.from_arrow(arrow), "arrow": arrow, "Parquet": "frame.parquet"}
    if "decimal" not in kinds:  # Dask turns Python objects into text
        doors["Dask"] = dd.from_pandas(frame, 2)
    for door, items in doors.items():
        own = pl.from_pandas(labels) if door == "polars" else labels
        check(sm.learn(items, Labels(own), shrinkage=0.1), door)
        np.testing.assert_allclose(expected.transform(items), expected.transform(X), atol=1e-5, err_msg=door)
        if door != "Parquet":
            learner = MetricLearner(target="classes", shrinkage=0.1).fit(items, own)
            check(learner.metric_, f"MetricLearner on {door}")

    table = frame.assign(kind=labels)
    table.to_parquet("t.parquet")
    table.to_csv("t.csv", index=False)
    Path("t.csv.gz").write_bytes(gzip.compress(table.to_csv(index=False, sep="\t").encode()))
    # A worksheet holds 15 digits, so its user keeps long codes as text.
    table.assign(kind=labels.astype("string") if classes == "long codes" else labels).to_excel("t.xlsx", index=False)
    for name in ("t.parquet", "t.parquet --decimal comma", "t.csv", "t.csv.gz", "t.xlsx"):
        result = run(f"fit {name} --columns c* -c labels=kind --shrinkage 0.1 -o m.npz")
        assert result.code == 0, result.err
        check(sm.load("m.npz"), name)

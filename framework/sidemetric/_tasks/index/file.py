"""What the file of an index holds: the metric, the table, and its arrays."""

import os

import numpy as np

from sidemetric._model.metric import Metric
from sidemetric._tasks.archive import read_archive, write_archive
from sidemetric._tasks.index.embedded import EmbeddedTable

FORMAT = 1


def write_index(metric: Metric, table: EmbeddedTable, path: str | os.PathLike[str]) -> None:
    """Write the file, atomically."""
    parts = {"metric": metric, "cells": table.cells, "points": table.points}
    parts |= {f"vectors{number}": vectors for number, vectors in enumerate(table.vectors)}
    if table.items is not table.cells:
        parts["items"] = table.items_at(np.arange(len(table)))
    write_archive(path, "index", FORMAT, parts)


def read_index(path: str | os.PathLike[str]) -> tuple[Metric, EmbeddedTable]:
    """What `write_index` wrote."""
    with read_archive(path, "index", FORMAT) as parts:
        metric, cells, points = parts["metric"], parts["cells"], parts["points"]
        vectors = tuple(each for name, each in parts.items() if name.startswith("vectors"))
        if any(len(each) != len(cells) for each in vectors):
            raise ValueError("its vectors do not match its table")
        if not isinstance(metric, Metric) or points.shape != (len(cells), len(metric.axis_names)):
            raise ValueError("its points do not match its table and its metric")
        return metric, EmbeddedTable(cells if len(cells.columns) else parts["items"], cells, points, vectors)

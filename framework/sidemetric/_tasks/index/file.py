"""The index file: a zip of the metric's own file, the table as Parquet, and its arrays. It holds no pickle."""

import io
import os
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from sidemetric._model.load import load
from sidemetric._model.metric import Metric
from sidemetric._support.atomic import replacing
from sidemetric._support.errors import InputError
from sidemetric._support.kinds import kind_of
from sidemetric._tasks.index.embedded import EmbeddedTable
from sidemetric._tasks.load import INDEX_MARK

FORMAT = 1


def write_index(metric: Metric, table: EmbeddedTable, path: str | os.PathLike[str]) -> None:
    """Write the file, atomically."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path is {kind_of(path)}; give the index file's name, such as 'homes.index'")
    with tempfile.TemporaryDirectory() as folder:
        metric.save(model := Path(folder, "metric.npz"))
        parts = {INDEX_MARK: str(FORMAT).encode(), "metric.npz": model.read_bytes()}
    parts |= _packed("cells", table.cells) | _packed("points", table.points)
    for number, vectors in enumerate(table.vectors):
        parts |= _packed(f"vectors{number}", vectors)
    if table.items is not table.cells:
        parts |= _packed("items", table.items_at(np.arange(len(table))))
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def read_index(path: str | os.PathLike[str]) -> tuple[Metric, EmbeddedTable]:
    """What `write_index` wrote."""
    try:
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
            if (version := int(archive.read(INDEX_MARK))) > FORMAT:
                raise InputError(f"it has format {version}, and this version reads up to {FORMAT}; upgrade sidemetric")
            metric = load(archive.extract("metric.npz", folder))
            cells, points = _unpacked(archive, "cells"), _unpacked(archive, "points")
            items = cells if len(cells.columns) else _unpacked(archive, "items")
            count = sum(name.startswith("vectors") for name in archive.namelist())
            vectors = tuple(_unpacked(archive, f"vectors{number}") for number in range(count))
        if any(len(each) != len(cells) for each in vectors):
            raise ValueError("its vectors do not match its table")
        if not isinstance(metric, Metric) or points.shape != (len(cells), len(metric.axis_names)):
            raise ValueError("its points do not match its table and its metric")
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from None
    except (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(f"cannot load {path}: the index is damaged ({error}); build it again from its table") from None
    return metric, EmbeddedTable(items, cells, points, vectors)


def _packed(name: str, value: Any) -> dict[str, bytes]:
    stream = io.BytesIO()
    if sparse.issparse(value):
        sparse.save_npz(stream, value, compressed=False)
        return {f"{name}.npz": stream.getvalue()}
    if isinstance(value, np.ndarray) and value.dtype != object:
        np.save(stream, value)
        return {f"{name}.npy": stream.getvalue()}
    try:
        pq.write_table(pa.Table.from_pandas(pd.DataFrame(value).infer_objects(), preserve_index=True), stream)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        cause = "; ".join(map(str, error.args))
        raise InputError(f"the table cannot be saved ({cause}); give that column one type, such as text") from None
    return {f"{name}.parquet": stream.getvalue()}


def _unpacked(archive: zipfile.ZipFile, name: str) -> Any:
    for ending, read in (("npy", np.load), ("npz", sparse.load_npz), ("parquet", pd.read_parquet)):
        if f"{name}.{ending}" in archive.namelist():
            return read(io.BytesIO(archive.read(f"{name}.{ending}")))
    raise ValueError(f"it has no {name}")

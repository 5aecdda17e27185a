"""The file of an index or of matches: a zip of models, tables as Parquet, arrays and JSON. It holds no pickle."""

import io
import json
import os
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from sidemetric._data.files.plain import as_json
from sidemetric._model.load import load
from sidemetric._model.metric import Metric
from sidemetric._support.atomic import replacing
from sidemetric._support.errors import InputError
from sidemetric._support.kinds import kind_of
from sidemetric._tasks.load import mark_of

_FAULTS = OSError, EOFError, LookupError, TypeError, ValueError, RuntimeError, zipfile.BadZipFile, pa.ArrowException


def write_archive(path: str | os.PathLike[str], kind: str, version: int, parts: Mapping[str, Any]) -> None:
    """Write the file, atomically. The name of a part that is a Metric begins with "metric"."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path is {kind_of(path)}; give the file's name, such as 'homes.{kind}'")
    packed = [(name, *_packed(value)) for name, value in parts.items()]
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(mark_of(kind), str(version))
        for name, ending, content in packed:
            archive.writestr(f"{name}.{ending}", content)


@contextmanager
def read_archive(path: str | os.PathLike[str], kind: str, version: int) -> Iterator[dict[str, Any]]:
    """The parts that `write_archive` wrote. A fault in them, or in what is made of them here, means a damaged file."""
    try:
        with zipfile.ZipFile(path) as archive:
            if (found := int(archive.read(mark_of(kind)))) > version:
                raise InputError(f"it has format {found}, and this version reads up to {version}; upgrade sidemetric")
            names = [name for name in archive.namelist() if "." in name]
            parts = {name.partition(".")[0]: _unpacked(name, archive.read(name)) for name in names}
        yield parts
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from None
    except _FAULTS as error:
        raise InputError(f"cannot load {path}: it is damaged ({error}); build it again from its table") from None


def _packed(value: Any) -> tuple[str, bytes]:
    stream = io.BytesIO()
    if isinstance(value, Metric):
        with tempfile.TemporaryDirectory() as folder:
            value.save(model := Path(folder, "metric.npz"))
            return "npz", model.read_bytes()
    if isinstance(value, dict):
        return "json", json.dumps(as_json(value)).encode()
    if sparse.issparse(value):
        sparse.save_npz(stream, value, compressed=False)
        return "npz", stream.getvalue()
    if isinstance(value, np.ndarray) and value.dtype != object:
        np.save(stream, value)
        return "npy", stream.getvalue()
    try:
        pq.write_table(pa.Table.from_pandas(pd.DataFrame(value).infer_objects(), preserve_index=True), stream)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        cause = "; ".join(map(str, error.args))
        raise InputError(f"the table cannot be saved ({cause}); give that column one type, such as text") from None
    return "parquet", stream.getvalue()


def _unpacked(name: str, content: bytes) -> Any:
    if name.startswith("metric"):
        with tempfile.TemporaryDirectory() as folder:
            (model := Path(folder, "metric.npz")).write_bytes(content)
            return load(model)
    readers: dict[str, Any] = {"json": json.load, "npy": np.load, "npz": sparse.load_npz, "parquet": pd.read_parquet}
    return readers[name.rpartition(".")[2]](io.BytesIO(content))

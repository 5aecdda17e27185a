"""The model file: one .npz with a JSON header, and never a pickle."""

import json
import os
from dataclasses import asdict
from typing import Any

import numpy as np

from sidemetric._frame.kernels import Kernel
from sidemetric._frame.projection import Projection
from sidemetric._metric.calibration import Calibration
from sidemetric._metric.model import Model
from sidemetric._metric.report import Report
from sidemetric._support.atomic import replacing
from sidemetric._support.errors import InputError

FORMAT = 1


def write_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write the file atomically."""
    projection, kernel = model.projection, model.projection.kernel
    if kernel is not None and callable(kernel.function):
        raise InputError(
            "a metric with a callable kernel cannot be saved, because a model file holds no code; "
            "use a named kernel, or kernel='precomputed'"
        )
    header = {
        "sidemetric_format": FORMAT,
        "columns": model.columns,
        "axis_names": model.axis_names,
        "kernel": kernel and {"name": kernel.function, "parameters": dict(kernel.parameters)},
        "report": asdict(model.report),
        "options": dict(model.options),
        "notes": dict(model.notes),
        "calibration": model.calibration and asdict(model.calibration),
    }
    arrays: dict[str, Any] = {
        "header": np.frombuffer(json.dumps(header).encode(), dtype=np.uint8),
        "center": projection.center,
        "scale": projection.scale,
        "basis": projection.basis,
        "offset": projection.offset,
        "landmarks": kernel and kernel.landmarks,
        "means": model.means,
        "spreads": model.spreads,
    }
    with replacing(path) as file:
        np.savez(file, **{name: array for name, array in arrays.items() if array is not None})


def read_model(path: str | os.PathLike[str]) -> Model:
    """Read a file that `write_model` wrote."""
    with np.load(path, allow_pickle=False) as stored:
        arrays = dict(stored)
    header = json.loads(arrays["header"].tobytes())
    kernel = header["kernel"] and Kernel(header["kernel"]["name"], header["kernel"]["parameters"], arrays["landmarks"])
    projection = Projection(arrays["center"], arrays["scale"], kernel, arrays["basis"], arrays.get("offset"))
    columns = header["columns"] and tuple(header["columns"])
    return Model(
        projection,
        columns,
        arrays["means"],
        arrays["spreads"],
        tuple(header["axis_names"]),
        _report(header["report"]),
        header["options"],
        header["notes"],
        Calibration.from_header(header.get("calibration")),
    )


def _report(fields: dict[str, Any]) -> Report:
    parts = {name: _report(part) for name, part in fields["parts"].items()}
    return Report(**{**fields, "constant_columns": tuple(fields["constant_columns"]), "parts": parts})

"""The model file: one .npz with a JSON header, and never a pickle."""

import json
import os
from dataclasses import asdict
from typing import Any

import numpy as np

from sidemetric._frame.kernels import PARAMETERS, Kernel
from sidemetric._frame.projection import Projection
from sidemetric._metric.calibration import Calibration
from sidemetric._metric.model import Model
from sidemetric._metric.report import Report
from sidemetric._metric.stored import Stored, opened, require
from sidemetric._support.atomic import replacing
from sidemetric._support.errors import InputError
from sidemetric._support.kinds import kind_of

FORMAT = 1

_REPORT: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("solver", "status", "formulation"), (str,)),
    **dict.fromkeys(("objective", "gap", "seconds", "shrinkage"), (int, float)),
    **dict.fromkeys(("iterations", "rank"), (int,)),
    "constant_columns": (list,),
    "parts": (dict,),
}


def write_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write the file atomically."""
    _require_path(path)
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
    """Read a file that `write_model` wrote. Nothing in it is trusted, and nothing large is read until it is checked."""
    _require_path(path)
    try:
        with open(path, "rb") as stream, opened(stream) as stored:
            return _model(stored)
    except FileNotFoundError:
        raise InputError(f"there is no model file {path}") from None
    except (IsADirectoryError, PermissionError) as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from None


def _require_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path is {kind_of(path)}; give the model file's name, such as 'model.npz'")
    if not (name := os.fsdecode(path)) or "\0" in name:
        raise InputError(f"path is {name!r}; give the model file's name, such as 'model.npz'")


def _model(stored: Stored) -> Model:
    header = stored.header()
    version = header["sidemetric_format"]
    require(type(version) is int and version >= 1, "its format number is not a number")
    if version > FORMAT:
        raise InputError(f"it has format {version}, and this version reads up to {FORMAT}; upgrade sidemetric")
    axes, columns = _names(header.get("axis_names"), "axes"), header.get("columns")
    columns = None if columns is None else _names(columns, "columns")
    count = stored.length("means") if columns is None else len(columns)
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(("center", "scale", "means", "spreads"), (count,))
    shapes["basis"] = count, len(axes)
    function, parameters = _kernel(header.get("kernel"))
    if function is not None:
        landmarks = stored.length("landmarks")
        shapes["landmarks"] = (landmarks,) if function == "precomputed" else (landmarks, count)
        shapes["basis"] = landmarks, len(axes)
    if function is not None or "offset" in stored:
        shapes["offset"] = (len(axes),)
    require(function is not None or "landmarks" not in stored, "it has landmarks but no kernel")
    arrays = stored.arrays(shapes)
    if function == "precomputed":
        require(np.isin(arrays["landmarks"], np.arange(count)).all(), "its landmarks are not column numbers")
    require((arrays["spreads"] >= 0).all(), "a spread is negative")
    options, notes = header.get("options"), header.get("notes")
    require(isinstance(options, dict) and isinstance(notes, dict), "its options or notes are missing")
    kernel = None if function is None else Kernel(function, parameters, arrays["landmarks"])
    return Model(
        Projection(arrays["center"], arrays["scale"], kernel, arrays["basis"], arrays.get("offset")),
        columns,
        arrays["means"],
        arrays["spreads"],
        axes,
        _report(header.get("report"), nested=False),
        header["options"],
        header["notes"],
        Calibration.from_header(header.get("calibration")),
    )


def _names(entry: Any, what: str) -> tuple[str, ...]:
    named = isinstance(entry, list) and len(entry) > 0 and all(isinstance(name, str) for name in entry)
    require(named and len(set(entry)) == len(entry), f"its {what} lack names of their own")
    return tuple(entry)


def _kernel(entry: Any) -> tuple[str | None, dict[str, Any]]:
    if entry is None:
        return None, {}
    require(isinstance(entry, dict) and isinstance(entry.get("name"), str), "its kernel has no name")
    name, parameters = entry["name"], entry.get("parameters")
    require(name in PARAMETERS and name != "linear", f"its kernel, {name[:40]!r}, is unknown")
    require(isinstance(parameters, dict) and {*parameters} == {*PARAMETERS[name]}, "its kernel has other parameters")
    for key, value in parameters.items():
        kinds = (int,) if key == "degree" else (int, float)
        require(type(value) in kinds and 0 <= value < 1e300 and (value or key == "coef0"), f"its kernel's {key} is bad")
    return name, parameters


def _report(entry: Any, *, nested: bool) -> Report:
    require(isinstance(entry, dict), "it has no report")
    for name, kinds in _REPORT.items():
        value = entry.get(name)
        require(type(value) in kinds and (type(value) is not int or abs(value) < 2**63), f"its report lacks {name}")
    require(all(type(name) in (str, int) for name in entry["constant_columns"]), "its report names no columns")
    require(not (nested and entry["parts"]), "its report's parts have parts")
    fields = {name: entry[name] for name in _REPORT}
    fields["constant_columns"] = tuple(entry["constant_columns"])
    fields["parts"] = {name: _report(part, nested=True) for name, part in entry["parts"].items()}
    return Report(**fields)

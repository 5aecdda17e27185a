"""The model file: one .npz with a JSON header, and never a pickle."""

import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np

from sidemetric._model.calibration import Calibration
from sidemetric._model.encoders import read_encoding, stored_encoding
from sidemetric._model.model import Model
from sidemetric._model.options import as_json
from sidemetric._model.report import Report
from sidemetric._model.steps import FORMAT, read_chain, stored_chain
from sidemetric._model.stored import Stored, opened, require
from sidemetric._support.atomic import replacing
from sidemetric._support.errors import InputError
from sidemetric._support.kinds import kind_of

_REPORT: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("solver", "status", "formulation"), (str,)),
    **dict.fromkeys(("objective", "gap", "seconds", "shrinkage"), (int, float)),
    **dict.fromkeys(("iterations", "rank"), (int,)),
    "constant_columns": (list,),
    "parts": (dict,),
}


def write_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a Metric's file."""
    later = model.encoding is not None or (model.calibration is not None and model.calibration.earliest_format > 1)
    entries, arrays = stored_chain(model.chain, needs_more=later)
    if model.encoding is not None:
        entries["encoding"], own = stored_encoding(model.encoding)
        entries["beside"], arrays = model.beside, arrays | own
    if model.moves is not None:
        arrays["moves"] = model.moves
    options = as_json(model.options)
    header = {
        **entries,
        "columns": model.columns,
        "axis_names": model.axis_names,
        "report": report_as_json(model.report),
        "options": options,
        "unsaved": sorted({*model.unsaved, *model.options} - {*options}),
        "notes": dict(model.notes),
        "calibration": model.calibration and asdict(model.calibration),
        "fingerprint": model.fingerprint,
    }
    write_archive(path, header, {"means": model.means, "spreads": model.spreads, **arrays})


def write_archive(path: str | os.PathLike[str], header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Write a header and its arrays, atomically."""
    _require_path(path)
    text = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
    with replacing(path) as file:
        np.savez(file, header=text, **arrays)


def report_as_json(report: Report) -> dict[str, Any]:
    """A report's fields, and those of its options that JSON can hold."""
    parts = {name: report_as_json(part) for name, part in report.parts.items()}
    endless = {name: None for name in ("objective", "gap") if not math.isfinite(getattr(report, name))}
    return {**asdict(report), **endless, "parts": parts, "options": as_json(report.options)}


@contextmanager
def read_archive(path: str | os.PathLike[str]) -> Iterator[tuple[dict[str, Any], Stored]]:
    """A file's header and arrays. Nothing in it is trusted, and nothing large is read until it is checked."""
    _require_path(path)
    try:
        with open(path, "rb") as stream, opened(stream) as stored:
            header = stored.header()
            version = header["sidemetric_format"]
            require(type(version) is int and version >= 1, "its format number is not a number")
            if version > FORMAT:
                raise InputError(f"it has format {version}, and this version reads up to {FORMAT}; upgrade sidemetric")
            yield header, stored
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


def read_model(header: dict[str, Any], stored: Stored) -> Model:
    """What `write_model` wrote."""
    axes, columns = _names(header.get("axis_names"), "axes"), header.get("columns")
    columns = None if columns is None else _names(columns, "columns")
    count = inputs = stored.length("means") if columns is None else len(columns)
    encoding, beside = None, header.get("beside", 0.0)
    if header["sidemetric_format"] > 1 and "encoding" in header:
        encoding = read_encoding(stored, header["encoding"])
        count, inputs = len(encoding.blocks), len(encoding.columns)
        require(columns in (None, encoding.columns), "its encoders do not match its columns")
    require(type(beside) is float and 0 <= beside < 1e300, "its text has no weight")
    moves = stored.arrays({"moves": (inputs,)})["moves"] if "moves" in stored else None
    arrays = stored.arrays(dict.fromkeys(("means", "spreads"), (count,)))
    require((arrays["spreads"] >= 0).all(), "a spread is negative")
    options, notes = header.get("options"), header.get("notes")
    require(isinstance(options, dict) and isinstance(notes, dict), "its options or notes are missing")
    marks, unsaved = header.get("fingerprint", []), header.get("unsaved", [])
    require(
        isinstance(marks, list) and all(type(mark) is int and 0 <= mark < 2**32 for mark in marks),
        "its fingerprint is bad",
    )
    require(
        isinstance(unsaved, list) and all(isinstance(name, str) for name in unsaved), "its unsaved options lack names"
    )
    return Model(
        read_chain(stored, header, count, len(axes)),
        columns,
        arrays["means"],
        arrays["spreads"],
        axes,
        _report(header.get("report"), header["options"], nested=False),
        header["options"],
        header["notes"],
        Calibration.from_header(header.get("calibration")),
        tuple(marks),
        tuple(unsaved),
        encoding,
        beside,
        moves,
    )


def _names(entry: Any, what: str) -> tuple[str, ...]:
    named = isinstance(entry, list) and len(entry) > 0 and all(isinstance(name, str) for name in entry)
    require(named and len(set(entry)) == len(entry), f"its {what} lack names of their own")
    return tuple(entry)


def _report(entry: Any, asked: dict[str, Any], *, nested: bool) -> Report:
    require(isinstance(entry, dict), "it has no report")
    entry |= {name: math.inf for name in ("objective", "gap") if entry.get(name, 0) is None}  # JSON has no infinity
    for name, kinds in _REPORT.items():
        value = entry.get(name)
        require(type(value) in kinds and (type(value) is not int or abs(value) < 2**63), f"its report lacks {name}")
    require(all(type(name) in (str, int) for name in entry["constant_columns"]), "its report names no columns")
    require(not (nested and entry["parts"]), "its report's parts have parts")
    fields = {name: entry[name] for name in _REPORT}
    fields["constant_columns"] = tuple(entry["constant_columns"])
    fields["parts"] = {name: _report(part, asked, nested=True) for name, part in entry["parts"].items()}
    # The first release recorded none of these. The options that it was asked for repeat its fit too, and whatever it
    # solved in closed form under "auto" was nearly always an estimate.
    automatic = (entry["formulation"], asked.get("shrinkage")) == ("regularized", "auto")
    fields["estimated"] = entry.get("estimated", automatic and "eigen" in entry["solver"])
    fields["truncated"] = entry.get("truncated", False)
    options = entry.get("options", asked)
    require(
        {type(fields["estimated"]), type(fields["truncated"])} == {bool} and isinstance(options, dict),
        "its report is bad",
    )
    return Report(**fields, options=options)

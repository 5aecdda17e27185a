"""Writing a table block by block, as CSV, TSV, Parquet, .npy, JSON or the text of PostgreSQL's COPY."""

import io
import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sidemetric._data.files.read import STANDARD, split_part
from sidemetric._support.atomic import is_read_only, replacing
from sidemetric._support.errors import InputError

#: Some rows of the output: text is a list or an Arrow array, and numbers are NumPy arrays. A matrix is one
#: column with a vector in each cell.
Rows = Mapping[str, Any]

_FORMATS = {
    ".csv": "csv",
    ".txt": "csv",
    "": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".npy": "npy",
    ".json": "json",
    ".copy": "copy",
}


def format_of(name: str) -> str:
    """The format that an output's name asks for."""
    suffix = Path(name).suffix.lower()
    if suffix not in _FORMATS:
        advice = "; a spreadsheet opens .csv" if suffix in (".xlsx", ".xlsm", ".xls", ".ods") else ""
        raise InputError(
            f"cannot write {name}: the name must end in .csv, .tsv, .parquet, .npy, .json or .copy{advice}"
        )
    return _FORMATS[suffix]


def check_output(name: str, inputs: Iterable[str]) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace an input."""
    if name == STANDARD:
        return
    target = Path(os.path.realpath(name))
    if os.path.isdir(target):
        raise InputError(f"cannot write {name}: it is a folder; give a file's name")
    if not os.path.isdir(target.parent):
        raise InputError(f"cannot write {name}: there is no folder {Path(name).parent}")
    if is_read_only(target):
        raise InputError(f"cannot write {name}: it is read-only; make it writable, or choose another name")
    for path in (split_part(each)[0] for each in inputs if each != STANDARD):
        if os.path.isfile(target) and os.path.exists(path) and os.path.samefile(target, path):
            raise InputError(f"the output {name} would overwrite the input {path}; choose another name")
        if os.path.isdir(path) and target.is_relative_to(os.path.realpath(path)):
            raise InputError(f"the output {name} would become part of the input {path}; choose another folder")


def write_table(name: str, blocks: Iterable[Rows], count: int, form: str | None = None) -> None:
    """Write `count` rows, which come in one or more `blocks`, to a file or, if `name` is "-", to standard output."""
    writers: dict[str, Callable[[BinaryIO], None]] = {
        "csv": lambda stream: _delimited(stream, blocks, ","),
        "tsv": lambda stream: _delimited(stream, blocks, "\t"),
        "parquet": lambda stream: _parquet(stream, blocks),
        "npy": lambda stream: _npy(stream, blocks, count),
        "json": lambda stream: _json(stream, blocks),
        "copy": lambda stream: _copy(stream, blocks),
    }
    with _opened(name) as stream:
        writers[form or format_of(name)](stream)


@contextmanager
def _opened(name: str) -> Iterator[BinaryIO]:
    if name == STANDARD:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with replacing(name) as stream:
            yield stream


def _delimited(stream: BinaryIO, blocks: Iterable[Rows], delimiter: str) -> None:
    for index, block in enumerate(blocks):
        if index == 0:
            stream.write((delimiter.join(_cells(list(block), delimiter).to_pylist()) + "\n").encode())
        _write_lines(stream, [_cells(values, delimiter) for values in block.values()], delimiter)


def _write_lines(stream: BinaryIO, columns: list[Any], delimiter: str) -> None:
    stream.write("\n".join([*pc.binary_join_element_wise(*columns, delimiter).to_pylist(), ""]).encode())


def _arrow(values: Any) -> Any:
    if isinstance(values, np.ndarray) and values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    return values


def _table(block: Rows) -> Any:
    return pa.table({name: _arrow(values) for name, values in block.items()})


def _text(values: Any) -> Any:
    """Each cell as text. A vector is [1,2,3], as pgvector and JSON write it."""
    cells = pa.array(_arrow(values))
    if pa.types.is_fixed_size_list(cells.type):
        return pc.binary_join_element_wise("[", pc.binary_join(cells.cast(pa.list_(pa.string())), ","), "]", "")
    return cells.cast(pa.string())


def _copy(stream: BinaryIO, blocks: Iterable[Rows]) -> None:
    """No header, and no apostrophe before a formula, since a database must get the ids as they are."""
    for block in blocks:
        columns = list(map(_text, block.values()))
        for special, letter in zip("\\\t\n\r", "\\tnr", strict=True):
            columns = [pc.replace_substring(cells, special, "\\" + letter) for cells in columns]
        _write_lines(stream, [cells.fill_null("\\N") for cells in columns], "\t")


def _cells(values: Any, delimiter: str) -> Any:
    cells = _text(values).fill_null("")
    if isinstance(values, np.ndarray) and values.ndim == 1:
        return cells
    # A spreadsheet would run these as formulas; an apostrophe makes them text. A signed number is safe as it is.
    formula = pc.and_not(
        pc.match_substring_regex(cells, r"^[=+\-@\t\r]"),
        pc.match_substring_regex(cells, r"^[+-](\d[\d.,]*|\.\d+)([eE][+-]?\d+)?$"),
    )
    cells = pc.if_else(formula, pc.binary_join_element_wise("'", cells, ""), cells)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, f'["\r\n;\t{delimiter}]'), quoted, cells)


def _parquet(stream: BinaryIO, blocks: Iterable[Rows]) -> None:
    import pyarrow.parquet

    tables = map(_table, blocks)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(stream, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _npy(stream: BinaryIO, blocks: Iterable[Rows], count: int) -> None:
    for index, block in enumerate(blocks):
        values = np.column_stack(list(block.values()))
        if index == 0:
            header, kind = io.BytesIO(), "<f4" if values.dtype == np.float32 else "<f8"
            shape = {"descr": kind, "fortran_order": False, "shape": (count, values.shape[1])}
            np.lib.format.write_array_header_1_0(header, shape)
            stream.write(header.getvalue())
        stream.write(values.astype(kind).tobytes())


def _json(stream: BinaryIO, blocks: Iterable[Rows]) -> None:
    opening = "[\n"
    for block in blocks:
        for record in _table(block).to_pylist():
            # JSON has no NaN and no infinity.
            finite = {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in record.items()}
            stream.write((opening + json.dumps(finite, ensure_ascii=False)).encode())
            opening = ",\n"
    stream.write(b"[]\n" if opening == "[\n" else b"\n]\n")

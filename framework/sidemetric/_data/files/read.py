"""Opening a table: a file's format is told by its content, whatever its name."""

import gzip
import io
import os
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sidemetric._data.files.arrays import read_npy, read_npz
from sidemetric._data.files.delimited import read_delimited
from sidemetric._data.files.parquet import read_parquet
from sidemetric._data.files.sheet import Reading, Sheet
from sidemetric._data.files.workbook import read_workbook
from sidemetric._support.errors import InputError, SidemetricError, did_you_mean
from sidemetric._support.memory import require_memory

STANDARD = "-"
# Bytes of memory for a byte of text: the text, its cells, and the numbers made of them.
_GROWTH = 6
_CURE = "save it as Parquet or .npy, which are read in blocks"
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old .xls or a password-protected workbook",
    b"%PDF": "a PDF",
    b"\x80\x04": "a pickle",
    b"\x80\x05": "a pickle",
    b"ARROW1": "an Arrow file",
    b"<!DOCTYPE": "a web page",
    b"<html": "a web page",
    b"<?xml": "XML",
    b'{"': "JSON",
    b"[{": "JSON",
    b"version https://git-lfs": "a Git LFS pointer, not the data itself",
}


def split_part(name: str) -> tuple[str, str | None]:
    """Split "book.xlsx#Sheet2" into the file and the part of it."""
    path, _, part = name.rpartition("#")
    return (path, part) if path and not os.path.exists(name) and os.path.exists(path) else (name, None)


def read_sheet(name: str, reading: Reading) -> Sheet:
    """The table in a file, in a folder of Parquet files, or on standard input if `name` is "-"."""
    path, part = split_part(name)
    source = "standard input" if name == STANDARD else name
    with _explained(source):
        if name == STANDARD:
            if sys.stdin.closed:
                raise InputError("standard input can be read only once; give the other table as a file")
            with sys.stdin.buffer as stream:
                return _read(io.BytesIO(stream.read()), None, source, None, reading)
        if os.path.isdir(path):
            return read_parquet(path, source, reading)
        with open(path, "rb") as stream:
            if stream.seekable():
                return _read(stream, path, source, part, reading)
            return _read(io.BytesIO(stream.read()), None, source, part, reading)


def _read(stream: BinaryIO, path: str | None, source: str, part: str | None, reading: Reading) -> Sheet:
    start, size = stream.read(32), stream.seek(0, os.SEEK_END)
    stream.seek(0)
    if start.startswith(b"PK\x03\x04"):
        members = zipfile.ZipFile(stream).infolist()
        stream.seek(0)
        require_memory(2 * sum(member.file_size for member in members), f"{source}, unpacked,", _CURE)
        if any(member.filename.startswith("xl/") for member in members):
            return read_workbook(stream, source, part, reading)
        if any(member.filename.endswith(".npy") for member in members):
            return read_npz(stream, source, part)
        raise InputError(f"{source} is a zip archive, but neither xlsx nor .npz; unpack it, or save it as CSV or xlsx")
    if part is not None:
        raise InputError(f"{source}: only xlsx and .npz files have parts to choose with #")
    if start.startswith(b"\x93NUMPY"):
        return read_npy(path or stream, source)
    if start.startswith(b"PAR1") and not start[4:5].isalnum() and start[4:5] not in b",;\t_":
        return read_parquet(path or stream, source, reading)
    for mark, kind in _FOREIGN.items():
        if start.startswith(mark):
            raise InputError(f"{source} is {kind}; save the table as CSV, xlsx, Parquet, .npy or .npz")
    if start.startswith(b"\x1f\x8b"):
        unpacked, pieces = gzip.GzipFile(fileobj=stream), []
        while piece := unpacked.read(2**26):
            pieces.append(piece)
            require_memory(_GROWTH * sum(map(len, pieces)), f"{source}, unpacked,", _CURE)
        return read_delimited(b"".join(pieces), source, reading)
    require_memory(_GROWTH * size, f"reading {source}", _CURE)
    return read_delimited(stream.read(), source, reading)


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except SidemetricError:
        raise
    except FileNotFoundError:
        folder = Path(source).parent
        near = did_you_mean(Path(source).name, os.listdir(folder)) if folder.is_dir() else ""
        raise InputError(f"there is no file {source}{near}") from None
    except PermissionError:
        raise InputError(f"cannot read {source}: permission denied") from None
    except Exception as error:
        # zipfile, openpyxl, numpy and Arrow each have many ways to say that a file is damaged.
        raise InputError(f"cannot read {source}, which may be damaged or cut short: {error or repr(error)}") from error

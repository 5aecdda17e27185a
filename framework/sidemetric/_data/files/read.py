"""Opening a table: a file's format is told by its content, whatever its name."""

import gzip
import io
import os
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from sidemetric._data.files.arrays import read_npy, read_npz
from sidemetric._data.files.delimited import read_delimited, require_room
from sidemetric._data.files.frame import as_frame, id_index
from sidemetric._data.files.json_lines import read_json_lines
from sidemetric._data.files.parquet import read_parquet
from sidemetric._data.files.sheet import Reading, Sheet
from sidemetric._data.files.workbook import read_workbook
from sidemetric._data.pictures import are_pictures, folder_of, pictures_in
from sidemetric._data.typed.column import Column
from sidemetric._support.errors import InputError, SidemetricError, SidemetricWarning, did_you_mean
from sidemetric._support.memory import require_memory
from sidemetric._support.wording import option

STANDARD = "-"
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


def read_table(
    path: str | os.PathLike[str],
    *,
    id: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_line: int | None = None,
) -> Any:
    """The table in a file as a pandas DataFrame, read as the command line reads it.

    Titles, units and closing totals are skipped, and ``frame.attrs["notes"]`` says where. A column of numbers becomes
    numbers however they are written, but codes such as 007 stay text. Paths of pictures are relative to the file, so
    they get its folder before them.

    Parameters
    ----------
    path : str or path
        CSV or TSV, perhaps gzipped; xlsx; .jsonl; a Parquet file or folder; .npy or .npz. ``book.xlsx#Name`` names a
        sheet. A folder of pictures has a row for each, with its path in `image` and its subfolder in `folder`.
        One picture is a table of one row.
    id : str, optional
        The column that becomes the index, as text. Its cells must be filled and distinct.
    delimiter, decimal, encoding : str, optional
        For a file that reads two ways. `decimal` is "." or ",".
    header_line : int, optional
        The line of the headings, counted from 1, or 0 if there are none.

    Examples
    --------
    >>> from pathlib import Path
    >>> import sidemetric as sm
    >>> _ = Path("birds.csv").write_text("Birds, 2024\\n\\nring;mass\\n007;1.234,5\\n008;2,25\\n")
    >>> sm.read_table("birds.csv", id="ring").mass.to_dict()
    {'007': 1234.5, '008': 2.25}
    """
    sheet = read_sheet(os.fspath(path), Reading(delimiter, decimal, encoding, header_line, [id] if id else []))
    index = list(sheet.index) if id is None else [sheet.find(id, option("id"))]
    frame = as_frame(sheet, [name for name in sheet.columns if name not in index])
    if id is not None:
        frame.index = id_index(sheet, index[0])
    elif index:
        frame.index = as_frame(sheet, index).set_index(index).rename_axis([name or None for name in index]).index
    if sheet.notes:
        frame.attrs["notes"] = sheet.notes
    return frame


def split_part(name: str) -> tuple[str, str | None]:
    """Split "book.xlsx#Sheet2" into the file and the part of it."""
    path, _, part = name.rpartition("#")
    return (path, part) if path and not os.path.exists(name) and os.path.exists(path) else (name, None)


def read_sheet(name: str, reading: Reading) -> Sheet:
    """The table in a file, in a folder of pictures or Parquet files, or on standard input if `name` is "-"."""
    path, part = split_part(name)
    source, piped = "standard input" if name == STANDARD else name, name == STANDARD
    if piped and sys.stdin.closed:
        raise InputError("standard input can be read only once; give the other table as a file")
    with _explained(source):
        if not piped and os.path.isdir(path):
            if pictures := pictures_in(path):
                return _of_pictures(pictures, source, path)
            sheet = read_parquet(path, source, reading)
        elif os.path.isfile(path) and are_pictures([path]):
            return _of_pictures([os.path.basename(path)], source, folder_of(path))
        else:
            with sys.stdin.buffer if piped else open(path, "rb") as stream:
                if piped or not stream.seekable():
                    return _read(io.BytesIO(stream.read()), None, source, part, reading)
                sheet = _read(stream, path, source, part, reading)
    sheet.folder = folder_of(path)
    return sheet


def _of_pictures(paths: list[str], source: str, folder: str) -> Sheet:
    cells: dict[str, Any] = {"image": paths, "folder": [path.rpartition("/")[0] or None for path in paths]}
    columns = {name: Column.of(pa.array(each, pa.string())) for name, each in cells.items() if any(each)}
    return Sheet(source, columns, range(len(paths)), unit="row", folder=folder, key="image")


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
    if source.lower().endswith(".jsonl"):
        require_room(0, 0, size, source)
        return read_json_lines(stream, source)
    for mark, kind in _FOREIGN.items():
        if start.startswith(mark):
            raise InputError(f"{source} is {kind}; save the table as CSV, xlsx, Parquet, .npy or .npz")
    if start.startswith(b"\x1f\x8b"):
        # A first pass keeps nothing, so that a file that unpacks to too much is refused before it fills the memory.
        unpacked, lines, commas = gzip.GzipFile(fileobj=stream), 0, 0
        while piece := unpacked.read(2**22):
            lines, commas = lines + piece.count(b"\n"), commas + piece.count(b",")
            require_room(lines, commas, unpacked.tell(), f"{source}, unpacked,")
        unpacked.seek(0)
        return read_delimited(unpacked.read(), source, reading)
    require_room(0, 0, size, source)
    return read_delimited(stream.read(), source, reading)


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except (SidemetricError, SidemetricWarning, MemoryError):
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

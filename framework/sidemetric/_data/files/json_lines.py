"""JSON Lines: an object on each line, as BEIR stores its queries and documents."""

import json
from typing import BinaryIO

import pyarrow as pa

from sidemetric._data.files.sheet import Sheet
from sidemetric._data.typed.column import Column
from sidemetric._support.errors import InputError


def read_json_lines(stream: BinaryIO, source: str) -> Sheet:
    """A column for each key. Values that are no text are written as text, and read as a CSV file's are."""
    rows = {}
    for number, line in enumerate(stream, 1):
        try:
            if line.strip():
                rows[number] = {**json.loads(line)}
        except (ValueError, TypeError):
            raise InputError(f"{source}, line {number}: it is no JSON object in UTF-8; correct it") from None
    if not (keys := dict.fromkeys(key for row in rows.values() for key in row)):
        raise InputError(f"{source} has no rows")
    columns = {key: Column.of(pa.array([_text(row.get(key)) for row in rows.values()], pa.string())) for key in keys}
    return Sheet(source, columns, list(rows))


def _text(value: object) -> str:
    """JSON can spell half of a surrogate pair, as in a text that was cut within an emoji."""
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value)
    return text.encode(errors="replace").decode()

"""Thumbnails that a page can hold within itself."""

import base64
import io
from typing import Any

from sidemetric._data.pictures import thumbnail
from sidemetric._model.model import Model
from sidemetric._support.errors import InputError
from sidemetric._support.types import Ints

_PIXELS = 96


def thumbnails(model: Model, X: Any, rows: Ints) -> dict[str, list[str | None]]:
    """For each column of pictures that the model reads, each row's as a URL. None is a gap or an unreadable file."""
    columns = model.open(X).embedded_columns() if model.encoding.embeddings else []
    return {own.field.name: list(map(_url, own.field.take(rows).text())) for own in columns if own.embedder.pixels}


def _url(cell: str) -> str | None:
    try:
        thumbnail(cell, _PIXELS).save(stream := io.BytesIO(), "JPEG", quality=80)
    except InputError:
        return None
    return f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"

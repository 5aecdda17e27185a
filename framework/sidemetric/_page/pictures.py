"""Thumbnails that a page can hold within itself."""

import base64
import io

import numpy as np
from matplotlib.colors import to_hex

from sidemetric._data.pictures import thumbnail
from sidemetric._data.typed.field import Field
from sidemetric._model.metric import Metric
from sidemetric._page.charts import SIDE, Chart
from sidemetric._steps.features import Features
from sidemetric._support.errors import InputError
from sidemetric._support.types import Ints
from sidemetric.plot._colors import Coloring
from sidemetric.plot._thumbnails import MOST_PICTURES, PIXELS, on_grid, plane


def thumbnails(features: Features, rows: Ints) -> dict[str, list[str | None]]:
    """For each column that is encoded as pictures, each row's as a URL. None is a gap or an unreadable file."""
    return {paths.name: list(map(_url, paths.take(rows).text())) for paths in _columns(features)}


def picture_map(metric: Metric, features: Features, colors: Coloring) -> Chart | None:
    """The first column of pictures, laid out as `plot.pictures` does, each in a frame of its colour."""
    if not (columns := _columns(features)) or len(metric.axis_names) < 2:
        return None
    points, names = plane(metric, features, None)
    across, up = names if metric.report.parts else ("", "")  # the names of other axes would tell a reader nothing
    rows, cells, side = on_grid(points, columns[0], MOST_PICTURES)
    size, urls = SIDE / side, map(_url, columns[0].take(rows).text())
    corners = np.column_stack([cells[:, 0], side - 1 - cells[:, 1]]) * size
    framed = zip(corners.tolist(), urls, map(to_hex, colors.of(rows)), strict=True)
    pictures = [(x, y, size, url, color) for (x, y), url, color in framed if url]
    return Chart("", [], pictures=pictures, across=across, up=up)


def _columns(features: Features) -> list[Field]:
    return [own.field for own in features.embedded_columns() if own.embedder.pixels]


def _url(cell: str) -> str | None:
    try:
        thumbnail(cell, PIXELS).save(stream := io.BytesIO(), "JPEG", quality=80)
    except InputError:
        return None
    return f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"

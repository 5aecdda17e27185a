"""Items as their pictures: on a map, and beside their neighbours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sidemetric._data.fields import open_fields
from sidemetric._data.pictures import thumbnail
from sidemetric._data.typed.field import Field
from sidemetric._model.metric import Metric, model_of
from sidemetric._model.report import NO_LEARNING
from sidemetric._support.checks import whole_number
from sidemetric._support.distances import squared_distances
from sidemetric._support.errors import InputError, did_you_mean, listed
from sidemetric._support.linalg import dense
from sidemetric._support.types import Floats, Ints
from sidemetric._support.wording import written
from sidemetric.plot._canvas import FAINT, PLAIN, panels, plain_numbers, short
from sidemetric.plot._scene import attribute_axes, principal_plane, sample_note

PIXELS, MOST_PICTURES, _MOST_QUERIES = 96, 150, 12
# The grid has so many cells for each picture, so that few are pushed far. A picture fills this share of a side.
_ROOM, _FILL = 2.5, 0.94


def pictures(
    metric: Metric,
    X: Any,
    *,
    along: Sequence[str] | None = None,
    image: str | None = None,
    most: int = MOST_PICTURES,
    axes: Any = None,
) -> Axes:
    """Draw a map of the items as thumbnails. Each takes a free cell of a grid near its place, so that none overlap.

    Parameters
    ----------
    metric : Metric
    X : table, or folder of pictures
    along : two names of attributes or axes, optional
        By default the first two attributes, or else the first two axes. If nothing was learned, the axes have no
        order, so the principal components are drawn.
    image : column, optional
        The paths of the pictures, which the metric need not use. By default, the first such column.
    most : int
        Of more items, a sample is drawn, and the rest are dots.
    axes : matplotlib Axes, optional

    Examples
    --------
    >>> import pandas as pd
    >>> from PIL import Image
    >>> import sidemetric as sm
    >>> from sidemetric import plot
    >>> tiles = pd.DataFrame([(red, blue, f"{red}-{blue}.png") for red in (0, 255) for blue in (0, 99)])
    >>> for red, blue, path in tiles.to_numpy():
    ...     Image.new("RGB", (8, 8), (red, 0, blue)).save(path)
    >>> len(plot.pictures(sm.learn(tiles, [], encode={2: "ignore"}), tiles).images)
    4
    """
    paths, (points, names) = _paths(metric, X, image), plane(metric, X, along)
    rows, cells, side = on_grid(points, paths, whole_number(most, "most"))
    low, step = points.min(axis=0), _step(points, side)

    (ax,) = panels(axes, 1, (8, 8))
    ax.scatter(*np.delete(points, rows, axis=0).T, s=4, color=FAINT, linewidths=0, zorder=0, rasterized=True)
    for row, centre in zip(rows.tolist(), low + step * cells, strict=True):
        _draw(ax, paths, row, centre, step)
    ax.set_xlim(low[0] - step[0] * 0.6, low[0] + step[0] * (side - 0.4))
    ax.set_ylim(low[1] - step[1] * 0.6, low[1] + step[1] * (side - 0.4))
    ax.set_box_aspect(1)
    ax.set_xlabel(short(names[0], 48), **PLAIN)
    ax.set_ylabel(short(names[1], 48), **PLAIN)
    ax.set_title(sample_note(len(rows), len(points)).strip(" ()"))
    plain_numbers(ax.xaxis, ax.yaxis)
    return ax  # type: ignore[no-any-return]


def neighbors(
    metric: Metric, X: Any, queries: Any = None, k: int = 5, *, image: str | None = None, axes: Any = None
) -> Axes:
    """Draw a line of pictures for each query: its own, and then those of its k nearest rows of X, with their distances.

    Parameters
    ----------
    metric, X, image, axes
        As for `pictures`.
    queries : table, or folder of pictures, optional
        By default, the rows of X. Of more than 12, a sample is drawn.

    Examples
    --------
    >>> import pandas as pd
    >>> from PIL import Image
    >>> import sidemetric as sm
    >>> from sidemetric import plot
    >>> tiles = pd.DataFrame({"red": [0, 99, 255], "photo": ["a.png", "b.png", "c.png"]})
    >>> for red, path in tiles.to_numpy():
    ...     Image.new("RGB", (8, 8), (red, 0, 0)).save(path)
    >>> len(plot.neighbors(sm.learn(tiles[["red"]], []), tiles, tiles[:1], k=2).images)
    3
    """
    paths, asking = _paths(metric, X, image), _paths(metric, X if queries is None else queries, image)
    found, distances = metric.neighbors(X, queries, k)
    rows = np.sort(np.random.default_rng(0).permutation(len(found))[:_MOST_QUERIES])
    (ax,) = panels(axes, 1, (k + 1.5, 1.2 * len(rows) + 0.3))
    for line, row in enumerate(rows.tolist()):
        _draw(ax, asking, row, np.array([-0.4, -1.2 * line]), np.ones(2))
        for rank, (item, distance) in enumerate(zip(found[row].tolist(), distances[row], strict=True), 1):
            _draw(ax, paths, item, np.array([rank, -1.2 * line]), np.ones(2))
            ax.text(rank, -1.2 * line - 0.5, written(distance, 2), ha="center", va="top", fontsize="small")
    ax.set(xlim=(-0.9, k + 0.5), ylim=(0.5 - 1.2 * len(rows), 0.5), aspect="equal")
    ax.set_title(f"Queries{sample_note(len(rows), len(found))} and their neighbours")
    ax.set_axis_off()
    return ax  # type: ignore[no-any-return]


def _paths(metric: Metric, X: Any, image: str | None) -> Field:
    table, kinds = open_fields(X), model_of(metric).encoding.kinds
    if image is not None:
        return table.only([str(image)]).fields[0]
    found = [field for field in table.fields if kinds.get(field.name) == "image"]
    if not (found := found or [field for field in table.fields if field.kind == "image"]):
        raise InputError("no column holds paths of pictures; add one, or name it as image")
    return found[0]


def on_grid(points: Floats, paths: Field, most: int) -> tuple[Ints, Floats, int]:
    """A sample of the rows that have a picture, a cell for each in a square grid over the points, and the grid's side.

    No two share a cell, and the squared distances from their points have the least sum.
    """
    from scipy.optimize import linear_sum_assignment

    rows = np.random.default_rng(0).permutation(np.flatnonzero([bool(cell) for cell in paths.text()]))[:most]
    side = int(np.ceil(np.sqrt(_ROOM * max(len(rows), 20))))
    grid = np.indices((side, side), dtype=float).reshape(2, -1).T
    places = (points[rows] - points.min(axis=0)) / _step(points, side)
    return rows, grid[linear_sum_assignment(squared_distances(places, grid))[1]], side


def _step(points: Floats, side: int) -> Floats:
    spans = np.ptp(points, axis=0)
    return np.where(spans > 0, spans, 1) / (side - 1)


def plane(metric: Metric, X: Any, along: Sequence[str] | None) -> tuple[Floats, list[str]]:
    """Each item's two coordinates, and their names."""
    names = model_of(metric).axis_names
    places = {name: block.start for name, block in attribute_axes(metric).items() if name is not None}
    usual = [*places] if len(places) > 1 else names
    places |= {name: place for place, name in enumerate(names)}
    if len(wanted := usual[:2] if along is None else [along] if isinstance(along, str) else along) != 2:
        raise InputError(f"a map needs two attributes or axes, not {listed(wanted)}; name two as along, or learn more")
    for name in (name for name in wanted if name not in places):
        raise InputError(f"along names {name!r}{did_you_mean(name, places)}, but the axes are {listed(places)}")
    if not len(points := dense(metric.transform(X)[:, : len(names)])):
        raise InputError("there are no items to draw")
    if along is None and not metric.report.parts and metric.report.shrinkage >= NO_LEARNING:
        return principal_plane(points), [f"principal component {k}" for k in (1, 2)]
    return points[:, [places[name] for name in wanted]], list(wanted)


def _draw(ax: Axes, paths: Field, row: int, centre: Floats, size: Floats) -> None:
    if not (cell := paths.take(np.array([row])).text()[0]):
        return
    try:
        picture = thumbnail(cell, PIXELS)
    except InputError as error:
        raise paths.error(row, str(error)) from None
    (left, bottom), (right, top) = centre - _FILL * size / 2, centre + _FILL * size / 2
    ax.imshow(picture, extent=(left, right, bottom, top), origin="upper", aspect="auto")

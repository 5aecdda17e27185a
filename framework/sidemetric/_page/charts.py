"""Charts as SVG shapes. Their words stay in the page, where a browser wraps them and has fonts for any script."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from sidemetric._learn.task import Task
from sidemetric._model.metric import Metric
from sidemetric._support.types import Floats, Ints
from sidemetric._support.wording import written
from sidemetric.plot import _canvas, _cloud, _colors, _distances, _links

#: More dots than this only hide each other.
MOST_DOTS = 1500
SIDE, _MARGIN = 300, 12
# Outlines around a point, in the order of the plots' markers: a disc, a square, a triangle, a diamond and a cross.
_SHAPES = (
    "m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0-{d} 0",
    "m-{r}-{r}h{d}v{d}h-{d}z",
    "m0-{r}l{r} {d}h-{d}z",
    "m0-{r}l{r} {r}-{r} {r}-{r}-{r}z",
    "m-{r}-1h{d}v2h-{d}zm{r} 1m-1-{r}h2v{d}h-2z",
)


@dataclass
class Chart:
    """`dots` are outlines under their colours, and `lines` under their kinds. `across` and `up` describe the axes."""

    title: str
    dots: list[tuple[str, str]]
    lines: list[tuple[str, str]] = field(default_factory=list)
    #: Each has its left, its top, its side, its URL and the colour of its frame.
    pictures: list[tuple[float, float, float, str, str]] = field(default_factory=list)
    across: str = ""
    up: str = ""


@dataclass
class Key:
    """What the colours mean: an entry is a colour, an outline and a name. `lines` are kinds, each with its name."""

    title: str
    entries: list[tuple[str, str, str]]
    lines: list[tuple[str, str]] = field(default_factory=list)


def cloud(title: str, points: Floats, rows: Ints, colors: _colors.Coloring, links: Sequence[_links.Lines]) -> Chart:
    """Rows at their two coordinates, or spread out along their one."""
    across = up = ""
    if points.shape[1] == 1:
        points = np.column_stack([points, _cloud.heights(rows, colors, links)])
        across, up = "the one axis that counts", "a band for each class" if colors.names else "spread at random"
        if colors.values is not None and not colors.rest:
            up = colors.title or "the known value"
    placed, classes = _placed(points, same_scale=not across), colors.classes[rows]
    chart = Chart(title, _dots(placed, colors.of(rows), np.maximum(classes, 0)), across=across, up=up)
    place = dict(zip(rows.tolist(), placed.tolist(), strict=True))
    for each in links:
        chart.lines.append((each.kind, "".join("M{} {}L{} {}".format(*place[a], *place[b]) for a, b in each.pairs)))
    return chart


def key(colors: _colors.Coloring, links: Sequence[_links.Lines]) -> Key:
    """A quantity is shown by five of its values."""
    if colors.values is None:
        names, rows = list(colors.names), np.array([np.argmax(colors.classes == k) for k in range(len(colors.names))])
    else:
        steps = np.linspace(np.nanmin(colors.values), np.nanmax(colors.values), 5)
        rows = np.unique([np.nanargmin(np.abs(colors.values - step)) for step in steps])
        rows = rows[np.argsort(colors.values[rows])]
        names = [written(value, 4) for value in colors.values[rows]]
    looks = zip(colors.of(rows), colors.classes[rows], names, strict=True) if names else ()
    entries = [(to_hex(color), _shape(number, 4), name) for color, number, name in looks]
    entries += [(_canvas.FAINT, _shape(0, 4), colors.rest)] * bool(colors.rest)
    return Key(colors.title, entries, [(each.kind, each.name) for each in links])


def against(title: str, series: Sequence[Floats], across: str, up: str) -> Chart:
    """Sets of (true, found) points, and the line on which the two are equal."""
    low, high = min(each.min() for each in series), max(each.max() for each in series)
    placed = _placed(np.vstack([[[low, low], [high, high]], *series]), same_scale=True)
    numbers = np.repeat(np.arange(len(series)), [len(each) for each in series])
    colors = [_canvas.COLORS[number % len(_canvas.COLORS)] for number in numbers]
    line, span = "M{} {}L{} {}".format(*placed[:2].ravel()), f", from {written(low)} to {written(high)}"
    return Chart(title, _dots(placed[2:], colors, numbers), [("equal", line)], across=across + span, up=up)


def distances(metric: Metric, task: Task) -> tuple[Chart, Key] | None:
    """Learned distances against known ones, if the hints hold any."""
    if not (series := _distances.known_and_learned(metric, task, MOST_DOTS)):
        return None
    entries = [(_canvas.COLORS[k % len(_canvas.COLORS)], _shape(k, 4), each.name) for k, each in enumerate(series)]
    up = "the learned distance" + ", rescaled to fit" * bool(metric.report.parts)
    return against("", [each.points for each in series], "the known distance", up), Key("", entries)


def _placed(points: Floats, *, same_scale: bool) -> Floats:
    """In the chart's square, whose second coordinate runs downwards."""
    spans = np.ptp(points, axis=0)
    spans = np.where(spans > 0, spans.max() if same_scale else spans, 1)
    centred = (points - points.min(axis=0) - np.ptp(points, axis=0) / 2) / spans
    return np.asarray(np.round(SIDE / 2 + centred * [1, -1] * (SIDE - 2 * _MARGIN), 1))


def _dots(placed: Floats, colors: Any, shapes: Ints) -> list[tuple[str, str]]:
    """Dots of a colour share an outline, which keeps the file small. They do so in turns, so that none hides all."""
    radius, outlines = round(float(np.clip(14 / len(placed) ** 0.27, 1.5, 4)), 1), defaultdict[Any, str](str)
    for place, ((x, y), color, shape) in enumerate(zip(placed.tolist(), colors, shapes, strict=True)):
        outlines[place // 100, to_hex(color)] += f"M{x} {y}{_shape(shape, radius)}"
    return [(color, outline) for (_, color), outline in outlines.items()]


def _shape(number: int, radius: float) -> str:
    return _SHAPES[number % len(_SHAPES)].format(r=radius, d=2 * radius)

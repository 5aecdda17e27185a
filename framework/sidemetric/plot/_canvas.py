"""Axes to draw on, and text that is shown as it was written."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from rich.cells import cell_len

from sidemetric._support.errors import InputError
from sidemetric._support.types import Floats
from sidemetric._support.wording import written

#: Okabe and Ito's colours, which people with any common colour blindness can tell apart. Their yellow is too faint.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
BLUE, RED, INK, FAINT = COLORS[0], COLORS[-1], "#222222", "#BBBBBB"

#: For any text that a user wrote: without it, matplotlib reads "$5 to $10" as a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}

_LEGEND_ROWS = 20


def panels(axes: Any, count: int, size: tuple[float, float], *, stacked: bool = False) -> NDArray[Any]:
    """`count` axes in a flat array: the caller's, or those of a new figure of `size` inches."""
    if axes is None:
        from matplotlib import pyplot

        shape = (count, 1) if stacked else (1, count)
        axes = pyplot.figure(figsize=size, layout="compressed").subplots(*shape)
    given = np.asarray(axes, dtype=object).ravel()
    if len(given) != count or not all(isinstance(each, Axes) for each in given):
        raise InputError(f"this picture needs {count} matplotlib Axes; pass that many, or leave axes out")
    for each in given:
        each.spines[["top", "right"]].set_visible(False)
    return given


def short(name: object, most: int = 32) -> str:
    """A name on one line. A long one loses its middle, since names in a set tend to differ at one end."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    most = most * len(text) // max(1, len(text), cell_len(text))  # Chinese and Japanese letters are twice as wide
    return text if len(text) <= most else f"{text[: most // 2]}…{text[most // 2 + 1 - most :]}"


def plain_numbers(*axes: Axis) -> None:
    """Write ticks as 250,000, with no offset or power of ten at the end of the axis, and few enough to have room."""
    for axis in axes:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
        axis.set_major_formatter(lambda value, _: written(value, 10).replace("-", "−"))


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    """A legend to the right of the axes, where it hides no point."""
    if not entries:
        return
    columns = -(-len(entries) // _LEGEND_ROWS)
    # The texts are set afterwards, because matplotlib drops a label that starts with an underscore.
    box = ax.legend(
        [handle for handle, _ in entries],
        ["entry"] * len(entries),
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        ncols=columns,
        frameon=False,
        fontsize="small",
        labelspacing=0.3,
        columnspacing=0.8,
        handletextpad=0.4,
        borderaxespad=0,
    )
    for text, (_, name) in zip(box.get_texts(), entries, strict=True):
        text.set(text=short(name, 48), **PLAIN)


def same_scale(ax: Axes, points: Floats) -> None:
    """Frame the points in a square with the same unit on both axes, so that distances on the page are true."""
    middle, half = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0).max() / 2
    ax.update_datalim([middle - half, middle + half])
    ax.set_aspect("equal")
    plain_numbers(ax.xaxis, ax.yaxis)


def dot_style(count: int) -> dict[str, Any]:
    """Dots shrink as they multiply, and many become one bitmap, which keeps a PDF or SVG small."""
    size = float(np.clip(400 / count**0.55, 1.2, 26))
    return {"s": size, "alpha": 0.85 if count < 2000 else 0.6, "linewidths": 0, "rasterized": count > 2000}

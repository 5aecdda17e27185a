"""Amounts as coordinates, for numbers, dates and ordered levels.

The range is cut at a few knots, and each piece has a ramp that rises from 0 to 1 across it. A ramp's height blends
the piece's share of the values with its share of the ranks, so that neither a long tail nor a crowd takes over. The sum
of the ramps is one coordinate. Each is also one of its own, which lets the hints stretch one part of the range.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

_PIECES = 8


def fit_ramps(amounts: Any) -> dict[str, Any]:
    """The state for amounts that have NaN in their gaps."""
    known = amounts[~np.isnan(amounts)]
    values, counts = np.unique(known, return_counts=True)
    shares = np.append(counts, len(amounts) - len(known)) / len(amounts)
    # The chance that two cells differ. It keeps a count that is mostly zero from blowing up its rare other values.
    size = float(np.sqrt(max(0, 1 - shares @ shares)))
    gap = size * (len(known) < len(amounts))
    if len(values) < 2:
        return {"knots": np.zeros(0), "gap": gap}
    ranks = (np.cumsum(counts) - counts / 2) / len(known)
    # Distinct values count too, or a value that most cells share would take all the knots.
    places = 0.75 * ranks + 0.25 * np.arange(len(values)) / len(values)
    picked = np.unique(
        np.searchsorted(places, np.linspace(places[0], places[-1], _PIECES + 1)).clip(0, len(values) - 1)
    )
    knots, span = values[picked], values[-1] - values[0]
    heights = np.diff(knots) / span / (known / span).std() + np.diff(ranks[picked]) / np.repeat(ranks, counts).std()
    ramps = _ramps(known, knots)
    halves = [heights[:, None], np.diag(np.sqrt(heights))][: 1 + (len(heights) > 1)]
    matrix = np.hstack([half / np.sqrt(len(halves) * (ramps @ half).var(axis=0).sum()) for half in halves])
    return {"knots": knots, "matrix": size * matrix, "center": ramps.mean(axis=0), "gap": gap}


def apply_ramps(amounts: Any, state: Mapping[str, Any]) -> Any:
    """The coordinates. A gap lies at their mean, and if training had gaps, one step aside from all known values."""
    gaps, knots = np.isnan(amounts), state["knots"]
    aside = [state["gap"] * gaps[:, None]] if state["gap"] or not len(knots) else []
    if not len(knots):
        return aside[0]
    result = (_ramps(amounts, knots) - state["center"]) @ state["matrix"]
    # Beyond the training range the sum goes on rising, but ever more slowly.
    if (beyond := amounts - amounts.clip(knots[0], knots[-1])).any():
        spans = np.minimum(np.abs(beyond), 1e100 * (knots[-1] - knots[0])) / (knots[-1] - knots[0])
        result[:, 0] += np.sign(beyond) * np.log1p(spans) * state["matrix"][:, 0].sum() / 2
    result[gaps] = 0
    return np.concatenate([result, *aside], axis=1)


def _ramps(amounts: Any, knots: Any) -> Any:
    return (amounts[:, None].clip(knots[:-1], knots[1:]) - knots[:-1]) / (knots[1:] - knots[:-1])

"""The page of predictions: how far to trust them, and each with its range and its comparables."""

import math
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sidemetric._data.typed.cells import as_text
from sidemetric._model.metric import model_of, named_weights
from sidemetric._page import charts
from sidemetric._page.pictures import thumbnails
from sidemetric._page.records import Field, fields, named, weightiest
from sidemetric._page.render import write
from sidemetric._support.errors import InputError, SidemetricWarning, counted
from sidemetric._support.kinds import kind_of
from sidemetric._support.types import Floats, Ints
from sidemetric._support.wording import written
from sidemetric._tasks.index.index import Index, predictor
from sidemetric._tasks.index.predict import Predictor

_MOST_LISTED, _MOST_EXPLAINED, _COMPARABLES = 1000, 50, 3
_FEWEST_TRIED, _FEWEST_IN_THIRDS = 20, 90
_UNUSUAL = 0.95
_SURE = (0.5, 0.7, 0.9)


def write_prediction_page(
    path: str | os.PathLike[str],
    index: Index,
    queries: Any,
    outcome: Any,
    *,
    coverage: float = 0.8,
    same: Any = (),
    before: Any = None,
    among: Any = None,
    title: str = "sidemetric",
    notes: Sequence[str] = (),
) -> Any:
    """Write one HTML file to send on: predictions, their comparables, and how such predictions did on held-out rows.

    It lists the first 1,000 predictions, and shows the rows behind the first 50.

    Parameters
    ----------
    path : str or path
    index : Index
    queries, outcome, coverage, same, before, among
        As for `Index.predict`.
    title, notes
        As for `write_page`.

    Returns
    -------
    DataFrame
        That of `Index.predict`.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import sidemetric as sm
    >>> homes = pd.DataFrame({"area": np.arange(40.0, 140.0), "price": 3 * np.arange(40.0, 140.0)})
    >>> index = sm.Index(sm.learn(homes[["area"]], []), homes)
    >>> sm.write_prediction_page("values.html", index, {"area": 80.4}, "price").prediction.round().tolist()
    [241.0]
    """
    if not isinstance(index, Index):
        raise InputError(f"index is {kind_of(index)}; pass sidemetric.Index(metric, table)")
    found = index.predict(queries, outcome, coverage=coverage, same=same, before=before, among=among)
    with warnings.catch_warnings(action="ignore", category=SidemetricWarning):  # which `predict` has just given
        request = predictor(index, queries, outcome, same, before, among)
    name, are_classes = str(request.outcome.name or "outcome"), bool(request.outcome.count)
    tried, behind = request.evidence(_MOST_EXPLAINED)
    if found.prediction.isna().all():
        trial = _Trial("Nothing could be predicted.", [], [], None, None)
    elif len(tried) < _FEWEST_TRIED:
        trial = _Trial("Too few rows have a known outcome to tell how good these predictions are.", [], [], None, None)
    else:
        trial = _of_classes(tried, name) if are_classes else _of_numbers(tried, name, coverage)
    lines = [[named(row.Index), *_said(row, is_class=are_classes)] for row in found.iloc[:_MOST_LISTED].itertuples()]
    headings = ["item", name, "probability" if are_classes else f"{coverage:.0%} range", "remark"]
    width = 3 + any(remark for *_, remark in lines)
    write(
        path,
        "predict.html",
        title,
        [*_rules(same, before, among), *notes],
        trial=trial,
        checked=found.attrs.get("summary"),
        name=name,
        count=len(found),
        known=len(request.pool),
        are_classes=are_classes,
        listed=[line[:width] for line in (headings, *lines)],
        explained=[(lines[query], *_comparables(request, name, query, *behind[query])) for query in sorted(behind)],
        weights=named_weights(index.metric),
    )
    return found


@dataclass(frozen=True)
class _Trial:
    """How predictions did on held-out rows: a headline, sentences, a table and a chart."""

    headline: str
    lines: list[str]
    table: list[list[str]]
    chart: charts.Chart | None
    #: None if it cannot be told.
    beats_a_guess: bool | None


def _of_numbers(tried: Floats, name: str, coverage: float) -> _Trial:
    """Ranges hold on the rows that set their width by construction. So the first half sets it, and the second tests."""
    truth, predicted, scale = tried.T
    misses, half = np.abs(truth - predicted), len(tried) // 2
    error, guess = misses.mean(), np.abs(truth - np.median(truth)).mean()
    sizes = np.sort(misses[:half] / np.where(scale[:half] > 0, scale[:half], 1))
    margins = sizes[min(half, math.ceil((half + 1) * coverage)) - 1] * scale
    tested = half + np.argsort(predicted[half:], kind="stable")
    held = misses <= margins
    table = [[f"predicted {name}", "rows", "average miss", "average range", "ranges that held"]]
    for rows in np.array_split(tested, 3) if len(tested) >= _FEWEST_IN_THIRDS else [tested]:
        span = f"{written(predicted[rows[0]])} to {written(predicted[rows[-1]])}"
        sized = written(misses[rows].mean()), f"± {written(margins[rows].mean())}"
        table.append([span, f"{len(rows):,}", *sized, f"{held[rows].mean():.0%}"])
    lines = [
        f"On {len(tried):,} held-out rows, always guessing the median missed by {written(guess)}"
        + (f", so this is {1 - error / guess:.0%} less error." if error < guess else "."),
        f"Each range is meant to hold the true {name} {coverage:.0%} of the time. When half of those rows set the "
        f"width, {held[tested].sum():,} of the other {len(tested):,} ranges held it ({held[tested].mean():.0%}).",
    ]
    chart = charts.against("", [tried[: charts.MOST_DOTS, :2]], f"the true {name}", "its prediction")
    return _Trial(
        f"Expect to miss the {name} by {written(error)} on average.", lines, table, chart, bool(error < guess)
    )


def _of_classes(tried: Floats, name: str) -> _Trial:
    truth, predicted, probability = tried.T
    right, guess = truth == predicted, np.bincount(truth.astype(int)).max() / len(truth)
    bands, edges = np.searchsorted(_SURE, probability, side="right"), (0, *_SURE, 1)
    table = [["stated probability", "rows", "stated on average", "right"]]
    for band in np.unique(bands)[::-1]:
        own = bands == band
        shares = f"{probability[own].mean():.0%}", f"{right[own].mean():.0%}"
        table.append([f"{edges[band]:.0%} to {edges[band + 1]:.0%}", f"{own.sum():,}", *shares])
    lines = [
        f"On {len(tried):,} held-out rows, always guessing the most common class was right {guess:.1%} of the time."
    ]
    return _Trial(
        f"Expect the right {name} {right.mean():.1%} of the time.", lines, table, None, bool(right.mean() > guess)
    )


def _said(row: Any, *, is_class: bool) -> list[str]:
    """A prediction, its range or probability, and a remark."""
    if pd.isna(row.prediction):
        return ["none", "", "It has no comparable with a known outcome."]
    remark = f"Unusual: {row.unusual:.0%} of the known rows have closer comparables." if row.unusual >= _UNUSUAL else ""
    if is_class:
        return [as_text(row.prediction), "over 99%" if row.probability > 0.99 else f"{row.probability:.0%}", remark]
    if math.isinf(row.high):
        return [written(row.prediction, 4), "unknown", f"Too few rows to measure errors on. {remark}"]
    # Digits far finer than the range would only look exact.
    places = 1 - math.floor(math.log10(row.high - row.low)) if row.high > row.low else 6
    value, low, high = (written(round(each, places), 12) for each in (row.prediction, row.low, row.high))
    return [value, f"{low} to {high}", remark]


def _rules(same: Any, before: Any, among: Any) -> Iterator[str]:
    for column in same if pd.api.types.is_list_like(same) else [same] * (same is not None):
        yield f"A comparable must have the same {column}."
    if before is not None:
        yield f"A comparable must have an earlier {before}."
    if among is not None:
        yield "Only some rows of the table were allowed as comparables."


def _comparables(
    request: Predictor, name: str, query: int, rows: Ints, weights: Floats, adjusted: Floats
) -> tuple[list[tuple[str, str]], list[Field], str]:
    """The headings and the fields of a query and its weightiest comparables, and a word on the others."""
    table, queries, outcome = request.table, request.queries, request.outcome
    best = np.argsort(-weights, kind="stable")[:_COMPARABLES]
    shown, known = rows[best], outcome.values[rows[best]]
    own = queries.cells[outcome.name].iloc[query] if outcome.name in list(queries.cells.columns) else ""
    values = {name: [own, *(map(as_text, outcome.named(known)) if outcome.count else known)]}
    if not outcome.count and (adjusted[best] != known).any():
        values["adjusted for the differences"] = ["", *(written(value, 4) for value in adjusted[best])]
    model = model_of(request.metric)
    asked, found = model.open(queries.items_at(np.array([query]))), model.open(table.items_at(shown))
    for column, heading in weightiest(model):
        values.setdefault(heading, [asked.cells(column)(0), *map(found.cells(column), range(len(shown)))])
    pictures = thumbnails(asked, np.arange(1))
    pictures = {name: pictures[name] + urls for name, urls in thumbnails(found, np.arange(len(shown))).items()}
    headings = [(named(queries.labels(np.array([query]))[0]), "to predict")]
    headings += [
        (named(label), f"weight {share:.0%}") for label, share in zip(table.labels(shown), weights[best], strict=True)
    ]
    others = len(rows) - len(best)
    rest = f"{counted(others, 'more comparable')} had the other {1 - weights[best].sum():.0%} of the weight." * bool(
        others
    )
    return headings, fields(values, pictures), rest

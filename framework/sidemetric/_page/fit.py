"""The page of a fit: whether learning helped, what to bear in mind, and only then what was learned."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sidemetric._hints.hints import Hints
from sidemetric._learn.cleaning import without_copies
from sidemetric._learn.task import Task
from sidemetric._model.metric import Metric, model_of
from sidemetric._model.report import is_certified, method_lines, status_of
from sidemetric._page import charts
from sidemetric._page.examples import examples
from sidemetric._page.pictures import picture_map, thumbnails
from sidemetric._page.records import named
from sidemetric._page.render import write
from sidemetric._steps.choice import IGNORE
from sidemetric._steps.copies import kinds_of_items
from sidemetric._support.errors import counted, listed
from sidemetric._support.types import Ints, Progress
from sidemetric._support.wording import abridged, cell_text
from sidemetric._tasks.assess.evaluate import evaluate_task
from sidemetric._tasks.assess.evaluation import Evaluation, score_table
from sidemetric._tasks.assess.findings import Findings, threshold_lines
from sidemetric._tasks.assess.refit import as_fitted, task_for
from sidemetric._tasks.assess.words import no_better_than_a_guess
from sidemetric.plot import _before_after, _colors, _links, _scene

_MOST_LISTED, _MOST_DOUBTS, _MOST_LETTERS = 30, 10, 200


def write_page(
    path: str | os.PathLike[str],
    metric: Metric,
    X: Any,
    constraints: Any,
    *,
    color: Any = None,
    title: str = "sidemetric",
    notes: Sequence[str] = (),
    rows_by: str = "auto",
    progress: Progress | None = None,
) -> Evaluation:
    """Write one HTML file to send on: whether learning helped on held-out items, and what the metric learned.

    Parameters
    ----------
    path : str or path
    metric : Metric
    X, constraints
        Those that the metric was learned from. The page shows a few of the rows.
    color : (n,) classes or numbers, optional
        What to colour the items by.
    title : str
    notes : sequence of str
        More for the reader to bear in mind.
    rows_by, progress
        As for `learn`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import numpy as np
    >>> import sidemetric as sm
    >>> from sidemetric_plugins import Labels
    >>> X = np.random.default_rng(0).normal(size=(200, 8))
    >>> labels = Labels(X[:, 0] > 0)
    >>> sm.write_page("page.html", sm.learn(X, labels), X, labels).helped
    True
    """
    model = model_of(metric, "metric")
    report = model.report
    task = task_for(model, X, constraints, rows_by)
    _colors.coloring(task, color, [])  # so that a mistake in it does not wait for the folds
    task = as_fitted(model, task, progress)
    findings = Findings(metric, task, evaluation := evaluate_task(task))
    task.options.tell("drawing", 0, None)
    everyone, equal = np.arange(len(task.rows)), None if task.data.is_square else kinds_of_items(task.data.features)
    equal = everyone if equal is None else equal
    distinct = equal == everyone
    # The starting distance may serve well, even where nothing improves on it.
    is_of_use = findings.learned or any(score.beats_chance for score in evaluation.scores)
    shown, searched = examples(findings, distinct) if is_of_use else ([], 0)
    write(
        path,
        "fit.html",
        title,
        [*_copies(task, int(np.sum(~distinct))), *_left_out(metric), *_gaps(task), *_unverified(metric), *notes],
        findings=findings,
        is_good=findings.learned and evaluation.helped and not any(map(no_better_than_a_guess, evaluation.scores)),
        count=len(task.rows),
        different=int(distinct.sum()),
        sources=[line for hints in task.hints for line in _described(hints)],
        threshold=threshold_lines(metric),
        examples=shown,
        sample=searched if searched < distinct.sum() else None,
        pictures=_pictures(findings, color) if is_of_use else None,
        maps=list(_maps(findings, color)),
        distances=charts.distances(metric, Task(task.data, findings.learned)) if findings.learned else None,
        doubts=list(_doubts(findings, equal)),
        scores=score_table(evaluation),
        method=method_lines(report) + [f"solver: {status_of(report)} on {report.solver}"] * is_certified(report),
    )
    return evaluation


def _described(hints: Hints) -> Iterator[str]:
    """Such as "sex (200 items in 2 classes)"."""
    for source in hints.counted().sources:
        terms = listed(dict.fromkeys(term.described() for term in source.terms if not term.implied))
        name = (source.given and source.given[0]) or hints.attribute
        yield f"{name} ({terms})" if name else terms


def _copies(task: Task, copies: int) -> Iterator[str]:
    if not copies:
        return
    are = "is a copy" if copies == 1 else "are copies"
    text = f"{copies:,} of the {len(task.rows):,} rows {are} of another row, in every column that is used."
    if merged := len(task.rows) - len(without_copies(task).rows):
        text += f" The scores count {merged:,} of those as repeats and leave them out, so that none is its own test."
    else:
        text += " Such rows count as separate items that happen to be equal."
    yield f"{text} No copy is shown as a neighbour."


def _left_out(metric: Metric) -> Iterator[str]:
    reasons = {name: "an id, constant, or ignored" for name, kind in (metric.encoders or {}).items() if kind == IGNORE}
    reasons |= dict.fromkeys(map(str, metric.report.constant_columns), "the same in every row")
    for why in dict.fromkeys(reasons.values()):
        names = [name for name, own in reasons.items() if own == why]
        yield f"Left out {counted(len(names), 'column')} ({why}): {listed(names, _MOST_LISTED)}."


def _gaps(task: Task) -> Iterator[str]:
    features = task.data.features
    if not task.rows.in_memory or not features.encoding.columns:
        return
    gaps = np.isnan(features.values(np.arange(len(task.rows)))[0]).sum(axis=0)
    counts = dict(zip(features.encoding.names(features.encoding.used), gaps.tolist(), strict=True))
    if gappy := sorted((name for name in counts if counts[name]), key=lambda name: -counts[name]):
        where = listed(f"{name} ({counts[name]:,})" for name in gappy)
        yield (
            f"The table has {counted(sum(counts.values()), 'missing value')}, in {where}. A missing number counts as "
            "a middling one, and a missing category as one of its own. So two items can be close because both lack "
            "something."
        )


def _unverified(metric: Metric) -> Iterator[str]:
    if metric.report.status == "inaccurate":
        yield "The fit could not be verified as optimal. Allow more iterations, or try another solver."


def _pictures(findings: Findings, color: Any) -> tuple[charts.Chart, charts.Key] | None:
    metric, task = findings.metric, findings.task
    if metric.report.parts and len(findings.learned) < len(task.hints):
        return None  # an axis would bear the name of an attribute that was not learned
    colors = _colors.coloring(task, color, task.hints)
    chart = picture_map(metric, task.data.features, colors)
    return None if chart is None else (chart, charts.key(colors, []))


def _maps(findings: Findings, color: Any) -> Iterator[tuple[list[charts.Chart], charts.Key]]:
    """For each problem that was learned, the items before and after, on its own axes."""
    metric, task = findings.metric, findings.task
    blocks = _scene.attribute_axes(metric)
    for hints in (hints for hints in findings.learned if hints.attribute in blocks):
        colors, links = _colors.coloring(task, color, [hints]), _links.links_of([hints])
        if color is None and 2 * np.sum(colors.classes >= 0) < len(task.hinted) and colors.names:
            continue  # the classes are so many that nearly every dot would be grey
        rows = _scene.shown_rows(len(task.rows), links, charts.MOST_DOTS)
        first = blocks[hints.attribute].start
        after = _scene.embedded(metric, task, rows, slice(first, min(first + 2, blocks[hints.attribute].stop)))
        sides = {
            "Before learning": _before_after.principal_components(task, rows),
            f"After learning {hints.attribute or ''}".strip(): after,
        }
        yield [charts.cloud(*side, rows, colors, links) for side in sides.items()], charts.key(colors, links)


def _doubts(findings: Findings, equal: Ints) -> Iterator[tuple[list[str], list[str | None]]]:
    """A table's lines and pictures. An item goes by its label and its weightiest text. Copies are listed once."""
    task, kinds = findings.task, findings.metric.encoders or {}
    texts = [name for shares in findings.weights.values() for name in shares if kinds.get(name) in ("text", "sentence")]
    index = None if task.options.rows_by == "position" else task.rows.index
    text_of = task.data.features.cells(list(kinds).index(texts[0])) if texts else None
    seen = set()
    for about, hint in findings.doubts(_MOST_DOUBTS):
        names, pictures = list(map(named, hint.rows)), list[str | None]()
        if index is None or index.is_unique:
            rows = list(hint.rows if index is None else map(index.get_loc, hint.rows))
            if (same := (about, hint.said, *equal[rows])) in seen:
                continue
            seen.add(same)
            pictures = next(iter(thumbnails(task.data.features, np.array(rows)).values()), [])
            if text_of:
                names = [
                    f"{a}: {abridged(cell_text(text_of(b)), _MOST_LETTERS)}" for a, b in zip(names, rows, strict=True)
                ]
        yield ["\n".join(names), about, hint.said, hint.found], pictures

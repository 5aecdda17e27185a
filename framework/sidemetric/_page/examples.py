"""A few real rows beside their neighbours, before and after learning, and why those are close."""

from dataclasses import dataclass, replace

import numpy as np

from sidemetric._hints.hints import Hints
from sidemetric._learn.fit import fit
from sidemetric._learn.task import Data, Task
from sidemetric._model.metric import model_of
from sidemetric._model.model import Model
from sidemetric._model.reasons import Explainer, Explanation, Reason, in_words
from sidemetric._page.pictures import thumbnails
from sidemetric._page.records import Field, fields, named, weightiest
from sidemetric._support.nearest import nearest
from sidemetric._support.sampling import thinned
from sidemetric._support.types import Ints, Mask
from sidemetric._tasks.assess.findings import Findings
from sidemetric._tasks.assess.refit import space_of

_EXAMPLES, _NEIGHBORS = 3, 2
# Of a larger table, only so many cells are searched.
_MOST_CELLS = 2**24
_SHORT_VALUE = 30


@dataclass(frozen=True)
class Example:
    """An item, its nearest neighbours, and its nearest one before learning. `reasons` has those of each neighbour."""

    headings: list[tuple[str, str]]
    fields: list[Field]
    reasons: list[tuple[str, dict[str, list[tuple[str, ...]]]]]


def examples(findings: Findings, distinct: Mask) -> tuple[list[Example], int]:
    """Some examples, and the number of rows that were searched. Only the `distinct` rows are, so no copy is found.

    The rows are drawn at random, from those in a similar pair if there are any, and never for looking good.
    """
    task, model, rng = findings.task, model_of(findings.metric), np.random.default_rng(0)
    pairs = [term.rows() for hints in task.hints for term in hints.scatters if term.pulls and len(term)]
    among = np.intersect1d(np.concatenate(pairs) if pairs else task.hinted, np.flatnonzero(distinct))
    asked = np.sort(rng.choice(among, min(_EXAMPLES, len(among)), replace=False))
    searched = thinned(distinct, rng, max(1000, _MOST_CELLS // task.rows.row_cells))
    searched[asked] = True
    if len(rows := np.flatnonzero(searched)) < 2 or not len(asked):
        return [], 0

    def neighbors(own: Model, k: int) -> Ints:
        points, places = space_of(own, task).take(rows), np.searchsorted(rows, asked)
        return rows[nearest(points, points[places], min(k, len(rows) - 1), places)[0]]

    after = shown = neighbors(model, _NEIGHBORS)
    roles = ["", *["nearest", "second nearest"][: after.shape[1]]]
    if findings.learned:
        start = Data(task.data.features, replace(task.options, n_components=None, progress=None))
        shown = np.hstack([after, neighbors(model_of(fit(Task(start, [Hints(())]), on_fold=True)), 1)])
        roles.append("nearest before learning")
    reasons: list[list[Explanation]] = [[] for _ in asked]
    if not task.data.is_square:
        reasons = list(Explainer(model, task.data.features)(asked, after))
    shown = np.column_stack([asked, shown])
    return [_example(findings, own, roles, why) for own, why in zip(shown, reasons, strict=True)], len(rows)


def _example(findings: Findings, rows: Ints, roles: list[str], reasons: list[Explanation]) -> Example:
    task, model = findings.task, model_of(findings.metric)
    names = [named(row if task.rows.index is None else task.rows.index[row]) for row in rows.tolist()]
    values = {
        source.given[0] or hints.attribute or "known": source.given[1][rows]
        for hints in task.hints
        for source in hints.sources
        if source.given
    }
    for column, name in weightiest(model):
        values.setdefault(name, list(map(task.data.features.cells(column), rows.tolist())))
    why = [
        (name, {"Close in": list(map(_words, each.close)), "Apart in": list(map(_words, each.apart))})
        for name, each in zip(names[1:], reasons, strict=False)
        if len(model.encoding.used) > 1  # a lone column explains nothing
    ]
    return Example(list(zip(names, roles, strict=True)), fields(values, thumbnails(task.data.features, rows)), why)


def _words(reason: Reason) -> tuple[str, ...]:
    """The column and its one or two values. Long text is in the table above, whole, so it is not repeated in part."""
    name, *values = in_words(reason)
    return name.removesuffix(":"), *(values[::2] if max(map(len, values)) <= _SHORT_VALUE else ())

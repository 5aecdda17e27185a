"""What the page says, in order: the verdict, the scores, the pictures, the worst hints and the fit."""

from collections.abc import Iterator, Mapping
from typing import Any

from sidemetric._model.metric import Metric, model_of
from sidemetric._model.report import ESTIMATED, TRUNCATED, by_kind, status_of
from sidemetric._page.markup import document, element, picture, table
from sidemetric._support.errors import InputError
from sidemetric._tasks.assess.evaluation import Evaluation, cells_of
from sidemetric._tasks.assess.worst import ClassNames, worst_hints_of_task
from sidemetric._tasks.comparison import Comparison
from sidemetric._tasks.task import Task
from sidemetric.plot import _attributes, _before_after, _column_weights, _comparison, _distances


def page(
    metric: Metric,
    task: Task,
    evaluation: Evaluation,
    *,
    title: str = "sidemetric",
    colors: Mapping[str | None, Any] | None = None,
    classes: ClassNames | None = None,
    comparison: Comparison | None = None,
) -> str:
    """One self-contained HTML page, to be written as UTF-8.

    `colors` gives a class or a number for each item, under an attribute's name or else under None. Terms hold no names
    for classes, so without it each class goes by its first row. `classes` names them among the worst hints.
    """
    pieces = [
        *_verdict(metric, evaluation),
        *_pictures(metric, task, colors or {}),
        *_worst_hints(metric, task, classes),
        *_fit(metric, task, comparison),
    ]
    return document(title, pieces)


def _section(heading: str, note: str) -> str:
    return element("h2", heading) + "\n" + element("p", note, "note")


def _verdict(metric: Metric, evaluation: Evaluation) -> Iterator[str]:
    finding, *caveats = evaluation.verdict.split("\n")
    yield element("p", finding, "verdict helped" if evaluation.helped else "verdict")
    yield from (element("p", caveat) for caveat in caveats)
    if metric.report.status == "inaccurate":
        advice = "The fit could not be verified as optimal. Allow more iterations, or try another solver."
        yield element("p", advice, "alert")
    yield _section(
        "Scores on held-out items",
        "Raw and standardised are plain Euclidean distance. The gain is over the better of them, ± one standard error.",
    )
    yield table(
        ["hints", "measure", "scored", "learned", "raw", "standardised", "gain", "outcome"],
        map(cells_of, evaluation.scores),
    )


def _pictures(metric: Metric, task: Task, colors: Mapping[str | None, Any]) -> Iterator[str]:
    color = next(iter(colors.values()), None)
    yield _section("Before and after", "These are the items that were fitted, so they look better than new ones will.")
    yield picture(
        "The items before and after learning",
        _before_after.SIZE,
        (1, 2),
        lambda axes: _before_after.draw_before_after(metric, task, color, axes),
    )
    if names := _attributes.named_axes(metric):
        own = {name: colors[name] for name in names if name in colors}
        yield _section("Attributes", "Each attribute has axes of its own.")
        yield picture(
            "The items along each attribute's axes",
            _attributes.size(len(names)),
            (len(names), 1),
            lambda axes: _attributes.draw_attributes(metric, task, own, axes),
        )
    if _distances.has_distances(metric, task):
        yield _section("Known distances", "A point on the line is a hint that the metric meets exactly.")
        yield picture(
            "Learned against known distances",
            _distances.SIZE,
            (1, 1),
            lambda axes: _distances.draw_distances(metric, task, axes),
        )
    if (weights := _weights(metric)) is not None:
        yield _section("Columns", "How far a typical change in each column moves an item, squared, as a share.")
        yield picture(
            "The weight of each column",
            _column_weights.size(min(len(weights), _column_weights.TOP + 1)),
            (1, 1),
            lambda axes: _column_weights.column_weights(metric, axes=axes),
        )


def _weights(metric: Metric) -> Any:
    try:
        return metric.column_weights
    except InputError:
        return None


def _worst_hints(metric: Metric, task: Task, classes: ClassNames | None) -> Iterator[str]:
    if worst := worst_hints_of_task(metric, task, classes=classes, only_doubtful=True):
        yield _section("Hints that fit worst", "These are often mistakes, so check them first.")
        yield table(
            ["hints", "rows", "the hint says", "the metric says"],
            (
                [
                    hint.constraint if hint.attribute is None else f"{hint.attribute}: {hint.constraint}",
                    ", ".join(map(str, hint.rows)),
                    hint.said,
                    hint.found,
                ]
                for hint in worst
            ),
        )


def _fit(metric: Metric, task: Task, comparison: Comparison | None) -> Iterator[str]:
    report, count, width = metric.report, len(task.rows), model_of(metric).inputs
    shape = f"{count:,} items, from {width:,} columns to {len(metric.axis_names):,} axes"
    yield _section("The fit", f"{shape}, in the {report.formulation} formulation.")
    yield table(
        ["problem", "solver", "status", "gap", "shrinkage", "seconds"],
        (
            [name, part.solver, status_of(part), f"{part.gap:.1e}", f"{part.shrinkage:.3g}", f"{part.seconds:.2f}"]
            for name, part in (report.parts or {"all hints": report}).items()
        ),
    )
    for note in [ESTIMATED] * report.estimated + [TRUNCATED] * report.truncated:
        yield element("p", f"{note[0].upper()}{note[1:]}.", "note")
    for kind, columns in by_kind(metric.encoders or {}).items():
        yield element("p", f"{kind.capitalize()}: {', '.join(columns)}", "note")
    if report.constant_columns:
        yield element("p", f"Constant columns, ignored: {', '.join(map(str, report.constant_columns))}", "note")
    if comparison is not None:
        yield _section("Solvers", " ".join(comparison.notes) or "The same problem on each solver.")
        yield picture(
            "Each solver's time and accuracy",
            _comparison.size(len(comparison.runs)),
            (1, 2),
            lambda axes: _comparison.comparison(comparison, axes=axes),
        )

"""What a fitted metric leans on, and which hints it cannot honour."""

from dataclasses import asdict
from typing import Any

import sidemetric as sm
from sidemetric._cli.job import Job

_MOST_COLUMNS = 5


def column_weights(metric: sm.Metric, job: Job) -> tuple[str, dict[str, float] | None]:
    """The weightiest columns as text, and every column's share; nothing where the metric has no such shares."""
    try:
        shares = dict(zip(job.items.features, metric.column_weights.tolist(), strict=True))
    except sm.InputError:
        return "", None
    first = sorted(shares, key=shares.__getitem__, reverse=True)[:_MOST_COLUMNS]
    return ", ".join(f"{name} {shares[name]:.0%}" for name in first), shares


def worst_hints(metric: sm.Metric, job: Job, count: int) -> tuple[str, list[dict[str, Any]]]:
    """The hints that the metric goes against most, under the user's ids, as text and as records."""
    misfits = [each for each in sm.worst_hints(metric, job.rows, job.constraints, count=count) if each.misfit > 0]
    lines = ["Hints fitted worst, which may be mistaken:" if misfits else "The metric honours every hint."]
    for each in misfits:
        source = each.constraint if each.attribute is None else f"{each.attribute}: {each.constraint}"
        lines.append(f"  {', '.join(map(str, each.rows))} ({source}): said {each.said}; found {each.found}")
    # An entry counts lowered hints, which is no place in the user's file.
    records = [{key: value for key, value in asdict(each).items() if key != "entry"} for each in misfits]
    return "\n".join(lines), records

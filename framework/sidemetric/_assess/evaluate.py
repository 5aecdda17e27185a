"""Did it help? Cross-validation by item, beside Euclidean distance."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from sidemetric._assess.estimates import CHANCE, LEARNED, RAW, STANDARDIZED, Observed, standard_errors
from sidemetric._assess.evaluation import Evaluation, Outcome, Score
from sidemetric._assess.fold import Fold
from sidemetric._assess.measures import AUC, Measure, measures_of, observe
from sidemetric._assess.narrow import caveat
from sidemetric._assess.reading import counted
from sidemetric._assess.refit import refits
from sidemetric._assess.splits import held_out_sets
from sidemetric._registry.choice import as_solver
from sidemetric._support.checks import whole_number
from sidemetric._support.errors import InputError
from sidemetric._terms.constraint import Constraint
from sidemetric._workflows.attributes import axis_names
from sidemetric._workflows.options import Options
from sidemetric._workflows.task import Task

# The nominal chance of claiming a gain that is not there, shared among all the scores.
_FALSE_CLAIMS = 0.025
_FEWEST_HINTS, _FEWEST_ON_A_SIDE, _FEWEST_ITEMS = 15, 5, 10


def evaluate(X: Any, constraints: Constraint | Iterable[Constraint], *, folds: int = 5, **options: Any) -> Evaluation:
    """Score the metric that `learn` would give on items that it has not seen, beside Euclidean distance.

    Parameters
    ----------
    X, constraints
        As for `learn`.
    folds : int
        The items are dealt into this many parts, and each is held out in turn. Where few hints lie wholly inside a
        part, the deal is repeated, up to four times.
    **options
        Those of `learn`.

    Returns
    -------
    Evaluation
        With `helped`, `verdict` and `scores`. It prints as a table.
    """
    return evaluate_task(Task.of(X, constraints, Options.of(options)), folds=folds)


def evaluate_task(task: Task, *, folds: int = 5) -> Evaluation:
    """`evaluate`, for a task."""
    folds = whole_number(folds, "folds", least=2)
    as_solver(task.options.solver)  # a wrong name is an error even if no fold can be fitted
    found = []
    for problem in _problems(task):
        hints, rng = problem.hints[0], np.random.default_rng(task.options.random_state)
        sources = counted(hints)
        seen: list[dict[Measure, list[Observed]]] = [{measure: [] for measure in measures_of(s)} for s in sources]
        stage = "evaluating" if hints.attribute is None else f"evaluating {hints.attribute}"
        for refit in refits(problem, held_out_sets(sources, len(task.rows), folds, rng), stage):
            fold = Fold(problem, refit, rng, rescaled=task.hints[0].attribute is not None)
            for source, parts in zip(sources, seen, strict=True):
                for measure, observed in observe(source, fold):
                    parts[measure].append(observed)
        entries = [(s.name, *entry) for s, parts in zip(sources, seen, strict=True) for entry in parts.items()]
        found.append((problem, entries))
    level = _FALSE_CLAIMS / sum(len(entries) for _, entries in found)
    scores, caveats = list[Score](), {}
    for problem, entries in found:
        attribute = problem.hints[0].attribute
        own, beat_chance = zip(*(_score(attribute, *entry, level=level) for entry in entries), strict=True)
        scores += own
        if text := caveat(problem, own, beat_chance):
            caveats[attribute] = text
    return Evaluation(tuple(scores), tuple(caveats.items()))


def _problems(task: Task) -> Iterator[Task]:
    """Each attribute as a task of its own, on the axes that `n_components` leaves it."""
    # The whole frame is fitted first, so that a bad cell is named by its row in X and not in some fold.
    rank, wanted = task.points.dimension, task.options.n_components
    axes = len(axis_names(task.hints, rank))
    if wanted is not None and wanted > axes:
        raise InputError(f"n_components is {wanted} but there are only {axes} axes; lower it")
    left = wanted or axes
    for hints in task.hints:
        if left > 0:
            problem = Task(task.rows, replace(task.options, n_components=wanted and left), [hints])
            problem.points = task.points
            yield problem
        left -= hints.dims or rank


def _score(
    attribute: str | None, constraint: str, measure: Measure, parts: list[Observed], *, level: float
) -> tuple[Score, bool]:
    """The score, and whether it beats chance beyond noise."""
    if not parts:
        return Score(attribute, constraint, measure.name, 0, "too few"), False
    seen = Observed.pooled(parts)
    count, items = len(np.unique(seen.ids[seen.ids >= 0])), len(np.unique(seen.rows[seen.ids >= 0].indices))
    if count < _FEWEST_HINTS or items < _FEWEST_ITEMS or (measure is AUC and _one_side_is_thin(seen)):
        return Score(attribute, constraint, measure.name, count, "too few"), False
    scores, influence = measure.estimate(seen)
    gains = measure.sign * (scores[LEARNED] - scores)
    errors = standard_errors(influence[LEARNED] - influence, seen.rows)
    # A win must be over every rival, but a loss may be to either baseline, so each gets half the allowance.
    quantiles = stdtrit(min(count, items) - 1, [1 - level, 1 - level / 2])
    to_win, to_lose = np.outer(quantiles, errors) + 1e-6 * np.abs(scores).max()
    best = RAW if gains[RAW] < gains[STANDARDIZED] else STANDARDIZED
    # Chance must be beaten too: merely evening out the distances lowers the error on pure noise.
    won = np.delete(gains > to_win, LEARNED).all()
    outcome: Outcome = "better" if won else "worse" if gains[best] < -to_lose[best] else "unclear"
    spread = standard_errors(influence[[LEARNED]], seen.rows)[0]
    numbers = *scores[[LEARNED, RAW, STANDARDIZED]], spread, gains[best], errors[best]
    return Score(attribute, constraint, measure.name, count, outcome, *map(float, numbers)), bool(
        gains[CHANCE] > to_win[CHANCE]
    )


def _one_side_is_thin(seen: Observed) -> bool:
    sides = (seen.ids[seen.truth == side] for side in (0, 1))
    return any(len(np.unique(ids[ids >= 0])) + (ids < 0).sum() < _FEWEST_ON_A_SIDE for ids in sides)

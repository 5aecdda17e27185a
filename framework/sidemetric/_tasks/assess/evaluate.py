"""Did it help? Cross-validation by item, beside Euclidean distance."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import stdtrit

from sidemetric._encode.encoded import EncodedRows
from sidemetric._encode.projection import Projection
from sidemetric._encode.space import Beside, Projected, Space
from sidemetric._hints.constraint import Constraint
from sidemetric._hints.estimates import CHANCE, LEARNED, RAW, STANDARDIZED, Observed, standard_errors
from sidemetric._hints.residuals import fitted_unit
from sidemetric._hints.scoring import AUC, Contest, Fold, Measure
from sidemetric._recipes.splits import held_out_sets
from sidemetric._solve.choice import as_solver
from sidemetric._support.checks import whole_number
from sidemetric._support.linalg import reciprocal
from sidemetric._tasks.assess.evaluation import Evaluation, Outcome, Score
from sidemetric._tasks.assess.narrow import caveat
from sidemetric._tasks.assess.refit import Refit, refits
from sidemetric._tasks.attributes import axis_names
from sidemetric._tasks.options import Options
from sidemetric._tasks.rounds import screened
from sidemetric._tasks.task import Data, Task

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
        The items are split into this many parts, and each is held out in turn. Where few hints lie wholly inside a
        part, the split is repeated, up to four times.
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
    task, found = screened(task), []
    search = task.rows.wide_sparse or (isinstance(task.rows, EncodedRows) and task.rows.beside is not None)
    for problem in _problems(task):
        hints, rng = problem.hints[0].counted(), np.random.default_rng(task.options.random_state)
        seen: list[dict[Measure, list[Observed]]] = [
            {measure: [] for measure in s.measures(search=search)} for s in hints.sources
        ]
        stage = "evaluating" if hints.attribute is None else f"evaluating {hints.attribute}"
        for refit in refits(problem, held_out_sets(hints, len(task.rows), folds, rng), stage):
            fold, unit = Fold(refit.held, rng), partial(fitted_unit, hints.within(~refit.held).losses)
            contest = Contest(fold, [refit.space, *_baselines(task, refit)], unit, task.hints[0].attribute is not None)
            for source, parts in zip(hints.sources, seen, strict=True):
                for measure, observed in (
                    each for test in source.tests(fold, search=search) for each in test.observe(contest)
                ):
                    parts[measure].append(observed)
        entries = [(s.name, *entry) for s, parts in zip(hints.sources, seen, strict=True) for entry in parts.items()]
        found.append((problem, entries))
    level = _FALSE_CLAIMS / sum(len(entries) for _, entries in found)
    scores, caveats = list[Score](), {}
    for problem, entries in found:
        attribute = problem.hints[0].attribute
        own, beat_chance = zip(*(_score(attribute, *entry, level=level) for entry in entries), strict=True)
        scores += own
        if text := caveat(problem, task.data.points.dimension, own, beat_chance):
            caveats[attribute] = text
    return Evaluation(tuple(scores), tuple(caveats.items()))


def _problems(task: Task) -> Iterator[Task]:
    """Each attribute as a task of its own, on the axes that `n_components` leaves it."""
    # The whole frame is fitted first, so that a bad cell is named by its row in X and not in some fold.
    rank, wanted = task.data.points.dimension, task.options.n_components
    if len(task.options.rounds) == 1:
        axis_names(task.hints, [rank] * len(task.hints), wanted)
    left = wanted or np.inf
    for hints in task.hints:
        if left > 0:
            yield Task(Data(task.rows, replace(task.options, n_components=wanted and int(left))), [hints])
        left -= hints.dims or rank


def _baselines(task: Task, refit: Refit) -> list[Space]:
    """Euclidean distance on the raw columns, and on the columns as the training rows standardise them.

    An encoded table has no raw distance, so both are its starting distance.
    """
    if isinstance(rows := refit.rows, EncodedRows):
        start = Projected(rows, np.asarray, rows.shape[1])
        return [start if rows.beside is None else Beside(start, rows.beside)] * 2
    if task.data.is_square:  # there are no columns, so both are the kernel's own distance
        projections = [task.data.points.frame.projection] * 2
    else:
        scales = np.ones_like(refit.model.spreads), reciprocal(refit.model.spreads)
        projections = [Projection(refit.model.means * (not rows.wide_sparse), scale) for scale in scales]
    return [Projected(task.rows, projection, projection.width) for projection in projections]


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

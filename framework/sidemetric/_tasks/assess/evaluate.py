"""Did it help? Cross-validation by item, beside Euclidean distance."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from sidemetric._convex.choice import as_solver
from sidemetric._hints.constraint import Constraint
from sidemetric._hints.estimates import CHANCE, LEARNED, RAW, STANDARDIZED, Observed, standard_errors
from sidemetric._hints.hints import Source
from sidemetric._hints.residuals import fitted_unit
from sidemetric._hints.scoring import AUC, Contest, Fold, Measure
from sidemetric._hints.selection import gains
from sidemetric._hints.splits import held_out_sets
from sidemetric._learn.attributes import axis_names
from sidemetric._learn.cleaning import require_taken, screened, without_copies
from sidemetric._learn.learner import Learner
from sidemetric._learn.options import Options
from sidemetric._learn.recipes import learners_of
from sidemetric._learn.task import Data, Task
from sidemetric._model.metric import Metric, model_of
from sidemetric._model.model import Model
from sidemetric._registry.plugin import name_of, spelling
from sidemetric._steps.chain import Chain
from sidemetric._steps.moments import means_and_spreads
from sidemetric._steps.projection import Projection
from sidemetric._steps.space import Space
from sidemetric._support.checks import whole_number
from sidemetric._support.errors import InputError
from sidemetric._support.linalg import reciprocal
from sidemetric._support.spelling import counting_once
from sidemetric._support.types import Floats, Mask
from sidemetric._support.wording import option
from sidemetric._tasks.assess.evaluation import Evaluation, choice
from sidemetric._tasks.assess.narrow import caveat
from sidemetric._tasks.assess.refit import Refit, refits, space_of, task_for
from sidemetric._tasks.assess.words import Outcome, Score
from sidemetric._tasks.assess.worst import axes_of

# The nominal chance of claiming a gain that is not there, shared among all the scores.
_FALSE_CLAIMS = 0.025
_FEWEST_HINTS, _FEWEST_ON_A_SIDE, _FEWEST_ITEMS = 15, 5, 10


def evaluate(
    X: Any,
    constraints: Constraint | Iterable[Constraint],
    *,
    folds: int = 5,
    against: str | Learner | None = None,
    metric: Metric | None = None,
    **options: Any,
) -> Evaluation:
    """Score the metric that `learn` would give on items that it has not seen, beside Euclidean distance.

    Parameters
    ----------
    X, constraints
        As for `learn`.
    folds : int
        The items are split into this many parts, and each is held out in turn. Where few hints lie wholly inside a
        part, the split is repeated, up to four times.
    against : str or Learner, optional
        Another formulation, such as "nonlinear", to score on the same folds. The result says which of the two to use.
    metric : Metric, optional
        Score this metric as it is, with no refit, on items that it was not learned from. The only option is `rows_by`.
    **options
        Those of `learn`. With a `prior`, that is the baseline to beat.

    Returns
    -------
    Evaluation
        With `helped`, `verdict` and `scores`. It prints as a table.

    Examples
    --------
    The label depends on one column of eight, so learning helps.

    >>> import numpy as np
    >>> import sidemetric as sm
    >>> from sidemetric_plugins import Labels
    >>> X = np.random.default_rng(0).normal(size=(200, 8))
    >>> sm.evaluate(X, Labels(X[:, 0] > 0)).helped
    True
    """
    if metric is not None:
        for name in {*options, *["against"] * (against is not None)} - {"rows_by", "progress"}:
            raise InputError(f"a metric is scored as it is, so it takes no {option(name)}; leave one of the two out")
        return _of_metric(
            model := model_of(metric, "metric"), task_for(model, X, constraints, options.get("rows_by", "auto")), folds
        )
    return evaluate_task(Task.of(X, constraints, Options.of(options)), folds=folds, against=against)


@counting_once()
def evaluate_task(
    task: Task, *, folds: int = 5, against: str | Learner | None = None, enough: float = np.inf
) -> Evaluation:
    """`evaluate`, for a task. No more folds are fitted once `enough` hints have been scored."""
    folds = whole_number(folds, "folds", least=2)
    as_solver(task.options.solver)  # a wrong name is an error even if no fold can be fitted
    rival = None if against is None else replace(task.options, formulation=against)
    for learner in learners_of(rival) if rival else ():
        for hints in task.hints:
            require_taken(learner, hints)
    task = without_copies(screened(task))  # a copy of a held-out row among the training rows would give it away
    found = [(problem, _observed(task, problem, folds, refits, enough)) for problem in _problems(task)]
    level = _FALSE_CLAIMS / sum(len(entries) for _, entries in found)
    scores, caveats = list[Score](), {}
    for problem, entries in found:
        own_scores = [_score(entry, level) for entry in entries]
        scores += own_scores
        if text := caveat(problem, task.data.points.dimension, own_scores):
            caveats[problem.hints[0].attribute] = text
    evaluation = Evaluation(tuple(scores), tuple(caveats.items()), _from_prior=task.options.prior is not None)
    if rival is None:
        return evaluation
    # The same seed gives the same folds and hints, so the two are compared hint by hint.
    other = Task(Data(task.data.features, rival), task.hints)
    theirs = [entry for problem in _problems(other) for entry in _observed(other, problem, folds, refits, enough)]
    ours = [entry for _, entries in found for entry in entries]
    names = [spelling(each.recipe) or name_of(each.recipe) for each in (task.options, rival)]
    leads = [_lead(a, b, level) for a, b, score in zip(ours, theirs, scores, strict=True) if score.outcome != "too few"]
    recommended, advice = choice(names[0], names[1], leads)
    against_scores = tuple(_score(entry, level) for entry in theirs)
    return replace(evaluation, against=against_scores, recommended=recommended, _contest=(names[0], names[1], advice))


def _of_metric(model: Model, task: Task, folds: int) -> Evaluation:
    """The scores of a fitted model. Folds still say which rows vote, and which the baselines are set up on."""
    if model.fingerprint and model.fingerprint.overlaps(task.data.features, task.hinted):
        raise InputError(
            "the metric was learned from many of these items, so their scores would flatter it; pass new items, or "
            "leave the metric out to learn it again on folds"
        )

    def as_it_is(problem: Task, held_out: Sequence[Mask], stage: str) -> Iterator[Refit]:
        space = space_of(model, problem, axes=axes_of(model, problem.hints[0]))
        return (Refit(held, model, problem.data.features, space) for held in held_out)

    folds, problems = whole_number(folds, "folds", least=2), [replace(task, hints=[hints]) for hints in task.hints]
    entries = [entry for problem in problems for entry in _observed(task, problem, folds, as_it_is)]
    return Evaluation(tuple(_score(entry, _FALSE_CLAIMS / len(entries)) for entry in entries))


@dataclass
class _Entry:
    """What the folds saw of one measure of one constraint."""

    attribute: str | None
    source: Source
    measure: Measure
    parts: list[Observed] = field(default_factory=list)
    guesses: list[Floats] = field(default_factory=list)


def _observed(
    task: Task,
    problem: Task,
    folds: int,
    metrics: Callable[[Task, Sequence[Mask], str], Iterator[Refit]],
    enough: float = np.inf,
) -> list[_Entry]:
    search = task.rows.wide_sparse
    hints, rng = problem.hints[0].counted(), np.random.default_rng(task.options.random_state)
    seen = [{m: _Entry(hints.attribute, s, m) for m in s.measures(search=search)} for s in hints.sources]
    stage = "evaluating" if hints.attribute is None else f"evaluating {hints.attribute}"
    for refit in metrics(problem, held_out_sets(hints, len(task.rows), folds, rng), stage):
        fold, unit = Fold(refit.held, rng), partial(fitted_unit, hints.within(~refit.held).losses)
        contest = Contest(fold, [refit.space, *_baselines(task, refit)], unit, task.hints[0].attribute is not None)
        for source, entries in zip(hints.sources, seen, strict=True):
            for test in source.tests(fold, search=search):
                for measure, observed in test.observe(contest):
                    entries[measure].parts.append(observed)
                    entries[measure].guesses += [] if (guessed := test.guessed()) is None else [guessed]
        if all(sum(np.sum(part.ids >= 0) for part in entry.parts) >= enough for own in seen for entry in own.values()):
            break
    return [entry for entries in seen for entry in entries.values()]


def _lead(own: _Entry, rival: _Entry, level: float) -> int:
    """1 if the first is better beyond noise, −1 if the rival is, and otherwise 0."""
    ours, theirs = (Observed.pooled(entry.parts) for entry in (own, rival))
    gain = gains(own.measure, replace(ours, values=np.vstack([ours.values[LEARNED], theirs.values[LEARNED]])))[1][1]
    return int(gain.least(2 * level) > 0) - int((-gain).least(2 * level) > 0)


def _problems(task: Task) -> Iterator[Task]:
    """Each attribute as a task of its own, on the axes that `n_components` leaves it."""
    # The whole frame is fitted first, so that a bad cell is named by its row in X and not in some fold.
    rank, wanted = task.data.points.dimension, task.options.n_components
    if len(task.options.rounds) == 1:
        axis_names(task.hints, [rank] * len(task.hints), wanted)
    left = wanted or np.inf
    for hints in task.hints:
        if left > 0:
            yield Task(Data(task.data.features, replace(task.options, n_components=wanted and int(left))), [hints])
        left -= hints.dims or rank


def _baselines(task: Task, refit: Refit) -> list[Space]:
    """Euclidean distance on the raw columns, and on the columns as the training rows standardise them.

    A table with categories, dates or text has no raw distance, so both are its starting distance. So they are a prior.
    """
    data, rows = task.data, refit.features.rows
    if data.options.prior is not None:
        return [space_of(model_of(data.options.prior), task)] * 2
    if data.is_square:  # there are no columns, so both are the kernel's own distance
        return [Chain((data.points.frame.projection,)).space(rows)] * 2
    weights = np.sqrt(data.block_weights[refit.features.encoding.blocks])
    if not data.features.encoding.is_linear:
        return [Chain((Projection(0 * weights, weights),)).space(rows)] * 2
    means, spreads = means_and_spreads(rows.select(np.flatnonzero(~refit.held)))
    steps = [
        Projection(means * (not rows.wide_sparse), scale)
        for scale in (np.ones_like(means), weights * reciprocal(spreads))
    ]
    return [Chain((step,)).space(rows) for step in steps]


def _score(entry: _Entry, level: float) -> Score:
    measure, parts, source = entry.measure, entry.parts, entry.source
    score = partial(Score, entry.attribute, source.name, measure.name, heading=source.given[0] if source.given else "")
    if not parts:
        return score(0, "too few")
    seen = Observed.pooled(parts)
    count, items = len(np.unique(seen.ids[seen.ids >= 0])), len(np.unique(seen.rows[seen.ids >= 0].indices))
    if count < _FEWEST_HINTS or items < _FEWEST_ITEMS or (measure is AUC and _one_side_is_thin(seen)):
        return score(count, "too few")
    scores, over = gains(measure, seen, min(count, items))
    best = min(over[RAW], over[STANDARDIZED], key=lambda gain: gain.mean)
    # Chance must be beaten too: merely evening out the distances lowers the error on pure noise.
    won = [over[rival].least(level) > 0 for rival in (RAW, STANDARDIZED, CHANCE)]
    # A win must be over every rival, but a loss may be to either baseline, so each gets half the allowance.
    outcome: Outcome = "better" if all(won) else "worse" if (-best).least(level / 2) > 0 else "unclear"
    spread = standard_errors(measure.estimate(seen)[1][[LEARNED]], seen.rows)[0]
    trivial = np.average(np.concatenate(entry.guesses), weights=seen.weights) if entry.guesses else np.nan
    numbers = np.array([*scores[[LEARNED, RAW, STANDARDIZED]], spread, best.mean, best.error, trivial, scores[CHANCE]])
    return replace(score(count, outcome, *numbers.tolist()), beats_chance=won[-1])


def _one_side_is_thin(seen: Observed) -> bool:
    sides = (seen.ids[seen.truth == side] for side in (0, 1))
    return any(len(np.unique(ids[ids >= 0])) + (ids < 0).sum() < _FEWEST_ON_A_SIDE for ids in sides)

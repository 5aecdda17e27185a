"""From a task to a Metric: running its recipe on each attribute's hints, and putting the results together."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from sidemetric._convex.choice import as_solver
from sidemetric._convex.problem import Problem
from sidemetric._hints.hints import Hints
from sidemetric._learn.attributes import axis_names, joined_axes, rising
from sidemetric._learn.cleaning import screened
from sidemetric._learn.recipes import run_rounds, unlearned
from sidemetric._learn.results import Fitted, merged
from sidemetric._learn.task import Data, Task
from sidemetric._learn.text import Weighing, weighing, with_sparse_blocks
from sidemetric._learn.unseen import with_unseen
from sidemetric._model.fingerprint import Fingerprint
from sidemetric._model.metric import Metric
from sidemetric._model.model import Model
from sidemetric._model.moves import BlockMoves, mean_moves
from sidemetric._model.report import NO_LEARNING, Report
from sidemetric._model.strangers import profile_of
from sidemetric._registry.plugin import name_of
from sidemetric._registry.registry import name_or_instance
from sidemetric._steps.chain import Chain
from sidemetric._steps.points import Points
from sidemetric._steps.projection import Projection
from sidemetric._support.errors import FallbackWarning, InputError, warn
from sidemetric._support.wording import option

# A frame that keeps less of a sparse matrix's variance than this deserves a warning.
_ENOUGH_KEPT = 0.8


def fit(task: Task, *, on_fold: bool = False, helps: bool | None = None) -> Metric:
    """Learn a task's Metric.

    A fit `on_fold` is quiet, since its warnings would repeat, and has fewer axes if the fold has fewer directions.
    Where it is known whether learning `helps` beside text, the text is not weighed to find that out.
    """
    started, given = time.perf_counter(), task
    as_solver(task.options.solver)  # so that a wrong name is an error even if no problem is posed
    task = screened(replace(task, data=replace(task.data, quiet=True)) if on_fold else task)
    data, problems, options = task.data, task.hints, task.options
    wanted = options.rounds[-1].n_components
    encoding, learns, factors = data.features.encoding, bool(problems[0].sources), None
    # Unless the user limits the axes, new levels and text get axes beside the learned ones.
    keeps_all = not encoding.is_linear and wanted is None and problems[0].attribute is None
    keeps_text = keeps_all and encoding.dense_width < encoding.width
    if helps is not None:
        learns = helps
    elif keeps_text and learns and options.prior is None:  # then the hints must beat the text as well
        factors = weighing(data, problems[0])
        learns = factors is not None or options.shrinkage != "auto" or "shrinkage" not in options.recipe.features
    if len(options.rounds) == 1 and learns and not on_fold:  # a mistake in the axes should not wait for the fit
        axis_names(problems, [data.points.dimension] * len(problems), wanted)
    answers = [(run_rounds if learns else unlearned)(data, hints, options) for hints in problems]
    if factors is not None and answers[0].report.shrinkage >= NO_LEARNING:  # but the text was weighed
        answers = [replace(answers[0], report=replace(answers[0].report, shrinkage=1.0, recipe="weighed text"))]
    for hints, answer in () if on_fold else zip(problems, answers, strict=True):
        _warn_of(data, hints, answer.report)

    ranks = [answer.chain.width for answer in answers]
    if on_fold:
        problems = [
            replace(own, dims=own.dims and min(own.dims, rank)) for own, rank in zip(problems, ranks, strict=True)
        ]
    names = axis_names(problems, ranks, None if on_fold else wanted)[:wanted]
    chain = (
        answers[0].in_units
        if problems[0].attribute is None
        else joined_axes(data, problems, [a.chain for a in answers])
    )
    report = _report(task, answers, cut=len(names) < chain.width)
    chain = _centred(data.earlier.then(chain).first(wanted), given.data)
    if problems[0].attribute is not None and not on_fold:
        chain = rising(chain, given, [own.dims or rank for own, rank in zip(problems, ranks, strict=True)])
    moves = BlockMoves(chain, data.features)
    if keeps_all and options.prior is None and options.kernel is None:
        chain = with_unseen(chain, data.features, moves)
        names = axis_names(problems, [chain.width], None)
    if keeps_text:
        chain = with_sparse_blocks(data, problems[0], chain, factors or Weighing())

    settled = {"encode": data.features.settled} if task.data.overridden or not encoding.is_plain else {}
    report = replace(report, seconds=time.perf_counter() - started, options=report.options | settled)
    model = Model(
        encoding, chain, tuple(names), report, options=options.as_dict("solver", "rows_by", "progress") | settled
    )
    if on_fold:
        return Metric(model)
    own = (
        given.data.features
        if encoding.is_linear or data.features is given.data.features
        else model.open(given.data.features)
    )
    return Metric(
        replace(
            model,
            weights=mean_moves(chain, data.features, None if keeps_text else moves),
            fingerprint=Fingerprint.of(own, given.hinted),
            profile=profile_of(own),
        )
    )


def last_problem(data: Data, hints: Hints) -> tuple[Problem, Points]:
    """The last problem that the recipe poses, and the points that it is on. Earlier ones are solved on the way."""
    posed: list[tuple[Problem, Points]] = []
    answer = run_rounds(replace(data, posed=posed), hints, data.options)
    if not posed:
        raise InputError(
            f"the formulation {name_of(data.options.recipe)!r} poses no problem here, so there is nothing for a solver "
            f"to take; use one that does, such as {option('formulation', 'regularized')}"
        )
    _warn_of(data, hints, answer.report)
    return posed[-1]


def _warn_of(data: Data, hints: Hints, report: Report) -> None:
    options = data.options
    if (
        hints.sources
        and report.shrinkage >= NO_LEARNING
        and options.shrinkage == "auto"
        and name_of(options.recipe) != "start"
    ):
        start = "the starting distance" if options.prior is None else "the prior"
        cure = f"; or to follow them anyway, pass {option('shrinkage', 0.1)}" * ("shrinkage" in options.recipe.features)
        warn(
            f"{hints.where}nothing was learned: on held-out items the hints did not improve on {start}, so the metric "
            f"is just that. Check the hints or add more{cure}",
            FallbackWarning,
        )
    reduced = hints.sources or options.n_components
    if (
        reduced
        and data.rows.wide_sparse
        and not data.round.kernel_params
        and (frame := data.points.frame).kept < _ENOUGH_KEPT
    ):
        warn(
            f"the {data.rows.shape[1]:,} sparse columns are reduced to {frame.projection.width} directions, which keep "
            f"only {frame.kept:.0%} of their variance, so rare words and exact matches are lost; pass "
            f"{option('structure', 'columns')} to keep them all, or pass the text itself in a table"
        )


def _centred(chain: Chain, given: Data) -> Chain:
    """A linear map, centred on the mean of the user's own rows, even where the fit was on cleaned ones."""
    step = chain.steps[0]
    if not given.features.encoding.is_linear or chain.loadings is None or not isinstance(step, Projection):
        return chain
    moves = step.offset is None and step.center.any() and given.options.prior is None
    return Chain((replace(step, center=given.features.moments[0]), *chain.steps[1:])) if moves else chain


def _report(task: Task, answers: list[Fitted], *, cut: bool) -> Report:
    report = answers[0].report
    if task.hints[0].attribute is not None:
        parts: dict[str, Report] = {}
        for hints, answer in zip(task.hints, answers, strict=True):
            name, is_cut = hints.attribute or "other", (hints.dims or np.inf) < answer.chain.width
            parts[name if name not in parts else f"{name} constraints"] = replace(answer.report, truncated=is_cut)
        # Where tuning chose other settings for each, the learner that offers them all stands for them.
        asked: dict[str, Any] = task.options.as_dict() | {"formulation": name_or_instance(task.data.round.recipe)}
        report = replace(
            merged(list(parts.values()), asked),
            objective=sum(part.objective for part in parts.values()),
            shrinkage=max(part.shrinkage for part in parts.values()),
            parts=parts,
        )
    return replace(
        report,
        constant_columns=_constant_columns(task.data),
        truncated=cut or any(part.truncated for part in report.parts.values()),
    )


def _constant_columns(data: Data) -> tuple[str | int, ...]:
    encoding = data.features.encoding
    if data.is_square or data.options.prior or (data.rows.is_sparse and data.round.structure == "columns"):
        return ()
    varying = np.bincount(encoding.blocks, data.features.moments[1]) @ encoding.sources > 0
    return tuple(encoding.names(encoding.used[~varying[encoding.used]]))

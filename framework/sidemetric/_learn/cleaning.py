"""Checking a task before it is fitted, and keeping wild cells and copied rows from swaying the fit."""

from dataclasses import replace
from functools import partial

import numpy as np

from sidemetric._data.rows import Rows, column_name
from sidemetric._hints.conflicts import warn_of_conflicts, warn_of_reversal
from sidemetric._hints.hints import Hints
from sidemetric._hints.positions import shown
from sidemetric._hints.residuals import Residuals
from sidemetric._hints.term import Term
from sidemetric._learn.learner import HINT_KINDS, Learner
from sidemetric._learn.outliers import without_outliers
from sidemetric._learn.recipes import learners_of
from sidemetric._learn.task import Task
from sidemetric._registry.plugin import name_of
from sidemetric._steps.copies import coincidences, first_of, kinds_of_items, row_tags
from sidemetric._steps.features import Features
from sidemetric._steps.wild import Wild
from sidemetric._support.errors import InputError, counted, warn
from sidemetric._support.types import Ints, Mask
from sidemetric._support.wording import cell_text, option

_MOST_NAMED = 5
# Equal rows are separate items if a row has over this chance of a twin, or if over this share of twins differ in class.
_BY_CHANCE, _AT_ODDS = 0.01, 0.2


def screened(task: Task) -> Task:
    """The task once its items and hints are checked, without what its first learner wants to be spared."""
    if task.data.features.encoding.embeddings and not any(own.losses or own.attribute for own in task.hints):
        task = replace(task, data=replace(task.data, options=task.options.of_member({}, embeddings=True)))
    learners, quiet = learners_of(task.options), task.data.quiet
    for hints in task.hints:
        for learner in learners:
            require_taken(learner, hints)
    spared, kept = "outliers" in learners[0].features, []
    mend = spared and task.options.shrinkage == "auto"
    task = _without_wild_cells(task, mend=mend)
    for hints in task.hints:
        if not quiet and task.data.features.moments[1].any():  # if no column varies, an error soon says so
            warn_of_conflicts(hints, task.rows)
        if hints.losses and not quiet:
            warn_of_reversal(hints, task.data.points)
        messages: list[str] = []
        if spared and hints.losses:
            hints, messages = without_outliers(hints, task.data.points, task.data.setup, task.rows)
        for message in () if quiet else messages:
            warn(message)
        kept.append(hints)
    return without_copies(replace(task, hints=kept)) if mend else replace(task, hints=kept)


def require_taken(learner: Learner, hints: Hints) -> None:
    """Refuse hints of a kind that the learner would pass over."""
    for source in hints.counted().sources:
        for kind in sorted({term.kind for term in source.terms} - learner.features):
            takes = "; ".join(words for each, words in HINT_KINDS.items() if each in learner.features)
            raise InputError(
                f"{hints.where}{source.name}: the formulation {name_of(learner)!r} cannot learn from "
                f"{HINT_KINDS[kind]}, only from: {takes}. Leave those out, or use "
                f"{option('formulation', 'regularized')}"
            )


def _without_wild_cells(task: Task, *, mend: bool) -> Task:
    """Name the wild cells. To `mend` them is to learn as if they were ordinary, and without their rows' distances."""
    features, rows = task.data.features, task.rows
    found = [] if task.data.is_square else features.wild()
    found = [wild for wild in found if not any(_vouched_for(wild, t) for hints in task.hints for t in hints.losses)]
    if found and not task.data.quiet:
        warn(_warning(found, features.encoding.columns, rows, mend))
    if not (found and mend):
        return task
    sound = np.ones(len(rows), dtype=bool)
    sound[np.concatenate([wild.rows for wild in found])] = False
    return Task(task.data.on(features.tamed(found)), [hints.map(partial(_trusted, sound)) for hints in task.hints])


def _vouched_for(wild: Wild, term: Residuals) -> bool:
    """Whether known distances say that the rows really are far out."""
    theirs = abs(term.matrix) @ np.isin(term.pairs, wild.rows).any(axis=1) > 0
    far, usual = (np.abs(term.target[term.plain & which]) for which in (theirs, ~theirs))
    return bool(len(far) and len(usual) and np.median(far) > 9 * np.median(usual))


def _trusted(sound: Mask, term: Term) -> Term:
    """A distance is exact, so one from a row with a made-up cell would mislead, if there are enough without it."""
    if term.in_units and 2 * term.weights @ (kept := term.within(sound)) > term.total_weight:
        return replace(term, weights=term.weights * kept)
    return term


def _warning(found: list[Wild], names: tuple[str, ...] | None, rows: Rows, mend: bool) -> str:
    labels, cells = range(len(rows)) if rows.index is None else rows.index, []
    for wild in found[:_MOST_NAMED]:
        more = f" and {counted(len(wild.rows) - 1, 'more row')}" if len(wild.rows) > 1 else ""
        cell = f"{cell_text(wild.values[0])} in column {column_name(names, wild.column)!r}"
        cells.append(f"{cell}, row {shown(labels[wild.rows[0]])}{more}")
    cells += [f"and {len(found) - _MOST_NAMED:,} more such values"] * (len(found) > _MOST_NAMED)
    effect = "The fit is not swayed by them" if mend else "They inflate their columns' spread, which sways this fit"
    return f"far from the rest of the column: {'; '.join(cells)}. {effect}; correct any that are slips or mean unknown"


def without_copies(task: Task) -> Task:
    """The task with one of each set of equal rows that are in the same groups, and one of each hint on them."""
    if task.data.is_square or (equal := kinds_of_items(task.data.features)) is None:
        return task
    said = [equal.astype(float)]
    for term in (term for hints in task.hints for term in hints.terms):
        if grouping := term.grouping():
            said.append(np.full(len(equal), np.nan))
            said[-1][grouping[0]] = grouping[1] if (values := term.outcome()) is None else values
    first, everyone = first_of(row_tags(np.column_stack(said))), np.arange(len(equal))
    if _is_coarse(task.data.features, equal, np.column_stack(said)):
        first = _thinned_evenly(first)
    kept = first == everyone
    if kept.all() or np.count_nonzero(equal == everyone) < 2:
        return task
    position = (np.cumsum(kept) - 1)[first]
    merged = [hints.map(lambda term: term.merged(position)) for hints in task.hints]
    if not all(map(_intact, task.hints, merged)):
        return task
    return Task(task.data.on(task.data.features.select(np.flatnonzero(kept), refit=task.options.prior is None)), merged)


def _is_coarse(features: Features, equal: Ints, said: np.ndarray) -> bool:
    """Whether rows are equal by chance, as in a table of a few categories. How often one occurs then matters."""
    at_odds = (np.abs(said - said[equal]) > 0).any(axis=1)
    twins = np.count_nonzero(np.bincount(equal) > 1)
    return (
        len(np.unique(equal[at_odds])) > max(2, _AT_ODDS * twins)
        or coincidences(features, np.unique(equal)) > _BY_CHANCE
    )


def _thinned_evenly(first: Ints) -> Ints:
    """Each row's stand-in, once a repetition of the whole table is undone."""
    times, order = np.gcd.reduce(np.bincount(first)), np.argsort(first, kind="stable")
    result = np.empty_like(first)
    result[order] = np.repeat(order[::times], times)
    return result


def _intact(before: Hints, after: Hints) -> bool:
    """Whether the hints say more than that equal rows are alike."""
    return all(new.total_weight > 0 or not old.total_weight for old, new in zip(before.terms, after.terms, strict=True))

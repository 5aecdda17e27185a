"""Same or different? Turning distances into probabilities, on pairs that the metric has not seen."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sidemetric._hints.constraint import Constraint
from sidemetric._hints.hints import Hints
from sidemetric._hints.positions import pair_codes
from sidemetric._hints.scoring import Fold
from sidemetric._hints.splits import held_out_sets
from sidemetric._learn.task import Task
from sidemetric._model.metric import Metric, model_of
from sidemetric._model.model import Model
from sidemetric._model.report import is_unlearned
from sidemetric._steps.chain import Branches, Chain
from sidemetric._steps.space import Space
from sidemetric._support.blocks import one_blas_thread
from sidemetric._support.checks import finite_number, whole_number
from sidemetric._support.errors import InputError, listed
from sidemetric._support.sampling import MOST_HINTS
from sidemetric._support.spelling import counting_once
from sidemetric._support.types import Floats, Mask
from sidemetric._support.wording import option
from sidemetric._tasks.assess.curve import fitted_curve
from sidemetric._tasks.assess.refit import as_fitted, refits, space_of, task_for
from sidemetric._tasks.assess.tails import background, unmentioned

#: The model's note of how the threshold sorted the held-out pairs. "near" and "far" each count the matches and the
#: non-matches on that side. "precision" is the share of matches on the near side where they have the base "rate".
HELD_OUT_PAIRS = "held_out_pairs"

_FEWEST_ON_A_SIDE = 10
# At any base rate, other pairs weigh this much beside hinted non-matches, so that the curve falls beyond the hints.
_LEAST_BACKGROUND = 0.25


@counting_once()
def calibrate(
    metric: Metric,
    X: Any,
    constraints: Constraint | Iterable[Constraint],
    *,
    base_rate: float | None = None,
    refit: bool | None = None,
    folds: int = 10,
    rows_by: str = "auto",
) -> Metric:
    """A copy of the metric with a `threshold` and a `match_probability`. Its distances are unchanged.

    The probabilities hold for pairs that are drawn as the hints were, or at random with `base_rate`. They do not hold
    for nearest neighbours, of which far more are look-alikes. To find duplicates, use `match`.

    Parameters
    ----------
    metric : Metric
    X, constraints, rows_by
        As for `learn`: those that the metric was fitted on, or fresh items. They must give both matches and
        non-matches, as labels or similar and dissimilar pairs do.
    base_rate : float, optional
        The share of matches among the pairs that you will ask about. The default is their share among the hints;
        for labels, among all pairs of labelled items.
    refit : bool, optional
        Whether the metric has seen these items, so that it must be learned again with each fold held out. By default
        it is, if many of the hinted items were among its training items, which it knows by a fingerprint.
    folds : int
        The number of folds for that.

    Returns
    -------
    Metric

    Examples
    --------
    >>> import numpy as np
    >>> import sidemetric as sm
    >>> from sidemetric_plugins import Labels
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> labels = Labels(X[:, 0] > 0)
    >>> metric = sm.calibrate(sm.learn(X, labels), X, labels)
    >>> (metric.distance([[1, 0, 0], [1, 0, 0]], [[1.1, 0, 0], [-2, 0, 0]]) < metric.threshold).tolist()
    [True, False]
    """
    model, folds = model_of(metric, "metric"), whole_number(folds, "folds", least=2)
    task = task_for(model, X, constraints, rows_by)
    if base_rate is not None and finite_number(base_rate, option("base_rate")) >= 1:
        raise InputError(f"{option('base_rate')} is {base_rate!r}; use a share between 0 and 1")
    if refit not in (None, True, False):
        raise InputError(f"refit is {refit!r}; use True, False or None")
    hints = _matching_hints(task)
    matches, others = (
        sum(term.total_weight for term in hints.scatters if term.pulls == pulls) for pulls in (True, False)
    )
    if not matches or not others:
        raise InputError(
            f"calibration needs matches and non-matches, and the constraints give no {'non-' * bool(matches)}matches; "
            "add labels, or both similar and dissimilar pairs"
        )
    rng = np.random.default_rng(task.options.random_state)
    if refit or (refit is None and model.fingerprint and model.fingerprint.overlaps(task.data.features, task.hinted)):
        held_out = held_out_sets(hints, len(task.rows), folds, rng, whole_classes=True)
        views = _refitted(model, task, held_out)
    else:
        views = iter([(np.ones(len(task.rows), dtype=bool), space_of(model, task), 1.0)])

    # Classes name every non-match. Listed ones may be near misses, which say nothing of other pairs.
    listed_only = all(term.pulls or term.grouping() is None for term in hints.scatters)
    found, unnamed, drawing = [np.empty((0, 5))], [np.empty((0, 2))], np.random.default_rng(task.options.random_state)
    for held, space, factor in views:
        fold = Fold(held, rng, most=1 + int(MOST_HINTS * held.mean() ** 0.5))
        found += [pairs * [np.sqrt(factor), 1, 1, 1, 1] for pairs in _held_pairs(hints, fold, space, drawing)]
        if listed_only:
            unnamed.append(np.column_stack(unmentioned(space, held, hints.scatters, drawing)) * [np.sqrt(factor), 1])
    distances, match, weights, tallies = _weighed(np.concatenate(found))
    share, (far, counts) = matches / (matches + others), np.concatenate(unnamed).T
    rate = base_rate or share
    if (rest := background((far, counts), distances, match, weights)) is not None:
        # There stay as many hinted non-matches for each match. Other pairs are what makes matches any rarer.
        more = max((1 / rate - 1) / (1 / share - 1) - 1, _LEAST_BACKGROUND)
        rate = 1 / (1 + (1 / max(rate, share) - 1) * (1 + more))
        weights = np.append(weights, more * weights[~match].sum() * rest[1])
        distances, match = np.append(distances, rest[0]), np.append(match, np.zeros(len(rest[0]), dtype=bool))
    with one_blas_thread():  # whose threads only wait on each other, over so few columns
        curve = fitted_curve(distances, match, weights, rate)
    near, hinted = distances < curve.threshold, slice(len(tallies))
    right, wrong = (np.average(near[side], weights=weights[side]) for side in (match, ~match))
    tally = {
        name: [round(tallies[(side & kind)[hinted]].sum()) for kind in (match, ~match)]
        for name, side in {"near": near, "far": ~near}.items()
    }
    precision = float(rate * right / (rate * right + (1 - rate) * wrong or 1))
    note = {**tally, "rate": float(base_rate or share), "precision": precision}
    return Metric(replace(model, calibration=curve, notes={**model.notes, HELD_OUT_PAIRS: note}))


def _held_pairs(hints: Hints, fold: Fold, space: Space, rng: np.random.Generator) -> Iterator[Floats]:
    """For each term, rows of a distance, whether it is a match, its weight, its pair's code, and how many it shows."""
    for term in hints.scatters:
        if not (total := (own := term.only(fold.scored(term))).total_weight):
            continue
        drawn = term.held_pairs(fold)[1]
        if term.pulls or term.grouping() is None or len(drawn) >= total:
            distances, weights = np.sqrt(space.squared(drawn.pairs)), drawn.weights
            codes, shown = pair_codes(drawn.pairs, len(fold.held)), np.ones(len(drawn))
        else:
            distances, shown = unmentioned(space, np.isin(np.arange(len(fold.held)), own.rows()), [own], rng)
            weights, codes = shown, -1 - rng.integers(2**52, size=len(shown))
        yield np.column_stack(
            [distances, np.full(len(shown), term.pulls), total * weights / weights.sum(), codes, shown]
        )


def _weighed(pairs: Floats) -> tuple[Floats, Mask, Floats, Floats]:
    """Their distances, whether each is a match, their weights, and how many distinct pairs each stands for.

    The weights of a side add up to its distinct pairs.
    """
    distances, match, weights, codes, shown = pairs.T
    for side, name in enumerate(("non-matches", "matches")):
        own = np.flatnonzero(match == side)
        _, which, times = np.unique(codes[own], return_inverse=True, return_counts=True)
        if len(times) < _FEWEST_ON_A_SIDE:
            raise InputError(
                f"only {len(times)} {name} lie among items that the metric has not seen, and calibration needs "
                f"{_FEWEST_ON_A_SIDE}; add more hints"
            )
        weights[own] /= times[which]
        shown[own] /= times[which]
        weights[own] *= shown[own].sum() / weights[own].sum()
    return distances, match == 1, weights, shown


def _matching_hints(task: Task) -> Hints:
    """The hints that say what a match is: those outside any attribute, or those of the only attribute."""
    if len(task.hints) > 1 and task.hints[-1].attribute is not None:
        raise InputError(
            f"a pair can match in one of the attributes {listed(repr(h.attribute) for h in task.hints)} and not in "
            "another; add labels or pairs beside them that say what a match is, or learn a metric for one attribute"
        )
    return task.hints[-1].counted()


def _refitted(model: Model, task: Task, held_out: Sequence[Mask]) -> Iterator[tuple[Mask, Space, float]]:
    """Each fold's held-out rows, its metric, and the factor that puts its squared distances on the final scale."""
    attributes = [hints.attribute for hints in task.hints if hints.attribute is not None]
    parts = list(model.report.parts)
    if attributes != parts[: len(attributes)] or (parts and len(parts) != len(task.hints)):
        raise InputError(
            "the metric was fitted on these items with other attributes, so it cannot be learned again by folds; "
            "pass the constraints that it was fitted on, or calibrate on fresh items"
        )
    # Like for like: each metric's spread is taken on its own training items.
    spread = model.branches[0].space(task.rows).mean_squared(np.ones(len(task.rows), dtype=bool))
    # Text keeps its weights in every fold, for another share would move every match.
    has_text = len(model.branches) > 1
    helps = not is_unlearned(model.report) if has_text and model.options.get("prior") is None else None
    for fold in refits(as_fitted(model, task), held_out, "calibrating", helps=helps):
        if has_text:
            dense = fold.model.branches[0]
            dense = dense.times(np.sqrt(spread / dense.space(fold.features.rows).mean_squared(~fold.held)))
            yield fold.held, Chain((Branches((dense, model.branches[1])),)).space(fold.features.rows), 1.0
        else:
            yield fold.held, fold.space, spread / fold.space.mean_squared(~fold.held)

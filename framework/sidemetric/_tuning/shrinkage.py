"""Choosing the shrinkage."""

import numpy as np

from sidemetric._frame.points import Points
from sidemetric._support.types import Progress
from sidemetric._terms.hints import Hints
from sidemetric._tuning.prior import NO_LEARNING, prior_shrinkage
from sidemetric._tuning.stretch import Stretched, stretched
from sidemetric._tuning.trials import Trials, has_units

_STAGE = "choosing shrinkage"
_FEWEST_SCORED = 12
_LEAST = 1e-6
# Multiples of the prior. Infinity is the starting distance.
_AROUND_PRIOR = (np.inf, 25, 5, 1, 1 / 25)
_PATH = (np.inf, *(4.0 ** np.arange(4, -9, -1)))


def choose_shrinkage(
    hints: Hints, points: Points, seed: int, tell: Progress, *, standardised: bool
) -> tuple[Stretched, float]:
    """The automatic form of the hints, and the shrinkage to pose it at."""
    prior = prior_shrinkage(hints, points.dimension, standardised=standardised)
    trials = Trials(hints, points, seed, standardised=standardised)
    multiple = 1.0
    if trials.count >= _FEWEST_SCORED:
        multiple = _best_on_path(trials, tell) if has_units(hints) else _prior_unless_refuted(trials, tell)
    return stretched(hints, points, prior, seed), float(np.clip(multiple * prior, _LEAST, NO_LEARNING))


def _prior_unless_refuted(trials: Trials, tell: Progress) -> float:
    """Held-out pairs are a noisy guide to neighbour accuracy, and a worse one than the prior, so they only veto it."""
    scores = {}
    for multiple in _AROUND_PRIOR:
        scores[multiple] = trials.scores(multiple)
        tell(_STAGE, len(scores), len(_AROUND_PRIOR))
    means = {multiple: trials.mean(values) for multiple, values in scores.items()}

    def beats(a: float, b: float, errors: float) -> bool:
        return means[a] - means[b] > errors * trials.error(scores[a] - scores[b])

    best, least = max(means, key=means.__getitem__), _AROUND_PRIOR[-1]
    if means[best] <= 1.5 * trials.error(scores[best]):  # no metric does better than chance on these hints
        return np.inf
    if beats(least, 1, 3) and means[least] > means[1] + 0.05:
        return least
    best = max(_AROUND_PRIOR[:-1], key=means.__getitem__)
    return next(multiple for multiple in _AROUND_PRIOR[-2::-1] if not beats(best, multiple, 1))


def _best_on_path(trials: Trials, tell: Progress) -> float:
    """For known distances the held-out error is the goal itself: the most shrinkage within noise of its least."""
    scores = {}
    best, idle = np.inf, 0
    for multiple in _PATH:
        scores[multiple] = trials.scores(multiple)
        tell(_STAGE, len(scores), None)
        before, now = 1 - trials.mean(scores[best]), 1 - trials.mean(scores[multiple])
        best = multiple if now < before else best
        idle = 0 if now < 0.98 * before else idle + 1
        # Far above the prior the path is flat, so it is followed past there before a lull ends it.
        if now > 1.05 * before or (idle >= 2 and multiple < 1):
            break
    tell(_STAGE, len(scores), len(scores))
    return next(m for m, s in scores.items() if trials.mean(scores[best] - s) <= trials.error(scores[best] - s) / 2)

"""Choosing the shrinkage."""

import numpy as np

from sidemetric._frame.points import Points
from sidemetric._problem.formulations import NO_LEARNING
from sidemetric._support.types import Progress
from sidemetric._terms.hints import Hints
from sidemetric._tuning.setting import Setting
from sidemetric._tuning.stretch import Stretched, stretched
from sidemetric._tuning.trials import Trials, has_units

_STAGE = "choosing shrinkage"
_FEWEST_SCORED = 12
_LEAST = 1e-9
# Multiples of the prior. Infinity is the starting distance.
_AROUND_PRIOR = (np.inf, 25, 5, 1, 1 / 25)
_PATH = (np.inf, *(4.0 ** np.arange(2, -15, -1)))
# Held-out items resemble the training items more than future ones will, so a gain under 10% in squared error (5% in
# distance) is not worth moving further from the starting distance.
_NEARLY = 0.1


def choose_shrinkage(hints: Hints, points: Points, setting: Setting, tell: Progress) -> tuple[Stretched, float]:
    """The automatic form of the hints, and the shrinkage to pose it at."""
    form, trials, multiple = stretched(hints, points, setting), Trials(hints, points, setting), 1.0
    if trials.count >= _FEWEST_SCORED and has_units(hints):
        # Columns in very different units come in one by one, with lulls between. Waiting is cheap where they are few.
        multiple = _best_on_path(trials, tell, patience=4 if points.dimension <= 64 else 1)
    elif trials.count >= _FEWEST_SCORED:
        multiple = _prior_unless_refuted(trials, tell)
    return form, float(np.clip(multiple * form.prior, _LEAST, NO_LEARNING))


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
    # Does any metric beat chance? More hints are trusted further by the prior, so they must show it more clearly.
    if means[best] <= min(3, np.sqrt(trials.count) / 7) * trials.error(scores[best]):
        return np.inf
    if beats(least, 1, 3) and means[least] > means[1] + 0.05:
        return least
    best = max(_AROUND_PRIOR[:-1], key=means.__getitem__)
    return next(multiple for multiple in _AROUND_PRIOR[-2::-1] if not beats(best, multiple, 1))


def _best_on_path(trials: Trials, tell: Progress, patience: int) -> float:
    """For known distances, held-out error is the goal itself: take the most shrinkage that nearly minimises it."""
    errors: dict[float, float] = {}
    least, idle = np.inf, 0
    for multiple in _PATH:
        errors[multiple] = error = 1 - trials.mean(trials.scores(multiple))
        tell(_STAGE, len(errors), None)
        # Above the prior the path is flat, so a lull there says nothing.
        idle = 0 if error < 0.96 * least or multiple > 1 / 8 else idle + 1
        least = min(least, error)
        if idle >= patience or error > (1 + _NEARLY) * least:
            break
    tell(_STAGE, len(errors), len(errors))
    return next(multiple for multiple, error in errors.items() if error <= (1 + _NEARLY) * least + 1e-12)

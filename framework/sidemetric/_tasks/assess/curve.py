"""Fitting the curve from distance to probability."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from sidemetric._model.calibration import BrokenLine, Calibration, PowerCurve
from sidemetric._support.errors import warn
from sidemetric._support.types import Floats, Mask

# Gaussian differences give log-odds that are linear in d², and heavier tails a lower power. Ties go to the first.
_POWERS = (1.0, 2.0, 0.5)
_FLATTEST = 1e-6
# The broken line must gain this much log-likelihood. Each drop is expected to differ from the curve's by itself and 1.
_CLEAR_GAIN, _LEEWAY, _MOST_PIECES = 8, 1, 12
# Before any hint, identical rows are believed to match this often, as firmly as so many pairs would show it.
_IDENTICAL_MATCH, _BELIEF = 0.99, 5


def fitted_curve(distances: Floats, match: Mask, weights: Floats, base_rate: float) -> Calibration:
    """Logistic regression on the distance, moved to the base rate by Bayes' rule.

    It is linear in the best-fitting power of the distance, unless a falling broken line fits clearly better.
    """
    matches, others = weights[match].sum(), weights[~match].sum()
    typical = float(np.sqrt(np.mean(distances**2))) or 1.0
    fits = [(*_logistic((distances / typical) ** power, match, weights), power) for power in _POWERS]
    _, intercept, slope, power = min(fits, key=lambda fit: fit[0])
    shift = float(logit(base_rate) - np.log(matches / others))
    curve = PowerCurve(intercept + shift, typical * slope ** (-1 / power), power)
    if slope <= _FLATTEST:
        warn(
            "matches are no closer than non-matches on unseen items, so every pair gets the base rate and the "
            "threshold means nothing; check the hints with evaluate"
        )
        return curve
    return _bent(curve, distances, match, weights, shift)


def _bent(curve: PowerCurve, distances: Floats, match: Mask, weights: Floats, shift: float) -> Calibration:
    """The broken line near the curve that fits best, or the curve itself if that gains little.

    Its parameters are the log-odds at 0 and the drop along each piece, which is positive. The first piece ends at the
    nearest pair, so that the belief that identical rows match yields only to identical rows that do not.
    """
    knots = _knots(distances[weights > 0], match[weights > 0])
    # A row for each pair, and a last one for that belief.
    along = np.clip((np.append(distances, 0)[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
    design, shifts = np.column_stack([np.ones(len(along)), -along]), np.append(np.full(len(match), shift), 0)
    truth, counts = np.append(match, _IDENTICAL_MATCH), np.append(weights, _BELIEF)
    start = np.append(curve.intercept, np.maximum(-np.diff(curve.log_odds(knots)), _FLATTEST))
    stiffness = np.append([0, 0], 1 / (_LEEWAY + start[2:]) ** 2)

    def misfit(odds: Floats) -> float:
        return float(counts @ (np.logaddexp(0, odds) - truth * odds))

    def loss(parameters: Floats) -> tuple[float, Floats]:
        odds, pull = design @ parameters - shifts, stiffness * (parameters - start)
        return misfit(odds) + pull @ (parameters - start) / 2, (counts * (expit(odds) - truth)) @ design + pull

    bounds, options = [(None, None)] + [(_FLATTEST, None)] * (len(knots) - 1), {"ftol": 1e-12, "maxcor": 30}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    if misfit(curve.log_odds(np.append(distances, 0)) - shifts) - best.fun < _CLEAR_GAIN:
        return curve
    return BrokenLine(tuple(knots.tolist()), tuple((best.x[0] - np.cumsum([0, *best.x[1:]])).tolist()))


def _knots(distances: Floats, match: Mask) -> Floats:
    """0, the nearest and the farthest pair, and quantiles of each side."""
    shares = np.linspace(0, 1, int(np.clip(np.sqrt(match.sum()), 4, _MOST_PIECES)) + 1)
    found = np.concatenate([np.quantile(distances[match], shares), np.quantile(distances[~match], [0, 0.1, 0.5, 1])])
    knots, least = [0.0], 1e-3 * found.max()
    for knot in np.sort(np.append(found, distances[distances > least].min())):
        if knot > knots[-1] + least:
            knots.append(knot)
    return np.array(knots)


def _logistic(x: Floats, match: Mask, weights: Floats) -> tuple[float, float, float]:
    """The loss, a and b > 0 of the best log-odds a − b x.

    The penalty ½ log(1 + b²) keeps b finite when the two sides do not overlap. Softened targets would too, but
    they let the many distant non-matches flatten the curve.
    """
    total = weights.sum()

    def loss(parameters: Floats) -> tuple[float, Floats]:
        a, b = parameters
        odds = a - b * x
        residuals = weights * (expit(odds) - match)
        value = weights @ (np.logaddexp(0, odds) - match * odds) + np.log1p(b**2) / 2
        return float(value / total), np.array([residuals.sum(), b / (1 + b**2) - residuals @ x]) / total

    bounds, options = [(None, None), (_FLATTEST, None)], {"ftol": 1e-14, "gtol": 1e-10}
    best = minimize(loss, np.ones(2), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return float(best.fun), float(best.x[0]), float(best.x[1])

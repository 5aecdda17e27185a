"""Fitting the curve from distance to probability."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from sidemetric._model.calibration import Calibration
from sidemetric._support.errors import warn
from sidemetric._support.types import Floats, Mask

# Gaussian differences give log-odds that are linear in d², and heavier tails a lower power. Ties go to the first.
_POWERS = (1.0, 2.0, 0.5)
_FLATTEST = 1e-6


def fitted_curve(distances: Floats, match: Mask, weights: Floats, base_rate: float) -> Calibration:
    """Logistic regression on the best-fitting power of the distance, moved to the base rate by Bayes' rule."""
    matches, others = weights[match].sum(), weights[~match].sum()
    typical = float(np.sqrt(np.mean(distances**2))) or 1.0
    fits = [(*_logistic((distances / typical) ** power, match, weights), power) for power in _POWERS]
    _, intercept, slope, power = min(fits, key=lambda fit: fit[0])
    if slope <= _FLATTEST:
        warn(
            "matches are no closer than non-matches on unseen items, so every pair gets the base rate and the "
            "threshold means nothing; check the hints with evaluate"
        )
    shift = logit(base_rate) - np.log(matches / others)
    return Calibration(float(intercept + shift), typical * slope ** (-1 / power), power)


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

"""Fitting the curve from distance to probability."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from sidemetric._metric.calibration import Calibration
from sidemetric._support.errors import warn
from sidemetric._support.types import Floats, Mask

# Gaussian differences give log-odds that are linear in d², and heavier tails a lower power. Ties go to the first.
_POWERS = (1.0, 2.0, 0.5)
_FLATTEST = 1e-6


def fitted_curve(distances: Floats, match: Mask, weights: Floats, base_rate: float) -> Calibration:
    """Logistic regression on the best-fitting power of the distance, moved to the base rate by Bayes' rule."""
    matches, others = weights[match].sum(), weights[~match].sum()
    # Platt's softened targets keep the curve finite when the two sides do not overlap.
    targets = np.where(match, (matches + 1) / (matches + 2), 1 / (others + 2))
    typical, shares = float(np.sqrt(np.mean(distances**2))) or 1.0, weights / weights.sum()
    fits = [(*_logistic((distances / typical) ** power, targets, shares), power) for power in _POWERS]
    _, intercept, slope, power = min(fits, key=lambda fit: fit[0])
    if slope <= _FLATTEST:
        warn(
            "matches are no closer than non-matches on unseen items, so every pair gets the base rate and the "
            "threshold means nothing; check the hints with evaluate"
        )
    shift = logit(base_rate) - np.log(matches / others)
    return Calibration(float(intercept + shift), typical * slope ** (-1 / power), power)


def _logistic(x: Floats, targets: Floats, shares: Floats) -> tuple[float, float, float]:
    """The cross-entropy, a and b > 0 of the best log-odds a − b x."""

    def loss(parameters: Floats) -> tuple[float, Floats]:
        odds = parameters[0] - parameters[1] * x
        residuals = shares * (expit(odds) - targets)
        return float(shares @ (np.logaddexp(0, odds) - targets * odds)), np.array([residuals.sum(), -residuals @ x])

    bounds, options = [(None, None), (_FLATTEST, None)], {"ftol": 1e-14, "gtol": 1e-10}
    best = minimize(loss, np.ones(2), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return float(best.fun), float(best.x[0]), float(best.x[1])

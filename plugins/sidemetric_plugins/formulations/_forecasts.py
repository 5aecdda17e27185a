"""The directions along which ridge regression forecasts the classes or the outcome."""

from typing import Any

import numpy as np

import sidemetric as sm

_MOST_ROWS, _MOST_CLASSES = 10_000, 50
# Multiples of the total variance, among which leaving one row out chooses the penalty.
_PENALTIES = np.logspace(-2, 3, 6)
# The forecast's say beside all else, in multiples of the variance that it explains over that which it leaves.
_SAY = 2.0
_LEAST_ERROR = 0.02


def forecasts(context: sm.Context) -> Any:
    """(d, k): axes to set beside a metric whose total variance is 1. k is 0 if nothing can be forecast."""
    found, total = [np.empty((context.dimension, 0))], sum(weight for _, _, weight in context.classes())
    for (rows, classes, weight), values in zip(context.classes(), context.outcomes(), strict=True):
        kept, classes = (
            np.sort(context.rng.permutation(len(rows))[:_MOST_ROWS]),
            np.unique(classes, return_inverse=True)[1],
        )
        if values is not None:
            ordered = np.sort(values)
            wanted = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right"))[kept, None]
        elif classes.max() < _MOST_CLASSES:
            wanted = classes[kept, None] == np.arange(classes.max() + 1)
        else:
            continue
        axes, error = _ridge(context.coordinates(rows[kept]), wanted.astype(float))
        found += [axes * np.sqrt(_SAY * weight / total / max(error, _LEAST_ERROR))] if error < 1 else []
    return np.hstack(found)


def _ridge(Z: Any, Y: Any) -> tuple[Any, float]:
    """The coefficients for Y scaled to a total variance of 1, and their mean squared error with one row left out."""
    Z, Y = Z - Z.mean(axis=0), Y - Y.mean(axis=0)
    if not (Y.any() and Z.any()):
        return None, np.inf
    Y /= np.sqrt(Y.var(axis=0).sum())
    variances, directions = np.linalg.eigh(Z.T @ Z)
    P = Z @ directions
    products, inverses = P.T @ Y, 1 / (variances[:, None] + _PENALTIES * variances.sum() / len(Z))
    spare = np.maximum(1 - 1 / len(Z) - P**2 @ inverses, 1e-9)
    errors = [np.sum(((Y - P @ (products * inverses[:, [k]])) / spare[:, [k]]) ** 2) for k in range(len(_PENALTIES))]
    return directions @ (products * inverses[:, [np.argmin(errors)]]), float(min(errors) / len(Z))

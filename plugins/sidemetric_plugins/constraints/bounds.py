"""These items are at least, or at most, this far apart."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

import sidemetric as sm


class Bounds(sm.Constraint):
    """Limits on the distances of some pairs, in the user's units. They are soft: a breach is penalised, not barred.

    Parameters
    ----------
    pairs : (m, 2) rows
    lower, upper : (m,) plain distances, or one for all, optional
        None or NaN leaves that side of a pair open.
    weights : (m,) numbers, optional
    weight : float
    """

    name = "bounds"

    def __init__(
        self, pairs: Any, lower: Any = None, upper: Any = None, *, weights: ArrayLike = 1.0, weight: float = 1.0
    ) -> None:
        self._pairs, self._lower, self._upper, self._weights, self.weight = pairs, lower, upper, weights, weight

    def terms(self, items: sm.Items) -> list[sm.PairLoss]:
        pairs = items.pairs(self._pairs)
        weights = items.amounts(self._weights, len(pairs), "weights")
        lower = items.amounts(self._lower, len(pairs), "lower", gaps=True)
        upper = items.amounts(self._upper, len(pairs), "upper", gaps=True)
        for entry in np.flatnonzero(lower > upper)[:1]:
            raise sm.InputError(
                f"lower[{entry}] is {lower[entry]:g}, above upper[{entry}], {upper[entry]:g}; swap them"
            )
        for entry in np.flatnonzero(np.isnan(lower) & np.isnan(upper))[:1]:
            raise sm.InputError(f"pairs[{entry}] has neither a lower nor an upper bound (None or NaN); give it one")
        terms = []
        for sign, limits in ((-1, lower), (1, upper)):
            given = ~np.isnan(limits)
            matrix, target = sign * sparse.identity(given.sum()), sign * limits[given] ** 2
            terms.append(sm.PairLoss(pairs[given], target, matrix=matrix, weights=weights[given], hinge=True))
        return terms

"""Xing et al., "Distance Metric Learning, with Application to Clustering with Side-Information" (2002)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import sidemetric as sm
from sidemetric_plugins._shared import Floats, require_positive
from sidemetric_plugins.formulations._means import spans


@dataclass(frozen=True, kw_only=True)
class Mmc(sm.Formulation):
    """Mahalanobis metric for clustering: minimise the mean q of similar pairs less the mean √q of dissimilar ones.

    Up to its size, the optimum is that of the paper, which minimises the first with the second held at 1. `ridge` adds
    (ridge/d)·tr A, which the program needs where the similar pairs do not differ in every direction.
    """

    name = "mmc"
    features = frozenset({"pairs", "groups", "classes", "columns"})

    ridge: float = 0.0

    def __post_init__(self) -> None:
        require_positive(self, "ridge", zero=True)

    def pose(self, context: sm.Context) -> sm.Problem:
        similar, dissimilar = context.pairs()
        apart = context.squared(dissimilar.pairs) > 0  # no metric moves identical rows
        if not len(similar) or not apart.any():
            raise sm.InputError("mmc needs both similar and dissimilar pairs; add the missing kind")
        C = context.scatter(similar) / similar.weights.sum() + context.identity * (self.ridge / context.dimension)
        if not spans(C, context):
            raise sm.InputError(
                f"mmc has no optimum, because the similar pairs do not span all {context.dimension} directions of the "
                "data; add similar pairs, or use mmc:ridge=0.01"
            )
        weights = dissimilar.weights[apart] / dissimilar.weights[apart].sum()
        term = sm.PairLoss(dissimilar.pairs[apart], 0, weights=weights, loss=_NegativeRoot())
        return sm.Problem(C, losses=context.losses([term]))


class _NegativeRoot(sm.Loss):
    """−√r."""

    convex = True

    def value(self, r: Floats) -> Floats:
        return np.where(r < 0, np.inf, -np.sqrt(np.abs(r)))

    def slope(self, r: Floats) -> Floats:
        return -0.5 / np.sqrt(np.maximum(r, 1e-300))

    def curvature(self, r: Floats) -> Floats:
        return -2 * self.slope(np.maximum(r, 1e-100)) ** 3

    def cvxpy(self, r: Any) -> Any:
        import cvxpy as cp

        return -cp.sqrt(r)

"""One weight for each of the user's columns: the default's first round on an encoded table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import sidemetric as sm
from sidemetric_plugins.formulations._relevance import relevance


class Weighted(sm.Formulation):
    """Estimated: a weight for each column, under which alike rows are likely to be each other's neighbours.

    It minimises α Σ (a/w + w/a) / columns + losses over the weights a. The estimate w is 1 where there are only losses.
    """

    name = "weighted"
    features = sm.Formulation.features | {"shrinkage", "outliers"}

    def rounds(self, options: Mapping[str, Any]) -> list[dict[str, Any]]:
        return [{"structure": "columns"}]

    def pose(self, context: sm.Context) -> sm.Problem:
        return _problem(context, context.shrinkage)


class UsuallyWeighted(Weighted):
    """At the usual shrinkage, for a round that a tuned one follows."""

    features = Weighted.features - {"shrinkage"}

    def pose(self, context: sm.Context) -> sm.Problem:
        return _problem(context, context.usual_shrinkage)


def _problem(context: sm.Context, shrinkage: float) -> sm.Problem:
    if not shrinkage:
        raise sm.InputError("with shrinkage=0 nothing holds the weights; use automatic shrinkage or a larger number")
    weights, sizes = context.cached(relevance), np.bincount(context.blocks)
    weights = weights ** min(1, context.usual_shrinkage / shrinkage)
    hold = shrinkage / len(sizes) / sizes[context.blocks]
    losses = context.sums(nearest=False).losses if context.pair_losses() else None
    C, D, estimate = (context.identity * each for each in (hold / weights, hold * weights, np.sqrt(weights)))
    return sm.Problem(C, D, losses, estimate=estimate if np.ptp(weights) else None)

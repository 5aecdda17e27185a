"""Davis, Kulis, Jain, Sra and Dhillon, "Information-Theoretic Metric Learning" (2007)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

import sidemetric as sm
from sidemetric_plugins._shared import Floats, require_positive


@dataclass(frozen=True, kw_only=True)
class Itml(sm.Formulation):
    """Information-theoretic metric learning: minimise tr A − log det A + γ Σ (q/b − log(q/b) − 1).

    The sum is over similar pairs with q above b = u, and dissimilar pairs with q below b = l. These are the 5th and
    95th percentiles of the squared starting distances. γ is `gamma`, and "auto" chooses it on held-out items.
    """

    name = "itml"
    features = frozenset({"pairs", "groups", "classes", "columns", "prior"})

    gamma: float | str = 1.0

    def __post_init__(self) -> None:
        if self.gamma != "auto":
            require_positive(self, "gamma")

    def candidates(self) -> list["Itml"]:
        return [replace(self, gamma=gamma) for gamma in (1.0, 10.0, 0.1, 0.01)] if self.gamma == "auto" else [self]

    def pose(self, context: sm.Context) -> sm.Problem:
        from scipy.spatial.distance import pdist

        rows = np.linspace(0, context.count - 1, min(context.count, 1000), dtype=int)
        squared = pdist(context.coordinates(rows), "sqeuclidean")
        bounds, terms = np.percentile(squared[squared > 0] if squared.any() else 1.0, [5, 95]), []
        for side, bound, sign in zip(context.pairs(), bounds, (1, -1), strict=True):
            apart = context.squared(side.pairs) > 0  # no metric moves identical rows
            matrix, weights = sparse.identity(apart.sum()) * (sign / bound), float(self.gamma) * side.weights[apart]
            terms.append(sm.PairLoss(side.pairs[apart], sign, matrix=matrix, weights=weights, loss=_Slack(sign)))
        return sm.Problem(context.identity, losses=context.losses(terms), log_det=1.0)


class _Slack(sm.Loss):
    """x − log(1 + x), where x = q/b − 1 = sign·r has crossed its bound."""

    convex = one_sided = True

    def __init__(self, sign: int) -> None:
        self._sign = sign

    def _crossed(self, r: Floats) -> Floats:
        return np.asarray(np.maximum(self._sign * np.maximum(r, 0), -1))

    def value(self, r: Floats) -> Floats:
        return self._crossed(r) - np.log1p(self._crossed(r))

    def slope(self, r: Floats) -> Floats:
        return self._sign * self._crossed(r) / (1 + self._crossed(r))

    def curvature(self, r: Floats) -> Floats:
        return np.where(r > 0, (1 + self._crossed(r)) ** -2, 0.0)

    def cvxpy(self, r: Any) -> Any:
        import cvxpy as cp

        slack = cp.Variable(r.shape)
        return self._sign * slack - cp.log1p(self._sign * slack), [slack >= r]

from dataclasses import dataclass, replace

from scipy import sparse

import sidemetric as sm


@dataclass(frozen=True, kw_only=True)
class Contrastive(sm.Formulation):
    """Pull similar pairs together, and push dissimilar ones out to a margin.

    Minimise mean q(similar) + mean max(0, margin − q(dissimilar))² + (α/d)·(tr A − log det A).
    """

    name = "contrastive"
    features = frozenset({"pairs", "groups", "classes", "columns", "shrinkage", "prior"})

    margin: float | str = "auto"

    def candidates(self):
        return [replace(self, margin=margin) for margin in (1.0, 4.0)] if self.margin == "auto" else [self]

    def pose(self, context: sm.Context):
        similar, dissimilar = context.pairs()
        if not len(similar) or not len(dissimilar):
            raise sm.InputError("contrastive needs both similar and dissimilar pairs; add the missing kind")
        pull = context.scatter(similar) / similar.weights.sum()
        # Each residual is M q − b = margin − q, and the hinge penalises it where it is above 0.
        push = sm.PairLoss(
            dissimilar.pairs,
            -self.margin,
            matrix=-sparse.identity(len(dissimilar)),
            weights=dissimilar.weights / dissimilar.weights.sum(),
            loss="squared_hinge",
        )
        # tr A − log det A is least at A = I, the starting distance.
        hold = context.shrinkage / context.dimension
        return sm.Problem(pull + hold * context.identity, losses=context.losses([push]), log_det=hold)

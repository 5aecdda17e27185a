"""Ghodsi, Wilkinson and Southey, "Improving Embeddings by Flexible Exploitation of Side Information" (2007)."""

import sidemetric as sm


class Classic(sm.Formulation):
    """The 2007 paper's program: minimise ⟨S − O, A⟩ + losses, as sums. Its optimum for pairs has rank one.

    The trace of A is 1, unless some target is in the user's units.
    """

    name = "classic"
    normalized = False

    def pose(self, context: sm.Context) -> sm.Problem:
        sums = context.sums(means=False)
        return sm.Problem(sums.pull - sums.push, None, sums.losses, unit_trace=not sums.in_units)

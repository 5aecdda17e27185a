"""After Zadeh, Hosseini and Sra, "Geometric Mean Metric Learning" (2016)."""

from collections.abc import Mapping
from typing import Any

import sidemetric as sm
from sidemetric_plugins.formulations._means import plain_problem, two_sided
from sidemetric_plugins.formulations.whitened import Whitened


class Regularized(sm.Formulation):
    """The default: minimise ⟨S + (α/d) I, A⟩ + ⟨O + (α/d) I, A⁻¹⟩ + losses. With automatic α it stands for whitened."""

    name = "regularized"
    features = sm.Formulation.features | {"shrinkage", "prior"}

    def rounds(self, options: Mapping[str, Any]) -> list[dict[str, Any]]:
        return [{"formulation": Whitened()} if options["shrinkage"] == "auto" else {}]

    def pose(self, context: sm.Context) -> sm.Problem:
        return plain_problem(context.cached(two_sided), context)

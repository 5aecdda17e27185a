"""After Zadeh, Hosseini and Sra, "Geometric Mean Metric Learning" (2016)."""

from collections.abc import Mapping
from typing import Any

import sidemetric as sm
from sidemetric_plugins.formulations._means import plain_problem, two_sided
from sidemetric_plugins.formulations.spherical import Spherical
from sidemetric_plugins.formulations.weighted import UsuallyWeighted, Weighted
from sidemetric_plugins.formulations.whitened import Refined, Whitened


class Regularized(sm.Formulation):
    """The default: minimise ⟨S + (α/d) I, A⟩ + ⟨O + (α/d) I, A⁻¹⟩ + losses. With automatic α it stands for whitened.

    On a table with categories, dates or text, a round of weighted comes first. With an embedding, it is spherical.
    """

    name = "regularized"
    features = sm.Formulation.features | {"shrinkage", "prior"}

    def rounds(self, options: Mapping[str, Any]) -> list[dict[str, Any]]:
        if options["shrinkage"] != "auto":
            return [{}]
        # "encode" is set only if some column is no number.
        if options.get("encode") is None or options.get("prior") is not None:
            return [{"formulation": Whitened()}]
        if options["structure"] == "columns":
            return [{"formulation": Weighted()}]
        if options.get("embeddings") and not any(options[key] for key in ("kernel", "kernel_params", "n_components")):
            return [{"formulation": Spherical()}]
        return [
            {"formulation": UsuallyWeighted(), "kernel": None, "kernel_params": None},
            {"formulation": Refined(), "kernel": options["kernel"], "kernel_params": options["kernel_params"]},
        ]

    def pose(self, context: sm.Context) -> sm.Problem:
        return plain_problem(context.cached(two_sided), context)

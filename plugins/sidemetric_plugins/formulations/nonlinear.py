"""Smooth scores that respect the hints, beside the linear metric. docs/mathematics.md derives it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import sidemetric as sm
from sidemetric.numerics import inverse_root
from sidemetric_plugins.formulations._positions import gives_distance, nearness, positions
from sidemetric_plugins.formulations._smoothed import smoothed
from sidemetric_plugins.formulations.regularized import Regularized
from sidemetric_plugins.formulations.whitened import Whitened

_MOST_SCORES = 32
# The penalty on a score's squared norm in the kernel's space, beside a sum over rows, at the usual shrinkage.
_ROUGHNESS = 0.1
# Mean squared distances: of the columns beside the linear metric, which has about 1; of those two beside the scores,
# which have 1; and of scores that are fitted to known distances, which the rest should hardly distort.
_KEEP_COLUMNS, _KEEP, _PLACED = 2.0, 0.1, 3


class Nonlinear(sm.Formulation):
    """Estimated: a linear metric, and then the leading axes of pull and push over a kernel on it."""

    name = "nonlinear"
    features = (sm.Formulation.features - {"columns"}) | {"shrinkage"}

    def rounds(self, options: Mapping[str, Any]) -> list[dict[str, Any]]:
        if options["kernel"] in ("precomputed", "linear"):
            raise sm.InputError(f"the nonlinear formulation cannot use a {options['kernel']} kernel; leave it out")
        plain = {"kernel": None, "kernel_params": None}
        linear = [{"formulation": Regularized(), **plain, **own} for own in Regularized().rounds({**options, **plain})]
        if type(linear[0]["formulation"]) is Whitened:
            linear[0]["formulation"] = _Linear()
        linear[0]["ranks"], linear[-1]["keep"] = True, _KEEP_COLUMNS
        kernel = {"kernel": options["kernel"] or "exponential", "kernel_params": options["kernel_params"]}
        return [*linear, {**kernel, "shrinkage": "auto", "keep": _KEEP}]

    def pose(self, context: sm.Context) -> sm.Problem:
        multiple = context.shrinkage / context.usual_shrinkage
        roughness, (pull, push, share) = _ROUGHNESS * min(multiple, 1e3), context.cached(smoothed)
        C, parts = pull + roughness * np.eye(len(pull)), []
        if share:
            W = inverse_root(C)
            ratios, U = np.linalg.eigh(W.T @ push @ W)
            axes = W @ U[:, -_MOST_SCORES:] * np.maximum(ratios[-_MOST_SCORES:], 0) ** 0.25
            parts.append(_sized(axes, share / max(1, multiple), context))
        if share < 1:
            W = positions(context, roughness)
            axes = W if context.trial else np.hstack([W, nearness(context, W, _ROUGHNESS)])
            parts.append(_sized(axes, (1 - share) * _PLACED, context))
        return _around(np.hstack(parts), C, context)


class _Linear(Whitened):
    """The first round. Known distances are fitted as they are, for their squares would lean on rare columns."""

    def pose(self, context: sm.Context) -> sm.Problem:
        terms = context.pair_losses()
        if context.from_prior or any(map(len, context.pairs(1))) or not all(gives_distance(t).all() for t in terms):
            return super().pose(context)
        rows = len(np.unique(np.concatenate([term.pairs for term in terms])))
        W = positions(context, context.shrinkage * rows / context.dimension)
        return _around(
            _sized(W, min(1, 100 * context.usual_shrinkage / context.shrinkage), context), np.eye(len(W)), context
        )


def _around(scores: Any, C: Any, context: sm.Context) -> sm.Problem:
    """The problem ⟨E⁻¹, A⟩ + ⟨E, A⁻¹⟩, whose answer E has these axes, and just enough of the others to be definite.

    Every direction counts equally in its objective. First-order conic solvers crawl where they do not.
    """
    if context.trial:
        return sm.Problem(
            context.identity, context.identity, estimate=np.pad(scores, ((0, context.dimension - len(C)), (0, 0)))
        )
    W = inverse_root(C)
    U, lengths, _ = np.linalg.svd(W.T @ (C @ scores))
    lengths = np.maximum(np.pad(lengths, (0, len(U) - len(lengths))), 1e-2 * lengths[0] or 1e-9)
    axes = W @ U
    factor, inverse = axes * lengths, C @ axes / lengths
    return sm.Problem(inverse @ inverse.T, factor @ factor.T, estimate=factor)


def _sized(axes: Any, size: float, context: sm.Context) -> Any:
    """The axes, with this mean squared distance between items."""
    covariance = context.covariance[: len(axes), : len(axes)]
    return axes * np.sqrt(size / (2 * np.sum(axes * (covariance @ axes)) or np.inf))

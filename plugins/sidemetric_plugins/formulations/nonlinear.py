"""Smooth scores that respect the hints, beside the linear metric. docs/mathematics.md derives it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import sidemetric as sm
from sidemetric.numerics import inverse_root
from sidemetric.recipes import SideBySide, Start
from sidemetric_plugins.formulations._positions import gives_distance, nearness, positions
from sidemetric_plugins.formulations._smoothed import smoothed
from sidemetric_plugins.formulations.regularized import Regularized
from sidemetric_plugins.formulations.whitened import Whitened

_MOST_SCORES = 32
# The penalty on a score's squared norm in the kernel's space, beside a sum over rows, at the usual shrinkage.
_ROUGHNESS = 0.1
# Mean squared distances: of the columns beside the linear metric, which has about 1; of those two beside the scores,
# which have 1; and of scores that are fitted to known distances, which the rest should hardly distort.
_COLUMNS, _LINEAR, _PLACED = 2.0, 0.1, 3


class Nonlinear(sm.Learner):
    """Estimated: a linear metric beside the columns, and then smooth scores over a kernel on that, beside it."""

    name = "nonlinear"
    features = sm.Learner.features | {"shrinkage"}

    def rounds(self, options: Mapping[str, Any]) -> list[Any]:
        if options["kernel"] in ("precomputed", "linear"):
            raise sm.InputError(f"the nonlinear formulation cannot use a {options['kernel']} kernel; leave it out")
        if options["structure"] == "columns":
            raise sm.InputError("the nonlinear formulation cannot learn one weight for each column; use 'regularized'")
        plain = {"kernel": None, "kernel_params": None}
        linear = {**options, **plain, "embeddings": False}
        *first, last = ({"formulation": Regularized(), **own} for own in Regularized().rounds(linear))
        if type(last["formulation"]) is Whitened:
            last["formulation"] = _Linear()
        kernel = {"kernel": options["kernel"] or "exponential", "kernel_params": options["kernel_params"]}
        return [
            *first,
            {"formulation": SideBySide(last, Start(_COLUMNS)), "ranks": True, **plain},
            SideBySide({"formulation": _Scores(), "shrinkage": "auto", **kernel}, Start(_LINEAR)),
        ]


class _Scores(sm.Learner):
    """The leading axes of pull and push over the kernel's features, and positions that fit any known distances."""

    name = "scores"
    features = Nonlinear.features

    def fit(self, context: sm.Context) -> Any:
        multiple = context.shrinkage / context.usual_shrinkage
        roughness, (pull, push, share) = _ROUGHNESS * min(multiple, 1e3), context.cached(smoothed)
        parts = []
        if share:
            W = inverse_root(pull + roughness * np.eye(len(pull)))
            ratios, U = _eigen(push, W)
            axes = W @ U[:, -_MOST_SCORES:] * np.maximum(ratios[-_MOST_SCORES:], 0) ** 0.25
            parts.append(_sized(axes, share / max(1, multiple), context))
        if share < 1:
            W = positions(context, roughness)
            axes = W if context.trial else np.hstack([W, nearness(context, W, _ROUGHNESS)])
            parts.append(_sized(axes, (1 - share) * _PLACED, context))
        axes = np.hstack(parts)
        variances, turn = np.linalg.eigh(axes.T @ context.covariance @ axes)
        matter = variances >= min(variances[-1], max(2e-4 * variances[-1], 1e-3 * _LINEAR))
        axes = axes @ turn[:, matter][:, ::-1]
        # A trial is scored alone, so the kernel's own distance stands in for the one that will be beside it.
        return _BesideFeatures(axes) if context.trial else axes


@dataclass(frozen=True)
class _BesideFeatures(sm.Step):
    axes: Any

    @property
    def width(self) -> int:
        return int(sum(self.axes.shape))

    def transform(self, rows: Any) -> Any:
        return np.hstack([rows @ self.axes, np.sqrt(_LINEAR) * rows])


def _eigen(push: Any, W: Any) -> Any:
    """The eigenvalues, ascending, and eigenvectors of Wᵀ·push·W. Those of 0 are left out if few others remain."""
    span = np.linalg.qr(push @ np.random.default_rng(0).normal(size=(len(push), _MOST_SCORES)))[0]
    if np.trace(inner := span.T @ push @ span) < (1 - 1e-12) * np.trace(push):  # as for pairs, or many classes
        return np.linalg.eigh(W.T @ push @ W)
    Q, R = np.linalg.qr(W.T @ span)
    ratios, U = np.linalg.eigh(R @ inner @ R.T)
    return ratios, Q @ U


class _Linear(Whitened):
    """The first round. Known distances are fitted as they are, for their squares would lean on rare columns."""

    def fit(self, context: sm.Context) -> Any:
        terms = context.pair_losses()
        if context.from_prior or any(map(len, context.pairs(1))) or not all(gives_distance(t).all() for t in terms):
            return super().fit(context)
        rows = len(np.unique(np.concatenate([term.pairs for term in terms])))
        W = positions(context, context.shrinkage * rows / context.dimension)
        return _sized(W, min(1, 100 * context.usual_shrinkage / context.shrinkage), context)


def _sized(axes: Any, size: float, context: sm.Context) -> Any:
    """Axes on the first features, as axes on all, with this mean squared distance between items."""
    axes = np.pad(axes, ((0, context.dimension - len(axes)), (0, 0)))
    return axes * np.sqrt(size / (2 * np.sum(axes * (context.covariance @ axes)) or np.inf))

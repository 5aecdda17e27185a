"""The probability of a match as a learned distance: p = σ(b − Σ wₖdₖ), with w ≥ 0.

Take √dₖ as a pair's difference along axis k. Σ wₖdₖ is then a squared distance under a diagonal metric, and b is that
of one more pair, along an axis of its own. So this is the core's problem by columns, and any able solver takes it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sidemetric._convex.choice import choose
from sidemetric._convex.graph import PairGraph
from sidemetric._convex.losses import Losses, Part
from sidemetric._convex.problem import Problem
from sidemetric._convex.solver import Solver
from sidemetric._convex.verify import run
from sidemetric._registry.registry import resolved
from sidemetric._support.types import Floats, Mask


@dataclass(frozen=True)
class Weights:
    """w and b."""

    weights: Floats
    threshold: float

    def odds(self, distances: Any) -> Floats:
        """The log-odds of a match."""
        return np.asarray(self.threshold - distances @ self.weights.astype(distances.dtype), dtype=float)


def fit_weights(distances: Any, same: Mask, counts: Floats, ridge: float, solver: Solver) -> Weights:
    """Minimise Σ countᵢ·log loss(pᵢ, sameᵢ) + (ridge / 2)·‖w‖². The distances may have any origin."""
    (pairs, width), least = distances.shape, distances.min(axis=0).astype(float)
    differences = np.zeros((1 + pairs + width + 1, width + 1))
    differences[1 : pairs + 1, :width] = np.sqrt(distances - least)
    differences[pairs + 1 :] = np.eye(width + 1)  # a pair along each axis, whose squared distance is that weight
    ends = np.column_stack([np.arange(1, len(differences)), np.zeros(len(differences) - 1, dtype=np.intp)])
    signs = np.where(same, 1.0, -1.0)
    blocks = [[sparse.diags_array(signs), None, -signs[:, None]], [None, sparse.eye_array(width), np.zeros((width, 1))]]
    penalties = np.full(width, ridge / 2)
    parts = (
        Part(resolved("loss", "logistic"), slice(0, pairs), counts),
        Part(resolved("loss", "squared"), slice(pairs, pairs + width), penalties),
    )
    matrix, graph = sparse.block_array(blocks, format="csr"), PairGraph(differences, ends)
    losses = Losses(graph, matrix, np.zeros(pairs + width), np.r_[counts, penalties], parts)
    # A slight barrier keeps each weight above 0, where the bound on the optimum is tight.
    problem = Problem(1e-3 * np.eye(width + 1), losses=losses, log_det=1e-3, blocks=np.arange(width + 1))
    solved = run(choose(solver, problem), problem)
    weights = np.asarray(solved.factor.diagonal()) ** 2
    return Weights(weights[:width], float(weights[width] + weights[:width] @ least))

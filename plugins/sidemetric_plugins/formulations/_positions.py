"""Smooth scores whose distances are the known ones, by stress majorisation (de Leeuw, 1977).

A forecast of position that hesitates between two places lands between them, among the wrong neighbours. So beside the
positions go forecasts of nearness to each of some places, which count for about as much as the positions are off.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

import sidemetric as sm
from sidemetric.numerics import squared_distances
from sidemetric_plugins.formulations._features import centred

_MOST_PAIRS, _STEPS, _PLACES = 200_000, 12, 256
_AXES = 16, 10, 6, 4, 3, 2, 1
# A distance that is off by more than this many median errors pulls no harder for it.
_ROBUST = 4
_NEARLY = 1.15
# The radius of a place, and the distance that nearness adds between two places, in mean errors of position.
_RADIUS, _ADDED = 1.5, 18


def gives_distance(term: sm.PairLoss) -> Any:
    """Which hints give one pair's distance, or a bound on it."""
    return (np.diff(term.matrix.indptr) == 1) & (term.matrix.sum(axis=1) * term.target >= 0)


def positions(context: sm.Context, roughness: float) -> Any:
    """(d, k): W that makes Σ w (‖δᵀW‖ − distance)² + roughness · ‖W‖² small."""
    known, found = context.cached(_Known.of), list[tuple[float, Any]]()
    H, W = known.features, np.eye(len(known.gram))
    inverse = np.linalg.inv(known.scatter + roughness * W)
    # Spare axes let rows pass each other, but blur the answer. So they are squeezed out while that costs little.
    for axes in _AXES:
        W = W @ np.linalg.eigh(W.T @ known.gram @ W)[1][:, : -axes - 1 : -1]
        W = _settled(lambda W: inverse @ (H.T @ known.pushes(H @ W)), W, _STEPS * (1 if found else 2))
        error = np.abs(known.errors(known.differences @ (H @ W))[0]).mean()
        if found and error > _NEARLY * min(least for least, _ in found):
            break
        found.append((error, W))
    return found[-1][1]


def nearness(context: sm.Context, W: Any, roughness: float) -> Any:
    """(d, places): the forecasts of nearness to go beside the positions W."""
    known = context.cached(_Known.of)
    H, rates = known.features, 0.5 / known.laplacian.diagonal()[:, None]
    # Freed from the features, the rows go on to where the distances alone put them.
    placed = _settled(lambda at: at + rates * (known.pushes(at) - known.laplacian @ at), H @ W, 6 * _STEPS)
    error = np.linalg.norm(placed - H @ W, axis=1).mean()
    squared = squared_distances(placed, placed[context.rng.permutation(len(H))[:_PLACES]])
    near = np.exp((squared.min(axis=1, keepdims=True) - squared) / max(_RADIUS * error, 1e-9) ** 2)
    near *= _ADDED * error / np.sqrt(2 * np.vecdot(near, near))[:, None]
    return np.linalg.solve(known.gram + roughness * np.eye(len(W)), H.T @ near)


def _settled(step: Callable[[Any], Any], start: Any, steps: int) -> Any:
    """A step, repeated with Nesterov's momentum."""
    last = now = start
    for done in range(steps):
        last, now = now, step(now + done / (done + 3) * (now - last))
    return now


@dataclass(frozen=True)
class _Known:
    """Pairs with limits on their distances, in medians of those. A row's weights total 1 on average."""

    features: Any
    differences: Any
    weights: Any
    least: Any
    most: Any
    laplacian: Any
    scatter: Any
    gram: Any

    @classmethod
    def of(cls, context: sm.Context) -> "_Known":
        found = []
        for term in context.pair_losses():
            own = term.matrix[hints := np.flatnonzero(gives_distance(term))]
            limits = np.sqrt(term.target[hints] / own.data)
            found.append((term.pairs[own.indices], term.weights[hints], limits, np.sign(own.data) * term.hinge))
        kept = context.rng.permutation(sum(len(each[0]) for each in found))[:_MOST_PAIRS]
        pairs, weights, limits, side = (np.concatenate(column)[kept] for column in zip(*found, strict=True))
        rows, ends = np.unique(pairs, return_inverse=True)
        B = sparse.csr_array((np.tile([1.0, -1.0], len(pairs)), ends.ravel(), 2 * np.arange(len(pairs) + 1)))
        weights *= len(rows) / 2 / weights.sum()
        limits /= np.median(limits[limits > 0]) if limits.any() else 1
        H, L = centred(context, rows), B.T @ sparse.diags_array(weights) @ B
        least, most = np.where(side > 0, 0, limits), np.where(side < 0, np.inf, limits)
        return cls(H, B, weights, least, most, L, H.T @ (L @ H), H.T @ H)

    def errors(self, moves: Any) -> tuple[Any, Any]:
        """How much each pair's difference should be lengthened, and its length."""
        lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", moves, moves)), 1e-12)
        return np.clip(lengths, self.least, self.most) - lengths, lengths

    def pushes(self, points: Any) -> Any:
        """For each row, the sum of its pairs' differences once they have the lengths that they should."""
        errors, lengths = self.errors(moves := self.differences @ points)
        limit = _ROBUST * np.median(np.abs(errors[errors != 0][:2000])) if errors.any() else 0.0
        moves *= (self.weights * (1 + np.clip(errors, -limit, limit) / lengths))[:, None]
        return self.differences.T @ moves

"""Pull and push for scores that alike rows share.

Each source of hints smooths its rows' features H into S, which is what they have in common with the rows that they are
like. The pull is what smoothing removes, Hᵀ(H − S), and the push is the scatter of S across rows that differ.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

import sidemetric as sm
from sidemetric_plugins.formulations._features import centred, features_of
from sidemetric_plugins.formulations._positions import gives_distance

_MOST_ROWS, _MOST_PAIRS = 30_000, 10_000
# How much more a similar pair's difference costs than a row's move away from its own features.
_TIE = 10
_STEPS, _TOLERANCE = 100, 1e-3


def smoothed(context: sm.Context) -> tuple[Any, Any, float]:
    """The pull and the push, as sums over rows, and the share of the hints that they stand for."""
    parts = [*_of_classes(context), *_of_pairs(context)]
    pull = push = np.zeros((features_of(context),) * 2)
    for weight, own_pull, own_push in parts:
        share = weight * len(parts) / sum(each[0] for each in parts)
        pull, push = pull + share * (own_pull + own_pull.T) / 2, push + share * own_push
    distances = any(gives_distance(term).any() for term in context.pair_losses())
    return pull, push, len(parts) / (len(parts) + distances)


def _of_classes(context: sm.Context) -> Iterator[tuple[float, Any, Any]]:
    """S is the mean of a row's class, or for an outcome, the straight line in its rank."""
    for (rows, classes, weight), values in zip(context.classes(), context.outcomes(), strict=True):
        kept = np.sort(context.rng.permutation(len(rows))[:_MOST_ROWS])
        H = centred(context, rows[kept])
        if values is None:
            sizes = np.bincount(classes[kept])[classes[kept]]
            basis = sparse.csr_array((sizes**-0.5, (classes[kept], np.arange(len(kept)))))
        else:
            ordered = np.sort(values[kept])
            ranks = np.searchsorted(ordered, values[kept]) + np.searchsorted(ordered, values[kept], "right") - len(kept)
            basis = ranks[None] / (np.linalg.norm(ranks) or 1.0)
        between = (sums := basis @ H).T @ sums
        yield weight, H.T @ H - between, between


def _of_pairs(context: sm.Context) -> Iterator[tuple[float, Any, Any]]:
    """S minimises ‖S − H‖² + tie · Σ w ‖Sᵢ − Sⱼ‖² over the similar pairs. A comparison gives one pair to each side."""
    sides = [[(term.pairs, term.weights)] for term in context.pairs(_MOST_PAIRS, classes=False)]
    for term in context.pair_losses():
        lean = term.matrix.T @ (term.weights * ~gives_distance(term) * term.hinge)
        for side, weights in zip(sides, (lean, -lean), strict=True):
            side.append((term.pairs[weights > 0], weights[weights > 0]))
    (near, pulls), (far, pushes) = (_sample(side, context) for side in sides)
    if not len(near) + len(far):
        return
    rows, ends = np.unique(np.concatenate([near, far]), return_inverse=True)
    near, far = np.split(ends.reshape(-1, 2), [len(near)])
    H = centred(context, rows)
    ties = _TIE * _laplacian(near, pulls, len(rows))
    S = _solved(sparse.eye_array(len(rows)) + ties, H)
    push = S.T @ (_laplacian(far, pushes, len(rows)) @ S) * (len(rows) / len(far) / 2) if len(far) else S.T @ S
    yield 1.0, (H - S).T @ (H - S) + S.T @ (ties @ S), push


def _sample(parts: list[tuple[Any, Any]], context: sm.Context) -> tuple[Any, Any]:
    """A bounded number of the pairs, with a mean weight of 1."""
    pairs, weights = map(np.concatenate, zip(*parts, strict=True))
    kept = context.rng.permutation(len(pairs))[:_MOST_PAIRS]
    return pairs[kept], weights[kept] * (len(kept) / (weights[kept].sum() or 1.0))


def _laplacian(pairs: Any, weights: Any, count: int) -> Any:
    links = sparse.coo_array((weights, pairs.T), (count, count)).tocsr()
    return sparse.diags_array((links + links.T).sum(axis=1)) - links - links.T


def _solved(M: Any, H: Any) -> Any:
    """M⁻¹H by conjugate gradients. Elimination would fill in, for hints join rows at random."""
    scale = 1 / M.diagonal()[:, None]
    S, left = np.zeros_like(H), H.copy()
    step, last, whole = 0.0, np.inf, np.vdot(H, scale * H)
    for _ in range(_STEPS):
        size = np.vdot(left, turned := scale * left)
        if not size > _TOLERANCE**2 * whole:
            break
        step, last = turned + size / last * step, size
        length = size / np.vdot(step, moved := M @ step)
        S += length * step
        left -= length * moved
    return S

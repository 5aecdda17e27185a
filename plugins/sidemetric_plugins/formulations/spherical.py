"""The default on a table with an embedding: weigh the columns, whiten the embedding a little, and add class scores.

A pretrained embedding is good already, and has more dimensions than there are hints. A linear metric on it soon drops
what no hint speaks of. This one only damps the directions in which like rows differ, and then restores each row's
length, without which it loses. The scores fade away from the labelled rows, so classes that no hint names are spared.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

import sidemetric as sm
from sidemetric.numerics import inverse_root, nearest, squared_distances, whitening
from sidemetric_plugins.formulations.weighted import Weighted

_MOST_ROWS, _MOST_PAIRS, _MOST_SCORES = 10_000, 10_000, 200
# The identity's share beside the scatter of like rows, in mean eigenvalues.
_IDENTITY = 3.0
# The kernel is exp(−γ d²), where d² has a mean of 1.
_GAMMA, _RIDGE = 2.0, 0.1
# The mean squared distance between scores that predict perfectly.
_SAY = 1.5
# A model holds no row, so each landmark is a mean of so many.
_IN_A_LANDMARK, _MOST_LANDMARKS, _IN_A_TRIAL = 5, 1536, 256


@dataclass(frozen=True)
class Turned(sm.Step):
    """x · scale, in which the coordinates of each of the `spans` are times its matrix, and keep their length."""

    name = "turned"
    thread_safe = True

    scale: Any
    spans: list[list[int]]
    matrices: list[Any]

    @property
    def width(self) -> int:
        return len(self.scale)

    def transform(self, rows: Any) -> Any:
        rows = rows * self.scale
        for (start, stop), matrix in zip(self.spans, self.matrices, strict=True):
            own = rows[:, start:stop]
            own[:] = _of_length(own @ matrix, np.linalg.norm(own, axis=1, keepdims=True))
        return rows


@dataclass(frozen=True)
class WithScores(sm.Step):
    """Σ exp(−gamma ‖x − landmark‖²) · coefficients, and then x itself."""

    name = "with-scores"
    thread_safe = True

    gamma: float
    landmarks: Any
    coefficients: Any

    @property
    def width(self) -> int:
        return int(self.coefficients.shape[1] + self.landmarks.shape[1])

    def transform(self, rows: Any) -> Any:
        return np.hstack([np.exp(-self.gamma * squared_distances(rows, self.landmarks)) @ self.coefficients, rows])


class Spherical(Weighted):
    """Estimated: weighted, then each embedding is whitened and put back on its sphere, beside class scores."""

    name = "spherical"

    def fit(self, context: sm.Context) -> Any:
        trust = min(1, context.usual_shrinkage / (context.shrinkage or np.inf))
        scale = np.sqrt((super().fit(context) ** 2).sum(axis=1))
        scale /= np.sqrt(2 * scale**2 @ context.covariance.diagonal())
        spans, scatters = context.cached(_scatters)
        turned = Turned(scale, spans, [inverse_root(trust * each + _IDENTITY * np.eye(len(each))) for each in scatters])
        steps = [turned, *filter(None, [_scores(context, turned, trust)])]
        return steps if context.trial else [*steps, _principal_axes(context, steps)]


def _principal_axes(context: sm.Context, steps: list[Any]) -> Any:
    """A rotation, which changes no distance, so that a map of the first axes shows the most."""
    points = context.coordinates(context.rng.permutation(context.count)[:_MOST_LANDMARKS])
    for step in steps:
        points = step.transform(points)
    return np.linalg.eigh(np.cov(points.T))[1][:, ::-1]


def _scatters(context: sm.Context) -> tuple[list[list[int]], list[Any]]:
    """Where each embedding lies, and the scatter of like rows in it, with a mean eigenvalue of 1 or 0."""
    similar = context.pairs(_MOST_PAIRS)[0]
    gaps = (context.coordinates(similar.pairs[:, 0]) - context.coordinates(similar.pairs[:, 1])).astype(np.float32)
    gaps *= np.sqrt(similar.weights / similar.weights.sum())[:, None]
    spans = [[span.start, span.stop] for span in context.embeddings]
    scatters = [(gaps[:, span].T @ gaps[:, span]).astype(float) for span in context.embeddings]
    return spans, [each * len(each) / (each.trace() or 1) for each in scatters]


def _scores(context: sm.Context, turned: Turned, trust: float) -> WithScores | None:
    """Kernel ridge regression of each source's classes or outcome. Their say is how well it predicts a new row."""
    rng, sources = context.rng, []
    for (rows, classes, weight), values in zip(context.classes(), context.outcomes(), strict=True):
        kept = rng.permutation(len(rows))[:_MOST_ROWS]
        if (wanted := _wanted(classes[kept], None if values is None else values[kept], rng)).any():
            sources.append((context.coordinates(rows[kept]), wanted, weight))
    if not sources:
        return None
    points = [turned.transform(given) for given, _, _ in sources]
    landmarks = _landmarks(np.vstack(points), _IN_A_TRIAL if context.trial else _MOST_LANDMARKS, rng)
    if landmarks is None:
        return None
    basis, total, parts = whitening(_kernel(landmarks, landmarks))[0], sum(each[2] for each in sources), []
    for own, (given, wanted, weight) in zip(points, sources, strict=True):
        F = _kernel(own, landmarks) @ basis
        # Whitening has seen every row's class, so the skill is judged without it.
        say = _SAY * trust * weight / total * _skill(given[:_MOST_LANDMARKS] * turned.scale, wanted[:_MOST_LANDMARKS])
        parts.append(np.sqrt(say / 2) * basis @ np.linalg.solve(F.T @ F + _RIDGE * np.eye(F.shape[1]), F.T @ wanted))
    return WithScores(_GAMMA, landmarks, np.hstack(parts))


def _wanted(classes: Any, values: Any, rng: np.random.Generator) -> Any:
    """A code for each row's class, or its outcome's rank: centred, and with a total variance of 1."""
    if values is None:
        count = classes.max() + 1
        wanted = (np.eye(count) if count <= _MOST_SCORES else rng.normal(size=(count, _MOST_SCORES)))[classes]
    else:
        wanted = np.add(*(np.searchsorted(np.sort(values), values, side) for side in ("left", "right")))[:, None]
    return (wanted - wanted.mean(axis=0)) / (np.sqrt(wanted.var(axis=0).sum()) or 1)


def _landmarks(points: Any, most: int, rng: np.random.Generator) -> Any:
    """Means of near rows by random weights, at the length that a row has. None if few rows are distinct."""
    points = rng.permutation(points[np.unique(points.sum(axis=1).astype(np.float32), return_index=True)[1]])
    if len(points) < 2 * _IN_A_LANDMARK:
        return None
    near = nearest(points, points[:most], _IN_A_LANDMARK)[0]
    means = np.einsum("nk,nkd->nd", rng.uniform(1, 2, near.shape), points[near])
    return _of_length(means, np.sqrt(0.5))


def _skill(points: Any, wanted: Any) -> float:
    """The correlation of what is wanted with its prediction from the other rows."""
    inverse = np.linalg.inv(_kernel(points, points) + _RIDGE * np.eye(len(points)))
    guessed = wanted - inverse @ wanted / inverse.diagonal()[:, None]
    return max(0.0, float(np.vdot(guessed, wanted) / (np.linalg.norm(guessed) * np.linalg.norm(wanted) or 1)))


def _kernel(rows: Any, landmarks: Any) -> Any:
    return np.exp(-_GAMMA * squared_distances(rows, landmarks))


def _of_length(rows: Any, length: Any) -> Any:
    return rows * length / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-100)

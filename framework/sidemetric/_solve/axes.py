"""From a verified factor to the axes that the user sees: their order and their unit."""

import numpy as np

from sidemetric._frame.points import Points
from sidemetric._problem.formulations import Sums
from sidemetric._support.linalg import inverse_root
from sidemetric._support.types import Floats, Mask


def ordered(factor: Floats, sums: Sums, shrinkage: float | None, points: Points) -> Floats:
    """Rotate a square factor so that its first axes matter most. Distances are unchanged."""
    if shrinkage is None or sums.in_units.any():
        return np.asarray(factor @ np.linalg.eigh(factor.T @ points.covariance @ factor)[1][:, ::-1])
    # Gram–Schmidt in the learned space: the first k axes span the k most discriminating directions.
    directions = discriminating(sums, shrinkage)
    try:
        return np.asarray(factor @ np.linalg.qr(np.linalg.solve(factor, directions))[0])
    except np.linalg.LinAlgError:  # a solver's singular answer
        return ordered(factor, sums, None, points)


def discriminating(sums: Sums, shrinkage: float) -> Floats:
    """The generalised eigenvectors of (D, C), largest first. The nearer and farther pairs of triplets count too."""
    ridge = np.eye(len(sums.pull)) * (max(shrinkage, 1e-9) / len(sums.pull))
    close, far = sums.pull + ridge, sums.push + ridge
    if sums.losses is not None:
        signed = sums.losses._scatter(sums.losses.weights)
        close, far = close + (sums.losses._spread + signed) / 2, far + (sums.losses._spread - signed) / 2
    W = inverse_root(close)
    return np.asarray(W @ np.linalg.eigh(W.T @ (far - close) @ W)[1][:, ::-1])


def in_user_units(factor: Floats, sums: Sums) -> Floats:
    """The factor times the one number that best fits the hints in the user's units, undoing the bias of shrinkage."""
    if sums.losses is None or not sums.in_units.any():
        return factor
    losses, graph = sums.losses, sums.losses._graph
    values = (losses.matrix @ graph.squared(graph.project(factor)))[sums.in_units]
    target, weights, hinge = losses.target[sums.in_units], losses.weights[sums.in_units], losses.hinge[sums.in_units]
    return np.asarray(factor * np.sqrt(best_multiple(values, target, weights, hinge) * sums.unit))


def best_multiple(values: Floats, target: Floats, weights: Floats, hinge: Mask) -> float:
    """The s > 0 that minimises the loss on s·values − target; of several, the nearest to 1."""
    multiple = 1.0
    for _ in range(50):  # Newton's method on a piecewise quadratic
        active = weights * (~hinge | (multiple * values > target))
        curvature = float(active @ values**2)
        better = float(active @ (values * target)) / curvature if curvature else multiple
        if better <= 0 or abs(better - multiple) <= 1e-12 * multiple:
            break
        multiple = better
    return multiple


def collapsed(factor: Floats, sums: Sums, points: Points) -> bool:
    """Whether a classic metric leaves the items no spread, beside the known distances or the data's own."""
    natural = np.trace(points.covariance) / points.dimension
    if sums.losses is not None and sums.in_units.any():
        natural = np.abs(sums.losses.target[sums.in_units]).mean() or np.inf
    return bool(np.sum(factor * (points.covariance @ factor)) <= 1e-9 * natural)

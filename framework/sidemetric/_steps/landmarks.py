"""The kernel frame: principal directions in feature space, exact or through Nyström landmarks."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sidemetric._data.rows import Rows
from sidemetric._steps.copies import first_of, row_tags
from sidemetric._steps.kernels import Kernel
from sidemetric._steps.projection import Projection
from sidemetric._support.blocks import row_blocks
from sidemetric._support.checks import finite_number, whole_number
from sidemetric._support.distances import squared_distances
from sidemetric._support.errors import InputError
from sidemetric._support.linalg import is_definite, row_norms_squared, symmetric
from sidemetric._support.memory import require_memory
from sidemetric._support.nearest import nearest
from sidemetric._support.types import Floats
from sidemetric._support.wording import option

_FEWEST_LANDMARKS, _IN_AN_AVERAGE = 1024, 3
# Loose enough for a kernel that was computed in float32.
_KERNEL_TOLERANCE = 1e-6


def kernel_projection(
    rows: Rows,
    prepare: Projection,
    function: str | Callable[..., Any],
    parameters: Mapping[str, Any],
    rank: int | None,
    rng: np.random.Generator,
    *,
    averaged: bool | None,
) -> Projection:
    """`prepare`, then the kernel, then its first `rank` principal directions among the landmarks.

    These are rows of the table, or if `averaged`, each the mean of a few rows that are near each other. With None they
    are averaged if there are rows enough for all. Where most rows are landmarks, averages steadily lose accuracy.
    """
    # The exponential kernel's lesser directions fade so slowly that all are worth keeping.
    spare = 1 if function == "exponential" else 2
    rank = rank or _FEWEST_LANDMARKS // spare
    count = min(len(rows), max(_FEWEST_LANDMARKS, spare * rank))
    require_memory(8 * count * (6 * count + rows.shape[1]), f"a kernel frame of rank {rank:,}", "lower its 'rank'")
    averaged = function != "precomputed" and (len(rows) >= _IN_AN_AVERAGE * count if averaged is None else averaged)
    chosen = np.sort(rng.choice(len(rows), min(len(rows), count * (_IN_AN_AVERAGE if averaged else 1)), replace=False))
    if function == "precomputed":
        _check_precomputed(rows)
    prepared = prepare.transform(rows.take(chosen))
    parameters = _with_defaults(function, parameters, prepared[:: len(prepared) // count])
    if averaged:
        prepared = _averages(prepared, count, rng)
    if function == "precomputed":
        kernel = Kernel(function, parameters, chosen.astype(float))
    else:
        kernel = Kernel(function, parameters, prepared, 0 if averaged else count)
    values = kernel.transform(prepared)
    if function == "precomputed" or callable(function):
        _require_kernel(values)
    return replace(prepare, kernel=kernel, basis=_principal_directions(symmetric(values), rank))


def _averages(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """For `count` of the distinct points, in random order, a mean of it and its nearest others, by random weights."""
    points = points[rng.permutation(np.unique(first_of(row_tags(points))))]
    near = nearest(points, points[:count], min(_IN_AN_AVERAGE, len(points)))[0]
    weights = rng.uniform(1, 2, near.shape)
    return np.asarray(np.einsum("nk,nkd->nd", weights / weights.sum(axis=1, keepdims=True), points[near]))


def _with_defaults(function: object, given: Mapping[str, Any], landmarks: Floats) -> dict[str, Any]:
    if function in ("rbf", "exponential"):
        if "gamma" in given:
            return {"gamma": finite_number(given["gamma"], "the kernel's gamma")}
        squared = squared_distances(landmarks, landmarks)
        apart = squared[squared > 1e-12 * squared.max()]
        if not apart.size:
            return {"gamma": 1.0}
        return {"gamma": 1 / float(np.median(apart) if function == "rbf" else 2 * np.sqrt(apart).mean())}
    if function == "poly":
        typical = float(row_norms_squared(landmarks).mean()) or 1.0
        return {
            "degree": whole_number(given.get("degree", 3), "the kernel's degree"),
            "gamma": finite_number(given.get("gamma", 1 / typical), "the kernel's gamma"),
            "coef0": finite_number(given.get("coef0", 1.0), "the kernel's coef0", zero=True),
        }
    return dict(given)


def _check_precomputed(rows: Rows) -> None:
    if rows.shape[0] != rows.shape[1]:
        raise InputError(
            f"{option('kernel', 'precomputed')} needs the square matrix of kernel values, not shape {rows.shape}"
        )
    _require_symmetric(rows.take(np.arange(len(rows))))


def _require_symmetric(values: Floats) -> None:
    allowed = 10 * _KERNEL_TOLERANCE * max(float(values.max()), -float(values.min()))
    for block in row_blocks(*values.shape):
        if (uneven := np.abs(np.subtract(values[block], values[:, block].T, dtype=float)) > allowed).any():
            i, j = np.argwhere(uneven)[0] + (block.start, 0)
            raise InputError(
                f"the kernel matrix is not symmetric: [{i}, {j}] is {values[i, j]:g} but [{j}, {i}] is "
                f"{values[j, i]:g}; a kernel must have k(x, y) = k(y, x)"
            )


def _require_kernel(values: Floats) -> None:
    _require_symmetric(values)
    values = symmetric(values)
    size = float(np.linalg.norm(values))
    if size and not is_definite(values, -_KERNEL_TOLERANCE * size):
        raise InputError(
            f"the kernel matrix is not positive semidefinite (PSD): it has the eigenvalue "
            f"{np.linalg.eigvalsh(values)[0]:.3g}; give similarities such as exp(-distance²), not distances"
        )


def _principal_directions(values: Floats, rank: int) -> Floats:
    """Coefficients on the landmarks of the leading orthonormal directions in which they vary."""
    means, size = values.mean(axis=0), float(np.linalg.norm(values))
    variances, vectors = np.linalg.eigh(values - means - means[:, None] + means.mean())
    noise = max(1e-10 * variances[-1], -2 * variances[0], 1e-14 * size)
    kept = np.flatnonzero(variances > noise)[::-1][:rank]
    if not kept.size:
        raise InputError("the kernel sees all the items as the same; change the kernel or its parameters")
    vectors = vectors[:, kept] - vectors[:, kept].mean(axis=0)
    return np.asarray(vectors / np.sqrt(variances[kept]))

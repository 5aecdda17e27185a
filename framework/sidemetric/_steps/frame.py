"""Fitting the frame: centring, scaling, kernel features, and removal of directions that do not vary."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sidemetric._data.rows import Rows
from sidemetric._data.sparse import NARROW_COLUMNS
from sidemetric._steps.kernels import PARAMETERS
from sidemetric._steps.landmarks import kernel_projection
from sidemetric._steps.moments import Moments, means_and_spreads
from sidemetric._steps.projection import Projection
from sidemetric._steps.span import span
from sidemetric._steps.sparse import DEFAULT_RANK, sparse_span
from sidemetric._support.checks import one_of, whole_number
from sidemetric._support.errors import InputError, did_you_mean
from sidemetric._support.linalg import diagonal, reciprocal
from sidemetric._support.types import Floats
from sidemetric._support.wording import option

#: Up to this many cells, items that are in memory are projected once, whole.
WHOLE_CELLS = 2**25


@dataclass(frozen=True)
class Frame:
    """The map to working coordinates, and each column's mean and standard deviation (0 for a constant column)."""

    projection: Projection
    means: Floats
    spreads: Floats
    #: The share of the variance that a limited rank keeps.
    kept: float = 1.0
    #: Those of the rows that it was fitted on, where fitting gave them and they are few enough to hold.
    coordinates: Floats | None = None


def fit_frame(
    rows: Rows,
    moments: tuple[Floats, Floats] | None = None,
    *,
    standardise: bool,
    normalise: bool,
    by_column: bool = False,
    weights: Floats | None = None,
    kernel: str | Callable[..., Any] | None = None,
    kernel_params: Mapping[str, Any] | None = None,
    averaged: bool | None = False,
    seed: int = 0,
) -> Frame:
    """Fit the frame. With `normalise`, the mean squared distance between two rows is 1 in it.

    With `by_column`, each column that varies stays a coordinate of its own, even if the others determine it.
    `weights` multiply the columns' squared differences.
    """
    parameters, rank = _checked_parameters(kernel, kernel_params)
    kernel, averaged = None if kernel == "linear" else kernel, parameters.pop("averaged", averaged)
    if rows.wide_sparse and kernel is not None:
        raise InputError(
            f"a kernel needs dense landmarks, so it takes sparse items of at most {NARROW_COLUMNS:,} columns, and "
            f"these have {rows.shape[1]:,}; leave the kernel out, or reduce them with TruncatedSVD first"
        )
    means, spreads = moments or means_and_spreads(rows)
    if not spreads.any():
        raise InputError("every column is constant, so all the items are the same; give columns that vary")
    stretch = np.ones(len(means)) if weights is None else np.sqrt(weights)
    scale = stretch * (reciprocal(spreads) if standardise else np.sign(spreads))

    if kernel is None:
        if by_column and rows.is_sparse:  # a column that is empty here, such as a new word's, keeps its say
            projection = Projection(0 * means, scale if standardise else stretch)
        elif by_column:
            varying = None if spreads.all() else diagonal(np.ones(len(scale)))[:, np.flatnonzero(spreads)]
            projection = Projection(means, scale, basis=varying)
        elif rows.wide_sparse:
            rank = rank or DEFAULT_RANK
            projection = Projection(
                means, scale, basis=sparse_span(rows, means, scale, rank, np.random.default_rng(seed))
            )
        else:
            projection = Projection(means, scale, basis=span(rows, means, spreads, scale, rank))
        if not normalise:
            return Frame(projection, means, spreads)
        variances = (spreads * scale) ** 2 if rank is None else projection.moments(rows, full=False).variance
        kept = float(variances.sum() / np.sum((spreads * scale) ** 2))
        return Frame(replace(projection, scale=projection.scale / np.sqrt(2 * variances.sum())), means, spreads, kept)

    # Moving the origin changes every kernel but those of distance, so it moves only as part of standardising.
    prepare = Projection(means, scale)
    if not (standardise or kernel in ("rbf", "exponential")):
        prepare = Projection(np.zeros_like(means), stretch)
    projection = kernel_projection(
        rows, prepare, kernel, parameters, rank, np.random.default_rng(seed), averaged=averaged
    )
    held = None
    if rows.in_memory and len(rows) * projection.width <= WHOLE_CELLS:
        held = projection.transform(rows.take(np.arange(len(rows))))
    features = projection.moments(rows, full=False) if held is None else Moments.of(held, full=False)
    factor = 1 / np.sqrt(2 * features.variance.sum()) if normalise else 1.0
    projection = replace(projection, basis=factor * np.asarray(projection.basis), offset=factor * features.mean)
    return Frame(projection, means, spreads, coordinates=None if held is None else factor * (held - features.mean))


def unchanged_frame(rows: Rows) -> Frame:
    """A frame that keeps every direction and its length, but for one factor that makes the mean squared distance 1."""
    means, spreads = means_and_spreads(rows)
    return Frame(Projection(means, np.full(len(means), 1 / (np.sqrt(2 * spreads @ spreads) or 1.0))), means, spreads)


def _checked_parameters(kernel: object, given: Mapping[str, Any] | None) -> tuple[dict[str, Any], int | None]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"kernel_params is {given!r}; use a mapping such as {{'rank': 200}}")
    parameters = dict(given or {})
    rank = parameters.pop("rank", None)
    if parameters.get("averaged") not in (None, True, False):
        raise InputError(f"averaged is {parameters['averaged']!r}; use True or False")
    if not callable(kernel):
        known = ["rank"]
        known += [] if kernel is None else [*PARAMETERS[one_of(kernel, "kernel", list(PARAMETERS))], "averaged"]
        for name in parameters:
            if name not in known:
                raise InputError(
                    f"{option('kernel', kernel)} has no parameter {name!r}{did_you_mean(name, known)}; "
                    f"it takes {', '.join(known)}"
                )
    return parameters, None if rank is None else whole_number(rank, "the frame's rank")

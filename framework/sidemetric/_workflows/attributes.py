"""Joining the axes of several attributes into one embedding."""

from collections import Counter
from itertools import combinations

import numpy as np

from sidemetric._support.errors import InputError, warn
from sidemetric._support.linalg import whitening
from sidemetric._support.types import Floats
from sidemetric._terms.hints import Hints

_NEARLY_THE_SAME = 0.95


def axis_names(problems: list[Hints], dimension: int) -> list[str]:
    """A name for each axis that the problems will give."""
    names = []
    for hints in problems:
        count = hints.dims or dimension
        if count > dimension:
            raise InputError(
                f"attribute {hints.attribute!r} asks for {count} axes but the data varies in only {dimension} "
                "directions; lower its dims"
            )
        stem = hints.attribute or "axis"
        names += [stem] if hints.dims == 1 else [f"{stem}_{number + 1}" for number in range(count)]
    if doubled := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"two axes would be named {doubled[0]!r}; rename an attribute")
    return names


def joined(problems: list[Hints], factors: list[Floats], covariance: Floats, *, quiet: bool) -> Floats:
    """Each problem's first axes side by side, scaled to a total variance of 1 so that none drowns another."""
    blocks = []
    for hints, factor in zip(problems, factors, strict=True):
        axes = factor[:, : hints.dims]
        blocks.append(axes / (np.sqrt(max(0, np.sum(axes * (covariance @ axes)))) or 1.0))
    named = [(hints.attribute, axes) for hints, axes in zip(problems, blocks, strict=True) if hints.attribute]
    for (first, a), (second, b) in combinations([] if quiet else named, 2):
        a, b = (axes @ whitening(axes.T @ covariance @ axes)[0] for axes in (a, b))
        correlations = np.linalg.svd(a.T @ covariance @ b, compute_uv=False)
        # Blocks that together have more axes than the data must share directions, and that says nothing.
        forced = min(max(0, a.shape[1] + b.shape[1] - len(covariance)), len(correlations) - 1)
        if len(correlations) and correlations[forced] > _NEARLY_THE_SAME:
            warn(
                f"the axes of attributes {first!r} and {second!r} are nearly the same direction (correlation "
                f"{correlations[forced]:.2f}); the columns may not tell them apart, or the hints may confound them"
            )
    return np.hstack(blocks)

"""Joining the axes of several attributes into one embedding."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from sidemetric._hints.hints import Hints
from sidemetric._hints.term import Term
from sidemetric._learn.task import Data, Task
from sidemetric._model.fingerprint import marked
from sidemetric._steps.chain import Chain, joined
from sidemetric._steps.moments import means_and_spreads
from sidemetric._steps.projection import Projection
from sidemetric._support.errors import InputError, warn
from sidemetric._support.linalg import dense, whitening
from sidemetric._support.types import Floats
from sidemetric._support.wording import option

_NEARLY_THE_SAME = 0.95


def axis_names(problems: Sequence[Hints], ranks: Sequence[int], n_components: int | None) -> list[str]:
    """A name for each axis that problems of these ranks give, as far as `n_components`."""
    names = []
    for hints, rank in zip(problems, ranks, strict=True):
        count = hints.dims or rank
        if count > rank:
            raise InputError(
                f"attribute {hints.attribute!r} asks for {count} axes but the data varies in only {rank} "
                "directions; lower its dims"
            )
        stem = hints.attribute or "axis"
        names += [stem] if hints.dims == 1 else [f"{stem}_{number + 1}" for number in range(count)]
    if doubled := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"two axes would be named {doubled[0]!r}; rename an attribute")
    if n_components is not None and n_components > len(names):
        raise InputError(f"{option('n_components')} is {n_components} but there are only {len(names)} axes; lower it")
    return names[:n_components]


def joined_axes(data: Data, problems: Sequence[Hints], chains: Sequence[Chain]) -> Chain:
    """Each problem's first axes, scaled to a total variance of 1 so that none drowns another."""
    own = [chain.first(hints.dims) for hints, chain in zip(problems, chains, strict=True)]
    whole, ends = joined(own), np.cumsum([chain.width for chain in own])
    rows = data.earlier.then(whole).of(data.rows)
    if not data.quiet and len(data.options.rounds) == 1:
        blocks = np.split(dense(rows.take(marked(np.arange(len(rows))))), ends[:-1], axis=1)
        named = {hints.attribute: block for hints, block in zip(problems, blocks, strict=True) if hints.attribute}
        _warn_of_shared_directions(named, min(data.points.dimension, len(blocks[0]) - 1))
    sizes = [
        np.full(len(part), np.linalg.norm(part) or 1.0) for part in np.split(means_and_spreads(rows)[1], ends[:-1])
    ]
    return whole.then(Projection.of(1 / np.concatenate(sizes)))


def rising(chain: Chain, task: Task, widths: Sequence[int]) -> Chain:
    """A chain from the features, in which an attribute's only axis rises with the amounts that it was learned from."""
    signs, rows = np.ones(chain.width), marked(task.hinted)
    for hints, width, end in zip(task.hints, widths, np.cumsum(widths), strict=True):
        given = [own.given[1] for own in hints.sources if own.given and any(map(_is_of_amounts, own.terms))]
        is_numeric = given and given[0].dtype.kind in "iuf" and len(given[0]) == len(task.rows)
        if width == 1 and end <= chain.width and is_numeric:
            axis, amounts = dense(chain.transform(task.rows.take(rows)))[:, end - 1], given[0][rows]
            known = np.isfinite(amounts)
            if known.any() and (axis[known] - axis[known].mean()) @ amounts[known] < 0:
                signs[end - 1] = -1
    return chain.then(Projection.of(signs))


def _is_of_amounts(term: Term) -> bool:
    return term.in_units or term.outcome() is not None


def _warn_of_shared_directions(blocks: dict[str, Floats], rank: int) -> None:
    centred = {name: block - block.mean(axis=0) for name, block in blocks.items()}
    for (first, a), (second, b) in combinations(centred.items(), 2):
        a, b = (axes @ whitening(axes.T @ axes)[0] for axes in (a, b))
        correlations = np.linalg.svd(a.T @ b, compute_uv=False)
        # Blocks that together have more axes than the data must share directions, and that says nothing.
        forced = min(max(0, a.shape[1] + b.shape[1] - rank), len(correlations) - 1)
        if len(correlations) and correlations[forced] > _NEARLY_THE_SAME:
            warn(
                f"the axes of attributes {first!r} and {second!r} are nearly the same direction (correlation "
                f"{correlations[forced]:.2f}); the columns may not tell them apart, or the hints may confound them"
            )

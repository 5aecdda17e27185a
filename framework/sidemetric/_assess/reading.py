"""What a lowered term says, read from its shape alone, so that any plugin's constraint can be judged."""

from typing import Any

import numpy as np
from scipy import sparse

from sidemetric._support.types import Ints, Mask
from sidemetric._terms.hints import Hints, Source
from sidemetric._terms.terms import PairLoss, Pull, Push, Scatter, Term

#: More hints than this add time, and no precision that matters.
MOST_HINTS = 20_000


def counted(hints: Hints) -> list[Source]:
    """The sources that have a say in the fit, without their hints of weight 0 and their empty terms."""
    weighed = hints.map(lambda term: term if term.weights.all() else term._only(term.weights > 0))
    sources = [Source(s.name, s.weight, tuple(term for term in s.terms if len(term))) for s in weighed.sources]
    return [source for source in sources if source.weight and source.terms]


def has_groups(term: Term) -> bool:
    return isinstance(term, Scatter) and len(term.members) > 0


def is_classes(term: Term) -> bool:
    """Groups that are pushed apart are classes."""
    return isinstance(term, Push) and has_groups(term)


def restates_classes(term: Term, source: Source) -> bool:
    """Whether the term only pulls together the classes that its source also pushes apart."""
    return isinstance(term, Pull) and any(
        isinstance(other, Push)
        and is_classes(other)
        and np.array_equal(other.members, term.members)
        and np.array_equal(other.group_of, term.group_of)
        for other in source.terms
    )


def plain_distances(term: PairLoss) -> Mask:
    """Which hints give one pair's distance in the user's units."""
    single = (np.diff(term.matrix.indptr) == 1) & (term.matrix.sum(axis=1) * term.target >= 0)
    return np.asarray(single & (not term.hinge and not term.unitless))


def limits(term: PairLoss) -> Any:
    """The targets without their margins: a comparison of pairs is honoured as soon as their order is right."""
    if not (term.hinge and term.unitless):
        return term.target
    compares = ((term.matrix > 0).sum(axis=1) > 0) & ((term.matrix < 0).sum(axis=1) > 0)
    return np.where(compares, np.maximum(term.target, 0), term.target)


def total_weight(term: Term) -> float:
    """The weight of all the pairs, or other hints, that a term stands for."""
    if not isinstance(term, Scatter) or not has_groups(term):
        return float(term.weights.sum())
    sizes = np.bincount(term.group_of).astype(float)
    return float(sizes @ (sizes - 1 if isinstance(term, Pull) else sizes.sum() - sizes)) / 2


def incidence(rows: Ints, count: int) -> Any:
    """The sparse (hints, `count`) pattern of a table that lists each hint's rows."""
    starts = np.arange(len(rows) + 1) * rows.shape[1]
    return sparse.csr_array((np.ones(rows.size), rows.flatten(), starts), (len(rows), count))


def rows_named(term: Term, count: int) -> Any:
    """The sparse (hints, `count`) pattern of the rows that each hint of a term without groups names."""
    pattern = incidence(term.pairs, count)
    return sparse.csr_array(abs(term.matrix) @ pattern) if isinstance(term, PairLoss) else pattern


def thinned(chosen: Mask, rng: np.random.Generator, most: int = MOST_HINTS) -> Mask:
    """At most `most` of the chosen, at random."""
    if chosen.sum() <= most:
        return chosen
    kept = np.zeros_like(chosen)
    kept[rng.choice(np.flatnonzero(chosen), most, replace=False)] = True
    return kept


def random_pairs(rows: Ints, count: int, rng: np.random.Generator) -> Ints:
    """`count` random pairs of two different rows, or all the pairs if there are no more than that."""
    if len(rows) * (len(rows) - 1) // 2 <= count:
        return rows[np.column_stack(np.triu_indices(len(rows), 1))]
    first = rng.integers(len(rows), size=count)
    return np.column_stack([rows[first], rows[(first + rng.integers(1, len(rows), count)) % len(rows)]])


def listed_pairs(term: Scatter, rng: np.random.Generator, most: int) -> Scatter:
    """At most `most` of the pairs that a term stands for, as a term of pairs."""
    if not has_groups(term):
        return term._only(thinned(np.ones(len(term), dtype=bool), rng, most))
    order = np.argsort(term.group_of, kind="stable")
    members, groups = term.members[order], term.group_of[order]
    # In this order, a member's partners are a run of later members: the rest of its group, or all that follow it.
    group_ends = np.searchsorted(groups, groups, side="right")
    after = np.arange(1, len(members) + 1)
    starts, stops = (after, group_ends) if isinstance(term, Pull) else (group_ends, len(members))
    ends = np.cumsum(stops - starts)
    drawn = rng.choice(ends[-1], min(most, ends[-1]), replace=False)
    first = np.searchsorted(ends, drawn, side="right")
    second = (stops - ends)[first] + drawn
    return type(term)(np.column_stack([members[first], members[second]]))

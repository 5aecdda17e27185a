"""How far a metric is from honouring each hint, on one scale for every kind of term."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from sidemetric._assess import reading
from sidemetric._assess.space import Space
from sidemetric._support.blocks import row_blocks
from sidemetric._support.nearest import smallest, squared_distances
from sidemetric._support.types import Floats, Ints
from sidemetric._terms.hints import Source
from sidemetric._terms.terms import PairLoss, Pull, Push, Scatter, Term

#: From a hint's number to its entry, its rows, what it said and what the metric says.
Describe: TypeAlias = Callable[[int], tuple[int, Ints, str, str]]

#: How a hint is said to begin where the name of its class is known.
LABELLED = "labelled "

_NEIGHBORS = 5
_MOST_REFERENCES = 5_000


class Judge:
    """One problem's hints in one space. `rescaled` says that the axes have lost the user's units."""

    def __init__(
        self,
        space: Space,
        sources: Sequence[Source],
        count: int,
        names: Callable[[Ints], list[Any]],
        rng: np.random.Generator,
        *,
        rescaled: bool,
    ) -> None:
        self._space, self._count, self._names, self._rng = space, count, names, rng
        self._terms = [term for source in sources for term in source.terms]
        self._unit = (space.unit(self._terms) if rescaled else None) or 1.0
        self._typical = float(np.sqrt(space.mean_squared(np.ones(count, dtype=bool))))

    def misfits(self, term: Term, labels: Any = None) -> tuple[Floats, Describe]:
        """Each hint's misfit, in typical distances; NaN where it cannot be judged. `labels` names each row's class."""
        if isinstance(term, PairLoss):
            return self._losses(term)
        assert isinstance(term, Scatter)
        if not reading.has_groups(term):
            return self._pairs(term)
        return self._labels(term, labels) if isinstance(term, Push) else self._members(term)

    @cached_property
    def _boundary(self) -> float:
        """The distance that best parts similar pairs from dissimilar ones. Random pairs fill a missing side."""
        sides = []
        for kind in (Pull, Push):
            own = [reading.listed_pairs(t, self._rng, 5_000).pairs for t in self._terms if isinstance(t, kind)]
            if not any(map(len, own)):
                own = [reading.random_pairs(np.arange(self._count), 5_000, self._rng)]
            sides.append(np.sort(np.sqrt(self._space.squared(np.concatenate(own)))))
        both = np.sort(np.concatenate(sides))
        cuts = (both[1:] + both[:-1]) / 2
        near, far = (np.searchsorted(side, cuts) / len(side) for side in sides)
        return float(cuts[np.argmax(near - far)])

    def _pairs(self, term: Scatter) -> tuple[Floats, Describe]:
        distances = np.sqrt(self._space.squared(term.pairs))
        sign, said = (1, "similar") if isinstance(term, Pull) else (-1, "dissimilar")

        def describe(hint: int) -> tuple[int, Ints, str, str]:
            return hint, term.pairs[hint], said, f"distance {distances[hint]:.3g}; {self._similar_up_to()}"

        return sign * (distances - self._boundary) / self._typical, describe

    def _members(self, term: Scatter) -> tuple[Floats, Describe]:
        """A member of a group is measured to the middle of the others."""
        points, sizes = self._space.take(term.members), np.bincount(term.group_of)[term.group_of]
        sums = np.zeros((term.group_of.max() + 1, points.shape[1]))
        np.add.at(sums, term.group_of, points)
        offsets = np.linalg.norm(sizes[:, None] * points - sums[term.group_of], axis=1)
        distances = offsets / np.where(sizes > 1, sizes - 1, np.nan)

        def describe(hint: int) -> tuple[int, Ints, str, str]:
            found = f"distance {distances[hint]:.3g} from the rest of it; {self._similar_up_to()}"
            return int(term.members[hint]), term.members[[hint]], f"in group {term.group_of[hint]}", found

        return (distances - self._boundary) / self._typical, describe

    def _labels(self, term: Scatter, labels: Any) -> tuple[Floats, Describe]:
        """A labelled row should be nearer to its nearest classmates than to as many of its nearest rivals."""
        points, classes = self._space.take(term.members), term.group_of
        points -= points.mean(axis=0)
        # Every class keeps some members among the references, however many rows there are.
        order = np.lexsort((self._rng.random(len(classes)), classes))
        place = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
        quotas = np.maximum(_NEIGHBORS + 1, np.bincount(classes) * _MOST_REFERENCES / len(order))
        known = order[place < quotas[classes[order]]]
        means, closest = np.empty((2, len(points))), np.empty((2, len(points)), dtype=np.intp)
        for block in row_blocks(len(points), len(known)):
            squared = squared_distances(points[block], points[known])
            squared[np.arange(len(points))[block, None] == known] = np.inf
            same, found = classes[block, None] == classes[known], []
            for side, allowed in enumerate((same, ~same)):
                columns, values = smallest(np.where(allowed, squared, np.inf), min(_NEIGHBORS, len(known)))
                found.append(np.sqrt(values))
                closest[side, block] = term.members[known[columns[:, 0]]]
            both = np.isfinite(found[0] + found[1])
            means[:, block] = np.sum(found, axis=2, where=both) / np.where(both.any(axis=1), both.sum(axis=1), np.nan)

        def describe(hint: int) -> tuple[int, Ints, str, str]:
            row, (mate, rival) = term.members[[hint]], self._names(closest[:, hint])
            if labels is not None:
                others = known[classes[known] != classes[hint]]
                near = others[np.argsort(squared_distances(points[[hint]], points[others])[0])[:_NEIGHBORS]]
                among = Counter(labels[term.members[near]]).most_common(1)[0][0]
                return int(row[0]), row, f"{LABELLED}{labels[row[0]]}", f"sits among {among}"
            found = f"{means[0, hint]:.3g} from its nearest classmates, {means[1, hint]:.3g} from rivals like {rival!r}"
            return int(row[0]), row, f"in the class of {mate!r}", found

        return (means[0] - means[1]) / self._typical, describe

    def _losses(self, term: PairLoss) -> tuple[Floats, Describe]:
        """M q − b is read as left against right, with every part moved to the side where it is positive."""
        factor = 1 / self._typical**2 if term.unitless else self._unit
        squared, limits, matrix = self._space.squared(term.pairs), reading.limits(term), term.matrix
        plus, minus = matrix.maximum(0), (-matrix).maximum(0)
        size = np.maximum(plus.sum(axis=1), minus.sum(axis=1))
        size = np.where(size > 0, size, np.nan)
        left = np.sqrt((plus @ squared * factor + np.maximum(-limits, 0)) / size)
        right = np.sqrt((minus @ squared * factor + np.maximum(limits, 0)) / size)

        def describe(hint: int) -> tuple[int, Ints, str, str]:
            span = slice(*matrix.indptr[hint : hint + 2])
            order = np.argsort(-matrix.data[span], kind="stable")
            which, coefficients = matrix.indices[span][order], matrix.data[span][order]
            rows = np.array(list(dict.fromkeys(term.pairs[which].ravel())))
            distances = np.sqrt(squared[which] * (factor if len(which) == 1 else self._unit))
            said = self._said(term, term.pairs[which], coefficients, limits[hint])
            return hint, rows, said, f"distance{'s' * (len(which) > 1)} {', '.join(f'{d:.3g}' for d in distances)}"

        return (left - right if term.hinge else np.abs(left - right)) / (self._typical * np.sqrt(factor)), describe

    def _said(self, term: PairLoss, pairs: Ints, coefficients: Floats, limit: float) -> str:
        if len(pairs) == 1 and limit * coefficients[0] >= 0:
            relation = "" if not term.hinge else "at most " if coefficients[0] > 0 else "at least "
            value = np.sqrt(abs(limit / coefficients[0]))
            return f"distance {relation}{value:.3g}{' of the typical one' * term.unitless}"
        named = ["d({!r}, {!r})".format(*self._names(pair)) for pair in pairs]
        if len(pairs) == 2 and limit == 0 and coefficients.sum() == 0:
            return f"{named[0]} {'<' if term.hinge else '='} {named[1]}"
        parts = " ".join(f"{coefficient:+.3g} {name}²" for coefficient, name in zip(coefficients, named, strict=True))
        return f"{parts} {'≤' if term.hinge else '='} {limit:.3g}"

    def _similar_up_to(self) -> str:
        return f"similar pairs are mostly within {self._boundary:.3g}"

"""The three kinds of term. They name rows by position and never hold coordinates."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from sidemetric._support.checks import whole_number
from sidemetric._support.errors import InputError
from sidemetric._support.types import Floats, Ints, Mask
from sidemetric._terms.amounts import amounts
from sidemetric._terms.masks import require_unmasked
from sidemetric._terms.positions import entries_of, positions, require_distinct


class Term(ABC):
    """Weighted hints about rows. The private methods let the core hold items out of any term."""

    pairs: Ints
    weights: Floats

    def __init__(self, pairs: ArrayLike) -> None:
        given = entries_of(pairs, "pairs", 2)
        self.pairs = positions(given, "pairs")
        require_distinct(self.pairs, "pairs", given)

    def __len__(self) -> int:
        """The number of hints: pairs, members of groups, or rows of a loss's matrix."""
        return len(self.weights)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with {len(self):,} hints>"

    @abstractmethod
    def _within(self, rows: Mask) -> Mask:
        """Which hints name only the given rows."""

    @abstractmethod
    def _only(self, hints: Mask) -> Self:
        """A term with just these hints."""

    def _rows(self) -> Ints:
        """Every mention of a row."""
        return self.pairs.ravel()

    def _reweighted(self, weights: Floats) -> Self:
        term = copy(self)
        term.weights = weights
        return term

    def _renumbered(self, position: Ints) -> Self:
        term = copy(self)
        term.pairs = position[self.pairs]
        return term


class Scatter(Term):
    """What Pull and Push share. Groups are held flat: row ``members[i]`` is in group ``group_of[i]``."""

    def __init__(
        self,
        pairs: ArrayLike = (),
        weights: ArrayLike | None = None,
        *,
        groups: Iterable[ArrayLike] | None = None,
        nearest: int | None = None,
    ) -> None:
        super().__init__(pairs)
        if groups is not None and (len(self.pairs) or weights is not None):
            raise InputError("a term takes pairs and their weights, or groups; make two terms to use both")
        if groups is None and nearest is not None:
            raise InputError("nearest picks pairs from groups; pass groups, or leave it out")
        sets = [entries_of(group, f"groups[{k}]", None) for k, group in enumerate(() if groups is None else groups)]
        self.members = positions(np.concatenate([np.empty(0, dtype=np.intp), *sets]), "the members of groups")
        self.group_of: Ints = np.repeat(np.arange(len(sets)), [len(rows) for rows in sets])
        self.nearest = None if nearest is None else whole_number(nearest, "nearest")
        self.weights = amounts(1 if weights is None else weights, len(self.pairs) + len(self.members), "weights")
        self._require_disjoint()

    def _require_disjoint(self) -> None:
        order = np.argsort(self.members, kind="stable")
        if (twice := np.flatnonzero(np.diff(self.members[order]) == 0)).size:
            first, second = order[twice[0] : twice[0] + 2]
            a, b = self.group_of[first], self.group_of[second]
            where = f"twice in groups[{a}]; list it once" if a == b else f"in groups[{a}] and groups[{b}]"
            raise InputError(f"row {self.members[first]} is {where}{'' if a == b else ', which overlap; merge them'}")

    def _within(self, rows: Mask) -> Mask:
        return rows[self.members] if len(self.members) else rows[self.pairs[:, 0]] & rows[self.pairs[:, 1]]

    def _only(self, hints: Mask) -> Self:
        term = copy(self)
        term.weights = self.weights[hints]
        if len(self.members):
            term.members, term.group_of = self.members[hints], self.group_of[hints]
        else:
            term.pairs = self.pairs[hints]
        return term

    def _widened(self) -> Self:
        term = copy(self)
        term.nearest = None
        return term

    def _rows(self) -> Ints:
        return self.members if len(self.members) else super()._rows()

    def _renumbered(self, position: Ints) -> Self:
        term = super()._renumbered(position)
        term.members = position[self.members]
        return term


class Pull(Scatter):
    """Rows that should be close. The core sums their scatter S = Σ w δδᵀ.

    Parameters
    ----------
    pairs : (m, 2) row positions
    weights : (m,) numbers, 0 or more, optional
    groups : disjoint sets of row positions, instead of pairs
        Stands for every pair inside a group, without listing them.
    nearest : int, optional
        Pair each member with only this many of the nearest rows of its own group.
    """


class Push(Scatter):
    """Rows that should be far apart. The core sums their scatter O = Σ w δδᵀ.

    Parameters
    ----------
    pairs : (m, 2) row positions
    weights : (m,) numbers, 0 or more, optional
    groups : disjoint sets of row positions, instead of pairs
        Stands for every pair from two different groups, which makes the groups classes.
    nearest : int, optional
        Pair each member with only this many of the nearest rows of other groups.
    """


class PairLoss(Term):
    """The penalty Σ w·r², with r = M q − b, where q holds the squared distances of `pairs`.

    Parameters
    ----------
    pairs : (m, 2) row positions
    target : (k,) numbers, or one for all
        b, in the user's units squared.
    matrix : (k, m) array, sparse or dense, optional
        M, with a row for each hint. The default is the identity.
    weights : (k,) numbers, 0 or more, optional
    hinge : bool
        Penalise only r > 0, so that a hint reads M q ≤ b.
    unitless : bool
        b is in multiples of the mean squared distance between items, and not in the user's units. For a hinge,
        b = −margin.
    """

    def __init__(
        self,
        pairs: ArrayLike,
        target: ArrayLike,
        *,
        matrix: Any = None,
        weights: ArrayLike | None = None,
        hinge: bool = False,
        unitless: bool = False,
    ) -> None:
        super().__init__(pairs)
        count = len(self.pairs)
        require_unmasked(matrix, "matrix")
        self.matrix = sparse.csr_array(sparse.identity(count) if matrix is None else matrix, dtype=float, copy=True)
        if self.matrix.shape[1:] != (count,) or not np.isfinite(self.matrix.data).all():
            raise InputError(f"the matrix has shape {self.matrix.shape}; it needs {count} columns of finite numbers")
        self.matrix.eliminate_zeros()
        self.target = amounts(target, self.matrix.shape[0], "target", squares=True)
        self.weights = amounts(1 if weights is None else weights, self.matrix.shape[0], "weights")
        self.hinge, self.unitless = bool(hinge), bool(unitless)

    def _within(self, rows: Mask) -> Mask:
        return np.asarray(abs(self.matrix) @ (1.0 - rows[self.pairs].all(axis=1)) == 0)

    def _only(self, hints: Mask) -> Self:
        term, matrix = copy(self), self.matrix[np.flatnonzero(hints)]
        used = np.flatnonzero(np.bincount(matrix.indices, minlength=len(self.pairs)))
        term.pairs, term.matrix = self.pairs[used], matrix[:, used]
        term.target, term.weights = self.target[hints], self.weights[hints]
        return term

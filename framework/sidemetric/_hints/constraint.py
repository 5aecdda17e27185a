"""The types that a constraint plugin extends."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, Self

from numpy.typing import ArrayLike

from sidemetric._hints.amounts import amounts
from sidemetric._hints.items import Items
from sidemetric._hints.positions import entries_of, positions, require_distinct
from sidemetric._hints.terms import PairLoss, Pull, Push
from sidemetric._registry.plugin import Plugin
from sidemetric._support.errors import InputError
from sidemetric._support.types import Ints

if TYPE_CHECKING:
    from sidemetric._data.table.table import Table


class Constraint(Plugin, ABC, kind="constraint"):
    """One source of side information. Write `terms`, and it runs on every solver.

    Attributes
    ----------
    name : str
        The name that it is registered and chosen by.
    weight : float
        Its share of the fit beside other constraints; 1 unless the class sets it.
    table_help : str
        One line on the columns that `from_table` reads.

    Examples
    --------
    >>> import numpy as np
    >>> import sidemetric as sm
    >>> class Twins(sm.Constraint):
    ...     name = "twins"
    ...
    ...     def terms(self, items):
    ...         yield sm.Pull([(row, row + 1) for row in range(0, len(items) - 1, 2)])
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> X[1::2, 2] = X[::2, 2]  # twins agree in the last column
    >>> int(sm.learn(X, Twins()).column_weights.argmax())
    2
    """

    table_help: ClassVar[str] = ""
    weight: float = 1.0

    @abstractmethod
    def terms(self, items: Items) -> Iterable[Pull | Push | PairLoss]:
        """What is known, as terms on row positions."""

    @classmethod
    def from_table(cls, table: Table) -> Self:
        """Build the constraint from ``-c KIND=SOURCE`` on the command line. Optional."""
        raise InputError(f"the constraint {cls.name!r} has no from_table, so it can be used from Python only")


class Equivalence(Constraint):
    """A constraint that says which rows are alike and which differ. Write just `pairs`.

    Examples
    --------
    >>> import numpy as np
    >>> import sidemetric as sm
    >>> class Successive(sm.Equivalence):
    ...     name = "successive"
    ...
    ...     def pairs(self, items):
    ...         return [(row, row + 1) for row in range(len(items) - 1)], []
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> X[:, 1] = np.sin(np.arange(100) / 10)  # this column changes slowly
    >>> int(sm.learn(X, Successive()).column_weights.argmax())
    1
    """

    @abstractmethod
    def pairs(self, items: Items) -> tuple[ArrayLike, ArrayLike]:
        """(similar, dissimilar): each (m, 2) row positions, and either may be empty."""

    def terms(self, items: Items) -> Iterable[Pull | Push | PairLoss]:
        similar, dissimilar = self.pairs(items)
        return Pull(_plugin_pairs(similar, "similar", items)), Push(_plugin_pairs(dissimilar, "dissimilar", items))


class PartialDistances(Constraint):
    """A constraint that knows some distances. Write just `distances`.

    Examples
    --------
    >>> import sidemetric as sm
    >>> class Milestones(sm.PartialDistances):
    ...     name = "milestones"
    ...
    ...     def distances(self, items):
    ...         return [(row, row + 1) for row in range(len(items) - 1)], [1.6] * (len(items) - 1)
    >>> metric = sm.learn([[0.0], [1.0], [2.0]], Milestones())
    >>> metric.distance([[0.0]], [[10.0]]).round().tolist()
    [16.0]
    """

    @abstractmethod
    def distances(self, items: Items) -> tuple[ArrayLike, ArrayLike]:
        """(pairs, values): (m, 2) row positions, and their (m,) plain distances in the user's units."""

    def terms(self, items: Items) -> Iterable[Pull | Push | PairLoss]:
        given, values = self.distances(items)
        pairs = _plugin_pairs(given, "pairs", items)
        return (PairLoss(pairs, amounts(values, len(pairs), "values") ** 2),)


class MultiAttribute(Constraint):
    """A constraint that gives each of several attributes its own axes. Write just `attributes`.

    Examples
    --------
    >>> import numpy as np
    >>> import sidemetric as sm
    >>> from sidemetric_plugins import Labels
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> class Compass(sm.MultiAttribute):
    ...     name = "compass"
    ...
    ...     def attributes(self, items):
    ...         return [("east", Labels(X[:, 0] > 0), 1), ("north", Labels(X[:, 1] > 0), 1)]
    >>> sm.learn(X, Compass()).axis_names
    ['east', 'north']
    """

    @abstractmethod
    def attributes(self, items: Items) -> Iterable[tuple[str, Constraint | Sequence[Constraint], int]]:
        """(name, constraints, number of axes) for each attribute, in the order of their axes."""

    def terms(self, items: Items) -> Iterable[Pull | Push | PairLoss]:
        raise InputError("attributes cannot be nested; list them all side by side")


def _plugin_pairs(entries: ArrayLike, name: str, items: Items) -> Ints:
    """Numbers from a plugin are positions, whatever `rows_by` says of the user's. Anything else can only be labels."""
    given = entries_of(entries, name, 2)
    if given.dtype.kind not in "iuf":
        return items.pairs(given, name)
    pairs = positions(given, name, len(items))
    require_distinct(pairs, name, given)
    return pairs

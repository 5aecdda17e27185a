"""Constraints once they are lowered: checked terms, grouped by source and by attribute."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sidemetric._support.checks import finite_number, whole_number
from sidemetric._support.errors import InputError, PluginError
from sidemetric._support.kinds import kind_of
from sidemetric._support.types import Mask
from sidemetric._terms.constraint import Constraint, MultiAttribute
from sidemetric._terms.items import Items
from sidemetric._terms.terms import PairLoss, Pull, Push, Term


@dataclass(frozen=True)
class Source:
    """One constraint's terms."""

    name: str
    weight: float
    terms: tuple[Term, ...]


@dataclass(frozen=True)
class Hints:
    """The sources of one problem. `attribute` and `dims` are None for constraints outside any attribute."""

    sources: tuple[Source, ...]
    attribute: str | None = None
    dims: int | None = None

    @property
    def terms(self) -> list[Term]:
        return [term for source in self.sources for term in source.terms]

    def __len__(self) -> int:
        return sum(map(len, self.terms))

    def map(self, change: Callable[[Term], Term]) -> "Hints":
        """The same sources with each term changed."""
        return replace(self, sources=tuple(replace(s, terms=tuple(map(change, s.terms))) for s in self.sources))

    def within(self, rows: Mask) -> "Hints":
        """The hints that name only the given rows."""
        return self.map(lambda term: term._only(term._within(rows)))

    def select(self, rows: Mask) -> "Hints":
        """As `within`, renumbered for a table that holds just those rows."""
        position = np.cumsum(rows) - 1
        return self.within(rows).map(lambda term: term._renumbered(position))


def lower(constraints: Any, items: Callable[[], Items]) -> list[Hints]:
    """Lower one constraint or several: a problem for each attribute, then one for the constraints beside them."""
    given = as_list(constraints)
    problems: list[Hints] = []
    for constraint in given:
        if isinstance(constraint, MultiAttribute):
            with _blamed_on(_name(constraint)):
                attributes = list(constraint.attributes(items()))
                if not attributes:
                    raise InputError("there are no attributes; give at least one")
            for name, own, dims in attributes:
                with _blamed_on(f"attribute {name!r}"):
                    if not isinstance(name, str) or not name or name in [hints.attribute for hints in problems]:
                        raise InputError("each attribute needs a name of its own, as text")
                    problems.append(Hints(_sources(as_list(own), items), name, whole_number(dims, "dims")))
    beside = [constraint for constraint in given if not isinstance(constraint, MultiAttribute)]
    if beside or not problems:
        problems.append(Hints(_sources(beside, items)))
    return problems


def as_list(constraints: Any) -> list[Constraint]:
    """None, one constraint or several, as a checked list."""
    several = hasattr(constraints, "__iter__") and not isinstance(constraints, Constraint | str | dict | type)
    given = list(constraints) if several else [] if constraints is None else [constraints]
    for constraint in given:
        if not isinstance(constraint, Constraint):
            raise InputError(
                f"what was given as a constraint is {kind_of(constraint)}; build one from what you know, "
                "such as Labels(y) or Pairs(similar, dissimilar) from sidemetric_plugins"
            )
    return given


def _sources(constraints: Sequence[Constraint], items: Callable[[], Items]) -> tuple[Source, ...]:
    sources = []
    for number, constraint in enumerate(constraints):
        name = _name(constraint)
        if [_name(other) for other in constraints].count(name) > 1:
            name = f"{name} (constraint {number})"
        with _blamed_on(name):
            weight = finite_number(constraint.weight, "weight", zero=True)
            sources.append(Source(name, weight, _checked_terms(constraint, items())))
    if not any(source.weight and term.weights.any() for source in sources for term in source.terms):
        state = "the constraints are empty or have weight 0" if sources else "there are no constraints"
        raise InputError(f"{state}; give at least one pair, label, distance or other hint")
    return tuple(sources)


def _checked_terms(constraint: Constraint, items: Items) -> tuple[Term, ...]:
    returned = constraint.terms(items)
    terms = tuple(returned) if hasattr(returned, "__iter__") else (returned,)
    checked = []
    for term in terms:
        if not isinstance(term, Pull | Push | PairLoss):
            raise PluginError(
                f"{_name(constraint)}: terms() gave {kind_of(term)}; it must give a Pull, Push or PairLoss"
            )
        if (last := term._rows().max(initial=-1)) >= len(items):
            raise InputError(f"a {type(term).__name__} names row {last}; rows run from 0 to {len(items) - 1}")
        checked.append(term)
    return tuple(checked)


def _name(constraint: Constraint) -> str:
    return getattr(constraint, "name", type(constraint).__name__)


@contextmanager
def _blamed_on(culprit: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (f"{culprit}: {error}",)
        raise

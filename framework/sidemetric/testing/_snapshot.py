"""Noticing that something a constraint was given has been changed in place."""

from collections.abc import Iterator, Mapping
from numbers import Number
from typing import Any

import numpy as np

from sidemetric._hints.constraint import Constraint


def held_by(constraint: Constraint, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The values that a constraint holds, and those of constraints inside it, each with its attribute's name."""
    for name, value in getattr(constraint, "__dict__", {}).items():
        yield prefix + name, value
        for inner in _constraints_in(value):
            yield from held_by(inner, f"{prefix}{name}.")


def contents(value: Any) -> object:
    """A copy of the arrays and containers in `value` that compares with ``==``. Other objects are not looked into."""
    if isinstance(value, str | Number):
        return repr(value)
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        return array.shape, contents(array.tolist()) if array.dtype == object else array.tobytes()
    if isinstance(value, Mapping):
        return [(key, contents(each)) for key, each in value.items()]
    if isinstance(value, list | tuple):
        return [contents(each) for each in value]
    return frozenset(value) if isinstance(value, set) else None


def _constraints_in(value: Any) -> Iterator[Constraint]:
    if isinstance(value, Constraint):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _constraints_in(each)

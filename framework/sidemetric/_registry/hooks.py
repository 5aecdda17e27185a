"""The two hooks. They only register; behaviour lives on the classes."""

from collections.abc import Iterable

import pluggy

PROJECT = "sidemetric"

#: Marks a plugin's ``sidemetric_constraints`` or ``sidemetric_solvers`` function.
hookimpl = pluggy.HookimplMarker(PROJECT)
_hookspec = pluggy.HookspecMarker(PROJECT)


@_hookspec
def sidemetric_constraints() -> Iterable[type]:
    """Return Constraint subclasses."""
    return ()


@_hookspec
def sidemetric_solvers() -> Iterable[type]:
    """Return Solver subclasses."""
    return ()

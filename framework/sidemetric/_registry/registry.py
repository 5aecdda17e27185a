"""Constraints and solvers by name."""

import inspect
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any, Self, TypeVar, cast

from sidemetric._registry.discovery import Entry, Failure, discover, entry_for
from sidemetric._solve.solver import Solver
from sidemetric._support.errors import InputError, PluginError, did_you_mean
from sidemetric._terms.constraint import Constraint

PluginClass = TypeVar("PluginClass", bound=type[Constraint] | type[Solver])

_entered: ContextVar[tuple["Registry", ...]] = ContextVar("sidemetric_registries", default=())


class Registry:
    """A set of plugins. Inside ``with Registry():`` all of sidemetric uses it, so a test can register freely.

    Parameters
    ----------
    installed : bool
        Start with the installed plugins, the built-in ones among them, rather than empty.
    """

    def __init__(self, *, installed: bool = True) -> None:
        self._entries: list[Entry] = []
        self._failures: list[Failure] = []
        if installed:
            self._entries, self._failures = discover()

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])

    def register(self, cls: PluginClass) -> PluginClass:
        """Add a Constraint or Solver class, and return it. Running the same definition again replaces it."""
        entry = entry_for(cls, getattr(cls, "__module__", ""))
        others = [old for old in self._entries if old.name != entry.name or _path(old.cls) != _path(cls)]
        if rivals := [old for old in others if (old.kind, old.name) == (entry.kind, entry.name)]:
            raise PluginError(_clash([*rivals, entry]))
        self._entries = [*others, entry]
        return cls

    @property
    def constraints(self) -> tuple[str, ...]:
        """The names of the constraints, sorted."""
        return self._names("constraint")

    @property
    def solvers(self) -> tuple[str, ...]:
        """The names of the solvers, sorted."""
        return self._names("solver")

    def constraint(self, name: str, /, *args: Any, **kwargs: Any) -> Constraint:
        """Build a constraint by name."""
        return cast(Constraint, self._build("constraint", name, args, kwargs))

    def solver(self, name: str, /, **options: Any) -> Solver:
        """Build a solver by name."""
        return cast(Solver, self._build("solver", name, (), options))

    def _names(self, kind: str) -> tuple[str, ...]:
        return tuple(sorted({entry.name for entry in self._entries if entry.kind == kind}))

    def _find(self, kind: str, name: str) -> type:
        found = list({e.cls: e for e in self._entries if (e.kind, e.name) == (kind, name)}.values())
        if len(found) > 1:
            raise PluginError(_clash(found))
        if found:
            return found[0].cls
        for failure in self._failures:
            if str(name).replace("-", "_") in (failure.name.replace("-", "_"), failure.origin.replace("-", "_")):
                raise PluginError(f"the plugin {name!r} from {failure.origin} failed to load: {failure.cause}")
        known = self._names(kind)
        for entry in self._entries:
            if entry.name == name:
                raise InputError(f"{name!r} is a {entry.kind}, not a {kind}; the {kind}s are {', '.join(known)}")
        broken = "".join(f"; it may be in {f.origin}, which failed to load: {f.cause}" for f in self._failures)
        raise InputError(
            f"unknown {kind} {name!r}{did_you_mean(name, known)}; the {kind}s are {', '.join(known) or 'none'}{broken}"
        )

    def _build(self, kind: str, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> object:
        cls = self._find(kind, name)
        signature = _signature(cls)
        try:
            signature.bind(*args, **options)
        except TypeError as error:
            hint = "".join(did_you_mean(key, signature.parameters) for key in options.keys() - signature.parameters)
            raise InputError(f"{kind} {name!r}: {error}{hint}; it takes {', '.join(signature.parameters)}") from None
        return cls(*args, **options)


_signature = lru_cache(maxsize=256)(inspect.signature)


def _path(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _clash(entries: list[Entry]) -> str:
    both = " and ".join(f"{_path(entry.cls)} from {entry.origin}" for entry in entries)
    return f"two {entries[0].kind}s are named {entries[0].name!r}: {both}; rename or uninstall one"


@cache
def _shared() -> Registry:
    return Registry()


def current() -> Registry:
    """The innermost registry that was entered, or else the process's own."""
    return entered[-1] if (entered := _entered.get()) else _shared()


def register(cls: PluginClass) -> PluginClass:
    """Register a Constraint or Solver class without packaging it. Works as a decorator."""
    return current().register(cls)


def constraint(name: str, /, *args: Any, **kwargs: Any) -> Constraint:
    """Build a registered constraint by name, as in ``constraint("labels", y)``."""
    return current().constraint(name, *args, **kwargs)


def solver(name: str, /, **options: Any) -> Solver:
    """Build a registered solver by name, as in ``solver("scs", tol=1e-8)``."""
    return current().solver(name, **options)

"""What the kinds of plugin share."""

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar

from sidemetric._support.wording import typed

_BASES: dict[str, type] = {}

signature_of: Callable[[type], inspect.Signature] = lru_cache(maxsize=256)(inspect.signature)


class Plugin:
    """A class that can be registered. The base of each kind says which it is: ``class Solver(Plugin, kind=...)``."""

    name: ClassVar[str]

    def __init_subclass__(cls, *, kind: str | None = None, **more: Any) -> None:
        super().__init_subclass__(**more)
        if kind is not None:
            _BASES.setdefault(kind, cls)


def plugin_kind(cls: object) -> str | None:
    """Such as "solver" for a subclass of Solver; None for what is no plugin class."""
    return next((kind for kind, base in _BASES.items() if isinstance(cls, type) and issubclass(cls, base)), None)


def name_of(plugin: object) -> str:
    """A plugin's name, which one that was never registered may lack."""
    return getattr(plugin, "name", type(plugin).__name__)


def spelling(plugin: object) -> str | None:
    """Its name and changed settings, as in "itml:gamma=2"; None if a setting cannot be read back from text."""
    words = [name_of(plugin)]
    for key, parameter in signature_of(type(plugin)).parameters.items():
        value = getattr(plugin, key, ...)
        if value is not parameter.default and repr(value) != repr(parameter.default):
            if not isinstance(value, str | int | float) or ":" in str(value) or typed(str(value)) != value:
                return None
            words.append(f"{key}={value}")
    return ":".join(words)

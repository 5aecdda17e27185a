"""Naming options in messages as the user would write them: as arguments in Python, and as flags on the command line."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_flags = ContextVar("sidemetric_flags", default=False)


@contextmanager
def as_flags() -> Iterator[None]:
    """Within the block, messages are worded for the command line."""
    token = _flags.set(True)
    try:
        yield
    finally:
        _flags.reset(token)


def either(python: str, command_line: str) -> str:
    """The wording for whichever the user is working in."""
    return command_line if _flags.get() else python


def option(name: str, value: object = ...) -> str:
    """Such as "max_iter" or "--max-iter"; with a value, "scale='none'" or "--scale none"."""
    flag = "--" + name.replace("_", "-")
    return either(name, flag) if value is ... else either(f"{name}={value!r}", f"{flag} {value}")


def typed(text: str) -> object:
    """The value of a NAME=VALUE setting: the number or truth value that the text spells, or else the text."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)

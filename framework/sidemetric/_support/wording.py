"""Writing things as the user would: options as arguments or as flags, and numbers and cells as people read them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real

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


def written(number: float, digits: int = 3) -> str:
    """A number to so many significant digits, such as 32,400 or 0.00021. Only extreme ones have an exponent."""
    from decimal import Decimal

    text = f"{number:z.{digits}g}"
    return f"{Decimal(text):,f}" if 1e-9 <= abs(number) < 1e15 else text


def cell_text(value: object) -> str:
    """A cell of the user's, with long numbers in groups. Four digits may be a year, so they are left whole."""
    if isinstance(value, Real) and not isinstance(value, bool) and value == value:
        whole = 0 if not abs(float(value)) < 1e15 else len(str(int(abs(float(value)))))
        text = f"{int(value):,}" if isinstance(value, Integral) else written(float(value), max(6, whole + 2))
        return text.replace(",", "") if whole == 4 else text
    text = " ".join(str(value).split()).removesuffix(" 00:00:00")
    return "(empty)" if value is None or text in ("", "nan", "<NA>", "NaT") else text


def abridged(text: str, most: int = 60) -> str:
    """The start of a long text."""
    return text if len(text) <= most else f"{text[: most - 1]}…"


def typed(text: str) -> object:
    """The value of a NAME=VALUE setting: the number or truth value that the text spells, or else the text."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)

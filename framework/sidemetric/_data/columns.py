"""Finding a table's columns by name, and refusing what is not a table of numbers."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sidemetric._support.errors import InputError, did_you_mean, listed


def match_columns(present: Sequence[Any], wanted: Sequence[str] | None) -> list[int]:
    """The positions of the wanted column names among those present; all positions if none are asked for."""
    names = [str(name) for name in present]
    wanted = names if wanted is None else wanted
    counts = Counter(names)
    if doubled := [name for name in wanted if counts[name] > 1]:
        raise InputError(f"two columns are named {doubled[0]!r}; rename one")
    if missing := [name for name in wanted if name not in counts]:
        hint = did_you_mean(missing[0], set(names) - set(wanted))
        raise InputError(f"the metric needs columns that are missing here: {listed(map(repr, missing))}{hint}")
    position = {name: number for number, name in enumerate(names)}
    return [position[name] for name in wanted]


class NotNumbersError(InputError):
    """Some column holds text, categories or dates, so the table must be encoded."""


def not_numbers(name: str, kind: object) -> InputError:
    """The error for a column of another type."""
    return NotNumbersError(f"column {name!r} holds {kind}, not numbers; leave it out or encode it as numbers")


def require_table(shape: tuple[int, ...]) -> None:
    """Raise unless the shape is rows × columns, with a column at least."""
    if len(shape) != 2:
        flat = "; use X.reshape(-1, 1) for one column, and X.reshape(1, -1) or frame.iloc[[row]] for one item"
        cure = flat if len(shape) == 1 else ""
        raise InputError(f"the items must be a table of rows × columns, not of shape {shape}{cure}")
    if shape[1] == 0:
        raise InputError("the items have no columns; give at least one column of numbers")


def require_real(dtype: Any) -> None:
    """Raise unless the numpy dtype is of real numbers or booleans."""
    if dtype.kind not in "biuf":
        raise InputError(f"the items hold {dtype}; convert them to real numbers")

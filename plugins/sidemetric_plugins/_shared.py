"""What several built-in plugins use."""

import math
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import sidemetric as sm

Floats: TypeAlias = NDArray[np.float64]


def require_positive(plugin: Any, setting: str, *, whole: bool = False, zero: bool = False) -> None:
    """Raise unless a plugin's setting is a finite number above 0, or 0 itself where that is allowed."""
    value = getattr(plugin, setting)
    number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (number and 0 <= value < math.inf and (zero or value)):
        kind = f"{'whole' if whole else 'finite'} number, {'0 or more' if zero else 'above 0'}"
        raise sm.InputError(f"{plugin.name}: {setting} is {value!r}; use a {kind}")

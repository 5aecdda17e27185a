"""Checks on options and on the numbers that hints carry."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from sidemetric._support.errors import InputError, did_you_mean
from sidemetric._support.types import Floats


def one_of(value: Any, name: str, choices: Sequence[str]) -> str:
    """`value`, if it is one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {value!r}{did_you_mean(value, choices)}; use one of {', '.join(choices)}")
    return value


def whole_number(value: Any, name: str, least: int = 1) -> int:
    """`value`, if it is an integer no smaller than `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}; use a whole number, {least} or more")
    return int(value)


def finite_number(value: Any, name: str, *, zero: bool = False) -> float:
    """`value`, if it is a finite number above zero, or zero itself where that is allowed."""
    if isinstance(value, bool) or not isinstance(value, Real) or not (0 <= float(value) < np.inf and (zero or value)):
        raise InputError(f"{name} is {value!r}; use a finite number, {'0 or more' if zero else 'above 0'}")
    return float(value)


def as_floats(values: Any, name: str) -> Floats:
    """A float64 copy of real numbers. None becomes NaN."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        return np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers in a regular shape ({error})") from None


def amounts(values: Any, count: int, name: str, *, signed: bool = False, gaps: bool = False) -> Floats:
    """`count` finite numbers, from that many or from one. They may be negative if `signed`, and NaN if `gaps`."""
    array = as_floats(values, name)
    if array.ndim == 0:
        array = np.full(count, array)
    if array.shape != (count,):
        raise InputError(f"{name} has shape {array.shape}; give {count} numbers, one for each entry, or one for all")
    bad = np.isinf(array) if gaps else ~np.isfinite(array)
    if not signed:
        bad |= array < 0
    if bad.any():
        entry = int(bad.argmax())
        raise InputError(f"{name}[{entry}] is {array[entry]:g}; use a finite number{'' if signed else ', 0 or more'}")
    return array

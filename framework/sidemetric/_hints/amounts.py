"""Checking the distances, targets and weights that hints carry."""

from typing import Any

import numpy as np

from sidemetric._data.typed.masks import require_unmasked, with_gaps
from sidemetric._support import checks
from sidemetric._support.errors import InputError
from sidemetric._support.types import Floats

# Distances are squared, and squared again in the losses, and must stay within float64.
_LARGEST = 1e60


def amounts(values: Any, count: int, name: str, *, gaps: bool = False, squares: bool = False) -> Floats:
    """`count` numbers, from that many or from one. With `gaps`, NaN and masked ones are NaN. `squares` have a sign."""
    if not gaps:
        require_unmasked(values, name)
    array = checks.amounts(with_gaps(values), count, name, signed=squares, gaps=gaps)
    largest = _LARGEST * _LARGEST if squares else _LARGEST
    for entry in np.flatnonzero(np.abs(array) > largest)[:1]:
        raise InputError(f"{name}[{entry}] is {array[entry]:g}, beyond {largest:g}; divide them all by a power of ten")
    return array

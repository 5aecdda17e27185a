"""Type names used throughout."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

#: Some rows of the items as they are stored: an ndarray of any real dtype, or a scipy.sparse CSR array.
Block: TypeAlias = Any

#: An ndarray, or a scipy.sparse array where a matrix that is all but diagonal would be too large to hold dense.
Matrix: TypeAlias = Any

#: Called as ``progress(stage, done, total)``; ``total`` is None where it is not known ahead.
Progress: TypeAlias = Callable[[str, int, int | None], None]


def no_progress(stage: str, done: int, total: int | None) -> None:
    """The progress callback that shows nothing."""

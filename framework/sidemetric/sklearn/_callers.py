"""Whether `fit` was handed the user's own rows, or a fold of them.

scikit-learn passes a fold as it passes a whole table: same type, no flag, and perhaps the same length. So nothing in
the arguments can show that row numbers have stopped meaning what the user meant, and only the call stack can.

The first release promised to refuse such row numbers rather than learn from the wrong rows, so this guess stays. It can
only refuse a fit or choose how rows are named. Passing `rows` to `fit` states the fact instead.
"""

import sys
import traceback
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

# These hand every row on, in order. Any other part of scikit-learn is assumed to resample.
_KEEP_ROWS = ("sklearn.base", "sklearn.compose", "sklearn.pipeline", "sklearn.utils")


class Callers:
    """The parts of scikit-learn through which this call came."""

    def __init__(self) -> None:
        stack = [(frame, frame.f_globals.get("__name__") or "") for frame, _ in traceback.walk_stack(sys._getframe())]
        self._frames = [frame for frame, module in stack if module.startswith("sklearn.")]
        modules = [module for _, module in stack if module.startswith("sklearn.")]
        self._resampled = not all(module.startswith(_KEEP_ROWS) for module in modules)
        # On a parallel worker the stack starts with the job, and whoever sent it cannot be seen.
        self._unknown = modules[-1:] == ["sklearn.utils.parallel"] and not self._resampled

    @property
    def may_resample(self) -> bool:
        """Whether a search, a cross-validation or an ensemble may have chosen the rows."""
        return self._resampled or self._unknown

    def kept(self, index: Any) -> bool:
        """Whether an index is the user's, and not the 0, 1, 2 … that a step of a pipeline gives to unlabelled rows."""
        if index.dtype.kind not in "iu" or not np.array_equal(index, np.arange(len(index))):
            return True
        calls = [frame.f_locals for frame in self._frames]
        inputs = [call["X"] for call in calls if isinstance(call.get("self"), Pipeline) and "X" in call]
        return not self._unknown and all(hasattr(X, "iloc") and index.equals(X.index) for X in inputs)

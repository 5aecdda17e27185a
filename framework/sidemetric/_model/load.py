"""Opening a model file."""

import os
from typing import Any

from sidemetric._model.adapter import read_adapter
from sidemetric._model.archive import read_archive, read_model
from sidemetric._model.metric import Metric


# The file decides the type. A union would make typed programs narrow it before they could call `transform`.
def load(path: str | os.PathLike[str]) -> Any:
    """Open a model file, as the Metric or the Adapter that was saved.

    This runs no code from it and needs no plugin but a third party's encoder.

    Examples
    --------
    >>> import sidemetric as sm
    >>> sm.learn([[0.0], [3.0], [7.0]], []).save("model.npz")
    >>> sm.load("model.npz").neighbors([[0.0], [3.0], [7.0]], k=1).indices.tolist()
    [[1], [0], [1]]
    """
    with read_archive(path) as (header, stored):
        return read_adapter(header, stored) if "adapter" in header else Metric(read_model(header, stored))

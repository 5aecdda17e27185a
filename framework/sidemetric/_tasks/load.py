"""Opening whatever was saved."""

import os
import zipfile
from typing import Any

from sidemetric._model import load as models


def mark_of(kind: str) -> str:
    """The entry that tells the file of an "index", or of "matches", from a model's, and holds its format number."""
    return f"sidemetric_{kind}_format"


# The file decides the type. A union would make typed programs narrow it before they could call `transform`.
def load(path: str | os.PathLike[str]) -> Any:
    """Open a file, as the Metric, the Adapter, the Index or the Matches that was saved.

    This runs no code from it, and needs no plugin but those of third parties that the model was made with.

    Examples
    --------
    >>> import sidemetric as sm
    >>> sm.learn([[0.0], [3.0], [7.0]], []).save("model.npz")
    >>> sm.load("model.npz").neighbors([[0.0], [3.0], [7.0]], k=1).indices.tolist()
    [[1], [0], [1]]
    """
    if holds(path, "index"):
        from sidemetric._tasks.index.index import Index  # which imports pandas

        return Index._load(path)
    if holds(path, "matches"):
        from sidemetric._tasks.match.matches import Matches

        return Matches._load(path)
    return models.load(path)


def holds(path: Any, kind: str) -> bool:
    """Whether this is the file of an "index", or of "matches"."""
    try:
        with zipfile.ZipFile(os.fspath(path)) as archive:
            return mark_of(kind) in archive.namelist()
    except (OSError, TypeError, ValueError, NotImplementedError, zipfile.BadZipFile):  # opening it as a model says why
        return False

"""Opening a model file."""

import os

from sidemetric._model.archive import read_model
from sidemetric._model.metric import Metric


def load(path: str | os.PathLike[str]) -> Metric:
    """Open a model file. This runs no code from it and needs no plugin but a third party's encoder."""
    return Metric(read_model(path))

"""The core's own numerics, for plugins that want to build on them."""

from sidemetric._convex.closed_form import closed_form
from sidemetric._convex.descent import descend
from sidemetric._steps.directions import on_sphere
from sidemetric._support.distances import squared_distances
from sidemetric._support.linalg import inverse_root, whitening
from sidemetric._support.memory import available_memory
from sidemetric._support.nearest import nearest
from sidemetric._support.spelling import trigrams

__all__ = [
    "available_memory",
    "closed_form",
    "descend",
    "inverse_root",
    "nearest",
    "on_sphere",
    "squared_distances",
    "trigrams",
    "whitening",
]

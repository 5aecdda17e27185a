"""Choosing the shrinkage."""

from sidemetric._frame.points import Points
from sidemetric._terms.hints import Hints
from sidemetric._terms.terms import Pull


def choose_shrinkage(hints: Hints, points: Points, seed: int) -> float:
    """The design's starting rule."""
    similar = sum(len(term) for term in hints.terms if isinstance(term, Pull))
    return 0.03 + points.dimension / similar if similar else 0.1

"""A list of numbers in each cell, such as an embedding."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import sidemetric as sm
from sidemetric.numerics import on_sphere

# An embedding has at least so many numbers, and its length varies by less than this share of the mean length.
_NARROWEST, _UNEVEN = 64, 0.2


class Vector(sm.Encoder):
    """A vector in each cell. It keeps its own geometry, and weighs as much as one column. A gap is at the mean.

    Long vectors of about one length are an embedding, which goes by its direction from the mean, and weighs more.
    """

    name = "vector"

    def fit(self, field: sm.Field) -> dict[str, Any]:
        vectors = np.ma.masked_invalid(field.vectors())
        if not vectors.shape[1]:
            raise sm.InputError("it holds no vector; leave it out")
        lengths = np.linalg.norm(vectors.filled(0), axis=1)
        lengths, mean = lengths[lengths > 0], vectors.mean(axis=0).filled(0)
        if len(mean) >= _NARROWEST and len(lengths) and lengths.std() < _UNEVEN * lengths.mean():
            return {"mean": mean, "embedding": True}
        spread = float(np.sqrt(vectors.var(axis=0).filled(0).sum()))
        return {"mean": mean, "spread": spread or 1.0}

    @classmethod
    def transform(cls, field: sm.Field, state: Mapping[str, Any]) -> Any:
        vectors, mean = field.vectors(), state["mean"]
        if not vectors.shape[1]:
            vectors = np.full((len(field), len(mean)), np.nan)
        if vectors.shape[1] != len(mean):
            raise sm.InputError(
                f"column {field.name!r} holds vectors of {vectors.shape[1]} numbers; the metric needs {len(mean)}"
            )
        return (
            on_sphere(vectors, mean) if cls.is_embedding(state) else np.nan_to_num((vectors - mean) / state["spread"])
        )

    @classmethod
    def is_embedding(cls, state: Mapping[str, Any]) -> bool:
        return "embedding" in state

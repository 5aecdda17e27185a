"""A list of numbers in each cell, such as an embedding."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import sidemetric as sm


class Vector(sm.Encoder):
    """A vector in each cell. It keeps its own geometry, and weighs as much as one column. A gap is at the mean."""

    name = "vector"

    def fit(self, field: sm.Field) -> dict[str, Any]:
        vectors = np.ma.masked_invalid(field.vectors())
        if not vectors.shape[1]:
            raise sm.InputError("it holds no vector; leave it out")
        spread = float(np.sqrt(vectors.var(axis=0).filled(0).sum()))
        return {"mean": vectors.mean(axis=0).filled(0), "spread": spread or 1.0}

    @classmethod
    def transform(cls, field: sm.Field, state: Mapping[str, Any]) -> Any:
        vectors, mean = field.vectors(), state["mean"]
        if not vectors.shape[1]:
            return np.zeros((len(field), len(mean)))
        if vectors.shape[1] != len(mean):
            raise sm.InputError(
                f"column {field.name!r} holds vectors of {vectors.shape[1]} numbers; the metric needs {len(mean)}"
            )
        return np.nan_to_num((vectors - mean) / state["spread"])

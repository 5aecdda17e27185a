"""Amounts, counts and truth values."""

from collections.abc import Mapping
from typing import Any

import sidemetric as sm
from sidemetric_plugins.encoders._ramps import apply_ramps, fit_ramps


class Number(sm.Encoder):
    """Numbers, by a blend of value and rank, so that skew and outliers do little harm."""

    name = "number"

    def fit(self, field: sm.Field) -> dict[str, Any]:
        return fit_ramps(field.numbers())

    @classmethod
    def transform(cls, field: sm.Field, state: Mapping[str, Any]) -> Any:
        return apply_ramps(field.numbers(), state)

"""Dates and times."""

from collections.abc import Mapping
from typing import Any

import sidemetric as sm
from sidemetric_plugins.encoders._ramps import apply_ramps, fit_ramps


class Date(sm.Encoder):
    """Dates and times, by how far apart they are. For the time of year or of day, use cyclic."""

    name = "date"

    def fit(self, field: sm.Field) -> dict[str, Any]:
        return fit_ramps(field.days())

    @classmethod
    def transform(cls, field: sm.Field, state: Mapping[str, Any]) -> Any:
        return apply_ramps(field.days(), state)

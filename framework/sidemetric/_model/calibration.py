"""The curve from a learned distance to the probability of a match."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from sidemetric._support.checks import finite_number
from sidemetric._support.errors import InputError
from sidemetric._support.types import Floats


@dataclass(frozen=True)
class Calibration:
    """The log-odds of a match at distance d are ``intercept − (d / scale) ** power``."""

    intercept: float
    scale: float
    power: float

    @classmethod
    def from_header(cls, entry: Any) -> "Calibration | None":
        """From a model file's optional entry, which is checked."""
        if entry is None:
            return None
        names = [field.name for field in fields(cls)]
        if not isinstance(entry, dict) or entry.keys() != set(names):
            raise InputError(f"the model's calibration must hold {', '.join(names)}; calibrate and save it again")
        intercept = entry["intercept"]
        if type(intercept) not in (int, float) or not abs(intercept) < 1e300:
            raise InputError(f"the calibration's intercept is {intercept!r}; calibrate and save the model again")
        scale, power = (finite_number(entry[name], f"the calibration's {name}") for name in ("scale", "power"))
        return cls(float(intercept), scale, power)

    @property
    def threshold(self) -> float:
        """The distance below which a match is more likely than not; 0 if it never is."""
        return float(self.scale * np.power(max(self.intercept, 0.0), 1 / self.power))

    def probability(self, distances: Floats) -> Floats:
        """The probability of a match at each distance. Only ufuncs are used, so that a lazy array stays lazy."""
        return np.exp(-np.logaddexp(0, (distances / self.scale) ** self.power - self.intercept))

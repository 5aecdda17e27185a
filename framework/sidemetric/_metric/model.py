"""Everything that a fit leaves behind, and that a model file holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sidemetric._frame.projection import Projection
from sidemetric._metric.calibration import Calibration
from sidemetric._metric.report import Report
from sidemetric._support.types import Floats


@dataclass(frozen=True, eq=False)
class Model:
    """The state of a Metric.

    `means` and `spreads` are the training columns' means and standard deviations. `options` are the arguments of
    `learn` that shaped the fit, and `notes` whatever the command line must remember; both are plain JSON.
    """

    projection: Projection
    columns: tuple[str, ...] | None
    means: Floats
    spreads: Floats
    axis_names: tuple[str, ...]
    report: Report
    options: Mapping[str, Any] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)
    calibration: Calibration | None = None

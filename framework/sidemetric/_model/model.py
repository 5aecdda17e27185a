"""Everything that a fit leaves behind, and that a model file holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sidemetric._data.open import open_rows
from sidemetric._data.rows import Rows
from sidemetric._encode.chain import Chain
from sidemetric._model.calibration import Calibration
from sidemetric._model.report import Report
from sidemetric._support.errors import InputError
from sidemetric._support.types import Floats


@dataclass(frozen=True, eq=False)
class Model:
    """The state of a Metric.

    `means` and `spreads` are the training columns' means and standard deviations, and `fingerprint` tells the training
    rows again. `options` are the arguments of `learn` that shaped the fit, as they were given; a model file holds those
    that are JSON, and names the others in `unsaved`. `notes` is whatever the command line must remember, as JSON.
    """

    chain: Chain
    columns: tuple[str, ...] | None
    means: Floats
    spreads: Floats
    axis_names: tuple[str, ...]
    report: Report
    options: Mapping[str, Any] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)
    calibration: Calibration | None = None
    fingerprint: tuple[int, ...] = ()
    unsaved: tuple[str, ...] = ()

    def open(self, X: Any) -> Rows:
        """Items in the columns that the model was fitted on."""
        rows = open_rows(X, self.columns)
        if rows.shape[1] != (expected := len(self.means)):
            raise InputError(
                f"the items have {rows.shape[1]} columns but the metric was fitted on {expected}; pass the same columns"
            )
        return rows

"""The kernel's features, as the nonlinear formulation reads them."""

from typing import Any

import sidemetric as sm

# The features are principal directions in order, so the first of them serve a rough fit.
_IN_A_TRIAL = 256


def features_of(context: sm.Context) -> int:
    """How many features a problem uses."""
    return min(context.dimension, _IN_A_TRIAL) if context.trial else context.dimension


def centred(context: sm.Context, rows: Any) -> Any:
    """Those features of some rows, less their mean."""
    H = context.coordinates(rows)[:, : features_of(context)].copy() if context.trial else context.coordinates(rows)
    H -= H.mean(axis=0)
    return H

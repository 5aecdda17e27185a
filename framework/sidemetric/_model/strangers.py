"""Saying, by column, when new rows cannot be compared with those that a model was fitted on."""

import numpy as np

from sidemetric._steps.features import Features
from sidemetric._steps.wild import sampled_rows
from sidemetric._support.errors import listed, warn
from sidemetric._support.types import Floats
from sidemetric._support.wording import written

_MOST_COLUMNS, _FEWEST_ROWS = 500, 20
# Numbers in other units are at least this many times as large, or as small.
_FACTOR = 1.5
_MOST_NAMED = 5


def profile_of(features: Features) -> Floats | None:
    """(4, used columns): the share of gaps; a low, the middle and a high number to three digits, or else 0."""
    encoding = features.encoding
    if not encoding.columns or len(encoding.used) > _MOST_COLUMNS or len(features) < _FEWEST_ROWS:
        return None
    gaps, levels = _summary(features, (0.005, 0.5, 0.995))
    return np.vstack([gaps, np.char.mod("%.3g", np.nan_to_num(levels)).astype(float)])


def warn_of_strangers(profile: Floats, features: Features) -> None:
    """Of columns that are all empty, in other units or full of new levels. Fewer rows must show it more clearly."""
    if not (count := len(sampled_rows(len(features)))):
        return
    (usually_empty, low, usual, high), (gaps, (middle,)) = profile, _summary(features, (0.5,))
    names, slack = features.encoding.names(features.encoding.used), 1 + 3 / count**2
    sizes = np.abs([usual, middle])
    beyond = (middle > usual + slack * (high - usual)) | (middle < usual - slack * (usual - low))
    if (low > 0).any():  # whose smaller units show only on a scale of ratios
        beyond |= (low > 0) & (middle < usual * (np.abs(low) / np.where(low > 0, usual, 1)) ** slack)
    found = [
        f"{names[place]!r} is empty in every row"
        for place in np.flatnonzero((gaps == 1) & (count > 2) & (usually_empty**count < 1e-3))
    ]
    found += [
        f"{names[place]!r} is typically {written(middle[place])}, and was {written(usual[place])}, so check its units"
        for place in np.flatnonzero(beyond & (low < high) & (sizes.max(axis=0) > _FACTOR * sizes.min(axis=0)))
    ]
    found += [
        f"{name!r} is mostly of new levels, such as {listed(map(repr, levels[:3]))}, which nothing was learned about"
        for name, levels in (features.new_levels() if count > 2 else {}).items()
    ]
    if found:
        warn(f"these rows are unlike those that the metric was fitted on: {'; '.join(found[:_MOST_NAMED])}")


def _summary(features: Features, shares: tuple[float, ...]) -> tuple[Floats, Floats]:
    """For a sample of each column, the share of gaps and some quantiles, which are NaN unless it holds numbers."""
    values, is_number = features.values(sampled_rows(len(features)), levels=len(features) > 2)
    known = (~np.isnan(values)).sum(axis=0)
    places = np.rint(np.outer(shares, np.maximum(known - 1, 0))).astype(np.intp)
    return 1 - known / len(values), np.where(is_number, np.take_along_axis(np.sort(values, axis=0), places, 0), np.nan)

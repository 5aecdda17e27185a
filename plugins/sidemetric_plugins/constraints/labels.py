"""These items are of this class."""

import warnings
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import sidemetric as sm
from sidemetric_plugins.constraints._columns import categories

_NEAREST, _MANY = 5, 20
_MOST_SEARCHED, _PROBES = 20_000, 300


class Labels(sm.Constraint):
    """A class for each row, or for some. Rows are pulled to near classmates, and pushed from near rivals.

    Parameters
    ----------
    y : (n,) hashable values
        None, NaN, "" and masked entries mean unlabelled.
    unlabeled : hashable, optional
        One more value that means unlabelled, such as −1.
    weight : float

    Examples
    --------
    >>> import numpy as np
    >>> import sidemetric as sm
    >>> from sidemetric_plugins import Labels
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = ["east" if x > 0 else "west" for x in X[:60, 0]] + [None] * 40
    >>> int(sm.learn(X, Labels(y)).column_weights.argmax())
    0
    """

    name = "labels"
    table_help = "a column of classes, or a file of id, label; an empty or NA cell is unlabelled"

    def __init__(self, y: Any, *, unlabeled: Hashable = None, weight: float = 1.0) -> None:
        self._y, self._unlabeled, self.weight = y, unlabeled, weight

    @classmethod
    def from_table(cls, table: sm.Table) -> Self:
        return cls(categories(table, "label|class|category"))

    def terms(self, items: sm.Items) -> list[sm.Pull | sm.Push]:
        y = items.per_row(self._y, "y")
        if y.shape[1:] not in ((), (1,)):
            raise sm.InputError(f"y has shape {y.shape}; give one label a row, or use Attributes for several")
        found = [(label, rows) for label, rows in _rows_by_label(y.ravel()) if self._is_label(label)]
        classes = [rows for _, rows in found]
        if len(classes) < 2:
            raise sm.InputError(f"y has {len(classes)} class{'' if classes else 'es'}; label rows of at least two")
        if len(classes) > _MANY and all(len(rows) == 1 for rows in classes):
            raise sm.InputError(
                "no two rows share a label; for a numeric target, use Target (-c target=SOURCE) or Coordinates"
            )
        if len(classes) > _MANY and _are_amounts(found, items):
            message = (
                f"the {len(classes):,} labels look like measurements, such as prices, yet each is taken for a class, "
                "as far from the next as from any; for a numeric outcome, use Target (-c target=SOURCE)"
            )
            warnings.warn(message, sm.SidemetricWarning, stacklevel=2)
        return [sm.Pull(groups=classes, nearest=_NEAREST), sm.Push(groups=classes, nearest=_NEAREST)]

    def _is_label(self, label: Any) -> bool:
        try:
            return bool(label is not None and label == label and label != "" and label != self._unlabeled)
        except TypeError:  # pandas.NA has no truth value
            return False


def _are_amounts(classes: list[tuple[Any, NDArray[np.intp]]], items: sm.Items) -> bool:
    """Whether the labels are numbers with fractions, in round steps, or close for neighbours, as ids are not."""
    try:
        values = np.array([float(str(label).strip("$€£¥% ").replace(",", ".")) for label, _ in classes])
    except ValueError:
        return False
    if not (np.abs(values) < 2**53).all() or (values.min() in (0, 1) and np.ptp(values) == len(values) - 1):
        return False
    if (values % 1).any() or np.gcd.reduce(values.astype(np.int64)) > 1:
        return True
    if len(items) > _MOST_SEARCHED:
        return bool(np.ptp(values) > 2 * len(values) and np.median(values) < 0.8 * values.mean())  # a long tail
    ranks = np.full(len(items), np.nan)
    for rank, number in enumerate(np.argsort(values)):
        ranks[classes[number][1]] = rank
    probes = items.rng.permutation(np.flatnonzero(~np.isnan(ranks)))[:_PROBES]
    near, far = (np.abs(ranks[others] - ranks[probes, None]) for others in (items.neighbors(_NEAREST, probes), probes))
    # Neighbours with the same label say nothing of order, and ids have many.
    return bool((near > 0).sum() > near.size / 2 and near[near > 0].mean() < 0.85 * far[far > 0].mean())


def _rows_by_label(y: NDArray[Any]) -> list[tuple[Any, NDArray[np.intp]]]:
    """Each distinct label and its rows, in order of first appearance, so that renaming classes changes nothing."""
    if y.dtype != object:
        labels, codes = np.unique(y, return_inverse=True)
        found = labels.tolist()
    else:
        numbers: dict[Any, int] = {}
        try:
            codes = np.array([numbers.setdefault(label, len(numbers)) for label in y])
        except TypeError as error:
            raise sm.InputError(f"y holds a value that cannot be a label ({error}); use text or numbers") from None
        found = list(numbers)
    rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return sorted(zip(found, rows, strict=True), key=lambda entry: int(entry[1][0]))

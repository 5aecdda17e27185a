"""These items are of this class."""

import re
import warnings
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import sidemetric as sm
from sidemetric_plugins.constraints._columns import categories

_NEAREST = 5


class Labels(sm.Constraint):
    """A class for each row, or for some. Rows are pulled to near classmates, and pushed from near rivals.

    Parameters
    ----------
    y : (n,) hashable values
        None, NaN, "" and masked entries mean unlabelled.
    unlabeled : hashable, optional
        One more value that means unlabelled, such as −1.
    weight : float
    """

    name = "labels"
    table_help = "a column of classes, or a file of id, label; an empty or NA cell is unlabelled"

    def __init__(self, y: Any, *, unlabeled: Hashable = None, weight: float = 1.0) -> None:
        self._y, self._unlabeled, self.weight = y, unlabeled, weight

    @classmethod
    def from_table(cls, table: sm.Table) -> Self:
        labels = categories(table, "label|class|category")
        if len({label for label in set(labels) if re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", label)}) > 20:
            message = f"the labels in {table.source} look like measurements; for a numeric target, use -c target=SOURCE"
            warnings.warn(message, sm.SidemetricWarning, stacklevel=2)
        return cls(labels)

    def terms(self, items: sm.Items) -> list[sm.Pull | sm.Push]:
        y = items.per_row(self._y, "y")
        if y.shape[1:] not in ((), (1,)):
            raise sm.InputError(f"y has shape {y.shape}; give one label a row, or use Attributes for several")
        classes = [rows for label, rows in _rows_by_label(y.ravel()) if self._is_label(label)]
        if len(classes) < 2:
            raise sm.InputError(f"y has {len(classes)} class{'' if classes else 'es'}; label rows of at least two")
        if len(classes) > 20 and all(len(rows) == 1 for rows in classes):
            raise sm.InputError(
                "no two rows share a label; for a numeric target, use Target (-c target=SOURCE) or Coordinates"
            )
        return [sm.Pull(groups=classes, nearest=_NEAREST), sm.Push(groups=classes, nearest=_NEAREST)]

    def _is_label(self, label: Any) -> bool:
        try:
            return bool(label is not None and label == label and label != "" and label != self._unlabeled)
        except TypeError:  # pandas.NA has no truth value
            return False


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

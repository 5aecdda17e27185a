"""These items belong together."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import sidemetric as sm
from sidemetric_plugins.constraints._columns import categories


class Groups(sm.Constraint):
    """Sets of rows that belong together, such as repeated measurements. Nothing is known between sets.

    Parameters
    ----------
    groups : lists of rows, or a mapping to them
        They must not overlap. A group of one row says nothing, and is passed over.
    weight : float

    Examples
    --------
    >>> import numpy as np
    >>> import sidemetric as sm
    >>> from sidemetric_plugins import Groups
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> X[:, 1] = np.arange(100) // 5  # this column is constant within each group
    >>> metric = sm.learn(X, Groups(np.arange(100).reshape(20, 5)))
    >>> int(metric.column_weights.argmax())
    1
    """

    name = "groups"
    table_help = "a column that names each item's group, or a file of id, group; an empty or NA cell is in none"

    def __init__(self, groups: Iterable[Any] | Mapping[Any, Any], *, weight: float = 1.0) -> None:
        given = groups.values() if isinstance(groups, Mapping) else groups
        self._groups = list(given) if _is_collection(given) else [given]
        self.weight = weight

    @classmethod
    def from_table(cls, table: sm.Table) -> Self:
        groups: dict[str, list[int]] = {}
        for row, group in enumerate(categories(table, "group|cluster|set")):
            groups.setdefault(group, []).append(row)
        return cls([rows for group, rows in groups.items() if group])

    def terms(self, items: sm.Items) -> list[sm.Pull]:
        for number, group in enumerate(self._groups):
            if not _is_collection(group):
                raise sm.InputError(
                    f"groups[{number}] is a single value; Groups takes a list of rows for each group, as in "
                    "Groups([[0, 1], [4, 5, 6]]). For one value a row, use Labels(y), which also parts the classes"
                )
        groups = [items.rows(group, f"groups[{number}]") for number, group in enumerate(self._groups)]
        if groups and all(len(group) < 2 for group in groups):
            raise sm.InputError("every group has at most one row, which says nothing; a group needs two rows or more")
        return [sm.Pull(groups=groups)]


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0

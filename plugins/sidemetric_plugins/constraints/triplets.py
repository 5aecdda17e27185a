"""This item is closer to that one than to the other."""

from typing import Any, Self

from numpy.typing import ArrayLike

import sidemetric as sm
from sidemetric_plugins.constraints._columns import WEIGHT, weights_of
from sidemetric_plugins.constraints.quadruplets import closer_than


class Triplets(sm.Constraint):
    """Comparisons from one item's point of view.

    Parameters
    ----------
    rows : (m, 3) rows
        (anchor, nearer, farther).
    weights : (m,) numbers, optional
    weight : float
    loss : str or Loss, optional
        A one-sided loss. The default is "squared_hinge".

    Examples
    --------
    >>> import numpy as np
    >>> import sidemetric as sm
    >>> from sidemetric_plugins import Triplets
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> order = X[:, 1].argsort()  # the comparisons follow the middle column
    >>> hints = Triplets([order[[row, row + 1, row + 30]] for row in range(70)])
    >>> int(sm.learn(X, hints).column_weights.argmax())
    1
    """

    name = "triplets"
    table_help = "anchor, nearer, farther [, weight]: three items"

    def __init__(
        self, rows: Any, *, weights: ArrayLike = 1.0, weight: float = 1.0, loss: str | sm.Loss | None = None
    ) -> None:
        self._rows, self._weights, self.weight, self._loss = rows, weights, weight, loss

    @classmethod
    def from_table(cls, table: sm.Table) -> Self:
        nearer, farther = "nearer|near|closer|positive|pos|similar", "farther|far|further|negative|neg|dissimilar"
        table = table.select("anchor|query|reference", nearer, farther, optional=[WEIGHT])
        return cls(table.rows("anchor", "nearer", "farther"), weights=weights_of(table))

    def terms(self, items: sm.Items) -> list[sm.PairLoss]:
        rows = items.rows(self._rows, "rows", 3)
        return [
            closer_than(
                rows[:, [0, 1]], rows[:, [0, 2]], items.amounts(self._weights, len(rows), "weights"), self._loss
            )
        ]

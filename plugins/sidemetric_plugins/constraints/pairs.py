"""These items are alike; those differ."""

from typing import Any, Self

from numpy.typing import ArrayLike

import sidemetric as sm
from sidemetric_plugins.constraints._columns import weights_of
from sidemetric_plugins.constraints._verdicts import read_pairs


class Pairs(sm.Equivalence):
    """Pairs of rows that are similar, or dissimilar. Either kind alone is enough.

    Parameters
    ----------
    similar, dissimilar : (m, 2) rows
        A pair that is listed twice counts twice.
    similar_weights, dissimilar_weights : (m,) numbers, optional
    weight : float

    Examples
    --------
    >>> import numpy as np
    >>> import sidemetric as sm
    >>> from sidemetric_plugins import Pairs
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> X[50:, 2] = X[:50, 2]  # rows 50 apart agree in the last column
    >>> hints = Pairs([(row, row + 50) for row in range(50)], [(row, row + 1) for row in range(50)])
    >>> int(sm.learn(X, hints).column_weights.argmax())
    2
    """

    name = "pairs"
    table_help = "a, b, same [, weight]: two items and a verdict, such as same/different, yes/no or 1/0"

    def __init__(
        self,
        similar: Any = (),
        dissimilar: Any = (),
        *,
        similar_weights: ArrayLike = 1.0,
        dissimilar_weights: ArrayLike = 1.0,
        weight: float = 1.0,
    ) -> None:
        self._similar, self._dissimilar = similar, dissimilar
        self._similar_weights, self._dissimilar_weights = similar_weights, dissimilar_weights
        self.weight = weight

    @classmethod
    def from_table(cls, table: sm.Table) -> Self:
        table, pairs, same = read_pairs(table)
        weights = weights_of(table)
        return cls(pairs[same], pairs[~same], similar_weights=weights[same], dissimilar_weights=weights[~same])

    def pairs(self, items: sm.Items) -> tuple[Any, Any]:
        return items.pairs(self._similar, "similar"), items.pairs(self._dissimilar, "dissimilar")

    def terms(self, items: sm.Items) -> list[sm.Pull | sm.Push]:
        similar, dissimilar = self.pairs(items)
        return [
            sm.Pull(similar, items.amounts(self._similar_weights, len(similar), "similar_weights")),
            sm.Push(dissimilar, items.amounts(self._dissimilar_weights, len(dissimilar), "dissimilar_weights")),
        ]

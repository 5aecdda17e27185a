"""The type that an encoder plugin extends."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from sidemetric._registry.plugin import Plugin

if TYPE_CHECKING:
    from sidemetric._data.typed.field import Field


class Encoder(Plugin, ABC, kind="encoder"):
    """How a column becomes coordinates. Write `fit` and `transform`. To add settings, make the subclass a dataclass.

    Before any hint is seen, the distance between two rows is Euclidean on all their coordinates. So that no column
    drowns another, give an ordinary column a total variance of about 1.

    Attributes
    ----------
    name : str
        The name that it is registered and chosen by, and that a model file asks for.
    joins : bool
        Whether all the columns that it is chosen for reach it as one, with their text joined by spaces. That one
        then weighs as much as all of them.
    also_alone : bool
        With `joins`, whether each of those columns is also a block of its own. The two views then share the weight.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> import sidemetric as sm
    >>> @sm.register
    ... class Length(sm.Encoder):
    ...     name = "length"
    ...
    ...     def fit(self, field):
    ...         return {"spread": float(np.std([len(cell) for cell in field.text()])) or 1.0}
    ...
    ...     @classmethod
    ...     def transform(cls, field, state):
    ...         return np.array([[len(cell) / state["spread"]] for cell in field.text()])
    >>> words = pd.DataFrame({"word": ["fir", "walnut", "oak", "poplar"]})
    >>> sm.learn(words, [], encode={"word": "length"}).neighbors(words, k=1).indices.ravel().tolist()
    [2, 3, 0, 1]
    """

    joins: ClassVar[bool] = False
    also_alone: ClassVar[bool] = False

    @classmethod
    def takes(cls, field: "Field") -> bool:
        """Whether it should be chosen for this column without being asked for. A plugin goes before a built-in."""
        return field.kind == getattr(cls, "name", None)

    @abstractmethod
    def fit(self, field: "Field") -> Mapping[str, Any]:
        """The state that `transform` needs, from the training cells. Values are arrays of finite floats, or JSON."""

    @classmethod
    @abstractmethod
    def transform(cls, field: "Field", state: Mapping[str, Any]) -> Any:
        """(cells, width): finite coordinates for any cells, gaps too. Each row depends on its own cell alone.

        A model file holds only the state, so settings must reach here through it. A scipy.sparse result stays sparse.
        """

    @classmethod
    def unknown(cls, field: "Field", state: Mapping[str, Any]) -> list[str]:
        """The levels among these cells that training did not have. If most new rows hold one, the user is warned."""
        return []

    @classmethod
    def is_embedding(cls, state: Mapping[str, Any]) -> bool:
        """Whether the coordinates are directions, as `numerics.on_sphere` gives. The default learner keeps them so."""
        return False

    def companions(self) -> Sequence["Encoder"]:
        """Other encoders, each of which gives the same column one more block."""
        return []

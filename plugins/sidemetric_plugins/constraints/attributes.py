"""These items share one attribute but not another."""

from collections.abc import Mapping, Sequence

import sidemetric as sm


class Attributes(sm.MultiAttribute):
    """Several attributes in one embedding, each on axes of its own that carry its name.

    Parameters
    ----------
    attributes : mapping of a name to a constraint, or to several
    dims : int, or a mapping of names to ints
        The number of axes for each attribute; 1 for any that a mapping leaves out.

    Examples
    --------
    >>> import numpy as np
    >>> import sidemetric as sm
    >>> from sidemetric_plugins import Attributes, Coordinates, Labels
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> hints = Attributes({"east": Labels(X[:, 0] > 0), "height": Coordinates(X[:, 2])})
    >>> metric = sm.learn(X, hints)
    >>> metric.axis_names, np.abs(metric.components).argmax(axis=1).tolist()
    (['east', 'height'], [0, 2])
    """

    name = "attributes"

    def __init__(
        self, attributes: Mapping[str, sm.Constraint | Sequence[sm.Constraint]], dims: int | Mapping[str, int] = 1
    ) -> None:
        self._attributes, self._dims = attributes, dims

    def attributes(self, items: sm.Items) -> list[tuple[str, sm.Constraint | Sequence[sm.Constraint], int]]:
        if not isinstance(self._attributes, Mapping):
            raise sm.InputError("give a mapping from each attribute's name to its constraints")
        dims = self._dims if isinstance(self._dims, Mapping) else dict.fromkeys(self._attributes, self._dims)
        for name in dims.keys() - self._attributes.keys():
            raise sm.InputError(f"dims names {name!r}, but the attributes are {', '.join(map(str, self._attributes))}")
        return [(name, constraints, dims.get(name, 1)) for name, constraints in self._attributes.items()]

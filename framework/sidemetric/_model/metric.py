"""The learned distance."""

import os
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from scipy import sparse

from sidemetric._model.adapter import Adapter
from sidemetric._model.archive import write_model
from sidemetric._model.calibration import Calibration
from sidemetric._model.model import Model
from sidemetric._model.reasons import Explainer, Explanation
from sidemetric._model.report import NO_SOLVER, Report, status_of
from sidemetric._support.approximate import roughly_nearest
from sidemetric._support.checks import whole_number
from sidemetric._support.display import card
from sidemetric._support.distances import all_distances
from sidemetric._support.errors import InputError
from sidemetric._support.kinds import kind_of
from sidemetric._support.linalg import dense
from sidemetric._support.memory import require_memory
from sidemetric._support.nearest import nearest
from sidemetric._support.types import Floats, Ints, Matrix
from sidemetric._support.wording import either


class Neighbors(NamedTuple):
    """Each query's nearest items, nearest first: their (queries, k) row positions and learned distances."""

    indices: Ints
    distances: Floats


class ExplainedNeighbors(NamedTuple):
    """As `Neighbors`, with a list for each query of why each of its neighbours is close."""

    indices: Ints
    distances: Floats
    reasons: list[list[Explanation]]


class _UnavailableError(InputError, AttributeError):
    """Also an AttributeError, so that ``hasattr(metric, "matrix")`` is simply False."""


class Metric:
    """A learned distance, and the embedding in which it is Euclidean. `learn` and `load` make these.

    Items passed to its methods need the columns that it was fitted on: by name where both have names, and otherwise
    by position.

    Examples
    --------
    >>> import numpy as np
    >>> import sidemetric as sm
    >>> from sidemetric_plugins import Coordinates
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> metric = sm.learn(X, Coordinates(2 * X[:, 0]), shrinkage=0)
    >>> metric.distance([[0, 0, 0]], [[1, 5, 5]]).round(1).tolist()
    [2.0]
    """

    def __init__(self, model: Model) -> None:
        self._model = model

    def __repr__(self) -> str:
        shape = f"{self._model.encoding.count} columns to {self._model.chain.width} axes"
        solver = "" if self.report.solver == NO_SOLVER else f" on {self.report.solver}"
        return f"<Metric: {shape}, {status_of(self.report)}{solver}>"

    def _repr_html_(self) -> str:
        return card(repr(self).strip("<>"), str(self.report).splitlines(), weights=named_weights(self))

    @property
    def report(self) -> Report:
        """How the fit went."""
        return self._model.report

    @property
    def axis_names(self) -> list[str]:
        """A name for each column of `transform`."""
        named = self._model.axis_names
        return [*named, *(f"sparse_{number + 1}" for number in range(self._model.chain.width - len(named)))]

    @property
    def encoders(self) -> dict[str, str] | None:
        """The name of each column's encoder, or "ignore"; None for plain numbers that were given no `encode`."""
        model = self._model
        return None if model.encoding.is_plain and "encode" not in model.options else model.encoding.kinds

    @property
    def columns(self) -> list[str] | None:
        """The names of the columns that it was fitted on, if they had names."""
        columns = self._model.encoding.columns
        return None if columns is None else list(columns)

    @property
    def components(self) -> Floats:
        """(axes, columns): the axes in the user's columns; ``transform(X)`` is ``(X − mean) @ components.T``."""
        if not self._model.encoding.is_linear:
            raise _UnavailableError(
                "a metric on categories, dates or text is not linear in its columns, so it has no matrix or "
                "components; use column_weights or transform"
            )
        if (loadings := self._model.chain.loadings) is None:
            raise _UnavailableError("a kernel metric is not linear, so it has no matrix or components; use transform")
        require_memory(8 * np.prod(loadings.shape), "the axes × columns matrix", "use column_weights or transform")
        return dense(self._model.encoding.sources.T @ loadings).T

    @property
    def matrix(self) -> Floats:
        """(columns, columns): the A of d(x, y)² = (x − y)ᵀ A (x − y), in the user's columns.

        Examples
        --------
        >>> import numpy as np
        >>> import sidemetric as sm
        >>> from sidemetric_plugins import Coordinates
        >>> X = np.random.default_rng(0).normal(size=(100, 3))
        >>> metric = sm.learn(X, Coordinates(X[:, :2] * [1, 3]), shrinkage=0)
        >>> metric.matrix.diagonal().round(1).tolist()
        [1.0, 9.0, 0.0]
        """
        components = self.components
        require_memory(8 * components.shape[1] ** 2, "the columns × columns matrix", "use components instead")
        return components.T @ components

    @property
    def column_weights(self) -> Floats:
        """(columns,): each column's share of the metric, Aⱼⱼ σⱼ² over its sum, where σⱼ is its standard deviation.

        This is how far a typical change in that column alone moves an item, squared, so units do not matter. An encoded
        column has one weight, however many coordinates it has.

        Examples
        --------
        >>> import numpy as np
        >>> import sidemetric as sm
        >>> from sidemetric_plugins import Coordinates
        >>> X = np.random.default_rng(0).normal(size=(100, 3))
        >>> metric = sm.learn(X, Coordinates(X[:, :2] * [1, 3]), shrinkage=0)
        >>> metric.column_weights.round(1).tolist()
        [0.1, 0.9, 0.0]
        """
        if (moves := self._model.weights) is None:
            raise _UnavailableError(
                "a kernel metric mixes its columns, so it has no column weights; fit without a kernel"
            )
        if not moves.any():
            raise InputError("the metric puts every item at one point, so no column has weight; add dissimilar pairs")
        return np.asarray(moves / moves.sum())

    @property
    def threshold(self) -> float:
        """The distance below which a pair is more likely a match than not. It needs `calibrate`."""
        return self._calibration().threshold

    def transform(self, X: Any) -> Floats:
        """Embed (n, columns) items as (n, axes) coordinates. Dask input gives a lazy array.

        The result is a scipy.sparse array if the table has text, or for sparse items under ``structure="columns"``.
        Neither holds if `n_components` was given.

        Examples
        --------
        >>> import numpy as np
        >>> import sidemetric as sm
        >>> from sidemetric_plugins import Labels
        >>> X = np.random.default_rng(0).normal(size=(100, 3))
        >>> metric = sm.learn(X, Labels(X[:, 0] > 0), n_components=2)
        >>> metric.transform(X[:5]).shape
        (5, 2)
        """
        embedding: Floats = self._model.transform(X)
        return embedding

    def distance(self, A: Any, B: Any) -> Floats:
        """(n,): the distance from each row of A to the same row of B.

        Examples
        --------
        >>> import numpy as np
        >>> import sidemetric as sm
        >>> from sidemetric_plugins import Labels
        >>> X = np.random.default_rng(0).normal(size=(100, 3))
        >>> metric = sm.learn(X, Labels(X[:, 0] > 0))
        >>> across, within = metric.distance([[1, 0, 0], [1, 0, 0]], [[-1, 0, 0], [1, 2, 0]])
        >>> bool(across > within)
        True
        """
        first, second = map(self._points if len(self._model.branches) > 1 else self.transform, (A, B))
        if first.shape[0] != second.shape[0]:
            raise InputError(
                f"A has {first.shape[0]} rows and B has {second.shape[0]}; distance goes row by row, so give as many, "
                "or use pairwise"
            )
        distances: Floats = ((first - second) ** 2).sum(axis=1) ** 0.5
        return distances

    def match_probability(self, A: Any, B: Any) -> Floats:
        """(n,): the probability that each row of A matches the same row of B, at the base rate of `calibrate`.

        It holds for pairs like those that `calibrate` was given, and not for nearest neighbours.

        Examples
        --------
        >>> import numpy as np
        >>> import sidemetric as sm
        >>> from sidemetric_plugins import Labels
        >>> X = np.random.default_rng(0).normal(size=(100, 3))
        >>> labels = Labels(X[:, 0] > 0)
        >>> metric = sm.calibrate(sm.learn(X, labels), X, labels)
        >>> (metric.match_probability([[1, 0, 0], [1, 0, 0]], [[1.1, 0, 0], [-2, 0, 0]]) > 0.5).tolist()
        [True, False]
        """
        found = self._calibration().probability(self.distance(A, B))
        if isinstance(found, np.ndarray) and (found > 0.5).any():
            found[self._model.blank(A) & self._model.blank(B)] = 0
        return found

    def pairwise(self, A: Any, B: Any = None) -> Floats:
        """(len(A), len(B)): the distance from every row of A to every row of B, which defaults to A.

        Examples
        --------
        >>> import sidemetric as sm
        >>> from sidemetric_plugins import Distances
        >>> X = [[0.0], [1.0], [3.0]]
        >>> metric = sm.learn(X, Distances([(0, 1)], [10.0]))
        >>> metric.pairwise(X).round().tolist()
        [[0.0, 10.0, 30.0], [10.0, 0.0, 20.0], [30.0, 20.0, 0.0]]
        """
        first = self._points(A)
        second = first if B is None else self._points(B)
        what = f"a table of {first.shape[0]:,} × {second.shape[0]:,} distances"
        require_memory(8 * first.shape[0] * second.shape[0], what, "use neighbors, or pass fewer rows at a time")
        return all_distances(first, second)

    @overload
    def neighbors(
        self, X: Any, queries: Any = None, k: int = 5, *, explain: Literal[False] = False, approximate: bool = False
    ) -> Neighbors: ...

    @overload
    def neighbors(
        self, X: Any, queries: Any = None, k: int = 5, *, explain: Literal[True], approximate: bool = False
    ) -> ExplainedNeighbors: ...

    def neighbors(
        self, X: Any, queries: Any = None, k: int = 5, *, explain: bool = False, approximate: bool = False
    ) -> Neighbors | ExplainedNeighbors:
        """The k nearest rows of X for each query. Without queries, for each row of X, leaving out the row itself.

        The result is ``(indices, distances)``. With `explain` it also has `reasons`, where ``reasons[query][rank]``
        holds the columns that make that neighbour `close` and those that set it `apart`. With `approximate`, which
        needs FAISS, a search of many rows is far faster, and finds at least 95% of the true neighbours.

        Examples
        --------
        >>> import pandas as pd
        >>> import sidemetric as sm
        >>> homes = pd.DataFrame({"town": ["Ely", "Ely", "Rye", "Rye"], "rooms": [2, 3, 6, 7]})
        >>> print(sm.learn(homes, []).neighbors(homes, k=1, explain=True).reasons[0][0])
        Close in town: Ely. Apart in rooms: 2 vs 3.
        """
        if explain:
            return self._explained(X, queries, k, approximate)
        points = self._points(X)
        if whole_number(k, "k") > (most := points.shape[0] - (queries is None)):
            raise InputError(f"k is {k} but there are only {max(most, 0)} items to choose from; lower k")
        search = roughly_nearest if approximate else nearest
        if queries is None:
            return Neighbors(*search(points, points, k, np.arange(points.shape[0])))
        return Neighbors(*search(points, self._points(queries), k))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, atomically. It warns if that holds training rows, as a kernel's landmarks.

        Examples
        --------
        >>> import pandas as pd
        >>> import sidemetric as sm
        >>> homes = pd.DataFrame({"town": ["Ely", "Ely", "Rye", "Rye"], "rooms": [2, 3, 6, 7]})
        >>> sm.learn(homes, []).save("homes.npz")
        >>> sm.load("homes.npz").encoders
        {'town': 'category', 'rooms': 'number'}
        """
        write_model(self._model, path)

    def _explained(self, X: Any, queries: Any, k: int, approximate: bool) -> ExplainedNeighbors:
        explainer = Explainer(self._model, X, queries)
        asked = None if queries is None else explainer.queries
        found = self.neighbors(explainer.items, asked, k, approximate=approximate)
        return ExplainedNeighbors(*found, list(explainer(np.arange(len(found.indices)), found.indices)))

    def _points(self, X: Any) -> Matrix:
        points: Any = self.transform(X)
        points = points.compute() if hasattr(points, "compute") else points
        return sparse.csr_array(points) if sparse.issparse(points) else np.asarray(points)

    def _calibration(self) -> Calibration:
        if self._model.calibration is None:
            raise _UnavailableError(
                "this metric is not calibrated, so it has no threshold or match probability; "
                "use metric = sidemetric.calibrate(metric, X, constraints) first"
            )
        return self._model.calibration


def named_weights(metric: Metric) -> dict[str, float]:
    """The columns that have any weight, the weightiest first; none where the metric has no such weights."""
    model = metric._model
    if model.weights is None:
        return {}
    order = np.argsort(-model.weights, kind="stable")[: np.count_nonzero(model.weights)]
    names = (name if isinstance(name, str) else f"column {name}" for name in model.encoding.names(order))
    return dict(zip(names, (model.weights[order] / model.weights.sum()).tolist(), strict=True))


def model_of(metric: object, name: str = "the metric") -> Model:
    """The state of a Metric. `name` is what an error calls it."""
    if isinstance(metric, Adapter):
        raise InputError(
            f"{name} is a search adapter, where a metric from {either('learn', '`sidemetric fit`')} is needed; "
            f"to apply an adapter, use {either('its queries and documents methods', '`sidemetric transform --as`')}"
        )
    if not isinstance(metric, Metric):
        cure = "pass its metric_" if hasattr(metric, "metric_") else "pass what learn or load returned"
        raise InputError(f"{name} is {kind_of(metric)}; {cure}")
    return metric._model

"""`Index`: a table that is embedded once."""

import os
import threading
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from sidemetric._model.metric import Metric, model_of, named_weights
from sidemetric._steps.embedder import embedding
from sidemetric._support.checks import whole_number
from sidemetric._support.display import card
from sidemetric._support.errors import InputError, counted, listed, warn
from sidemetric._support.sampling import thinned
from sidemetric._support.types import Floats, Progress, no_progress
from sidemetric._support.wording import option
from sidemetric._tasks.index.embedded import EmbeddedTable
from sidemetric._tasks.index.file import read_index, write_index
from sidemetric._tasks.index.likeness import NEAREST, likeness, remoteness, share_nearer
from sidemetric._tasks.index.outcome import Outcome
from sidemetric._tasks.index.predict import Predictor
from sidemetric._tasks.index.search import keyed, match_probabilities, pairs, reasons, search

# Outside queries are ranked among this many of the table's rows.
_MOST_REFERENCES = 5_000


class Index:
    """A table and its points under a metric: search it, predict from it, and find rows that are alike or unusual.

    Parameters
    ----------
    metric : Metric
    table : frame, matrix or path
        It may hold more columns than the metric uses. Rows go by their index labels, which must be distinct, or else
        by their positions.
    progress : callable, optional
        Called as ``progress(stage, done, total)``. It is also an attribute, to set on an index that was loaded.

    Examples
    --------
    >>> import pandas as pd
    >>> import sidemetric as sm
    >>> homes = pd.DataFrame({"town": ["Ely", "Ely", "Rye", "Rye"], "rooms": [2, 5, 6, 9]}, index=[*"abcd"])
    >>> index = sm.Index(sm.learn(homes[["rooms"]], []), homes)
    >>> index.search(k=1).neighbor.tolist(), index.search(k=1, same="town").neighbor.tolist()
    (['b', 'c', 'b', 'c'], ['b', 'a', 'd', 'c'])
    """

    def __init__(self, metric: Metric, table: Any, *, progress: Progress | None = None) -> None:
        model_of(metric, "metric")
        (progress or no_progress)("embedding", 0, None)
        with embedding(progress):
            self.__setstate__((metric, EmbeddedTable.of(metric, table)))
        self.progress: Progress = progress or no_progress
        _require_distinct(self._table.cells.index)

    def __getstate__(self) -> tuple[Metric, EmbeddedTable]:
        return self._metric, self._table

    def __setstate__(self, state: tuple[Metric, EmbeddedTable]) -> None:
        # A change replaces the table, with all that was fitted to it, so a search that is under way sees none.
        self._metric, self._table = state
        self._changing = threading.Lock()
        self.progress = no_progress

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        return f"<Index of {counted(len(self), 'row')}, on {self._metric!r}>"

    def _repr_html_(self) -> str:
        cells, columns = self._table.cells, self._metric.columns
        others = [name for name in cells.columns if columns is not None and str(name) not in columns]
        lines = [f"Also holds {listed(others)}."] if others else []
        return card(f"Index of {counted(len(cells), 'row')}", lines, weights=named_weights(self._metric))

    @property
    def metric(self) -> Metric:
        """The metric that the rows were embedded by."""
        return self._metric

    @property
    def table(self) -> Any:
        """A copy of the table, as a DataFrame. That of a matrix has just the labels."""
        return self._table.cells.copy()

    def search(
        self,
        queries: Any = None,
        k: int = 5,
        *,
        same: Any = (),
        before: Any = None,
        among: Any = None,
        explain: bool = False,
        approximate: bool = False,
    ) -> Any:
        """The k nearest rows for each query. Without queries, for each row of the table, leaving out the row itself.

        Parameters
        ----------
        queries : frame, matrix, path, or one row as a Series or mapping, optional
        k : int
        same : column, or several
            A neighbour's cells must equal the query's, but for case, padding and leading zeros. A gap equals nothing.
        before : column, optional
            Of dates or numbers. A neighbour's cell must be less than the query's.
        among : mask or labels, optional
            The rows that may be found.
        explain : bool
            Add `close_in` and `apart_in`, the columns that make each neighbour close and that set it apart.
        approximate : bool
            As for `Metric.neighbors`. A search with `before` is always exact.

        Returns
        -------
        DataFrame
            `query`, `rank`, `neighbor`, `distance`, `match_probability` if the metric is calibrated, and the
            neighbour's cells. A query with fewer than k allowed rows gets those that there are, with a warning, and
            ``attrs["short"]`` counts such queries.
        """
        table, k = self._table, whole_number(k, "k")
        asking = self._queries(table, queries)
        pool, asked = keyed(table, asking, same, before, among)
        most = min(k, len(pool) + 1)
        table.require_room(len(asked) * most, f"lower {option('k')}, or ask for fewer rows at a time")
        found, distances = search(pool, asked, most, self.progress, approximate=approximate)
        found = np.where(found < 0, -1, pool.rows[found]) if len(pool) else found
        columns = pairs(table, asking, found, distances)
        columns |= match_probabilities(self._metric, table, asking, found, distances)
        columns |= reasons(self._metric, table, asking, found) if explain else {}
        result, short = table.described(found[found >= 0], columns), np.flatnonzero(found[:, -1] < 0)
        result.attrs = {"short": len(short)}
        if len(short):
            warn(
                f"fewer than {counted(k, 'row')} can be found for {len(short):,} of the {len(asking):,} queries "
                f"({listed(asking.labels(short), 5)}), which get those that there are"
            )
        return result

    def predict(
        self,
        queries: Any,
        outcome: Any,
        *,
        coverage: float = 0.8,
        same: Any = (),
        before: Any = None,
        among: Any = None,
    ) -> Any:
        """Each query's outcome, from its comparables. With ``queries=None``, each row's from the others.

        The first call for an outcome learns the metric again on folds of the table, to measure its errors honestly.

        Parameters
        ----------
        queries, same, before, among
            As for `search`. With `before`, no outcome of a query's own time or later has any part in its result.
        outcome : column, or a value for each row
            Text, booleans and categoricals are classes. A row whose outcome is missing never votes.
        coverage : float
            The share of true values that the ranges should hold.

        Returns
        -------
        DataFrame
            On the queries' index: `prediction`; `low` and `high` for numbers, or `probability` for classes; and
            `unusual`, the share of the table's rows that have nearer comparables. Where the queries hold the outcome,
            `attrs` has `rows`, `error`, `baseline_error` and a `summary` of them.

        Examples
        --------
        >>> import numpy as np
        >>> import pandas as pd
        >>> import sidemetric as sm
        >>> homes = pd.DataFrame({"area": np.arange(40.0, 140.0), "price": 3 * np.arange(40.0, 140.0)})
        >>> index = sm.Index(sm.learn(homes[["area"]], []), homes)
        >>> index.predict({"area": 80.4}, "price").prediction.round().tolist()
        [241.0]
        """
        if isinstance(coverage, bool) or not isinstance(coverage, Real) or not 0 < float(coverage) < 1:
            raise InputError(f"{option('coverage')} is {coverage!r}; use a share between 0 and 1, such as 0.8")
        return predictor(self, queries, outcome, same, before, among).predictions(float(coverage))

    def comparables(self, queries: Any, outcome: Any, *, same: Any = (), before: Any = None, among: Any = None) -> Any:
        """The rows behind `predict`, nearest first.

        Returns
        -------
        DataFrame
            `query`, `rank`, `neighbor`, `distance`, `weight`, `outcome`, `adjustment`, and the comparable's cells. A
            number's `adjusted` is its outcome plus the adjustment, and the prediction is the sum of weight × adjusted.
            For classes, the adjustment is a factor that is already in the weight, and the heaviest class wins.
        """
        return predictor(self, queries, outcome, same, before, among).comparables()

    def like(self, rows: Any, k: int = 100) -> Any:
        """The k other rows that are most like these, which are labels or a mask: `neighbor`, `score` and the cells.

        A score only ranks, the highest first. It is no probability.

        Examples
        --------
        >>> import sidemetric as sm
        >>> X = [[0.0], [1.0], [2.0], [8.0], [9.0], [10.0]]
        >>> sm.Index(sm.learn(X, []), X).like([4, 5], k=1).neighbor.tolist()
        [3]
        """
        table, k = self._table, whole_number(k, "k")
        if not len(examples := table.positions(rows, "rows")):
            raise InputError("rows names no row; give at least one example")
        scores, others = likeness(table.points, examples, self.progress), np.delete(np.arange(len(table)), examples)
        best = others[np.argsort(-scores[others], kind="stable")[:k]]
        return table.described(best, {"neighbor": table.labels(best), "score": scores[best]})

    def unusual(self, queries: Any = None) -> Any:
        """For each query, or each row, the share of the table's rows whose five nearest neighbours are nearer.

        Examples
        --------
        >>> import sidemetric as sm
        >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0]]
        >>> sm.Index(sm.learn(X, []), X).unusual([[2.0], [30.0]]).tolist()
        [0.0, 1.0]
        """
        table = self._table
        asking = self._queries(table, queries)
        if len(table) < 2:
            raise InputError(f"the index has {counted(len(table), 'row')}, so nothing is usual yet; add rows")
        (pool, asked), k = keyed(table, asking), min(NEAREST, len(table) - 1)
        own = remoteness(search(pool, asked, k, self.progress)[1])

        def of_sample() -> Floats:
            sample = np.flatnonzero(thinned(np.ones(len(pool), dtype=bool), np.random.default_rng(0), _MOST_REFERENCES))
            return remoteness(search(pool, pool.take(sample), k, self.progress)[1])

        usual = own if queries is None else table.kept("usual", of_sample)
        return pd.Series(share_nearer(usual, own), asking.cells.index, name="unusual")

    def add(self, rows: Any) -> None:
        """Embed more rows and keep them. A pandas frame brings its labels; rows that have none are numbered on."""
        with embedding(self.progress):
            more = EmbeddedTable.of(self._metric, rows)
        with self._changing:
            table, labels = self._table, more.cells.index
            is_labelled = isinstance(rows, pd.DataFrame) or not labels.equals(pd.RangeIndex(len(labels)))
            if not is_labelled and table.cells.index.dtype.kind not in "iu":
                raise InputError("the new rows have no labels, and those of the index do; give a frame with an index")
            if not is_labelled:
                labels = labels + (table.cells.index.max() + 1 if len(table) else 0)
            if len(taken := labels[labels.isin(table.cells.index)]):
                raise InputError(
                    f"the index already has a row {taken.tolist()[0]!r}; give the new rows labels of their own, "
                    "or remove the old ones first"
                )
            _require_distinct(labels)
            self._table = table.joined(more, labels)

    def remove(self, labels: Any) -> None:
        """Drop the rows that these labels, or this mask, name."""
        with self._changing:
            table = self._table
            self._table = table.take(np.delete(np.arange(len(table)), table.positions(labels, "labels")))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `load` opens, atomically. Unlike a model file, it holds the whole table."""
        write_index(self._metric, self._table, path)

    @classmethod
    def _load(cls, path: str | os.PathLike[str]) -> Self:
        index, (metric, table) = cls.__new__(cls), read_index(path)
        index.__setstate__((metric, table))
        return index

    def _queries(self, table: EmbeddedTable, queries: Any) -> EmbeddedTable:
        with embedding(self.progress):
            return table if queries is None else EmbeddedTable.of(self._metric, queries)


def predictor(
    index: Index, queries: Any, outcome: Any, same: Any = (), before: Any = None, among: Any = None
) -> Predictor:
    """The request behind `Index.predict`."""
    table, metric = index._table, index.metric
    read = partial(Outcome.of, table, outcome)
    wanted = table.kept(("outcome", outcome), read) if isinstance(outcome, str) else read()
    asking = index._queries(table, queries)
    if str(wanted.name) in (metric.columns or ()) and (metric.encoders or {}).get(str(wanted.name)) != "ignore":
        warn(f"the metric uses {wanted.name!r}, so rows are compared by their outcome; learn it without that column")
    pool, asked = keyed(table, asking, same, before, among)
    votes = wanted.known[pool.rows] & (pool.groups >= 0) & (True if pool.times is None else ~np.isnan(pool.times))
    return Predictor(metric, table, asking, pool.take(np.flatnonzero(votes)), asked, wanted, index.progress)


def _require_distinct(labels: Any) -> None:
    for label in labels[labels.duplicated()][:1].tolist():
        raise InputError(f"two rows have the label {label!r}; give each its own, as with reset_index(drop=True)")

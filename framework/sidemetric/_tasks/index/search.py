"""The nearest rows under the filters `same`, `before` and `among`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sidemetric._data.typed.field import of_values
from sidemetric._model.metric import Metric, model_of
from sidemetric._model.reasons import Explainer
from sidemetric._support.approximate import roughly_nearest
from sidemetric._support.blocks import row_blocks
from sidemetric._support.errors import InputError
from sidemetric._support.nearest import nearest
from sidemetric._support.types import Floats, Ints, Matrix, Progress, no_progress
from sidemetric._support.wording import option
from sidemetric._tasks.index.embedded import EmbeddedTable

# Each search prepares the points afresh, so queries go in few and large parts.
_PART, _MOST_PARTS = 4096, 20


@dataclass(frozen=True, eq=False)
class Keyed:
    """Points, with what the filters ask of each.

    `rows` are positions in the table, or −1 for outside queries. `groups` are equal where the `same` columns are, or
    −1 where one is empty. `times` is the `before` column, if there is one.
    """

    points: Matrix
    rows: Ints
    groups: Ints
    times: Floats | None

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, some: Ints) -> "Keyed":
        """Those at these positions."""
        if np.array_equal(some, np.arange(len(self))):
            return self
        times = None if self.times is None else self.times[some]
        return Keyed(self.points[some], self.rows[some], self.groups[some], times)


def keyed(
    table: EmbeddedTable, queries: EmbeddedTable, same: Any = (), before: Any = None, among: Any = None
) -> tuple[Keyed, Keyed]:
    """The rows that may be found, and the queries, which may be the table itself."""
    sides = {"the table": table} | ({} if queries is table else {"the queries": queries})

    def stacked(name: Any, role: str) -> Any:
        # Read as one column, so that a lone query's date or code is read as the table's are.
        return pd.concat([side.column(name, option(role), whose) for whose, side in sides.items()], ignore_index=True)

    names = list(same) if pd.api.types.is_list_like(same) else [] if same is None else [same]
    groups = _groups([stacked(name, "same") for name in names], sum(map(len, sides.values())))
    times = None if before is None else _times(stacked(before, "before"), table.cells[before].dtype)

    def side(points: Matrix, rows: Ints, part: slice) -> Keyed:
        return Keyed(points, rows, groups[part], None if times is None else times[part])

    pool = side(table.points, np.arange(len(table)), slice(len(table)))
    asked = pool if queries is table else side(queries.points, np.full(len(queries), -1), slice(len(table), None))
    return pool if among is None else pool.take(table.positions(among, option("among"))), asked


def _groups(columns: Sequence[Any], count: int) -> Ints:
    groups, is_empty = np.zeros(count, dtype=np.intp), np.zeros(count, dtype=bool)
    for column in columns:
        levels, codes = of_values(str(column.name), column).levels()
        folded = np.array([str(int(each)) if each.isdecimal() else each.casefold() for each in levels], dtype=object)
        is_empty |= (folded == "")[codes]
        groups = pd.factorize(groups * len(levels) + pd.factorize(folded)[0][codes])[0]
    return np.where(is_empty, -1, groups)


def _times(column: Any, kind: Any) -> Floats:
    if isinstance(kind, pd.CategoricalDtype) and kind.ordered:
        codes = kind.categories.get_indexer(column)
        return np.where(codes < 0, np.nan, codes)
    field = of_values(str(column.name), column.astype(object) if isinstance(kind, pd.CategoricalDtype) else column)
    if field.kind == "date":
        return field.days()
    try:
        return field.numbers()
    except InputError as error:
        raise InputError(f"{option('before')} needs a column of dates or of numbers: {error}") from None


def search(
    pool: Keyed, asked: Keyed, k: int, progress: Progress = no_progress, *, approximate: bool = False
) -> tuple[Ints, Floats]:
    """(queries, k): the positions in the pool of the nearest allowed rows, or −1, and their distances."""
    found, distances, done = np.full((len(asked), k), -1), np.full((len(asked), k), np.inf), 0
    members, approximate = pd.Series(pool.groups).groupby(pool.groups).indices, approximate and pool.times is None
    for group, some in _parts(asked.groups, len(asked) if approximate else max(_PART, len(asked) // _MOST_PARTS)):
        progress("searching", done, len(asked))
        done += len(some)
        if group >= 0 and group in members:
            near, distances[some] = _nearest(pool.take(members[group]), asked.take(some), k, approximate)
            found[some] = np.where(near < 0, -1, members[group][near])
    progress("searching", done, len(asked))
    return found, distances


def _parts(groups: Ints, size: int) -> Iterator[tuple[int, Ints]]:
    for group, members in pd.Series(groups).groupby(groups).indices.items():
        yield from ((group, members[part]) for part in row_blocks(len(members), 1, size))


def _nearest(pool: Keyed, asked: Keyed, k: int, approximate: bool) -> tuple[Ints, Floats]:
    own = pd.Index(pool.rows).get_indexer(asked.rows) if (asked.rows >= 0).any() else None
    if (earlier := pool.times) is not None and (later := asked.times) is not None:
        return nearest(pool.points, asked.points, k, own, lambda query, row: earlier[row] < later[query])
    return (roughly_nearest if approximate and k < len(pool) else nearest)(pool.points, asked.points, k, own)


def pairs(table: EmbeddedTable, queries: EmbeddedTable, found: Ints, distances: Floats) -> dict[str, Any]:
    """The first columns of a result, with an entry for each of the table's rows that was found."""
    query, rank = np.nonzero(found >= 0)
    return {
        "query": queries.labels(query),
        "rank": rank + 1,
        "neighbor": table.labels(found[query, rank]),
        "distance": distances[query, rank],
    }


def match_probabilities(
    metric: Metric, table: EmbeddedTable, queries: EmbeddedTable, found: Ints, distances: Floats
) -> dict[str, Any]:
    """One more column, if the metric is calibrated."""
    if (model := model_of(metric)).calibration is None:
        return {}
    query, rank = np.nonzero(found >= 0)
    chances = model.calibration.probability(distances[query, rank])
    if len(blank := np.flatnonzero(model.blank(queries.items)[query])):
        chances[blank[model.blank(table.items_at(found[query, rank][blank]))]] = 0
    return {"match_probability": chances}


def reasons(metric: Metric, table: EmbeddedTable, queries: EmbeddedTable, found: Ints) -> dict[str, Any]:
    """Two more columns: what makes each row that was found close, and what sets it apart."""
    model, flat = model_of(metric), []
    if (found >= 0).any():
        explainer = Explainer(model, table.items, None if queries is table else queries.items)
        with queries.remembered(metric):  # each side apart, as one path may name two files
            explainer.queries.rows.fetch(np.arange(0))
        explained = explainer(np.arange(len(found)), found.clip(0))
        with table.remembered(metric):
            flat = [
                each for own, count in zip(explained, (found >= 0).sum(axis=1), strict=True) for each in own[:count]
            ]
    return {
        "close_in": ["; ".join(map(str, each.close)) for each in flat],
        "apart_in": ["; ".join(map(str, each.apart)) for each in flat],
    }

"""The nearest rows under the filters `same`, `before` and `among`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from sidemetric._data.fields import Fields
from sidemetric._data.typed.field import Field, of_values
from sidemetric._model.metric import Metric, model_of
from sidemetric._model.reasons import Explainer
from sidemetric._support.approximate import roughly_nearest
from sidemetric._support.blocks import row_blocks
from sidemetric._support.errors import InputError
from sidemetric._support.nearest import Searchable
from sidemetric._support.types import Floats, Ints, Matrix, Progress, no_progress
from sidemetric._support.wording import option
from sidemetric._tasks.index.embedded import EmbeddedTable

# Progress is told after each part of the queries.
_PART, _MOST_PARTS = 4096, 20
# In the time that one query of a batch takes for one point: preparing a point, and reading it for a batch.
_PREPARING, _READING = 200, 6


@dataclass(frozen=True, eq=False)
class Keyed:
    """Some of the `source`'s points, those `at` these positions, with what the filters ask of each.

    `rows` are positions in the table, or −1 for outside queries. `groups` are equal where the `same` columns are, or
    −1 where one is empty. `times` is the `before` column, if there is one.
    """

    source: Searchable
    at: Ints
    rows: Ints
    groups: Ints
    times: Floats | None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def points(self) -> Matrix:
        """Their coordinates."""
        points = self.source.points
        return points if np.array_equal(self.at, np.arange(points.shape[0])) else points[self.at]

    @cached_property
    def places(self) -> Ints:
        """For each of the source's points, its position here, or −1."""
        places = np.full(self.source.points.shape[0], -1)
        places[self.at] = np.arange(len(self))
        return places

    def take(self, some: Ints | slice) -> "Keyed":
        """Those at these positions."""
        times = None if self.times is None else self.times[some]
        return Keyed(self.source, self.at[some], self.rows[some], self.groups[some], times)

    def placed(self, points: Matrix) -> "Keyed":
        """The same rows, at other coordinates."""
        return replace(self, source=Searchable(points), at=np.arange(len(self)))


def keyed(
    table: EmbeddedTable, queries: EmbeddedTable, same: Any = (), before: Any = None, among: Any = None
) -> tuple[Keyed, Keyed]:
    """The rows that may be found, and the queries, which may be the table itself."""
    names = list(same) if pd.api.types.is_list_like(same) else [] if same is None else [same]
    groups, times = _groups(table, queries, names), (None, None) if before is None else _times(table, queries, before)
    pool = table.kept(
        ("pool", before, *names),
        lambda: Keyed(table.searchable, rows := np.arange(len(table)), rows, groups[0], times[0]),
    )
    outside = Keyed(queries.searchable, np.arange(len(queries)), np.full(len(queries), -1), groups[1], times[1])
    asked = pool if queries is table else outside
    return pool if among is None else pool.take(table.positions(among, option("among"))), asked


def _fields(table: EmbeddedTable, queries: EmbeddedTable, name: Any, role: str) -> tuple[Field, Field]:
    """A column of each. The queries' is read as the table's is, since a lone date or code does not show how."""

    def read(cells: Any) -> Field:
        return of_values(str(name), cells.astype(object) if isinstance(cells.dtype, pd.CategoricalDtype) else cells)

    own = table.kept(("field", name), partial(read, table.column(name, option(role))))
    if queries is table:
        return own, own
    asked = Fields((read(queries.column(name, option(role), "the queries")),), len(queries))
    return own, asked.read_as(Fields((own,), len(own)).readings()).fields[0]


def _groups(table: EmbeddedTable, queries: EmbeddedTable, names: Sequence[Any]) -> tuple[Ints, Ints]:
    """For each side, a number for each combination of cells that the table has, and −1 for any other."""
    fields = [_fields(table, queries, name, "same") for name in names]
    if not fields:
        return np.zeros(len(table), dtype=np.intp), np.zeros(len(queries), dtype=np.intp)

    def keys(side: int) -> Any:
        return (
            pd.MultiIndex.from_arrays([_folded(pair[side]) for pair in fields])
            if names[1:]
            else _folded(fields[0][side])
        )

    def numbered() -> tuple[Any, Ints]:
        known = (own := keys(0)).dropna().unique()
        return known, known.get_indexer(own)

    known, groups = table.kept(("groups", *names), numbered)
    return groups, groups if queries is table else known.get_indexer(keys(1))


def _folded(field: Field) -> Any:
    levels, codes = field.levels()
    return pd.Index([str(int(each)) if each.isdecimal() else each.casefold() or None for each in levels], object)[codes]


def _times(table: EmbeddedTable, queries: EmbeddedTable, name: Any) -> tuple[Floats, Floats]:
    own, asked = _fields(table, queries, name, "before")
    if isinstance(kind := table.cells[name].dtype, pd.CategoricalDtype) and kind.ordered:
        first, second = (kind.categories.get_indexer(side.cells[name]) for side in (table, queries))
        return np.where(first < 0, np.nan, first), np.where(second < 0, np.nan, second)
    if "date" in (own.kind, own.kind == "empty" and of_values(str(name), queries.cells[name]).kind):
        return own.days(), asked.days()
    try:
        return own.numbers(), asked.numbers()
    except InputError as error:
        raise InputError(f"{option('before')} needs a column of dates or of numbers: {error}") from None


def search(
    pool: Keyed, asked: Keyed, k: int, progress: Progress = no_progress, *, approximate: bool = False
) -> tuple[Ints, Floats]:
    """(queries, k): the positions in the pool of the nearest allowed rows, or −1, and their distances."""
    found, distances, done = np.full((len(asked), k), -1), np.full((len(asked), k), np.inf), 0
    approximate = approximate and pool.times is None
    size = len(asked) if approximate else max(_PART, len(asked) // _MOST_PARTS)
    for members, queries in _by_group(pool.groups, asked.groups):
        source, places = _searched(pool, members, np.inf if approximate else len(queries))
        for some in (queries[part] for part in row_blocks(len(queries), 1, size)):
            progress("searching", done, len(asked))
            near, distances[some] = _nearest(source, places, pool, asked.take(some), k, approximate)
            found[some], done = np.where(near < 0, -1, places[near]), done + len(some)
    progress("searching", len(asked), len(asked))
    return found, distances


def _by_group(pool: Ints, asked: Ints) -> Iterator[tuple[Ints, Ints]]:
    """The positions of a group's rows and of its queries, for each group that has both."""
    if len(asked) and (asked == asked[0]).all():  # as for a lone query, which should not wait for a sort
        groups = [(np.flatnonzero(pool == asked[0]), np.arange(len(asked)))]
    else:
        members, queries = (pd.Series(each).groupby(each).indices for each in (pool, asked))
        groups = [(members[group], own) for group, own in queries.items() if group in members]
    return ((rows, own) for rows, own in groups if len(rows) and asked[own[0]] >= 0)


def _searched(pool: Keyed, members: Ints, queries: float) -> tuple[Searchable, Ints]:
    """The points to search for so many queries, and each one's position in the pool, or −1 if it is no member.

    They are all the source's, which stay prepared, unless it is quicker to prepare just those of the members.
    """
    count, size = pool.source.points.shape[0], len(members)
    if size < count and size * _PREPARING < (count - size) * queries + count * _READING * (queries > 1):
        members = members[np.argsort(pool.at[members])]
        return Searchable(pool.source.points[pool.at[members]]), members
    if size == len(pool):
        return pool.source, pool.places
    places = np.full(count, -1)
    places[pool.at[members]] = members
    return pool.source, places


def _nearest(
    source: Searchable, places: Ints, pool: Keyed, asked: Keyed, k: int, approximate: bool
) -> tuple[Ints, Floats]:
    own, is_member = None, places >= 0
    if (asked.rows >= 0).any():
        own = np.append(np.flatnonzero(is_member), -1)[pd.Index(pool.rows[places[is_member]]).get_indexer(asked.rows)]
    if approximate and k < len(places):
        return roughly_nearest(source.points, asked.points, k, own)
    if pool.times is not None and (later := asked.times) is not None:
        earlier = np.where(is_member, pool.times[places], np.nan)
        return source.nearest(asked.points, k, own, lambda query, row: earlier[row] < later[query])
    return source.nearest(asked.points, k, own, None if is_member.all() else lambda _, row: is_member[row])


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

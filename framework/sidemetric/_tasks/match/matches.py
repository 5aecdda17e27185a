"""`match`, and the `Matches` that it gives."""

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from sidemetric._convex.choice import Fastest, as_solver
from sidemetric._convex.solver import Solver
from sidemetric._data.table.headings import free_heading
from sidemetric._data.typed.frames import is_dask
from sidemetric._hints.constraint import Constraint
from sidemetric._support.checks import one_of, whole_number
from sidemetric._support.display import card
from sidemetric._support.errors import InputError, counted
from sidemetric._support.types import Ints, Progress, no_progress
from sidemetric._support.wording import option
from sidemetric._tasks.match.adding import extended, stacked
from sidemetric._tasks.match.file import read_matches, write_matches
from sidemetric._tasks.match.judged import read_hints
from sidemetric._tasks.match.layout import lay_out
from sidemetric._tasks.match.merging import merged
from sidemetric._tasks.match.passes import Passes
from sidemetric._tasks.match.questions import least_sure
from sidemetric._tasks.match.report import MatchReport
from sidemetric._tasks.match.resolve import Result, Settings, resolve
from sidemetric._tasks.match.scored import Scored
from sidemetric._tasks.match.stack import SIDES, Stack, open_table


def match(
    left: Any,
    right: Any = None,
    *,
    hints: Constraint | Iterable[Constraint] = (),
    one_to_one: bool | str = "auto",
    threshold: float = 0.5,
    columns: Mapping[Any, Any] | None = None,
    exclude: Any = (),
    encode: Mapping[Any, Any] | None = None,
    solver: str | Solver = "auto",
    rows_by: str = "auto",
    progress: Progress | None = None,
) -> "Matches":
    """Find the records that describe the same thing, within one table or across two.

    Parameters
    ----------
    left, right : frame or path
        With a Dask frame, the candidates are found and compared by the active scheduler.
    hints : constraint, or several
        Any that say same or different, such as `Pairs`, `Groups` and `Labels`. They name rows of the tables, stacked.
    one_to_one : bool or "auto"
        Whether neither table has duplicates of its own, but for exact copies. By default the records decide.
    threshold : float
        Two groups of records are joined if the mean probability of their pairs is above this.
    columns : mapping, optional
        Left headings and the right ones that they go with, where the pairing that is found is wrong. A tuple of
        headings is joined, as in ``{("first", "last"): "name"}``.
    exclude : column, or several
        Columns that are kept, but not compared.
    encode : mapping, optional
        An encoder for some columns, such as ``{"title": "sentence"}``, whose distance counts beside the spelling.
    solver, rows_by, progress
        As for `learn`.

    Examples
    --------
    >>> import pandas as pd
    >>> import sidemetric as sm
    >>> names = ["Marguerite Okonkwo", "Bartholomew Lind", "Marguerite Okonkwo-", "Yusuf Castellano"]
    >>> shops = pd.DataFrame({"name": names, "street": ["4 Quay Road", "19 Mill Lane", "4 Quay Rd", "7 Elm Way"]})
    >>> sm.match(shops).entities.tolist()
    [1, 0, 1, 2]
    """
    given = [left] if right is None else [left, right]
    stack = Stack(tuple(map(open_table, given, SIDES if given[1:] else ["the table"])), (0, 1)[: len(given)])
    if len(stack) < 2:
        raise InputError("there is only one record; give at least two")
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 < float(threshold) < 1:
        raise InputError(f"{option('threshold')} is {threshold!r}; use a probability between 0 and 1, such as 0.9")
    one_to_one = bool(one_to_one) if isinstance(one_to_one, bool | np.bool_) else one_to_one
    if not isinstance(one_to_one, bool) and not (isinstance(one_to_one, str) and one_to_one == "auto"):
        raise InputError(f"one_to_one is {one_to_one!r}; use True, False or 'auto'")
    if one_to_one is True and right is None:
        raise InputError(f"{option('one_to_one')} is for two tables; give the second, or leave it out")
    if not isinstance(encode := {} if encode is None or encode == "auto" else encode, Mapping):
        raise InputError("encode names an encoder for each of some columns, as in {'title': 'sentence'}")
    passes = Passes(progress or no_progress, any(map(is_dask, given)))
    settings = Settings(one_to_one, float(threshold), _solver(solver), passes)
    passes.progress("reading the records", 0, None)
    judged, labels = read_hints(hints, stack, one_of(rows_by, "rows_by", ("auto", "position", "label")))
    excluded = dict.fromkeys(exclude if pd.api.types.is_list_like(exclude) else [exclude], "excluded")
    layout, cells = lay_out(stack, columns, dict.fromkeys(labels, "the hints' labels") | excluded, encode)
    return Matches(resolve(stack, layout, cells, judged, settings))


class Matches:
    """Records and their entities, from `match` or `load`. A position is that of a row in the tables, stacked.

    Examples
    --------
    >>> import pandas as pd
    >>> import sidemetric as sm
    >>> ours = pd.DataFrame({"name": ["Marguerite Okonkwo", "Bartholomew Lind"], "since": [2019, 2021]})
    >>> matches = sm.match(ours, pd.DataFrame({"Name": ["OKONKWO, Marguerite"]}))
    >>> matches.merged()[["entity", "records", "name"]].to_numpy().tolist()
    [[0, 1, 'Bartholomew Lind'], [1, 2, 'Marguerite Okonkwo']]
    >>> matches.add({"Name": "Lind Bartholomew"}).entities.tolist()
    [1, 0, 1, 0]
    """

    def __init__(self, result: Result) -> None:
        self._result = result

    def __len__(self) -> int:
        return len(self._result.stack)

    def __repr__(self) -> str:
        return f"<Matches: {counted(len(self), 'record')}, {self.entities.max() + 1:,} distinct>"

    def _repr_html_(self) -> str:
        lines = [f"{label}: {text}" for label, text in self.report.facts() if label != "Fields"]
        return card(f"Matches among {counted(len(self), 'record')}", lines, weights=self.report.weights)

    @property
    def entities(self) -> Ints:
        """A number for each row, which the records of one entity share."""
        return self._result.entities.copy()

    @property
    def report(self) -> MatchReport:
        """A summary to print, with `weights`, `precision`, `recall`, `held_out`, `paired` and `left_out`."""
        return self._result.report

    @property
    def records(self) -> Any:
        """The tables, stacked, after a column `entity` and, for two, `source`. Theirs of that name gains a ``_``."""
        stack = self._result.stack
        source = {"source": np.array(SIDES)[stack.side_of]} if stack.is_linkage else {}
        return _beside({"entity": self.entities, **source}, table_of(self._result))

    @property
    def pairs(self) -> Any:
        """The candidates, the likeliest first. With two tables, only pairs across them.

        The columns are the positions `a` < `b`; `probability`; `matched`, whether they share an entity; the fields
        `for` and `against`; and both rows' cells, as in `name_a` and `name_b`. A pair under 0.001 is listed only if it
        was judged, or is a record's best.
        """
        return _described(self._result, self._result.scored)

    @property
    def bridges(self) -> Any:
        """Each added `row` that has one `entity` and `also` matches another. The two entities stay as they are."""
        return pd.DataFrame(self._result.bridges, columns=["row", "entity", "also"])

    def merged(self) -> Any:
        """One row for each `entity`, with its number of `records`. Each cell is the commonest that is filled."""
        table = merged(self._result, table_of(self._result))
        return _beside({"entity": np.arange(len(table)), "records": np.bincount(self.entities)}, table)

    def questions(self, k: int = 20) -> Any:
        """The k `pairs` that are most worth judging, which are those that `sidemetric ask` would show."""
        scored = self._result.scored
        return _described(self._result, scored.only(least_sure(scored, self.entities)[: whole_number(k, "k")]))

    def add(self, rows: Any, *, side: str | None = None, progress: Progress | None = None) -> Self:
        """Match more records by the weights that were learned, and keep them. No entity number changes.

        Parameters
        ----------
        rows : frame, path, or one row as a Series or mapping
        side : "left" or "right", optional
            For two tables, the one that the rows belong to. By default the right one, unless they lack its columns.
        progress : callable, optional
        """
        self._result = extended(self._result, stacked(self._result, rows, side), progress or no_progress)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `load` opens, atomically. It holds all the records."""
        write_matches(self._result, path)

    @classmethod
    def _load(cls, path: str | os.PathLike[str]) -> Self:
        return cls(read_matches(path))


def _solver(given: str | Solver) -> Solver:
    """The links that it learns from are not exact, so by default the optimum need not be."""
    return Fastest(tol=1e-3) if given == "auto" else as_solver(given)


def result_of(matches: Any) -> Result:
    """What a `Matches` holds."""
    if not isinstance(matches, Matches):
        raise InputError(f"that is a {type(matches).__name__}, and no result of match; pass or save one of those")
    return matches._result


def table_of(result: Result) -> Any:
    """The user's rows and columns, stacked."""
    return result.stack.frame(result.layout.renamed)


def _beside(ours: dict[str, Any], table: Any) -> Any:
    theirs = table.rename(columns={name: free_heading(name, list(table)) for name in ours})
    return pd.concat([pd.DataFrame(ours), theirs.reset_index(drop=True)], axis=1).set_axis(table.index)


def _described(result: Result, scored: Scored) -> Any:
    (a, b), table = scored.pairs.T, table_of(result).reset_index(drop=True)
    columns = {"a": a, "b": b, "probability": scored.chances, "matched": result.entities[a] == result.entities[b]}
    columns |= scored.reasons([role.name for role in result.layout.roles])
    return pd.DataFrame(
        columns | {f"{name}_{end}": table[name].array.take(columns[end]) for name in table for end in "ab"}
    )

"""Predicting an outcome: who may vote, what may be learned from, and the frames that come of it."""

import hashlib
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from sidemetric._learn.learn import learn
from sidemetric._model.metric import Metric
from sidemetric._registry.registry import constraint
from sidemetric._steps.choice import IGNORE
from sidemetric._support.blocks import row_blocks
from sidemetric._support.errors import SidemetricError, SidemetricWarning, counted, listed, warn
from sidemetric._support.sampling import thinned
from sidemetric._support.types import Floats, Ints, Matrix, Progress
from sidemetric._tasks.index.embedded import EmbeddedTable
from sidemetric._tasks.index.errors import HeldOutErrors
from sidemetric._tasks.index.likeness import share_nearer
from sidemetric._tasks.index.outcome import Outcome
from sidemetric._tasks.index.search import Keyed, pairs
from sidemetric._tasks.index.votes import Comparables, Slopes, Vote

T = TypeVar("T")

_OWN_FOLDS = 10
# A metric gains little from more rows than this, so errors are measured under one that has learned from no more.
_MOST_RELEARNED = 20_000
# In a backtest, the number of earlier rows is rounded down to so many binary digits, so that queries share their fits.
_TREND_DIGITS, _CALIBRATION_DIGITS = 4, 2
# A query is pointed out if it is this many times as remote as nearly all of the table's rows.
_FAR, _NEARLY_ALL, _ENOUGH_TO_TELL = 3, 0.995, 20
# Warnings are filtered for the whole process, so only one thread at a time may silence those of a refit.
_QUIET = threading.Lock()


@dataclass(frozen=True, eq=False)
class Predictor:
    """One request. `pool` are the rows that may vote."""

    metric: Metric
    table: EmbeddedTable
    queries: EmbeddedTable
    pool: Keyed
    asked: Keyed
    outcome: Outcome
    progress: Progress

    def predictions(self, coverage: float) -> Any:
        """The result of `Index.predict`."""
        outcome, count = self.outcome, len(self.asked)
        found, second, guess, far = np.full((4, count), np.nan)
        unusual, expected = np.ones(count), np.full(count, np.nan)
        for some, known, errors, comparables, vote in self._votes():
            remoteness, usual = comparables.remoteness, errors.remoteness
            if outcome.count:
                shares = errors.probabilities(vote)
                found[some], second[some] = shares.argmax(axis=1), shares.max(axis=1)
            else:
                found[some], second[some] = vote.result, errors.margins(vote, remoteness, coverage)
            unusual[some], expected[some] = share_nearer(usual, remoteness), errors.error
            guess[some] = outcome.plain_guess(known.rows if len(known) else comparables.rows[:1, 0])
            if len(usual) >= _ENOUGH_TO_TELL:
                far[some] = remoteness > _FAR * (np.quantile(usual, _NEARLY_ALL) or np.inf)
        frame = pd.DataFrame(self._columns(found, second) | {"unusual": unusual}, self.queries.cells.index)
        frame.attrs = outcome.report(frame, self.queries, guess, expected, is_own=self.queries is self.table)
        self._warn(np.isnan(found), "no comparable with a known outcome, and so no prediction")
        self._warn(far == 1, "only comparables that are far more remote than is usual in the table; check the cells")
        self._warn(np.isinf(second), f"too few rows to measure errors on, so the {coverage:.3g} range has no ends")
        return frame

    def results(self) -> Floats:
        """Just the (queries,) values, or the (queries, classes) probabilities."""
        count, classes = len(self.asked), self.outcome.count
        result = np.full((count, classes) if classes else count, np.nan)
        for some, _, errors, _, vote in self._votes():
            result[some] = errors.probabilities(vote) if classes else vote.result
        return result

    def comparables(self) -> Any:
        """The result of `Index.comparables`."""
        parts = []
        for some, *_, each, vote in self._votes():
            self.table.require_room(len(self.asked) * vote.weights.shape[1], "ask for fewer rows at a time")
            parts.append((some, each.rows, each.distances, vote.weights, vote.adjusted))
        shape = len(self.asked), max((part[-1].shape[1] for part in parts), default=0)
        found, (distances, weights, adjusted) = np.full(shape, -1), np.zeros((3, *shape))
        for some, *own in parts:
            for whole, part in zip((found, distances, weights, adjusted), own, strict=True):
                whole[some, : own[-1].shape[1]] = part[:, : own[-1].shape[1]]
        rows, weights, adjusted = (each[found >= 0] for each in (found, weights, adjusted))
        values = self.outcome.values[rows]
        columns = pairs(self.table, self.queries, found, distances) | {"weight": weights}
        if self.outcome.count:
            columns |= {"outcome": self.outcome.named(values), "adjustment": adjusted}
        else:
            columns |= {"outcome": values, "adjustment": adjusted - values, "adjusted": adjusted}
        return self.table.described(rows, columns)

    def evidence(self, count: int) -> tuple[Floats, dict[int, tuple[Ints, Floats, Floats]]]:
        """`HeldOutErrors.tried`, and for each of the first queries its comparables' rows, weights and adjusted values.

        In a backtest, the trial is that of the queries with the most rows before them.
        """
        tried, behind = np.empty((0, 3)), {}
        for some, _, errors, comparables, vote in self._votes():
            tried = max(tried, errors.tried, key=len)
            for place in np.flatnonzero(some < count):
                rows = comparables.rows[place, : vote.weights.shape[1]]
                behind[int(some[place])] = (
                    rows[rows >= 0],
                    vote.weights[place, rows >= 0],
                    vote.adjusted[place, rows >= 0],
                )
        return tried, behind

    def _votes(self) -> Iterator[tuple[Ints, Keyed, HeldOutErrors, Comparables, Vote]]:
        """For some queries at a time that have comparables: the rows that were learned from, and what follows."""
        values, classes, done = self.outcome.values, self.outcome.count, 0
        for group, learned, measured in self._groups() if len(self.pool) else ():
            known, tried = self.pool.take(learned), self.pool.take(measured)
            trend = self._fitted(known, "trend", partial(Slopes, known, values, classes))
            errors = self._fitted(
                tried, "errors", partial(HeldOutErrors.of, tried, values, classes, self._refit, self.progress)
            )
            for block in row_blocks(len(group), errors.recipe.k * min(classes + 2, 32) + classes, 2**23):
                self.progress("predicting", done, len(self.asked))
                found = Comparables.of(self.pool, self.asked.take(group[block]), values, trend, errors.recipe.k)
                done, voted = done + len(found.rows), found.rows[:, 0] >= 0
                if voted.any():
                    found = found.take(voted)
                    yield group[block][voted], known, errors, found, found.vote(errors.recipe, classes)
        self.progress("predicting", len(self.asked), len(self.asked))

    def _groups(self) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Queries, the part of the pool that their trend may be learned from, and the part to measure errors on."""
        everything = np.arange(len(self.pool))
        if self.pool.times is not None and self.asked.times is not None:
            order = np.argsort(self.pool.times, kind="stable")
            earlier = _rounded(np.searchsorted(self.pool.times[order], self.asked.times), _TREND_DIGITS)
            for count in np.unique(earlier).tolist():
                yield np.flatnonzero(earlier == count), order[:count], order[: _rounded(count, _CALIBRATION_DIGITS)]
        elif self.queries is self.table:
            folds = np.random.default_rng(0).permutation(len(self.table)) % _OWN_FOLDS
            for fold in np.unique(folds):
                yield np.flatnonzero(folds == fold), np.flatnonzero(folds[self.pool.rows] != fold), everything
        else:
            yield np.arange(len(self.asked)), everything, everything

    def _fitted(self, known: Keyed, what: str, fit: Callable[[], T]) -> T:
        """What `fit` gives, unless it was already fitted to these rows, keys and outcomes."""
        arrays = known.rows, known.groups, self.outcome.values[known.rows], () if known.times is None else known.times
        key = what, self.outcome.count, hashlib.sha256(b"".join(np.asarray(each).tobytes() for each in arrays)).digest()
        return self.table.kept(key, fit)

    def _refit(self, train: Ints, rows: Ints) -> Matrix | None:
        """The points of `rows`, under a metric that is learned as the index's was, from the outcomes of `train`."""
        # A prior may know the held-out rows, and the solver was chosen for other hints.
        options = {name: value for name, value in self.metric.report.options.items() if name not in ("prior", "solver")}
        options["rows_by"] = "position"
        train = train[thinned(np.ones(len(train), dtype=bool), np.random.default_rng(0), _MOST_RELEARNED)]
        hint = constraint("labels" if self.outcome.count else "target", self.outcome.values[train])
        items = self.table.items_at(train)
        if isinstance(items, pd.DataFrame) and (columns := self.metric.columns) is not None:
            # The table need not hold the columns that the metric ignores.
            used = [name for name in columns if (self.metric.encoders or {}).get(name) != IGNORE]
            items = items.rename(columns=str)[used]
            for key in options.keys() & {"encode", "column_weights"}:
                if isinstance(options[key], Mapping):
                    options[key] = {name: each for name, each in options[key].items() if name in used}
        try:
            with (
                _QUIET,
                warnings.catch_warnings(action="ignore", category=SidemetricWarning),
                self.table.remembered(self.metric),
            ):
                metric = learn(items, hint, **options)
                return EmbeddedTable.of(metric, self.table.items_at(rows)).points
        except SidemetricError:  # such as rows of one class, from which the index's metric learned nothing either
            return None

    def _columns(self, found: Floats, second: Floats) -> dict[str, Any]:
        if self.outcome.count:
            return {"prediction": self.outcome.named(np.nan_to_num(found, nan=-1).astype(int)), "probability": second}
        return {"prediction": found, "low": found - second, "high": found + second}

    def _warn(self, which: Any, what: str) -> None:
        if len(rows := np.flatnonzero(which)):
            subject = f"{counted(len(rows), 'row')} ({listed(self.queries.labels(rows), 5)})"
            warn(f"{subject} {'has' if len(rows) == 1 else 'have'} {what}")


def _rounded(counts: Any, digits: int) -> Any:
    """Rounded down to so many binary digits."""
    spare = np.maximum(np.frexp(counts)[1] - digits, 0)
    return counts >> spare << spare

"""The first half of every job: from the user's arguments to framed items and lowered hints."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from sidemetric._convex.problem import Problem
from sidemetric._data.array import ArrayRows
from sidemetric._data.rows import Rows
from sidemetric._hints.hints import Hints
from sidemetric._hints.items import Items
from sidemetric._hints.lower import lower
from sidemetric._learn.context import Setup
from sidemetric._learn.opening import opened
from sidemetric._learn.options import Options, Round
from sidemetric._model.fingerprint import marked
from sidemetric._model.metric import model_of
from sidemetric._steps.chain import Chain
from sidemetric._steps.choice import IGNORE
from sidemetric._steps.curves import Curves
from sidemetric._steps.features import Features
from sidemetric._steps.frame import WHOLE_CELLS, fit_frame, unchanged_frame
from sidemetric._steps.numbers import Numbers
from sidemetric._steps.points import Points
from sidemetric._steps.projection import Projection
from sidemetric._steps.topics import Topics
from sidemetric._steps.wild import sampled_rows
from sidemetric._support.errors import InputError, warn
from sidemetric._support.linalg import row_norms_squared
from sidemetric._support.types import Floats, Ints, Mask
from sidemetric._support.wording import option


@dataclass(frozen=True)
class Data:
    """The items as one round sees them. `learned` is what the rounds before it have made of the features."""

    features: Features
    options: Options
    learned: Chain | None = None
    #: The round, unless it is the first.
    own: Round | None = None
    #: Whether to hold back warnings, which would repeat on each fold.
    quiet: bool = False
    #: If this is a list, each problem is added to it with its points, and that of the `last` round is not solved.
    posed: list[tuple[Problem, Points]] | None = None
    last: bool = True
    #: Whether the user gave `encode`.
    overridden: bool = False
    #: What learners with the same input share.
    _cache: dict[Hashable, Any] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(cls, X: Any, options: Options) -> "Data":
        """Open the items. For recipes, `encode` is then None if all are numbers, or else each column's encoder."""
        features, overridden = opened(X, options), bool(options.encode)
        if not (features.encoding.is_linear and options.encode is None):
            options = replace(options, encode=None if features.encoding.is_linear else features.settled)
        _ = options.rounds  # so that a mistake in them is named now
        if len(features.rows) < 2:
            raise InputError(f"there are {len(features.rows)} items; a distance needs at least 2")
        return cls(features, options, overridden=overridden)

    @property
    def rows(self) -> Rows:
        return self.features.rows

    @property
    def round(self) -> Round:
        """The options of this round."""
        return self.own or self.options.rounds[0]

    @property
    def earlier(self) -> Chain:
        """The map from the features to this round's input. Learners see sparse blocks by their topics."""
        if self.learned is not None:
            return self.learned
        if "earlier" not in self._cache:
            self._cache["earlier"] = self._starting_chain()
        chain: Chain = self._cache["earlier"]
        return chain

    def _starting_chain(self) -> Chain:
        options, encoding = self.options, self.features.encoding
        if options.prior is not None:
            chain, last = (prior := model_of(options.prior)).branches[0], prior.projection
            if self.round.structure == "columns" and last is not None:
                return Chain((*chain.steps[:-1], Projection(last.center, np.sqrt(row_norms_squared(last.loadings)))))
            return chain
        if encoding.dense_width == encoding.width:
            return Chain()
        return Chain((Topics.fitted(self.features, options.n_components, np.random.default_rng(options.random_state)),))

    @property
    def block_weights(self) -> Floats:
        """Each block's weight in the starting distance."""
        encoding, given = self.features.encoding, self.options.column_weights or {}
        if not given:
            return np.ones(encoding.sources.shape[0])
        return np.asarray(encoding.sources @ np.array([given.get(name, 1.0) for name in encoding.kinds]))

    @property
    def standardise(self) -> bool:
        """Whether columns are standardised. By default wide sparse ones are not: rare words would weigh the most."""
        own = self.round
        unscaled = not own.recipe.normalized or own.kernel == "precomputed" or self.rows.wide_sparse
        if not self.features.encoding.is_linear and self.learned is None:  # each encoder has scaled its block
            return False
        return own.prior is None and (own.scale == "standard" or (own.scale == "auto" and not unscaled))

    @property
    def setup(self) -> Setup:
        own = self.round
        return Setup(own.random_state, self.standardise, own.prior is not None, own.tell, self.learned is not None)

    @property
    def embeddings(self) -> tuple[slice, ...]:
        """Each embedding's working coordinates, where the frame keeps the blocks apart."""
        wanted, blocks = self.features.encoding.embeddings, self._blocks()
        if not wanted or blocks is None or self.round.structure != "columns" or self.round.prior is not None:
            return ()
        kept = blocks[self.points.frame.spreads > 0]
        return tuple(slice(*np.searchsorted(kept, [each, each + 1]).tolist()) for each in wanted if each in kept)

    @cached_property
    def curves(self) -> Chain:
        """The step before the frame, if the round asks for ranks."""
        if not (self.round.ranks and self.standardise and self.learned is None and not self.rows.wide_sparse):
            return Chain()
        if "curves" not in self._cache:
            self._cache["curves"] = Curves.fitted(self.rows, *self.features.moments)
        return Chain((self._cache["curves"],))

    @cached_property
    def points(self) -> Points:
        """The items in the frame, which is fitted on first use."""
        own = self.round
        key = own.ranks, self.standardise, own.recipe.normalized, own.structure, own.kernel, repr(own.kernel_params)
        if key not in self._cache:
            own.tell("reading items", 0, 1)
            self._cache[key] = self._framed()
            own.tell("reading items", 1, 1)
        points: Points = self._cache[key]
        return points

    def _framed(self) -> Points:
        own, before = self.round, self.earlier.then(self.curves)
        rows, by_column, blocks = before.of(self.rows), own.structure == "columns", self._blocks()
        if before.steps and isinstance(before.steps[0], Topics) and len(rows) * before.width <= WHOLE_CELLS:
            rows = ArrayRows(self.rows.map_rows(before.transform, before.width), None, rows.index)  # read several times
        if own.prior is not None:
            return Points(rows, unchanged_frame(rows), by_column=by_column, blocks=blocks)
        frame = fit_frame(
            rows,
            None if before.steps else self.features.moments,
            standardise=self.standardise and not self.curves.steps,
            normalise=own.recipe.normalized,
            by_column=by_column,
            weights=self.input_weights,
            kernel=own.kernel,
            kernel_params=own.kernel_params,
            averaged=None if self.options.kernel is None else False,
            seed=own.random_state,
        )
        return Points(rows, frame, by_column=by_column, blocks=blocks)

    def _blocks(self) -> Ints | None:
        """The block behind each column of the round's input, if any. Topics go by the first sparse block."""
        if self.learned is not None or (self.round.prior is not None and self.round.structure != "columns"):
            return None
        encoding = self.features.encoding
        width = self.earlier.width if self.earlier.steps else encoding.width
        return encoding.blocks[np.minimum(np.arange(width), encoding.dense_width)]

    @property
    def input_weights(self) -> Floats | None:
        """The weight in the starting distance of each column of the round's input, while it has blocks."""
        return None if (blocks := self._blocks()) is None else self.block_weights[blocks]

    def items(self) -> Items:
        """A fresh Items, so that no constraint's random draws depend on another's."""
        return Items(self.features, lambda: self.points, self.options.rows_by, self.options.random_state)

    def on(self, features: Features) -> "Data":
        """The same, before any round, for other items."""
        return replace(self, features=features, _cache={})

    def after(self, chain: Chain) -> "Data":
        """The items once a round has mapped its input by this chain."""
        return replace(self, learned=self.earlier.then(chain), _cache={})

    def select(self, rows: Ints) -> "Data":
        """Just these rows, for a trial. What came before this round is not fitted again."""
        features = self.features if len(rows) == len(self.rows) else self.features.select(rows)
        cache: Any = self._cache if features is self.features else {"earlier": self.earlier}
        own = replace(self.round, progress=None, solver="auto")
        return Data(
            features, replace(self.options, progress=None, solver="auto"), self.learned, own, True, _cache=cache
        )

    @property
    def is_square(self) -> bool:
        """Whether the columns stand for these same rows, as those of a precomputed kernel do."""
        return self.options.kernel == "precomputed" and self.options.prior is None


@dataclass(frozen=True)
class Task:
    """Items, and the hints of each problem: one for each attribute, and one for the other constraints."""

    data: Data
    hints: list[Hints]

    def __post_init__(self) -> None:
        # A table that is read in passes fetches every row that will be wanted in the first of them.
        self.rows.expect(np.union1d(marked(self.hinted), sampled_rows(len(self.rows))))
        for term in (term for hints in self.hints for term in hints.terms if term.grouping() is None):
            if term.kind != "pairs" or not self.rows.sums_pairs(len(term)):
                self.rows.expect(term.rows())

    @classmethod
    def of(cls, X: Any, constraints: Any, options: Options, *, may_be_empty: bool = False) -> "Task":
        """Open the items and lower the constraints. An empty list, if it `may_be_empty`, gives hints of no source."""
        data = Data.of(X, options)
        if options.rows_by == "label" and data.rows.labels is None:
            raise InputError("rows_by='label' needs a pandas DataFrame, whose index holds the labels")
        if may_be_empty and isinstance(constraints, list | tuple) and not constraints:
            return cls(data, [Hints(())])
        hints = lower(constraints, data.items)
        # An attribute or a position may well be a column. Other classes or values would teach only to copy it.
        sources = [source for each in hints if each.attribute is None for source in each.sources if source.weight]
        asked = dict(options.encode) if isinstance(options.encode, Mapping) else {}
        sources = [source for source in sources if any(term.grouping() for term in source.terms)]
        found = [(s.name, column, sure) for s in sources for column, sure in s.copied if column not in map(str, asked)]
        if (
            isinstance(X, Features)
            or options.prior
            or len({each[1] for each in found}) == len(data.features.encoding.used)
        ):
            return cls(data, hints)
        copies = {column: IGNORE for _, column, sure in found if sure}
        for name, column, sure in (each for each in found if each[2] or not copies):
            verdict = (
                "is a copy of the hints, so it is left out" if sure else "follows the hints exactly, as a copy would"
            )
            warn(f"{name}: the column {column!r} {verdict}; to settle its use, name it in {option('encode')}")
        return cls(Data.of(X, replace(options, encode=asked | copies)) if copies else data, hints)

    @cached_property
    def hinted(self) -> Ints:
        """The rows that any hint names."""
        named = np.zeros(len(self.rows), dtype=bool)
        for term in (term for hints in self.hints for term in hints.terms):
            named[term.rows()] = True
        return np.flatnonzero(named)

    @property
    def rows(self) -> Rows:
        return self.data.rows

    @property
    def options(self) -> Options:
        return self.data.options

    def select(self, rows: Mask) -> "Task":
        """The task on just these rows and the hints wholly among them, with a frame of its own and no progress."""
        kept = np.flatnonzero(rows)
        chosen = self.data.features.select(kept, refit=self.options.prior is None)
        if self.data.is_square:
            chosen = Numbers.fitted(ArrayRows(self.rows.take(kept)[:, kept], None, chosen.rows.index))
        return Task(Data(chosen, replace(self.options, progress=None)), [hints.select(rows) for hints in self.hints])

"""What a learner is handed."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sidemetric._convex.losses import Losses
from sidemetric._convex.problem import Problem
from sidemetric._hints.hints import Hints
from sidemetric._hints.local import NearPairs
from sidemetric._hints.residuals import Residuals
from sidemetric._hints.term import Scatter
from sidemetric._hints.terms import PairLoss, Pull, Push, lowered
from sidemetric._learn.sums import Stack, Sums, shares_of, stacked
from sidemetric._steps.points import Points
from sidemetric._support.errors import InputError, PluginError
from sidemetric._support.linalg import dense, diagonal
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Floats, Ints, Matrix, Progress

T = TypeVar("T")

# Columns that the user leaves unscaled, such as pixels and embeddings, already share a meaningful geometry.
_TRUST_IN_UNSCALED = 5
# A prior metric counts as this many hints for each dimension, or for ten if there are fewer.
_HINTS_IN_A_PRIOR = 5


def _unsolved(problem: Problem) -> Matrix:
    raise PluginError("no problem can be solved here")


@dataclass(frozen=True)
class Setup:
    """The seed; whether the frame standardised the columns, or is a prior metric; and where to report progress."""

    seed: int
    standardised: bool
    from_prior: bool
    tell: Progress
    #: Whether an earlier round has learned from the same hints.
    later: bool = False
    #: The coordinates of each embedding.
    embeddings: tuple[slice, ...] = ()
    #: From a problem to the verified factor that the user's solver gives.
    solve: Callable[[Problem], Matrix] = _unsolved

    def usual_shrinkage(self, hints: Hints, dimension: int) -> float:
        """A floor, plus dimensions per hint, which is the relative noise of a scatter matrix."""
        # Pushes mostly say how all rows spread, so they count only where there is nothing else.
        others = [*hints.losses, *(term for term in hints.scatters if term.pulls)]
        count = max(1.0, sum(term.independent for term in others) or sum(term.independent for term in hints.terms))
        if self.from_prior:
            return 0.007 + _HINTS_IN_A_PRIOR * max(dimension, 10) / count
        return (0.007 + 0.9 * dimension / count) * (1 if self.standardised else _TRUST_IN_UNSCALED)


class Context:
    """The hints, and the items in working coordinates, as a learner sees them. sidemetric makes these.

    With ``structure="columns"`` every matrix here is diagonal, and beyond 1,024 columns it is a scipy.sparse array.

    Attributes
    ----------
    dimension : int
        d, the number of coordinates.
    count : int
        The number of items.
    rng : numpy.random.Generator
        Seeded afresh by `random_state` each time that it is read.
    from_prior : bool
        Whether the coordinates are those of the user's prior metric.
    structure : "full" or "columns"
    blocks : (d,) ints
        With "columns", the user's column behind each coordinate, numbered in order. An encoded column has several.
    embeddings : tuple of slices
        With "columns", and in the first round, the coordinates of each column that is an embedding.
    shrinkage : float
        The α to learn at, for a learner with the feature "shrinkage".
    usual_shrinkage : float
        The α that is expected to be best for this many hints, before any is tried.
    trial : bool
        Whether the fit is only for tuning, so that it may be rough.

    Examples
    --------
    >>> import sidemetric as sm
    >>> from sidemetric_plugins import Pairs
    >>> class Ratio(sm.Formulation):
    ...     name = "ratio"
    ...
    ...     def pose(self, context):
    ...         similar, dissimilar = context.pairs()
    ...         print(context.count, context.dimension, len(similar), len(dissimilar))
    ...         ridge = 0.1 * context.identity
    ...         return sm.Problem(context.scatter(similar) + ridge, context.scatter(dissimilar) + ridge)
    >>> problem = sm.pose([[0, 0], [0, 1], [5, 0], [5, 1]], Pairs([(0, 1), (2, 3)], [(0, 2)]), formulation=Ratio())
    4 2 2 1
    """

    dimension: int
    count: int
    from_prior: bool
    structure: str
    blocks: Ints
    embeddings: tuple[slice, ...]
    shrinkage: float
    usual_shrinkage: float
    trial: bool

    def __init__(self, hints: Hints, points: Points, setup: Setup, *, trial: bool = False) -> None:
        self._hints, self._points, self._setup = hints.counted(), points, setup
        self._cache: dict[Hashable, Any] = {}
        self.dimension, self.structure = points.dimension, "columns" if points.by_column else "full"
        self.blocks, self.embeddings = points.blocks, setup.embeddings
        self.shrinkage = self.usual_shrinkage = setup.usual_shrinkage(self._hints, int(points.blocks[-1]) + 1)
        self.count, self.from_prior, self.trial = len(points), setup.from_prior, trial
        if hints.sources and not any(term.total_weight for term in self._hints.terms):
            raise InputError("the constraints hold no pair of rows to learn from; give at least one")
        if not points.by_column:
            cure = "pass kernel_params={'rank': ...}"
            require_memory(120 * self.dimension**2, f"a problem of rank {self.dimension:,}", cure)

    @property
    def rng(self) -> np.random.Generator:
        """A generator that is seeded afresh by `random_state`."""
        return np.random.default_rng(self._setup.seed)

    @property
    def identity(self) -> Matrix:
        """(d, d): the starting distance."""
        return diagonal(np.ones(self.dimension))

    @property
    def covariance(self) -> Matrix:
        """(d, d): half the mean scatter of all pairs of items."""
        return self._points.covariance

    def coordinates(self, rows: ArrayLike | None = None) -> Floats:
        """(rows, d): the working coordinates of the given row positions, or of all the items."""
        chosen = np.arange(len(self._points)) if rows is None else np.asarray(rows, dtype=np.intp)
        require_memory(
            8 * len(chosen) * self.dimension, f"the coordinates of {len(chosen):,} rows", "use fewer columns"
        )
        return dense(self._points.take(chosen))

    def squared(self, pairs: ArrayLike) -> Floats:
        """(m,): the squared starting distance of each of (m, 2) pairs of rows."""
        return self._points.squared(np.asarray(pairs, dtype=np.intp))

    def pairs(self, most: int = 1000, *, classes: bool = True) -> tuple[Pull, Push]:
        """The similar and the dissimilar pairs, with weights. Groups and `classes` give `most` each, at random."""
        rng, sides = np.random.default_rng(self._setup.seed), []
        for pulls in (True, False):
            listed = [
                (source.weight, term.listed(rng, len(term) if term.kind == "pairs" else most))
                for source in self._hints.sources
                for term in source.scatters
                if term.pulls == pulls and (classes or term.kind != "classes")
            ]
            pairs = np.concatenate([np.empty((0, 2), dtype=np.intp), *(term.pairs for _, term in listed)])
            sides.append((pairs, np.concatenate([np.empty(0), *(share * term.weights for share, term in listed)])))
        return Pull(*sides[0]), Push(*sides[1])

    def classes(self) -> list[tuple[Ints, Ints, float]]:
        """For each source of labels: the labelled rows, the number of each one's class, and the source's weight."""
        return [
            (*grouping, source.weight)
            for source in self._hints.sources
            for term in source.scatters
            if not term.pulls and (grouping := term.grouping())
        ]

    def outcomes(self) -> list[Floats | None]:
        """For each of `classes`: the rows' values if its classes are bands of a numeric outcome, and otherwise None."""
        return [term.outcome() for term in self._hints.scatters if not term.pulls and term.grouping()]

    def pair_losses(self) -> list[PairLoss]:
        """The comparisons and distances as their constraints stated them, times the weights of those constraints."""
        return [
            PairLoss(t.pairs, t.target, matrix=t.matrix, weights=source.weight * t.weights, unitless=t.unitless, **loss)
            for source in self._hints.sources
            for t in source.losses
            for loss in list[dict[str, Any]]([{"loss": t.loss} if t.chosen else {"hinge": t.hinge}])
        ]

    def scatter(self, term: Pull | Push) -> Matrix:
        """(d, d): Σ w δδᵀ over the pairs of a term."""
        own = lowered(term, len(self._points))
        if not isinstance(own, Scatter):
            raise PluginError("scatter takes a Pull or a Push; pass a PairLoss to losses")
        return own.near(NearPairs(self._points, self._setup.seed)).scatter(self._points)

    def losses(self, terms: Iterable[PairLoss]) -> Losses | None:
        """The `losses` of a Problem, from terms whose targets are in working coordinates; None if they are empty."""
        own = [lowered(term, len(self._points)).weighted() for term in terms]
        kept = [replace(term, unitless=True) for term in own if isinstance(term, Residuals)]
        if len(kept) < len(own):
            raise PluginError("losses takes PairLoss terms; pass a Pull or a Push to scatter")
        kept = [term for term in kept if len(term)]
        return stacked(kept, [1.0] * len(kept), self._points) if kept else None

    def sums(
        self,
        *,
        means: bool = True,
        nearest: bool = True,
        pilot: Matrix | None = None,
        border: bool = False,
        decay: tuple[float, float] | None = None,
    ) -> Sums:
        """All the hints at once, as `pull`, `push` and `losses`.

        Parameters
        ----------
        means : bool
            Take each source's mean, give the sources weights that total 1, and put targets on the frame's scale.
            Otherwise they are plain weighted sums, in the user's units.
        nearest : bool
            Whether groups with `nearest` stand for their near pairs, or for all their pairs.
        pilot : (d, d), optional
            The factor L of the metric A = LLᵀ that says which pairs are near. By default, the starting distance.
        border : bool
            Weigh a labelled row's near pairs by how close the row is to a border between classes.
        decay : (float, float), optional
            Weigh each listed similar and dissimilar pair by exp(−decay·q), for its squared distance q under `pilot`.
        """
        hints, points = self._hints, self._points
        picker = NearPairs(points, self._setup.seed, pilot, border=border)
        # An attribute's axis or two must part whole classes, and near pairs tell only of their borders.
        nearest = nearest and hints.dims is None
        sides, shares = [0 * self.identity, 0 * self.identity], [0.0, 0.0]
        for source, share in zip(hints.sources, shares_of(hints, means=means), strict=True):
            for side in (0, 1):
                terms = [term for term in source.scatters if term.pulls != side]
                terms = [term.decayed(decay[side], points, pilot) for term in terms] if decay else terms
                terms = [term.near(picker) for term in terms] if nearest else terms
                if total := sum(term.total_weight for term in terms):
                    sides[side] += reduce(add, (term.scatter(points) for term in terms)) * (
                        share / total if means else share
                    )
                    shares[side] += share
        stack = self._stack(means)
        return Sums(
            pull=sides[0],
            push=sides[1],
            losses=None if stack is None else stack.losses,
            pulled=shares[0],
            pushed=shares[1],
            in_units=any(term.in_units for term in hints.terms),
            local=nearest and any(term.is_local for term in hints.scatters),
            listed=sum(len(term) for term in hints.scatters if term.kind == "pairs"),
        )

    def uncorrelated(self, scatter: Matrix) -> Matrix:
        """A scatter matrix's diagonal part in the user's columns; zero where those are not separate measures."""
        frame = self._points.frame.projection
        if not self._setup.standardised or frame.kernel is not None:
            return 0 * scatter
        if frame.basis is None or self._points.by_column:
            return diagonal(scatter.diagonal())
        variances = np.vecdot(frame.basis @ scatter, frame.basis)
        # A frame of low rank sees each column only in part, which would make this diagonal too small to matter.
        variances *= len(scatter) / (np.vecdot(frame.basis, frame.basis) ** 2).sum()
        return frame.basis.T @ (variances[:, None] * frame.basis)

    def cached(self, function: Callable[["Context"], T]) -> T:
        """``function(context)``, computed once for all the shrinkages and candidates that are tried on these hints."""
        if function not in self._cache:
            self._cache[function] = function(self)
        result: T = self._cache[function]
        return result

    def _stack(self, means: bool) -> Stack | None:
        if means not in self._cache:
            self._cache[means] = Stack.of(self._hints, self._points, means=means)
        stack: Stack | None = self._cache[means]
        return stack

    def _at(self, shrinkage: float) -> "Context":
        context = object.__new__(Context)
        vars(context).update(vars(self), shrinkage=shrinkage)
        return context

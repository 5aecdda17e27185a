"""Trying shrinkages on folds of the items."""

from dataclasses import dataclass

import numpy as np

from sidemetric._frame.frame import Frame
from sidemetric._frame.points import Points
from sidemetric._frame.projection import Projection
from sidemetric._problem.formulations import NO_LEARNING
from sidemetric._problem.local import batches
from sidemetric._rows.array import ArrayRows
from sidemetric._solve.axes import ordered
from sidemetric._solve.closed_form import geometric_mean
from sidemetric._solve.descent import minimise
from sidemetric._support.errors import InputError
from sidemetric._support.types import Floats
from sidemetric._terms.hints import Hints
from sidemetric._terms.terms import PairLoss, Scatter, Term
from sidemetric._tuning.held_out import Scorer, scorers
from sidemetric._tuning.setting import Setting
from sidemetric._tuning.stretch import Stretched, stretched

_FOLDS = 5
# Folds are added until this many hints are scored. Errors of distances have heavy tails, so they need more.
_ENOUGH_SCORED, _ENOUGH_DISTANCES = 150, 300
# The most hints of one term that trials use, which bounds their cost on any input.
_MOST_PAIRS, _MOST_LOSSES = 4000, 20_000


@dataclass
class _Fold:
    form: Stretched
    scorers: list[tuple[Scorer, float]]
    warm: Floats | None = None


class Trials:
    """Fits on four fifths of the items, scored on the hints that touch the rest."""

    def __init__(self, hints: Hints, points: Points, setting: Setting) -> None:
        rng = np.random.default_rng(setting.seed)
        hints, self._points = _sample(hints, points, rng)
        self._dims, self._folds = hints.dims, []
        self._coordinates = self._points.take(np.arange(len(self._points)))
        fold_of = rng.permutation(len(self._points)) % _FOLDS
        wanted = _ENOUGH_DISTANCES if has_units(hints) else _ENOUGH_SCORED
        #: How many hints are scored.
        self.count = 0
        for fold in range(_FOLDS):
            train = fold_of != fold
            found = [
                (s, source.weight) for source in hints.sources if source.weight for s in scorers(source, train, rng)
            ]
            known = hints.within(train)
            try:
                form = stretched(known, self._points, setting, rounds=2)
            except InputError:  # no hint is left to learn from
                continue
            self._folds += [_Fold(form, found)] if found else []
            self.count += sum(len(scorer.weights) for scorer, _ in found)
            if self.count >= wanted:
                break
        shares = [
            share * scorer.weights / scorer.weights.sum() for fold in self._folds for scorer, share in fold.scorers
        ]
        self._weights = np.concatenate([np.empty(0), *shares]) / (sum(share.sum() for share in shares) or 1)

    def scores(self, multiple: float) -> Floats:
        """Each held-out hint's score at this multiple of the prior. Successive calls warm-start each other."""
        results = []
        for fold in self._folds:
            Z = self._coordinates
            if multiple < np.inf or self._dims is not None:
                Z = Z @ self._fit(fold, min(multiple * fold.form.prior, NO_LEARNING))
            results += [scorer.score(Z) for scorer, _ in fold.scorers]
        return np.concatenate(results)

    def mean(self, scores: Floats) -> float:
        return float(self._weights @ scores)

    def error(self, scores: Floats) -> float:
        """The standard error of the mean, with its variance doubled because hints share items."""
        return float(np.sqrt(2 * np.sum((self._weights * (scores - self.mean(scores))) ** 2)))

    def _fit(self, fold: _Fold, shrinkage: float) -> Floats:
        form = fold.form
        if form.sums.losses is None and form.power:
            return form.factor(shrinkage)[:, : self._dims]
        problem = form.problem(shrinkage)
        assert problem.D is not None
        if problem.losses is None:
            factor = geometric_mean(problem.C, problem.D)
        else:
            fold.warm = minimise(problem, fold.warm, tol=3e-3, max_iter=40, rough=True).factor
            assert fold.warm is not None
            factor = fold.warm
        if self._dims is None:
            return factor
        return ordered(factor, form.shrunk(shrinkage), shrinkage, self._points)[:, : self._dims]


def has_units(hints: Hints) -> bool:
    return any(isinstance(term, PairLoss) and not term.unitless and len(term) for term in hints.terms)


def _sample(hints: Hints, points: Points, rng: np.random.Generator) -> tuple[Hints, Points]:
    """A bounded sample of the hints, renumbered for just the rows that they name, which are held in memory."""
    seed = int(rng.integers(2**32))

    def thin(term: Term) -> Term:
        own = np.random.default_rng(seed)  # so that a pull and a push on the same groups keep the same members
        kept, most = np.zeros(len(term), dtype=bool), _MOST_LOSSES if isinstance(term, PairLoss) else _MOST_PAIRS
        if isinstance(term, Scatter) and len(term.members):
            kept[next(batches(term.group_of, own))] = True
        elif len(term) > most:
            kept[own.choice(len(term), most, replace=False)] = True
        else:
            return term
        return term._only(kept)

    hints = hints.map(thin)
    if points.whole is not None and len(points) <= 2 * _MOST_PAIRS:
        return hints, points
    # Some rows besides, from which to draw random pairs.
    named = np.zeros(len(points), dtype=bool)
    named[np.concatenate([rng.integers(len(points), size=500), *(term._rows() for term in hints.terms)])] = True
    Z = points.take(np.flatnonzero(named))
    ones = np.ones(points.dimension)
    return hints.select(named), Points(ArrayRows(Z), Frame(Projection(Z.mean(axis=0), ones), 0 * ones, ones))

"""The automatic form of pulls and pushes: local pairs, whitened, and stretched.

The plain geometric mean is gentle. It never undoes correlation between columns, and it treats a far pair like a near
one, though only near pairs decide who is whose neighbour. So with shrinkage="auto", pilot fits in closed form weigh
the pairs, and D is restated in the coordinates that whiten C. The result is still a problem of the one form.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sidemetric._frame.points import Points
from sidemetric._problem.formulations import Sums, regularized_problem, regularized_sums
from sidemetric._problem.local import is_local, localised, without_nearest
from sidemetric._problem.problem import Problem
from sidemetric._support.blocks import row_blocks
from sidemetric._support.linalg import inverse_root, row_norms_squared, symmetric
from sidemetric._support.types import Floats
from sidemetric._terms.hints import Hints
from sidemetric._terms.terms import Pull, Scatter, Term
from sidemetric._tuning.prior import prior_shrinkage
from sidemetric._tuning.setting import Setting

# The power of the ratio push / pull by which a direction is stretched. Near pairs differ less in that ratio than
# random ones do, so they need more.
_POWER_OF_PAIRS, _POWER_OF_LOCAL = 1.2, 2.0
# How often local pairs are picked. The rounds are averaged, for each alone overshoots.
_LOCAL_ROUNDS = 6
# Near pairs agree on any column with few values, however irrelevant, and whitening by them would make it decisive.
# So this share of the scatter of all pairs within the classes is added to both sides.
_FLOOR = 0.25
# A pair's weight is exp(−rate · its squared distance under the pilot, in mean squared distances).
_PULL_RATE, _PUSH_RATE = 3.0, 2.0
# Beyond this many multiplications, pairs are so plentiful that weighing them is not worth two more passes.
_MOST_WEIGHING = 2**32
# Correlations are noisier than variances, so they are shrunk more: by this multiple of α.
_DIAGONAL = 1.5


@dataclass(frozen=True)
class Stretched:
    """Sums that give a problem at any shrinkage. `power` 0 is the plain form, for hints with no pull to whiten by."""

    sums: Sums
    power: float
    prior: float
    setting: Setting

    def problem(self, shrinkage: float) -> Problem:
        """The problem whose optimum, losses aside, is the stretched metric: D = A C A."""
        if not self.power:
            return regularized_problem(self.sums, shrinkage)
        C, factor = self._solved(shrinkage, self.power)
        A = factor @ factor.T
        return Problem(C, symmetric(A @ C @ A), self.sums.losses)

    def factor(self, shrinkage: float, power: float | None = None) -> Floats:
        """L for A = V max(Λ, 1)^power Vᵀ, with (V, Λ) the generalised eigenpairs of push and pull, largest first."""
        return self._solved(shrinkage, power or self.power)[1]

    def shrunk(self, shrinkage: float) -> Sums:
        """The sums with their correlations shrunk."""
        if not self.power:
            return self.sums
        share, (pull, push) = _DIAGONAL * min(shrinkage, self.prior), self._diagonals
        return replace(self.sums, pull=self.sums.pull + share * pull, push=self.sums.push + share * push)

    @cached_property
    def _diagonals(self) -> list[Floats]:
        return [self.setting.without_correlations(scatter) for scatter in (self.sums.pull, self.sums.push)]

    def _solved(self, shrinkage: float, power: float) -> tuple[Floats, Floats]:
        sums = self.shrunk(shrinkage)
        ridge = np.eye(len(sums.pull)) * (shrinkage / len(sums.pull))
        C = sums.pull + ridge
        W = inverse_root(C)
        ratios, U = np.linalg.eigh(W.T @ (sums.push + ridge) @ W)
        # A ratio below 1 is noise. The cap on the spread of the stretch keeps D definite in floating point.
        stretch = np.maximum(ratios[::-1], 1) ** power
        factor = (W @ U[:, ::-1]) * np.sqrt(np.maximum(stretch, 1e-5 * stretch[0]))
        both = sums.pull + sums.push
        return C, factor * np.sqrt(np.trace(both) / np.sum(factor * (both @ factor)))


def stretched(hints: Hints, points: Points, setting: Setting, rounds: int = _LOCAL_ROUNDS) -> Stretched:
    """Weigh and pick the pairs by pilot fits at the prior shrinkage."""
    prior, seed = prior_shrinkage(hints, points.dimension, standardised=setting.standardised), setting.seed
    sums = regularized_sums(localised(hints, points, seed, border=True), points)
    if _pulls_vanish(sums):
        return Stretched(sums, 0, prior, setting)
    local = any(map(is_local, hints.terms))
    floor = _floor(hints, points) if local else 0 * sums.pull
    result = Stretched(_normalised(sums, floor), _POWER_OF_LOCAL if local else _POWER_OF_PAIRS, prior, setting)
    listed = sum(len(term.pairs) for term in hints.terms if isinstance(term, Scatter))
    weigh = 0 < listed * points.dimension**2 <= _MOST_WEIGHING
    for done in range(1, rounds if local else 1 + weigh):
        factor = result.factor(prior, None if local else 0.5)
        picked = localised(_weighed(hints, points, factor) if weigh else hints, points, seed, factor, border=True)
        new = regularized_sums(picked, points)
        if _pulls_vanish(new):
            break
        old, new, share = result.sums, _normalised(new, floor), 1 / (done + 1) if local else 1.0
        pull, push = old.pull + share * (new.pull - old.pull), old.push + share * (new.push - old.push)
        result = replace(result, sums=replace(old, pull=pull, push=push))
    return result


def _pulls_vanish(sums: Sums) -> bool:
    """Whether there are no pulls, or only of rows that are identical to within rounding: nothing to whiten by."""
    return not sums.pulled or not np.trace(sums.pull) > 1e-12 * max(np.trace(sums.push), sums.pulled)


def _floor(hints: Hints, points: Points) -> Floats:
    sums = regularized_sums(without_nearest(hints), points)
    return 0 * sums.pull if _pulls_vanish(sums) else sums.pull * (_FLOOR * sums.pulled / np.trace(sums.pull))


def _normalised(sums: Sums, floor: Floats) -> Sums:
    """Near pairs have a small scatter. Scaled to the pulls' share of the weight, α means the same for any pairs."""
    scale = sums.pulled / np.trace(sums.pull)
    share = sums.pulled / (sums.pulled + np.trace(floor))
    return replace(sums, pull=(sums.pull * scale + floor) * share, push=(sums.push * scale + floor) * share)


def _weighed(hints: Hints, points: Points, factor: Floats) -> Hints:
    """Listed pairs, weighted towards the near ones. That also quiets a wrong "similar", which is far."""

    def weigh(term: Term) -> Term:
        if not isinstance(term, Scatter) or not len(term.pairs):
            return term
        squared = np.empty(len(term))
        for block in row_blocks(len(term), points.dimension):
            first, second = term.pairs[block].T
            squared[block] = row_norms_squared((points.take(first) - points.take(second)) @ factor)
        rate = _PULL_RATE if isinstance(term, Pull) else _PUSH_RATE
        return term._reweighted(term.weights * np.exp(-np.minimum(rate * squared, 30)))

    return hints.map(weigh)

"""What is learned, and how it turns compared pairs into the log-odds of a match."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from sidemetric._support.blocks import row_blocks, threaded_products
from sidemetric._support.types import Floats, Ints, Mask
from sidemetric._tasks.match.compare import MISSING, Compared
from sidemetric._tasks.match.weights import Weights

# How often a match has each level of agreement before any is seen, and as how many matches that belief counts.
_USUAL, _BELIEF = np.array([0.5, 0.2, 0.1, 0.1, 0.1]), 10
_ALIKE, _VERY_ALIKE, _RULED_OUT = 0.3, 0.6, -3


@dataclass(frozen=True)
class Chance:
    """Fellegi and Sunter's model, which asks how often strangers would agree as well as this pair does.

    It takes fields to be independent, so it overrates look-alikes. But what it calls chance is no match.
    `agreement` is (fields, levels): the log of each level's share among matches. `prior` is the log-odds of any pair.
    """

    agreement: Floats
    prior: float

    @classmethod
    def fitted(cls, compared: Compared, chances: Floats, matches: float, pairs: float) -> "Chance":
        """From each compared pair's probability, and the number of matches among all possible pairs."""
        likely = np.flatnonzero(chances > 0.01)
        counts = np.array([np.bincount(own, chances[likely], MISSING + 1) for own in compared.levels[likely].T])
        counts = counts[:, :MISSING] + _BELIEF * _USUAL
        shares = np.column_stack([counts / counts.sum(axis=1, keepdims=True), np.ones(len(counts))])
        return cls(np.log(shares), float(np.log((matches + 1) / max(pairs, 1))))

    def evidence(self, compared: Compared) -> Any:
        """(pairs, fields): the log of how much likelier each field's level is in a match."""
        starts = np.arange(0, self.agreement.size, MISSING + 1)
        return self.agreement.astype(np.float32).take(compared.levels + starts) + compared.surprise

    def odds(self, compared: Compared) -> Floats:
        return np.asarray(self.prior + np.einsum("ij->i", self.evidence(compared)), dtype=float)


@dataclass(frozen=True)
class Scorer:
    """All that is learned but a pair's context. Until it has `weights`, it goes by likeness and chance alone."""

    chance: Chance
    #: Which kinds of `Compared.suspect` rule a match out.
    suspects: Mask
    one_to_one: bool
    #: The distance of a gap, by each measure.
    usual: Floats
    weights: Weights | None = None
    #: Roughly the share of records that have a match.
    share: float = 1.0
    #: The chance that even the surest pair is wrong.
    doubt: float = 0.0
    #: The chance that the links which it learned from are matches at all.
    trust: float = 1.0
    #: What judged pairs near the border say should be added to all log-odds.
    shift: float = 0.0

    def bold(self, compared: Compared) -> Floats:
        """The log-odds to begin learning from."""
        return np.minimum(by_likeness(compared, self.suspects), self.chance.odds(compared) + 3)

    def cautious(self, compared: Compared) -> Floats:
        """The log-odds where there are too few matches to learn from."""
        suspects = self.suspects | [False, False, True]
        return np.minimum(by_likeness(compared, suspects, _VERY_ALIKE), self.chance.odds(compared)) / 2

    def own(self, compared: Compared) -> Floats:
        """The log-odds by the pair's own distances."""
        if self.weights is None:
            return self.cautious(compared)
        odds, blocks = self.weights.odds, row_blocks(len(compared.pairs), len(self.usual), 2**20)
        parts = threaded_products(lambda block: odds(filled_in(compared.only(block), self.usual, self.chance)), blocks)
        return np.concatenate([[], *parts])

    def guarded(self, compared: Compared, odds: Floats) -> Floats:
        """Learned odds, lowered where matches are rare, where strangers could agree as well, and for suspects."""
        odds = np.minimum(odds + 0.7 * np.log(self.share), self.chance.odds(compared) + 5)
        return _unless_suspect(odds, compared, self.suspects)

    def doubting(self, chances: Floats) -> "Scorer":
        """Weights that were fitted to their own links are too sure, and the more so the more pairs are borderline."""
        borderline = np.minimum(chances, 1 - chances).sum() / max(chances.sum(), 1)
        return replace(self, doubt=float(min(0.6 * borderline**2, 0.4)))

    def shifted(self, odds: Floats, said: Ints) -> "Scorer":
        """A few answers cannot set every weight, but they can move the border. Its prior is a standard normal."""
        near, shifts = np.abs(odds) < 2.5, np.linspace(-3, 3, 61)
        losses = np.logaddexp(0, -said[near] * (odds[near] + shifts[:, None])).sum(axis=1) + shifts**2 / 2
        return replace(self, shift=float(shifts[losses.argmin()]))

    def chances(self, odds: Floats) -> Floats:
        """The probabilities of these odds, with the doubt taken off those above a half."""
        chances = expit(odds + self.shift)
        return np.asarray(self.trust * (chances - 2 * self.doubt * (chances - 0.5).clip(0)))

    def alone(self, compared: Compared) -> Floats:
        """The log-odds of pairs that come without their context."""
        return self.cautious(compared) if self.weights is None else self.guarded(compared, self.own(compared))


def by_likeness(compared: Compared, suspects: Mask, least: float = _ALIKE) -> Floats:
    """Log-odds that are even at this likeness."""
    return _unless_suspect(20 * (compared.likeness - least), compared, suspects)


def _unless_suspect(odds: Floats, compared: Compared, suspects: Mask) -> Floats:
    return np.where(compared.suspect.T[suspects].any(axis=0), np.minimum(odds, _RULED_OUT), odds)


def filled_in(compared: Compared, usual: Floats, chance: Chance) -> Any:
    """The distances with a gap at its `usual` value, then each field's gap, and the chance model's verdict."""
    known = np.where(np.isnan(compared.distances), usual.astype(np.float32), compared.distances)
    verdict = -3 * np.tanh(chance.odds(compared) / 10).astype(np.float32)
    return np.column_stack([known, compared.levels == MISSING, verdict])


def leads(pairs: Ints, odds: Floats, count: int) -> Floats:
    """(2, pairs): how far a pair is ahead of the best other pair of each of its records."""
    ends, both = pairs.T.ravel(), np.tile(odds, 2)
    best, second = np.full((2, count), -np.inf)
    np.maximum.at(best, ends, both)
    is_best = both == best[ends]
    is_best &= np.bincount(ends[is_best], minlength=count)[ends] == 1
    np.maximum.at(second, ends[~is_best], both[~is_best])
    return np.asarray(both - np.where(is_best, second[ends], best[ends])).reshape(2, -1)


def in_context(pairs: Ints, odds: Floats, count: int, one_to_one: bool) -> Floats:
    """Distances that weigh a pair's own odds with its records' other pairs.

    A one-to-one link should lead its rivals. Otherwise the two records should match the same others.
    """
    ahead = leads(pairs, odds, count)
    if one_to_one:
        return -np.column_stack([odds / 5, np.tanh(ahead.min(axis=0) / 3), np.tanh(ahead.max(axis=0) / 3)])
    chances = np.where(odds > -4, expit(odds), 0)
    graph = sparse.csr_array((chances[chances > 0], tuple(pairs[chances > 0].T)), (count, count))
    graph = graph + graph.T
    degrees, shared = graph.sum(axis=1)[pairs.T], (graph @ graph)[tuple(pairs.T)] if len(pairs) else 0
    others = np.array([np.minimum(*degrees), np.maximum(*degrees)]) - chances
    return -np.array([odds / 5, *((2 * shared - others) / (others + 1)), np.tanh(np.maximum(*ahead) / 5)]).T

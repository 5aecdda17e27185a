"""The result of `evaluate`."""

from dataclasses import dataclass
from math import floor, isnan, log10
from typing import Literal

from sidemetric._support.errors import listed

Outcome = Literal["better", "worse", "unclear", "too few"]


@dataclass(frozen=True)
class Score:
    """One measure of one constraint, on held-out items. The numbers are NaN where the outcome is "too few".

    Attributes
    ----------
    attribute : str or None
    constraint, measure : str
    count : int
        The number of hints that were scored.
    outcome : "better", "worse", "unclear" or "too few"
        How the learned distance stands against the better baseline, once noise is allowed for.
    learned, raw, standardized : float
        The score of the learned distance, and of Euclidean distance on the raw and on the standardised columns.
    spread : float
        The standard error of `learned`.
    gain, gain_spread : float
        The improvement on the better baseline, positive where the learned distance wins, and its standard error.
    trivial : float
        The score of a guess that looks at no column, such as the most common class. NaN where there is none.
    """

    attribute: str | None
    constraint: str
    measure: str
    count: int
    outcome: Outcome
    learned: float = float("nan")
    raw: float = float("nan")
    standardized: float = float("nan")
    spread: float = float("nan")
    gain: float = float("nan")
    gain_spread: float = float("nan")
    trivial: float = float("nan")


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Held-out scores beside the baselines. Prints as the verdict and a table.

    Attributes
    ----------
    scores : tuple of Score
    """

    scores: tuple[Score, ...]
    #: A sentence for each attribute that showed no gain on fewer axes than the baselines have columns.
    _caveats: tuple[tuple[str | None, str], ...] = ()

    @property
    def helped(self) -> bool:
        """Whether some score beats the better baseline beyond noise, and none loses to it beyond noise."""
        return bool(self._named("better")) and not self._named("worse")

    @property
    def verdict(self) -> str:
        """The finding, in one sentence, and one more for each attribute whose few axes showed no gain."""
        better, worse, unclear, few = map(self._named, ("better", "worse", "unclear", "too few"))
        if better and worse:
            finding = f"Mixed: on held-out items the metric beats Euclidean distance in {better} but loses in {worse}"
        elif better:
            finding = f"It helped: on held-out items the metric beats Euclidean distance in {better}"
            finding += f", with no clear gain in {unclear}" if unclear else ""
        elif worse:
            narrow = all(score.attribute in dict(self._caveats) for score in self.scores if score.outcome == "worse")
            opening = "No gain on so few axes" if narrow else "It did not help"
            finding = f"{opening}: on held-out items the metric is worse than Euclidean distance in {worse}"
        elif unclear:
            finding = "No clear gain: on held-out items any advantage over Euclidean distance is within noise"
        else:
            return "Too few hints to judge: add more, on more items, so that some can be held out."
        finding += f"; there are too few hints to judge {few}." if few else "."
        return "\n".join([finding, *(text for _, text in self._caveats)])

    def __repr__(self) -> str:
        table: list[tuple[str, ...]] = [
            ("hints", "measure", "scored", "learned", "raw", "standardized", "gain", "outcome")
        ]
        table += map(cells_of, self.scores)
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]
        return "\n".join([self.verdict, "", *lines])

    def _named(self, outcome: str) -> str:
        several = len({_subject(score) for score in self.scores}) > 1
        return listed(
            f"{score.measure} ({_subject(score)})" if several else score.measure
            for score in self.scores
            if score.outcome == outcome
        )


def cells_of(score: Score) -> tuple[str, ...]:
    """A score as a line of a table."""
    return _subject(score), score.measure, f"{score.count:,}", *_numbers(score), score.outcome


def _subject(score: Score) -> str:
    return score.constraint if score.attribute is None else f"{score.attribute}: {score.constraint}"


def _numbers(score: Score) -> tuple[str, ...]:
    """The four numeric cells, all to the decimal place that gives the largest score three digits."""
    if isnan(score.learned):
        return ("-",) * 4
    largest = max(abs(score.learned), abs(score.raw), abs(score.standardized)) or 1
    form = f".{max(0, 2 - floor(log10(0.999 * largest)))}f"
    return (
        f"{score.learned:{form}} ± {score.spread:{form}}",
        f"{score.raw:{form}}",
        f"{score.standardized:{form}}",
        f"{score.gain:+z{form}} ± {score.gain_spread:{form}}",
    )

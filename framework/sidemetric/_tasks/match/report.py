"""What a match found, and how far to trust it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sidemetric._hints.estimates import Observed, incidence
from sidemetric._hints.scoring import ACCURACY
from sidemetric._hints.selection import gains
from sidemetric._support.errors import counted, listed
from sidemetric._support.types import Floats, Mask
from sidemetric._tasks.match.compare import WHOLE
from sidemetric._tasks.match.judged import Judged
from sidemetric._tasks.match.scoring import Scorer, filled_in
from sidemetric._tasks.match.training import Trainer

_FOLDS, _FEWEST_JUDGED = 3, 10


@dataclass(frozen=True)
class MatchReport:
    """The result as it was before any row was added. It prints as a summary."""

    records: int
    entities: int
    one_to_one: bool
    threshold: float
    #: Each field's share of what tells matches from other candidates, the greatest first.
    weights: dict[str, float]
    #: For two tables, the right one's columns that go with each field.
    paired: dict[str, str]
    #: The columns that were not compared, and why.
    left_out: dict[str, str]
    #: The pairs that were not judged, and whose probability is from 0.1 to 0.9.
    doubtful: int
    #: The judged pairs, and whether the weights were learned from them.
    judged: int
    learned_from_hints: bool
    #: Of those pairs, each while it was hidden: "found", "wrong", "missed" and "apart". Empty if there are too few.
    held_out: dict[str, int]
    #: Chains of "same" whose two ends were called different, by the rows' labels.
    contradictions: list[str]

    @property
    def precision(self) -> float | None:
        """Of the held-out judged pairs that were matched, the share that are the same; None if there are none."""
        return self._share("wrong")

    @property
    def recall(self) -> float | None:
        """Of the held-out pairs that were judged the same, the share that were matched; None if there are none."""
        return self._share("missed")

    def _share(self, fault: str) -> float | None:
        total = self.held_out.get("found", 0) + self.held_out.get(fault, 0)
        return self.held_out["found"] / total if total else None

    def facts(self) -> Iterator[tuple[str, str]]:
        """Each label and its text."""
        entities = f"{self.entities:,} {'entity' if self.entities == 1 else 'entities'}"
        links = ", linked one to one" * self.one_to_one
        yield (
            "Found",
            f"{entities} in {counted(self.records, 'record')}{links}; {counted(self.doubtful, 'doubtful pair')}",
        )
        yield "Trust", self.trust
        yield "Fields", listed(f"{name} {share:.0%}" for name, share in self.weights.items())
        if renamed := [f"{ours} = {theirs}" for ours, theirs in self.paired.items() if ours != theirs]:
            yield "Paired", listed(renamed, 30)
        for reason in dict.fromkeys(self.left_out.values()):
            yield "Left out", f"{listed(name for name, why in self.left_out.items() if why == reason)} ({reason})"

    @property
    def trust(self) -> str:
        """The held-out result, as a sentence."""
        if not self.held_out:
            return f"Not measured: that takes at least {_FEWEST_JUDGED} judged pairs, and there are {self.judged}."
        found, wrong, missed = (self.held_out[name] for name in ("found", "wrong", "missed"))
        right = (
            "it matched none"
            if self.precision is None
            else f"{found:,} of its {found + wrong:,} matches were right (precision {self.precision:.0%})"
        )
        reach = (
            "" if self.recall is None else f", and it found {found:,} of {found + missed:,} (recall {self.recall:.0%})"
        )
        one_sided = (
            "" if wrong + self.held_out["apart"] else " None was judged different, so a wrong match could not show."
        )
        return f"On {counted(self.judged, 'held-out judged pair')}, {right}{reach}.{one_sided}"

    def __str__(self) -> str:
        return "\n".join(f"{label:<10}{text}" for label, text in self.facts())


def chosen(trainer: Trainer, judged: Judged, threshold: float) -> tuple[Scorer, Floats, bool, dict[str, int]]:
    """The scorer and its probabilities, whether it learned from the hints, and its `MatchReport.held_out`.

    It does, unless the scorer without them is clearly better on judged pairs that neither has seen.
    """
    said = judged.verdicts(trainer.compared.pairs)
    pairs, same = trainer.compared.pairs[said != 0], said[said != 0] > 0
    if len(pairs) < _FEWEST_JUDGED:
        return *trainer.trained(judged), bool(len(pairs)), {}
    folds, hinted = np.random.default_rng(0).integers(_FOLDS, size=judged.count)[judged.chained], np.zeros_like(same)
    for fold in range(_FOLDS):
        rest, tested = judged.without(folds == fold), folds[pairs[:, 0]] == fold
        hinted[tested] = np.equal(*trainer.entities(trainer.trained(rest)[1], rest, threshold)[pairs[tested].T])
    nothing = judged.without(np.ones(judged.count, dtype=bool))
    plain = trainer.trained(nothing)
    unhinted = np.equal(*trainer.entities(plain[1], nothing, threshold)[pairs.T])
    right, ones = np.array([unhinted == same, hinted == same], dtype=float), np.ones(len(pairs))
    if gains(ACCURACY, Observed(np.arange(len(pairs)), incidence(pairs, judged.count), ones, right, ones))[1][
        1
    ].exceeds(2):
        return *plain, False, _tally(unhinted, same)
    return *trainer.trained(judged), True, _tally(hinted, same)


def _tally(matched: Mask, same: Mask) -> dict[str, int]:
    counts = np.bincount(2 * matched + same, minlength=4).tolist()
    return dict(zip(("apart", "missed", "wrong", "found"), counts, strict=True))


def field_weights(trainer: Trainer, scorer: Scorer, chances: Floats) -> dict[str, float]:
    """How much each field adds to the gap in odds between likely and unlikely pairs, as a share.

    What whole records add is shared out as the chance model would.
    """
    step, names = len(chances) // 100_000 + 1, [role.name for role in trainer.records.roles]
    compared, chances = trainer.compared.only(slice(None, None, step)), chances[::step]
    contrast = chances / (chances.sum() + 1e-12) - (1 - chances) / ((1 - chances).sum() + 1e-12)
    shares = (contrast @ scorer.chance.evidence(compared)).clip(1e-9)
    if scorer.weights is not None:
        gaps = -(contrast @ filled_in(compared, scorer.usual, scorer.chance)) * scorer.weights.weights
        whole, *own = np.bincount(np.r_[compared.fields, np.arange(len(names)), WHOLE] - WHOLE, gaps).clip(1e-9)
        shares = own + whole * shares / shares.sum()
    return dict(sorted(zip(names, (shares / shares.sum()).tolist(), strict=True), key=lambda entry: -entry[1]))

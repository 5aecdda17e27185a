"""What a fit has found, for the terminal and the page alike. Only what holds on held-out items counts as learned."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sidemetric._hints.hints import Hints
from sidemetric._learn.task import Task
from sidemetric._model.metric import Metric, model_of, named_weights
from sidemetric._model.moves import mean_moves
from sidemetric._model.report import NO_LEARNING
from sidemetric._steps.projection import Projection
from sidemetric._support.errors import listed
from sidemetric._support.wording import either, written
from sidemetric._tasks.assess.calibrate import HELD_OUT_PAIRS
from sidemetric._tasks.assess.evaluation import NOTHING, Evaluation, finding, sentences
from sidemetric._tasks.assess.words import subject
from sidemetric._tasks.assess.worst import Misfit, axes_of, worst_hints_of_task


@dataclass(frozen=True)
class Findings:
    """A metric, the items and hints as it reads them, and the scores of such a metric on held-out items."""

    metric: Metric
    task: Task
    evaluation: Evaluation

    @cached_property
    def learned(self) -> list[Hints]:
        """The problems whose fit left the starting distance, and that are not scored at the level of chance."""
        report, found = self.metric.report, []
        for hints in self.task.hints:
            own = [s for s in self.evaluation.scores if s.attribute == hints.attribute and s.outcome != "too few"]
            moved = report.parts.get(hints.attribute or "other", report).shrinkage < NO_LEARNING
            found += [hints] * (moved and (not own or any(score.beats_chance for score in own)))
        return found

    @property
    def lines(self) -> list[str]:
        """The headline, and then the evidence for it."""
        idle = [hints for hints in self.task.hints if not any(hints is each for each in self.learned)]
        attributes = {hints.attribute for hints in idle}
        evidence = sentences(self.evaluation, unlearned=attributes)
        if not self.learned:
            return [NOTHING, *evidence]
        kept = tuple(score for score in self.evaluation.scores if score.attribute not in attributes)
        about = listed(hints.attribute or "the other hints" for hints in idle)
        return [
            finding(replace(self.evaluation, scores=kept)) + f" Nothing was learned about {about}." * bool(idle),
            *evidence,
        ]

    @cached_property
    def weights(self) -> dict[str, dict[str, float]]:
        """The columns' shares, the largest first, under each attribute that was learned or else under ""."""
        model, found = model_of(self.metric), {}
        for hints in self.learned:
            own, axes = model, axes_of(model, hints)
            if model.report.parts and len(axes):
                width = model.chain.width
                chain = model.chain.then(Projection(np.zeros(width), np.ones(width), basis=np.eye(width)[:, axes]))
                own = replace(model, weights=mean_moves(chain, model.open(self.task.data.features)))
            if len(axes) and (shares := named_weights(Metric(own))):
                found[hints.attribute or ("the other hints" if model.report.parts else "")] = shares
        return found

    def doubts(self, count: int) -> list[tuple[str, Misfit]]:
        """Hints for a person to check, each with what it is about. A metric that learned nothing can doubt nothing."""
        headings = {(hints.attribute, each.name): each.given for hints in self.learned for each in hints.sources}
        found = worst_hints_of_task(
            self.metric, replace(self.task, hints=self.learned), count=count, only_doubtful=True
        )
        return [
            (subject(each.attribute, each.constraint, (headings[each.attribute, each.constraint] or ("",))[0]), each)
            for each in found
        ]


def threshold_lines(metric: Metric) -> list[str]:
    """A calibrated metric's threshold, and how it sorted the held-out pairs; nothing for another metric."""
    model = model_of(metric)
    if model.calibration is None:
        return []
    lines = [f"Two items are more likely a match than not below a distance of {written(metric.threshold, 4)}."]
    tally: dict[str, Any] | None = model.notes.get(HELD_OUT_PAIRS)
    if tally is None:
        return lines
    (found, false), (missed, rejected) = tally["near"], tally["far"]
    lines.append(f"Of {found + false:,} held-out pairs below it, {found:,} were matches and {false:,} were not.")
    lines.append(
        f"Of {missed + rejected:,} above it, {rejected:,} were non-matches and {missed:,} were missed matches."
    )
    if found:
        rarity = (
            f"{tally['rate']:.0%} of pairs match"
            if tally["rate"] > 0.1
            else f"1 pair in {written(1 / tally['rate'])} matches"
        )
        lines.append(f"Where {rarity}, expect {tally['precision']:.0%} of the pairs below it to be right.")
    if found < missed:
        share = f"only {found / (found + missed):.0%}" if found else "none"
        lines.append(f"So it finds {share} of the matches.")
    cure = either("sidemetric.match", "`sidemetric match`")
    return [*lines, f"This holds for pairs like the hints, and not for nearest neighbours. For duplicates, use {cure}."]

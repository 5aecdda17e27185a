"""The steps of matching in order, from tables to a result."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sidemetric._convex.solver import Solver
from sidemetric._support.errors import InputError, counted, listed, warn
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Ints
from sidemetric._support.wording import either, option
from sidemetric._tasks.match.candidates import candidates, distinct_pairs
from sidemetric._tasks.match.compare import Compared, compare
from sidemetric._tasks.match.judged import Judged
from sidemetric._tasks.match.layout import Layout
from sidemetric._tasks.match.passes import Passes
from sidemetric._tasks.match.records import Records
from sidemetric._tasks.match.report import MatchReport, chosen, field_weights
from sidemetric._tasks.match.scored import Scored
from sidemetric._tasks.match.scoring import Scorer
from sidemetric._tasks.match.stack import Stack
from sidemetric._tasks.match.training import Trainer, judged_twice

# Memory, in bytes: for each record, for each of its fields, and for each of its characters.
_FOR_RECORD, _FOR_FIELD, _FOR_CHARACTER = 1_200, 300, 35


@dataclass(frozen=True)
class Result:
    """All that `Matches` holds. `bridges` is (bridges, 3): an added row, its entity, and another that it matches."""

    stack: Stack
    layout: Layout
    scorer: Scorer
    entities: Ints
    scored: Scored
    report: MatchReport
    bridges: Ints


@dataclass(frozen=True)
class Settings:
    """The options of `match` that outlast reading the tables."""

    one_to_one: bool | str
    threshold: float
    solver: Solver
    passes: Passes


def resolve(stack: Stack, layout: Layout, cells: Any, of_rows: Judged, settings: Settings) -> Result:
    """Find the entities."""
    records = records_of(stack, layout, cells, of_rows.keys)
    judged, threshold = of_rows.among(records.rows, records.of_row), settings.threshold
    compared = compared_with(records, np.arange(len(records)), judged.pairs, settings.passes)
    trainer = Trainer(records, compared, False, settings.solver, settings.passes.progress)
    if settings.one_to_one is True and len(twice := judged_twice(judged, records.sides)):
        raise InputError(
            f"the hints make {listed(stack.names(records.rows[twice]), 4)} the same as a record of their own table; "
            f"correct them, or leave {option('one_to_one')} out"
        )
    if stack.is_linkage and settings.one_to_one and (settings.one_to_one is True or trainer.seems_one_to_one(judged)):
        compared = compared.only(records.across(compared.pairs))
        trainer = replace(trainer, compared=compared, one_to_one=True)
    scorer, chances, is_hinted, held_out = chosen(trainer, judged, threshold)
    said = judged.verdicts(compared.pairs)
    chances = np.select(
        [said > 0, said < 0], [1, 0], np.minimum(chances, records.copy_chances[compared.pairs].min(axis=1))
    )
    entities = _numbered(trainer.entities(chances, judged, threshold), records, threshold, of_rows.keys > 0)
    scored = Scored.of(records, compared, chances, said)
    report = MatchReport(
        len(stack),
        int(entities.max() + 1),
        trainer.one_to_one,
        threshold,
        field_weights(trainer, scorer, chances),
        {
            role.name: "+".join(own)
            for role, own in zip(layout.roles, layout.headings[-1], strict=True)
            if stack.is_linkage
        },
        layout.left_out,
        int(np.sum(np.abs(scored.chances - 0.5) < 0.4)),
        int(np.count_nonzero(said)),
        is_hinted,
        held_out,
        [
            " = ".join(names := stack.names(chain)) + f", but {names[0]} and {names[-1]} differ"
            for chain in of_rows.contradictions()
        ],
    )
    _warn(report, int(np.sum(scored.chances >= 0.9)))
    return Result(stack, layout, scorer, entities, scored, report, np.empty((0, 3), dtype=np.intp))


def records_of(stack: Stack, layout: Layout, cells: Any, keys: Ints) -> Records:
    """The distinct records, unless matching them would not fit in memory."""
    characters = sum(int(cells[name].str.len().sum()) for name in cells)
    needed = len(cells) * (_FOR_RECORD + _FOR_FIELD * len(layout.roles)) + _FOR_CHARACTER * characters
    require_memory(
        needed, f"matching {counted(len(cells), 'record')}", "leave out long columns, or match one region at a time"
    )
    return Records(cells, layout.roles, layout.points(stack), stack.side_of, keys)


def compared_with(records: Records, queries: Ints, also: Ints, passes: Passes) -> Compared:
    """The candidates of these records, and `also` some given pairs."""
    found, crowd = candidates(records, queries, passes)
    return compare(records, distinct_pairs(np.sort(np.vstack([found, also])), len(records)), crowd, passes)


def _numbered(groups: Ints, records: Records, threshold: float, is_settled: Any) -> Ints:
    """Each row's entity, numbered in the records' own order. Copies that are likely strangers each get their own."""
    lowest = np.full(groups.max() + 1, len(records))
    np.minimum.at(lowest, groups, np.arange(len(records)))
    is_alone = (records.copy_chances <= threshold)[records.of_row] & ~is_settled
    numbers = np.where(is_alone, len(records) + np.arange(len(is_alone)), lowest[groups][records.of_row])
    return np.unique(numbers, return_inverse=True)[1]


def _warn(report: MatchReport, sure: int) -> None:
    if report.contradictions:
        warn(
            f"the hints contradict each other: {'; '.join(report.contradictions[:5])}. "
            "What differs is kept apart; correct the mistaken hint"
        )
    if report.held_out and not report.learned_from_hints:
        warn(
            "held-out hints were matched worse when the others were learned from, so they are only kept; "
            "check them for mistakes"
        )
    if not report.judged and report.doubtful > max(0.4 * sure, 0.01 * report.records, 2):
        how = either(
            "matches.questions() lists the best ones, to pass as hints", "run `sidemetric ask` on the same files"
        )
        warn(f"the evidence is thin for {counted(report.doubtful, 'pair')}; judge some before you merge: {how}")

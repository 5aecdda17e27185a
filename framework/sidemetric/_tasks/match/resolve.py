"""The steps of matching in order: from tables to a result, and from a result and new rows to the next."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sidemetric._convex.solver import Solver
from sidemetric._hints.positions import pair_codes
from sidemetric._support.errors import InputError, counted, listed, warn
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Ints, Progress
from sidemetric._support.wording import either, option
from sidemetric._tasks.match.candidates import candidates
from sidemetric._tasks.match.compare import Compared, compare
from sidemetric._tasks.match.grouping import group
from sidemetric._tasks.match.judged import Judged
from sidemetric._tasks.match.layout import Layout
from sidemetric._tasks.match.records import Records
from sidemetric._tasks.match.report import MatchReport, chosen, field_weights
from sidemetric._tasks.match.scored import Scored
from sidemetric._tasks.match.scoring import Scorer, leads
from sidemetric._tasks.match.stack import SIDES, Stack
from sidemetric._tasks.match.training import Trainer, judged_twice

# Memory, in bytes: for each record, for each of its fields, and for each of its characters.
_FOR_RECORD, _FOR_FIELD, _FOR_CHARACTER = 1_500, 400, 50
# Under one-to-one links, the log-odds that a new record loses with a partner who is taken, or is its second choice.
_TAKEN = 3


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
    progress: Progress


def resolve(stack: Stack, layout: Layout, cells: Any, of_rows: Judged, settings: Settings) -> Result:
    """Find the entities."""
    records = _records(stack, layout, cells, of_rows.keys)
    judged, threshold = of_rows.among(records.rows, records.of_row), settings.threshold
    compared = _compared(records, np.arange(len(records)), judged.pairs, settings.progress)
    trainer = Trainer(records, compared, False, settings.solver, settings.progress)
    if settings.one_to_one is True and len(twice := judged_twice(judged, records.sides)):
        raise InputError(
            f"the hints make {listed(_names(stack, records.rows[twice]), 4)} the same as a record of their own table; "
            f"correct them, or leave {option('one_to_one')} out"
        )
    if stack.is_linkage and settings.one_to_one and (settings.one_to_one is True or trainer.seems_one_to_one(judged)):
        compared = compared.only(np.not_equal(*records.sides[compared.pairs.T]))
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
            " = ".join(names := _names(stack, chain)) + f", but {names[0]} and {names[-1]} differ"
            for chain in of_rows.contradictions()
        ],
    )
    _warn(report)
    return Result(stack, layout, scorer, entities, scored, report, np.empty((0, 3), dtype=np.intp))


def extended(result: Result, stack: Stack, progress: Progress) -> Result:
    """With the stack's last table, whose rows join an entity or begin one. Two entities never become one."""
    old, scorer, threshold = len(result.entities), result.scorer, result.report.threshold
    records = _records(stack, result.layout, result.layout.cells(stack), np.zeros(len(stack), dtype=np.intp))
    # A new record is a node of its own, and the old ones of an entity share one.
    count, is_new = int(result.entities.max() + 1), records.rows >= old
    node = np.where(is_new, count + np.cumsum(is_new) - 1, np.append(result.entities, 0)[records.rows.clip(max=old)])
    compared = _compared(records, np.flatnonzero(is_new), np.empty((0, 2), dtype=np.intp), progress)
    if scorer.one_to_one:
        compared = compared.only(np.not_equal(*records.sides[compared.pairs.T]))
    odds, ends = scorer.alone(compared), np.sort(node[compared.pairs], axis=1)
    if scorer.one_to_one:
        is_taken = np.isin(ends[:, 0], result.entities[stack.side_of[:old] == stack.sides[-1]])
        odds -= _TAKEN * (is_taken | (leads(ends, odds, count + len(records)).min(axis=0) < 0))
    chances = np.minimum(scorer.chances(odds), records.copy_chances[compared.pairs].min(axis=1))
    votes = pd.Series(chances).groupby([ends[:, 0], ends[:, 1]]).max()
    edges, votes = np.array(votes.index.tolist(), dtype=np.intp).reshape(-1, 2), votes.to_numpy()
    marks: Mapping[int, Mapping[object, int]] = {each: {"entity": each} for each in edges[edges < count].tolist()}
    nodes = group(edges, votes, count + int(is_new.sum()), threshold, marks)
    # Each group has at most one old node, whose number is its entity's. Numbers from `count` on are new.
    own = np.r_[np.arange(count), _numbered(nodes[node], records, threshold, np.arange(len(stack)) < old)[old:] + count]
    entity_of = np.full(nodes.max() + 1, -1)
    entity_of[nodes[:count]] = np.arange(count)
    joins = np.where(records.copy_chances > threshold, entity_of[nodes[node]], -1)[records.of_row[old:]]
    joins[joins < 0] = count + np.unique(own[count:][joins < 0], return_inverse=True)[1]
    entities = np.r_[result.entities, joins]
    more = Scored.of(records, compared, chances, np.zeros(len(chances), dtype=np.int8))
    rows = np.r_[records.rows[is_new]][edges[:, 1] - count]
    bridges = np.column_stack([rows, entities[rows], edges[:, 0]])[(votes > threshold) & (edges[:, 0] < count)]
    bridges = bridges[(bridges[:, 1] != bridges[:, 2]) & (bridges[:, 1] < count)]
    if len(bridges):
        told = (
            f"{name} has entity {a} and also matches {b}"
            for name, (_, a, b) in zip(_names(stack, bridges[:, 0]), bridges, strict=True)
        )
        warn(
            f"new records join entities, which keep their numbers: {listed(told, 5)}; "
            "merge them yourself if they are one"
        )
    scored = result.scored.joined(more.only(more.pairs[:, 1] >= old))
    return replace(result, stack=stack, entities=entities, scored=scored, bridges=np.vstack([result.bridges, bridges]))


def _records(stack: Stack, layout: Layout, cells: Any, keys: Ints) -> Records:
    characters = sum(int(cells[name].str.len().sum()) for name in cells)
    needed = len(cells) * (_FOR_RECORD + _FOR_FIELD * len(layout.roles)) + _FOR_CHARACTER * characters
    require_memory(
        needed, f"matching {counted(len(cells), 'record')}", "leave out long columns, or match one region at a time"
    )
    return Records(cells, layout.roles, layout.points(stack), stack.side_of, keys)


def _compared(records: Records, queries: Ints, also: Ints, progress: Progress) -> Compared:
    found, crowd = candidates(records, queries, bool(records.sides.any()), progress)
    pairs = np.column_stack(np.divmod(np.unique(pair_codes(np.vstack([found, also]), len(records))), len(records)))
    return compare(records, pairs[pairs[:, 0] != pairs[:, 1]], crowd, progress)


def _numbered(groups: Ints, records: Records, threshold: float, is_settled: Any) -> Ints:
    """Each row's entity, numbered in the records' own order. Copies that are likely strangers each get their own."""
    lowest = np.full(groups.max() + 1, len(records))
    np.minimum.at(lowest, groups, np.arange(len(records)))
    is_alone = (records.copy_chances <= threshold)[records.of_row] & ~is_settled
    numbers = np.where(is_alone, len(records) + np.arange(len(is_alone)), lowest[groups][records.of_row])
    return np.unique(numbers, return_inverse=True)[1]


def _names(stack: Stack, rows: Ints) -> list[str]:
    """Rows as the user knows them."""
    sides = [f"{SIDES[side]}:" * (not stack.index.is_unique) for side in stack.side_of[rows]]
    return [f"{side}{label}" for side, label in zip(sides, stack.index[rows], strict=True)]


def _warn(report: MatchReport) -> None:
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
    if not report.judged and report.doubtful > max(0.25 * (report.records - report.entities), 0.01 * report.records):
        how = either(
            "matches.questions() lists the best ones, to pass as hints", "run `sidemetric ask` on the same files"
        )
        warn(f"the evidence is thin for {counted(report.doubtful, 'pair')}; judge some before you merge: {how}")

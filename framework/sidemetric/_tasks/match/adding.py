"""New records, matched against a result whose entities stay as they are."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sidemetric._data.table.headings import find_heading
from sidemetric._support.checks import one_of
from sidemetric._support.errors import InputError, listed, warn
from sidemetric._support.types import Ints, Progress
from sidemetric._support.wording import either, option
from sidemetric._tasks.match.grouping import Marks, group
from sidemetric._tasks.match.passes import Passes
from sidemetric._tasks.match.resolve import Result, compared_with, records_of
from sidemetric._tasks.match.scored import Scored
from sidemetric._tasks.match.scoring import leads
from sidemetric._tasks.match.stack import SIDES, Stack, open_table

# Under one-to-one links, the log-odds that a new record loses with a partner who is taken, or is its second choice.
_TAKEN = 3


def stacked(result: Result, rows: Any, side: str | None) -> Stack:
    """The result's stack with these rows under it, on the side that is named or else whose columns they have."""
    is_one = isinstance(rows, Mapping) and not all(map(pd.api.types.is_list_like, rows.values()))
    table = open_table(pd.DataFrame([rows]) if is_one or isinstance(rows, pd.Series) else rows, "rows")
    sides, lacking = SIDES[: 1 + result.stack.is_linkage], []
    for place in range(len(sides))[::-1] if side is None else [sides.index(one_of(side, option("side"), sides))]:
        own = table.rename(columns={find_heading(name, table): name for name in result.stack.tables[place]})
        needed = [name for names in result.layout.headings[place] for name in names]
        if {*needed} <= {*own} and (own[needed].notna() & (own[needed].astype(str) != "")).any(axis=None):
            return Stack((*result.stack.tables, own), (*result.stack.sides, place))
        lacking.append([name for name in needed if name not in own] or needed)
    fewest = min(lacking, key=len)
    cure = either("rename the columns that hold them", f"pair each, as in --pair {fewest[0]}=HEADING")
    raise InputError(
        f"the new rows lack what records are compared by: {listed(fewest)}; {cure}, or add one empty if it is not known"
    )


def extended(result: Result, stack: Stack, progress: Progress) -> Result:
    """With the stack's last table, whose rows join an entity or begin one. Two entities never become one."""
    old, count, scorer = len(result.entities), int(result.entities.max() + 1), result.scorer
    records = records_of(stack, result.layout, result.layout.cells(stack), np.zeros(len(stack), dtype=np.intp))
    # Each old entity is a node, and so is each new record, which is numbered by its first row.
    node_of_row = np.r_[result.entities, count + np.arange(len(stack) - old)]
    node, threshold = node_of_row[records.rows], result.report.threshold
    compared = compared_with(records, np.flatnonzero(node >= count), np.empty((0, 2), dtype=np.intp), Passes(progress))
    if scorer.one_to_one:
        compared = compared.only(records.across(compared.pairs))
    odds, ends = scorer.alone(compared), np.sort(node[compared.pairs], axis=1)
    if scorer.one_to_one:
        is_taken = np.isin(ends[:, 0], result.entities[stack.side_of[:old] == stack.sides[-1]])
        odds -= _TAKEN * (is_taken | (leads(ends, odds, node_of_row[-1] + 1).min(axis=0) < 0))
    chances = np.minimum(scorer.chances(odds), records.copy_chances[compared.pairs].min(axis=1))
    best = pd.Series(chances).groupby(list(ends.T)).max()
    edges, votes = np.array(best.index.tolist(), dtype=np.intp).reshape(-1, 2), best.to_numpy()
    marks: Marks = {each: {"entity": each} for each in edges[edges < count].tolist()}
    groups = group(edges, votes, node_of_row[-1] + 1, threshold, marks)
    # A copy goes with its first row, unless they are likely strangers. A group is known by its lowest node.
    nodes = np.where((records.copy_chances > threshold)[records.of_row], node[records.of_row], node_of_row)[old:]
    lowest = np.unique(groups, return_index=True, return_inverse=True)
    numbers = np.unique(np.r_[np.arange(count), lowest[1][lowest[2][nodes]]], return_inverse=True)[1]
    entities = np.r_[result.entities, numbers[count:]]
    more = Scored.of(records, compared, chances, np.zeros(len(chances), dtype=np.int8))
    also, new = edges[(votes > threshold) & (edges[:, 0] < count)].T
    bridges = np.vstack([result.bridges, _bridges(stack, entities, new - count + old, also)])
    scored = result.scored.joined(more.only(more.pairs.max(axis=1) >= old))
    return replace(result, stack=stack, entities=entities, scored=scored, bridges=bridges)


def _bridges(stack: Stack, entities: Ints, rows: Ints, also: Ints) -> Ints:
    """Of these new rows and the old entities that they match, those where the row has another entity."""
    found: Ints = np.column_stack([rows, entities[rows], also])[entities[rows] != also]
    if len(found):
        named = zip(stack.names(found[:, 0]), *found[:, 1:].T, strict=True)
        told = listed((f"record {name} is in entity {own} and matches entity {also}" for name, own, also in named), 3)
        where = either("matches.bridges lists them", "the output's column also_entity shows them")
        warn(f"new records join entities, which keep their numbers: {told}; {where}")
    return found

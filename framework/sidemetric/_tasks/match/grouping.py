"""From the probabilities of pairs to entities, by average linkage: a chain of weak links joins nothing."""

from collections.abc import Mapping

import numpy as np

from sidemetric._hints.positions import pair_codes
from sidemetric._support.types import Floats, Ints
from sidemetric._tasks.cluster.links import components

#: For some records, values under some keys. Two records with different values under one key never share an entity.
Marks = Mapping[int, Mapping[object, int]]

# A pair that was no candidate is a weaker vote against than one that was compared and found different.
_UNSCORED = 0.25
# A record has only so many candidates, so in a large entity most pairs could not be among them, and do not vote.
_REACH = 30


def group(pairs: Ints, chances: Floats, count: int, threshold: float, marks: Marks, sides: Ints | None = None) -> Ints:
    """A number for each of `count` records. With `sides`, an entity has at most one record from each side.

    Each round joins the groups that are each other's likeliest, if their mean probability is above the threshold.
    """
    inside = np.equal(*components(pairs[chances > threshold], count)[pairs.T])
    ends, totals, scored, joins = pairs[inside].T, chances[inside].astype(float), np.ones(inside.sum()), [pairs[:0]]
    leader, sizes, best, held = np.arange(count), np.ones(count), np.empty(count, np.intp), dict(marks)
    while len(totals):
        fewer, more = np.minimum(*sizes[ends]), np.maximum(*sizes[ends])
        means = totals / (scored + _UNSCORED * (fewer * more.clip(max=_REACH) - scored).clip(0))
        live = np.flatnonzero((means > threshold) & (sides is None or (more == 1) & np.not_equal(*sides[ends])))
        # Ties are broken as if at random, for in any regular order a large entity would take a round for each record.
        live = live[np.lexsort((live * 40_503 % 65_537, -means[live]))]
        best[ends] = len(live)
        for own in ends[:, live]:
            np.minimum.at(best, own, np.arange(len(live)))
        chosen = live[(best[ends[:, live]] == np.arange(len(live))).all(axis=0)]
        for edge, (a, b) in zip(chosen.tolist(), ends[:, chosen].T.tolist(), strict=True) if held else ():
            if any(held[a].get(key, value) != value for key, value in held.get(b, {}).items() if a in held):
                totals[edge] = -np.inf
            elif b in held:
                held[a] = {**held.get(a, {}), **held.pop(b)}
        first, second = ends[:, chosen[totals[chosen] > 0]]
        leader[second], sizes[first] = first, sizes[first] + sizes[second]
        joins.append(np.column_stack([first, second]))
        # Two groups that have no likely partner are done with.
        kept = np.flatnonzero((best[ends] < len(live)).any(axis=0) & np.not_equal(*leader[ends]))
        codes, which = np.unique(pair_codes(leader[ends[:, kept]].T, count), return_inverse=True)
        ends, totals, scored = (
            np.array(np.divmod(codes, count)),
            *(np.bincount(which, each[kept]) for each in (totals, scored)),
        )
    return components(np.vstack(joins), count)

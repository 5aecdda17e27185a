"""From the probabilities of pairs to entities, by average linkage: a chain of weak links joins nothing."""

import heapq
from collections.abc import Mapping

import numpy as np

from sidemetric._support.types import Floats, Ints
from sidemetric._tasks.cluster.links import components

#: For some records, values under some keys. Two records with different values under one key never share an entity.
Marks = Mapping[int, Mapping[object, int]]

# A pair that was no candidate is a weaker vote against than one that was compared and found different.
_UNSCORED = 0.25
# A record has only so many candidates, so in a large entity most pairs could not be among them, and do not vote.
_REACH = 30


def group(pairs: Ints, chances: Floats, count: int, threshold: float, marks: Marks, sides: Ints | None = None) -> Ints:
    """A number for each of `count` records. With `sides`, an entity has at most one record from each side."""
    entity = components(pairs[chances > threshold], count)
    owner, sizes = entity[pairs[:, 0]], np.bincount(entity)
    inside = owner == entity[pairs[:, 1]]
    # Most components are sure of all their pairs, and are entities as they stand.
    is_open = np.bincount(owner[chances > threshold], minlength=len(sizes)) < sizes * (sizes - 1) // 2
    is_open[entity[list(marks)]] = True
    if sides is not None:
        is_open |= sizes > 2
    records, edges = np.flatnonzero(is_open[entity]).tolist(), inside & is_open[owner]
    own = {each: {**marks.get(each, {}), **({} if sides is None else {int(sides[each]): each})} for each in records}
    for number, members in enumerate(_linkage(pairs[edges], chances[edges], threshold, own), len(sizes)):
        entity[members] = number
    return entity


def _linkage(pairs: Ints, chances: Floats, threshold: float, marks: dict[int, dict[object, int]]) -> list[list[int]]:
    """Join the two groups of the highest mean probability, while that is above the threshold."""
    members = {each: [each] for each in marks}
    votes: dict[int, dict[int, tuple[float, int]]] = {each: {} for each in marks}
    for (a, b), chance in zip(pairs.tolist(), chances.tolist(), strict=True):
        votes[a][b] = votes[b][a] = chance, 1

    def mean(a: int, b: int) -> float:
        total, scored = votes[a][b]
        fewer, more = sorted((len(members[a]), len(members[b])))
        return total / (scored + _UNSCORED * max(0, fewer * min(more, _REACH) - scored))

    queue = sorted((-mean(a, b), a, b) for a, b in pairs[chances > threshold].tolist())
    while queue:
        negated, a, b = heapq.heappop(queue)
        if b not in votes.get(a, ()) or mean(a, b) != -negated:  # one of the two has grown since
            continue
        if any(marks[a].get(key, value) != value for key, value in marks[b].items()):
            continue
        del votes[a][b], votes[b][a]
        for other, (total, scored) in votes.pop(b).items():
            before = votes[a].get(other, (0.0, 0))
            votes[a][other] = votes[other][a] = before[0] + total, before[1] + scored
            del votes[other][b]
        members[a] += members.pop(b)
        marks[a] |= marks.pop(b)
        for other in votes[a]:
            if (chance := mean(a, other)) > threshold:
                heapq.heappush(queue, (-chance, a, other))
    return list(members.values())

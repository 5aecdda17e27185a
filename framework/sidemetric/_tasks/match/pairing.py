"""Which columns of two tables hold the same thing, by their headings or else by the words in them."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import pandas as pd

from sidemetric._data.table.headings import find_heading, words

#: A field's columns in the left table, and in the right. Several are joined, as a first and a last name are.
Pairing = tuple[list[str], list[str]]

# The share of words that two columns must have in common, and the most that a rival may have of that.
_LEAST, _RIVAL = 0.04, 0.75
# Joining one more column must raise that share by this factor.
_JOINED = 1.15
_MOST_ROWS = 200_000


def pair_columns(left: Any, right: Any, given: Sequence[Pairing]) -> list[Pairing]:
    """From tables of folded cells. A column that could go with either of two others goes with none."""
    tables = left, right
    free = [[name for name in own if all(name not in each[side] for each in given)] for side, own in enumerate(tables)]
    found: list[Pairing] = []

    @cache
    def profile(side: int, *names: str) -> Any:
        """How often a row holds each word in these columns."""
        rows = tables[side][list(names)].iloc[:_MOST_ROWS]
        return pd.concat([rows[name] for name in names]).str.split().explode().value_counts() / len(rows)

    @cache
    def overlap(ours: tuple[str, ...], theirs: tuple[str, ...]) -> float:
        """Dice's coefficient."""
        one, other = profile(0, *ours), profile(1, *theirs)
        if not (len(one) and len(other)):
            return 0.0
        # Any two columns of small numbers share them, so their headings must share a word too.
        are_small = all(each.index.str.fullmatch(r"-?\d{0,3}(\.\d+)?").all() for each in (one, other))
        if are_small and set(words(" ".join(ours))).isdisjoint(words(" ".join(theirs))):
            return 0.0
        return float(2 * pd.concat([one, other], axis=1, join="inner").min(axis=1).sum() / (one.sum() + other.sum()))

    def between(side: int, own: Sequence[str], others: Sequence[str]) -> float:
        return overlap(*(tuple(each) for each in ((others, own) if side else (own, others))))

    def grown(pairing: Pairing) -> Pairing:
        """With each free column that is part of what the other side holds, and is more like that than anything else."""
        for side in (0, 1):
            own, others = pairing[side], pairing[1 - side]
            for name in (name for name in free[side] if name not in own and len(others) == 1):
                rival = max((between(side, [name], [each]) for each in free[1 - side]), default=0)
                wanted = max(_LEAST, _JOINED * between(side, own, others))
                if between(side, [name], others) >= rival and between(side, [*own, name], others) > wanted:
                    own.append(name)
            own.sort(key=list(tables[side]).index)
        return pairing

    def take(pairing: Pairing) -> None:
        for side in (0, 1):
            free[side] = [name for name in free[side] if name not in pairing[side]]

    for name in list(free[0]):
        if (heading := find_heading(name, free[1])) is not None:
            found.append(([name], [heading]))
            take(found[-1])
    by_heading = list(found)
    while free[0] and free[1]:
        share, ours, theirs = max((overlap((a,), (b,)), a, b) for a in free[0] for b in free[1])
        if share < _LEAST:
            break
        take(pairing := grown(([ours], [theirs])))
        rivals = [between(side, [name], pairing[1 - side]) for side in (0, 1) for name in free[side]]
        found += [pairing] * (max(rivals, default=0) < _RIVAL * between(0, *pairing))
    for pairing in by_heading:
        take(grown(pairing))
    return sorted([*given, *found], key=lambda pairing: list(left).index(pairing[0][0]))

"""The pairs that are worth keeping once they have a probability."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sidemetric._support.types import Floats, Ints, Mask
from sidemetric._tasks.match.compare import EQUAL, MISSING, SIMILAR, Compared
from sidemetric._tasks.match.records import Records

_UNLIKELY = 0.001


@dataclass(frozen=True)
class Scored:
    """Pairs of rows, each with its probability, its (pairs, fields) levels, and the verdict of the hints."""

    pairs: Ints
    chances: Floats
    levels: Any
    said: Ints

    @classmethod
    def of(cls, records: Records, compared: Compared, chances: Floats, said: Ints) -> "Scored":
        """The likely pairs, the judged ones and each record's best. Of two files, only pairs across them.

        A copy is paired with the row that it copies, or else with that row's likely partners in the other file.
        """
        pairs, is_linkage = compared.pairs, records.is_linkage
        allowed = records.across(pairs) | (not is_linkage)
        best = np.zeros(len(records))
        np.maximum.at(best, pairs[allowed].ravel(), np.repeat(chances[allowed], 2))
        kept = allowed & ((chances >= _UNLIKELY) | (said != 0) | (chances >= best[pairs].min(axis=1)))
        found = cls(records.rows[pairs[kept]], chances[kept], compared.levels[kept], said[kept])
        first = records.rows[records.of_row]
        copies = np.flatnonzero(first != np.arange(len(first)))
        if not is_linkage:
            own = records.of_row[copies]
            levels = np.where(records.codes[:, own].T > 0, EQUAL, MISSING).astype(np.int8)
            more = cls(
                np.column_stack([first[copies], copies]), records.copy_chances[own], levels, np.zeros(len(own), np.int8)
            )
            return found.joined(more)
        likely = found.only(found.chances > 0.05)
        ends = pd.DataFrame({"first": likely.pairs.ravel(), "end": np.arange(likely.pairs.size)})
        ends = ends.merge(pd.DataFrame({"first": first[copies], "copy": copies}))
        more = likely.only(ends.end.to_numpy() // 2)
        more.pairs[np.arange(len(ends)), ends.end % 2] = ends["copy"]
        return found.joined(more)

    def only(self, kept: Mask | Ints) -> "Scored":
        """Some of the pairs."""
        return Scored(*(each[kept] for each in vars(self).values()))

    def joined(self, more: "Scored") -> "Scored":
        """Both together, the likeliest first, and each pair with its earlier row first."""
        both = Scored(*map(np.concatenate, zip(vars(self).values(), vars(more).values(), strict=True)))
        both.pairs.sort(axis=1)
        return both.only(np.argsort(-both.chances, kind="stable"))

    def reasons(self, names: list[str]) -> dict[str, Any]:
        """The fields that speak for each pair, and those that speak against it."""
        found = {}
        for heading, chosen in (
            ("for", self.levels <= SIMILAR),
            ("against", (self.levels > SIMILAR) & (self.levels != MISSING)),
        ):
            patterns, which = np.unique(np.packbits(chosen, axis=1), axis=0, return_inverse=True)
            fields = np.unpackbits(patterns, axis=1, count=len(names)).astype(bool)
            found[heading] = np.array([", ".join(np.array(names)[own]) for own in fields], dtype=object)[which.ravel()]
        return found

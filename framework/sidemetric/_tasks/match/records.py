"""The distinct records, in an order that does not depend on the table's, with their words and trigrams."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from sidemetric._steps.copies import row_tags
from sidemetric._support.blocks import row_blocks
from sidemetric._support.sparse import total_variance
from sidemetric._support.spelling import edit_distances, trigrams
from sidemetric._support.types import Floats, Ints, Mask, Matrix
from sidemetric._tasks.match.tokens import FEWEST, Tokens

# A placeholder is held by so many records, and by so many times more than any true value.
_FEWEST_HOLDERS, _SPIKE = 6, 4


@dataclass(frozen=True)
class Role:
    """What a field is, as far as comparing it goes."""

    name: str
    #: "number", "short" text or "long" text.
    kind: str
    #: Whether its cells are titles or descriptions, in which another number means another product or volume.
    is_title: bool = False
    #: "given" or "full" for such a name, and "born" for a date of birth. These tell the members of a household apart.
    personal: str = ""


class Records:
    """The rows of a table of folded cells, with copies counted once.

    `sides` says which file each row is from. Rows are copies if their cells, their `points` and their `keys` agree.
    """

    def __init__(
        self, cells: Any, roles: Sequence[Role], points: dict[str, tuple[Matrix, Mask]], sides: Ints, keys: Ints
    ) -> None:
        self.roles = roles
        codes, values = zip(*(pd.factorize(cells[role.name], sort=True) for role in roles), strict=True)
        table = np.column_stack([sides, *codes, *(row_tags(each).view(np.intp) for each, _ in points.values()), keys])
        order = np.lexsort(table.T[::-1])
        is_first = np.r_[True, np.diff(table[order], axis=0).any(axis=1)][: len(order)]
        #: The first row of each record, and the record of each row.
        self.rows, self.of_row = order[is_first], np.empty(len(order), dtype=np.intp)
        self.of_row[order] = np.cumsum(is_first) - 1
        self.sides = sides[self.rows]
        #: Encoded fields, scaled so that strangers are about 1 apart, and which records have a cell in each.
        self.points = {
            name: (own / np.sqrt(2 * total_variance(own) or 1), placed[self.rows])
            for name, (each, placed) in points.items()
            for own in [each[self.rows]]
        }
        #: Each field's distinct values, which start with "", and (fields, records): the position of each cell there.
        self.values = [np.insert(each[each != ""].to_numpy(object), 0, "") for each in values]
        self.codes = np.array(
            [own[self.rows] + (len(new) - len(old)) for own, new, old in zip(codes, self.values, values, strict=True)]
        )
        self.codes[self._placeholders()] = 0

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def is_linkage(self) -> bool:
        return bool(self.sides.any())

    def across(self, pairs: Ints) -> Mask:
        """Whether each pair has a record from each file."""
        return np.asarray(self.sides[pairs[:, 0]] != self.sides[pairs[:, 1]])

    @cached_property
    def counts(self) -> list[Ints]:
        """For each field, the number of records that hold each value."""
        return [np.bincount(codes, minlength=len(own)) for codes, own in zip(self.codes, self.values, strict=True)]

    @cached_property
    def lengths(self) -> list[Ints]:
        """For each field, the characters in each value."""
        return [np.fromiter(map(len, own), np.intp) for own in self.values]

    @cached_property
    def copy_chances(self) -> Floats:
        """The probability that a record's copies are one entity, and not strangers who have a few common values.

        A value that no other row holds is taken to be the rarer the longer it is.
        """
        rows, copies = max(len(self.of_row), FEWEST), np.bincount(self.of_row)
        by_chance = np.full(len(self), float(rows))
        for codes, lengths in zip(self.codes, self.lengths, strict=True):
            others, size = np.bincount(codes, copies)[codes] - copies, lengths[codes]
            by_chance *= np.where(codes > 0, np.maximum(others, 0.5 / size.clip(1)) / rows, 1)
        for _, placed in self.points.values():
            by_chance /= np.where(placed, 100 * rows, 1)
        return np.where(copies > 1, 1 / (1 + by_chance), 1)

    @cached_property
    def _cells(self) -> Ints:
        """`codes`, as positions among the values of all fields."""
        return np.asarray(self.codes + np.cumsum([0, *map(len, self.values)])[:-1, None])

    @cached_property
    def trigrams(self) -> Tokens:
        values = np.concatenate(self.values)
        blocks = [trigrams(values[rows].tolist(), 20, 0) > 0 for rows in row_blocks(len(values), 1, 20_000)]
        matrix = sparse.vstack(blocks, format="csr")
        return Tokens(
            matrix[:, np.bincount(matrix.indices, minlength=2**20) > 0] if matrix.nnz else matrix, self._cells
        )

    @cached_property
    def unit(self) -> Any:
        """The trigrams as vectors of length 1."""
        return self.trigrams.unit()

    @cached_property
    def _vocabulary(self) -> tuple[Any, Mask]:
        """CSR (the values of all fields, words), and which words hold a digit."""
        lists = pc.split_pattern(pa.array(np.concatenate(self.values), pa.large_string()), " ")
        words = lists.flatten().dictionary_encode()
        is_word = np.asarray(pc.not_equal(lists.flatten(), ""))
        matrix = sparse.csr_array((is_word, np.array(words.indices), np.array(lists.offsets)))
        return matrix > 0, np.asarray(pc.match_substring_regex(words.dictionary, r"\d"))

    @cached_property
    def words(self) -> Tokens:
        return Tokens(self._vocabulary[0], self._cells)

    @cached_property
    def code_weights(self) -> Floats:
        """The weight of each word that holds a digit, as a model number does, and 0 for the others."""
        return np.asarray(self.words.weights * self._vocabulary[1])

    @cached_property
    def rarest_codes(self) -> Floats:
        """The greatest such weight in each record's titles."""
        greatest = np.ravel((self._vocabulary[0] * self.code_weights).tocsr().max(axis=1).toarray())
        return np.asarray(greatest[self._cells[[role.is_title for role in self.roles]]].max(axis=0, initial=0))

    @cached_property
    def numbers(self) -> dict[int, Floats]:
        """For each field of numbers, (2, records): each one's rank from 0 to 1, and its logarithm; NaN for none."""
        found = {}
        for place in (place for place, role in enumerate(self.roles) if role.kind == "number"):
            amounts = pd.to_numeric(pd.Series(self.values[place][self.codes[place]]), errors="coerce")
            found[place] = np.array([amounts.rank(pct=True), np.log(amounts.where(amounts > 0))], dtype=float)
        return found

    def _placeholders(self) -> Mask:
        """(fields, records): cells such as "no fixed address".

        In a field whose other values are rare, they are far more common than any, among records whose names differ.
        Such a value is a placeholder in the other fields too.
        """
        found = set()
        short = [place for place, role in enumerate(self.roles) if role.kind == "short"]
        for place, codes in enumerate(self.codes):
            counts = np.bincount(codes, minlength=2)[1:]
            order = np.argsort(-counts, kind="stable")[:6]
            top, below = counts[order[:-1]], counts[order[1:]]
            drops = (top >= np.maximum(_SPIKE * below, _FEWEST_HOLDERS)) & (below <= max(2, len(self) / 50))
            for code in order[: np.flatnonzero(drops).max(initial=-1) + 1] + 1:
                holders = np.flatnonzero(codes == code)[:500]
                names = [self.values[other][own[own > 0]] for other in short for own in [self.codes[other, holders]]]
                names = [own for own in names if len(own) > 1 and own[0][0].isalpha()]
                if any(edit_distances(own, np.roll(own, len(own) // 2)).mean() > 0.5 for own in names):
                    found.add(self.values[place][code])
        return np.array([pd.Index(own).isin(found)[codes] for own, codes in zip(self.values, self.codes, strict=True)])

"""How two records differ: distances from 0 to 1 in each field and in the whole, and how rare their agreement is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sidemetric._support.blocks import row_blocks
from sidemetric._support.linalg import row_norms_squared
from sidemetric._support.sampling import random_pairs
from sidemetric._support.spelling import edit_distances
from sidemetric._support.types import Floats, Ints, Mask
from sidemetric._tasks.match.passes import Passes
from sidemetric._tasks.match.records import Records
from sidemetric._tasks.match.tokens import FEWEST

#: The levels of a field's agreement.
EQUAL, MISTYPED, SIMILAR, UNLIKE, DIFFERENT, MISSING = range(6)
#: In place of a field's number, for a distance between whole records.
WHOLE = -1
# Neighbouring trigrams overlap, so each shared one counts as this much of an independent coincidence.
_INDEPENDENT = 0.2
# A name or a birthday is another person's if more than this share of it differs, and less is found anywhere else.
_ANOTHER_PERSON = {"given": (0.55, 0.55), "full": (0.18, 0.85), "born": (0.3, np.inf)}
# An encoded field makes two records alike only if they are this many times nearer than strangers, in squared distance.
_NEAR = 5


@dataclass(frozen=True)
class Compared:
    """Pairs of records. `distances` is (pairs, measures), with NaN where a cell is missing; each measure has a field.

    `levels` and `surprise` are (pairs, fields): the level of agreement, and −log of its chance between strangers.
    `likeness` runs from 0, for the crowd around the two, to 1. `suspect` is (pairs, 3), for what near misses look like:
    rival model numbers, a difference in all that tells relatives apart, and a difference in any of that.
    """

    pairs: Ints
    distances: Any
    fields: Ints
    levels: Any
    surprise: Any
    likeness: Floats
    suspect: Mask

    def only(self, kept: Mask | Ints | slice) -> "Compared":
        """Some of the pairs."""
        return Compared(**{name: value if name == "fields" else value[kept] for name, value in vars(self).items()})


def compare(records: Records, pairs: Ints, crowd: Floats, passes: Passes) -> Compared:
    """Compare the pairs, a block at a time."""
    strangers = _compared((records, crowd), random_pairs(np.arange(len(records)), 20_000, np.random.default_rng(0)))
    counts = np.array([np.bincount(own, minlength=MISSING + 1) + 0.5 for own in strangers.levels.T])
    counts[:, DIFFERENT] += 100  # for tables with few pairs
    by_level = np.log(counts[:, :MISSING].sum(axis=1, keepdims=True) / counts).astype(np.float32)
    by_level[:, [EQUAL, MISSING]] = 0  # an equal value has its own frequency
    arrays: Any = {name: np.empty((len(pairs), *own.shape[1:]), own.dtype) for name, own in vars(strangers).items()}
    width = 1 + records.trigrams.matrix.nnz // len(records)
    blocks = row_blocks(len(pairs), width, 2**20)
    parts = passes.each("comparing candidates", _compared, (records, crowd), [pairs[block] for block in blocks])
    for block, part in zip(blocks, parts, strict=True):
        np.maximum(part.surprise, by_level[np.arange(len(by_level)), part.levels], out=part.surprise)
        for name in arrays.keys() - {"fields"}:
            arrays[name][block] = getattr(part, name)
    return Compared(**(arrays | {"fields": strangers.fields}))


def _compared(shared: tuple[Records, Floats], pairs: Ints) -> Compared:
    records, crowd = shared
    (a, b), trigrams, words, most = pairs.T, records.trigrams, records.words, np.log(max(len(records), FEWEST))
    common = trigrams.shared(a, b)
    cosine = records.unit[a].multiply(records.unit[b]).sum(axis=1, dtype=float)
    # How much of each field is anywhere in the other record, which sees values that stray between columns.
    found = [_share(trigrams.by_field(own, 2), trigrams.sizes[rows]) for own, rows in zip(common, (a, b), strict=True)]
    spelling = _INDEPENDENT * np.minimum(*(trigrams.by_field(own, 1) for own in common))
    common_words = words.shared(a, b)
    found_words = [
        _share(words.by_field(own, 2), words.sizes[rows]) for own, rows in zip(common_words, (a, b), strict=True)
    ]
    same_words = common_words[0]
    mass, sizes = _sums(same_words, words.weights[same_words.indices] ** 2), words.sizes[pairs].sum(axis=2)
    same_words.data = records.code_weights[same_words.indices]
    rival_codes = (records.rarest_codes[pairs].min(axis=1) - np.ravel(same_words.max(axis=1).toarray())).clip(0) / most
    around = crowd[pairs].sum(axis=1) / np.maximum(1, (crowd[pairs] > 0).sum(axis=1))
    whole = [1 - cosine, 1 - _share(mass, sizes.min(axis=1)), 1 - np.log1p(mass / most**2) / 2, rival_codes]
    measures = [(WHOLE, each) for each in (*map(np.nan_to_num, whole), *around.T)]
    levels, surprise, relatives, likeness = [], [], [], (cosine - around[:, 1]) / (1 - around[:, 1])
    for place, role in enumerate(records.roles):
        contained = np.fmax(found[0][:, place], found[1][:, place]), np.fmin(found[0][:, place], found[1][:, place])
        own, level, rarity, edits = _field(records, place, pairs, contained)
        if role.is_title:
            by_words = [1 - pick(*(each[:, place] for each in found_words)) for pick in (np.fmax, np.fmin)]
            measures += [(place, np.where(level == MISSING, np.nan, each)) for each in by_words]
        measures += [(place, each) for each in own]
        levels.append(level)
        surprise.append(np.maximum(rarity, spelling[:, place]) * (level != MISSING))
        if role.personal:
            least_edits, most_contained = _ANOTHER_PERSON[role.personal]
            relatives.append((edits > least_edits) & (contained[0] < most_contained))
        if role.name in records.points:
            likeness = np.fmax(likeness, 1 - _NEAR * own[-1])
    (fields, distances), differing = zip(*measures, strict=True), sum(relatives, np.zeros(len(pairs)))
    return Compared(
        pairs,
        np.column_stack(distances).astype(np.float32),
        np.array(fields),
        np.column_stack(levels).astype(np.int8),
        np.column_stack(surprise).astype(np.float32),
        likeness,
        np.column_stack([rival_codes > 0.1, differing == max(1, len(relatives)), differing > 0]),
    )


def _field(records: Records, place: int, pairs: Ints, contained: tuple[Any, Any]) -> tuple[list[Any], Ints, Any, Any]:
    """One field's distances, its level, the surprise of an equal value, and the share of characters that differ."""
    role, (first, second), counts = records.roles[place], records.codes[place][pairs.T], records.counts[place]
    filled, equal = (first > 0) & (second > 0), (first == second) & (first > 0)
    # The pair's own two cells are not counted, since a match would put them there.
    rarity = equal * np.log(max(len(records) - counts[0], FEWEST) / (counts[first] - 1.5).clip(0.5))
    distances = [~equal, 1 - rarity / np.log(2 * max(len(records), FEWEST)), 1 - contained[1], 1 - contained[0]]
    edits, mistyped, alike = np.where(filled, ~equal, np.nan), equal, np.sqrt(contained[0] * contained[1])
    if role.kind in ("short", "number"):
        values, lengths, unequal = records.values[place], records.lengths[place], filled & ~equal
        edits[unequal] = edit_distances(values[first[unequal]], values[second[unequal]])
        steps = edits * np.maximum(lengths[first], lengths[second])
        mistyped, alike = (steps < 1.5) & (edits < 0.5), np.fmax(alike, 0.85 - 1.4 * edits)
        distances += [~mistyped, edits]
    if role.kind == "number":
        ranks, logarithms = np.abs(np.diff(records.numbers[place][:, pairs])[..., 0])
        distances += [np.sqrt(ranks), 1 - np.exp(-2 * logarithms)]
    distances = [np.where(filled, each, np.nan) for each in distances]
    if role.name in records.points:
        points, placed = records.points[role.name]
        apart = row_norms_squared(points[pairs[:, 0]] - points[pairs[:, 1]])
        filled, alike = placed[pairs].all(axis=1), np.fmax(alike, 1 - apart)
        distances.append(np.where(filled, apart.clip(max=1), np.nan))
        # The share of strangers in a ball grows with its volume, in the few directions that real data spread over.
        rarity = np.where(equal, rarity, -min(points.shape[1], 8) / 2 * np.log(apart.clip(1e-3, 1)))
    cases = [~filled, equal, mistyped | (alike > 0.8), alike > 0.5, alike > 0.25]
    return distances, np.select(cases, [MISSING, EQUAL, MISTYPED, SIMILAR, UNLIKE], DIFFERENT), rarity, edits


def _sums(pattern: Any, values: Any) -> Any:
    """The sum of the values in each row of a CSR pattern."""
    return np.diff(np.concatenate([[0], np.cumsum(values, dtype=float)])[pattern.indptr])


def _share(part: Any, whole: Any) -> Any:
    return part / np.where(whole > 0, whole, np.nan)

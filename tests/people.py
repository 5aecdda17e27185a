"""Made-up people with known duplicates, for the tests and benchmarks of matching."""

import numpy as np
import pandas as pd

_SOUNDS = [
    first + vowel + last for first in "bdfghklmnprstvwz" for vowel in "aeiou" for last in ("", "l", "n", "r", "s")
]


def _names(rng, count, kinds, syllables):
    """Drawn from so many kinds, of which a few are common, as real names are."""
    words = ["".join(each) for each in rng.choice(_SOUNDS, (kinds, syllables)).tolist()]
    shares = 1 / (np.arange(kinds) + 10)
    return np.array(words, dtype=object)[rng.choice(kinds, count, p=shares / shares.sum())]


def _mistyped(rng, cell):
    at, letters = rng.integers(len(cell) - 1), "0123456789" if cell[0].isdigit() else "aeilnorstu"
    stray = letters[rng.integers(10)]
    middle = (stray + cell[at + 1], cell[at + 1], cell[at + 1] + cell[at], stray + cell[at : at + 2])[rng.integers(4)]
    return cell[:at] + middle + cell[at + 2 :]


def strangers(rng, count, households=0.2):
    """Distinct people. This share of them have the surname and the address of another."""
    towns, home = max(10, count // 200), np.arange(count)
    home = np.where(rng.random(count) < households, rng.integers(count, size=count), home)
    town = _names(rng, count, towns, 3)
    streets = zip(rng.integers(1, 200, count).tolist(), _names(rng, count, count // 4 + 10, 2), strict=True)
    return pd.DataFrame(
        {
            "first": _names(rng, count, 2_000, 2),
            "last": _names(rng, count, count // 5 + 1_000, 3)[home],
            "born": (np.datetime64("1940-01-01") + rng.integers(25_000, size=count)).astype(str),
            "street": np.array([f"{number} {name} road" for number, name in streets], dtype=object)[home],
            "town": town[home],
        }
    )


def retyped(rng, table, slips=0.15, gaps=0.07, changes=0.04):
    """The same people, with these shares of the cells mistyped, left empty, and replaced by another's."""
    columns = {}
    for name, column in table.items():
        cells, draw = column.to_numpy(object, copy=True), rng.random(len(table))
        changed = draw > 1 - changes
        cells[changed] = rng.choice(cells, changed.sum())
        cells[draw < slips] = [_mistyped(rng, cell) for cell in cells[draw < slips]]
        cells[(draw >= slips) & (draw < slips + gaps)] = None
        columns[name] = cells
    return pd.DataFrame(columns)


def people(count, seed=0, duplicates=0.3, households=0.2, **errors):
    """So many shuffled records, of which a share repeat another, and the person that each one is."""
    rng, distinct = np.random.default_rng(seed), round(count * (1 - duplicates))
    table, again = strangers(rng, distinct, households), rng.integers(distinct, size=count - distinct)
    table, order = pd.concat([table, retyped(rng, table.iloc[again], **errors)]), rng.permutation(count)
    return table.iloc[order].reset_index(drop=True), np.r_[np.arange(distinct), again][order]


def pair_scores(found, truth):
    """The precision and the recall of the pairs that share a number."""

    def pairs(*keys):
        sizes = np.unique(np.column_stack(keys), axis=0, return_counts=True)[1]
        return sizes @ (sizes - 1) / 2

    right = pairs(found, truth)
    return right / max(1, pairs(found)), right / max(1, pairs(truth))

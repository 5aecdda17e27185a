"""Seeded tables for the benchmarks of searching and predicting."""

import numpy as np
import pandas as pd

_LETTERS = "eeeeeeeeeeeetttttttttaaaaaaaaoooooooiiiiiiinnnnnnnssssssrrrrrrhhhhhllllddddcccuuummffppggwwybvkxjqz"


def homes(rows, seed=0):
    """Six numbers, some with gaps; six categories of 2 to 40 levels; a date; and a price that follows from them."""
    rng = np.random.default_rng(seed)
    table = {f"n{j}": np.where(rng.random(rows) < 0.02 * j, np.nan, rng.lognormal(size=rows)) for j in range(4)}
    table |= {"rooms": 1 + rng.poisson(3, rows), "baths": 1 + rng.poisson(0.5, rows)}
    codes = {f"c{levels}": (levels * rng.random(rows) ** 2).astype(int) for levels in (2, 5, 7, 10, 15, 40)}
    table |= {name: np.char.add("level ", own.astype(str)) for name, own in codes.items()}
    table["sold"] = np.datetime64("2020-01-01", "s") + 86_400 * rng.integers(1500, size=rows)
    price = np.log1p(table["n0"]) + 0.1 * table["rooms"] + 0.3 * np.sin(codes["c40"]) + 0.1 * codes["c5"]
    return pd.DataFrame(table).assign(price=np.exp(11 + price + 0.1 * rng.normal(size=rows)).round())


def titles(rows, seed=0):
    """Four to twelve words each. Words are as frequent as Zipf's law says, and letters as they are in English."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list(_LETTERS), length)) for length in rng.integers(2, 11, size=30_000)])
    rng, odds = np.random.default_rng(seed), 1 / np.arange(3, len(words) + 3)
    drawn = words[rng.choice(len(words), (rows, 12), p=odds / odds.sum())]
    return pd.DataFrame({"title": [" ".join(own[:n]) for own, n in zip(drawn, rng.integers(4, 13, rows), strict=True)]})


def people(rows):
    """Records of a name, a street and a town, about three to a person and most with typos; and each one's person."""
    rng, person = np.random.default_rng(0), np.random.default_rng(1).integers(rows // 3, size=rows)
    words = titles(rows).title.str.split()

    def typed(text):
        place = rng.integers(3 * len(text))
        return text[:place] + text[place + 1 :]

    spans = {"name": slice(0, 2), "street": slice(1, None, 2), "town": slice(3, 4)}
    return pd.DataFrame(
        {name: [typed(" ".join(words[p][span])) for p in person] for name, span in spans.items()}
    ), person

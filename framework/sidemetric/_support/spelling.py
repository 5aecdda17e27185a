"""Text as counts of hashed trigrams, once differences that come from how it was typed are folded away."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from scipy import sparse

_MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], dtype=np.uint64)
#: For each setting of `trigrams`, the row of each cell that was counted, and the counts.
_KNOWN = ContextVar[dict[tuple[int, int], tuple[dict[str, int], Any]] | None]("trigrams", default=None)
_MOST_KNOWN = 200_000

_ACCENTS = re.compile(r"[\u0300-\u036f]")
# Letters whose stroke or ligature Unicode does not take apart, and other ways to write a hyphen or an apostrophe.
_PLAIN = str.maketrans(
    dict(zip("øłđðħŧıæœþ\u2010\u2013\u2212\u2044’", [*"olddhti", "ae", "oe", "th", *"---/'"], strict=True))
)
# Marks that tell values apart: 1.5 from 15, 1/2 from 12, -5 from 5, A- from A, C++ from C#, and 5% from $5.
_TELLING = (
    r"(?<=\d)\.(?=\d)|(?<!\d{3})(?<=\d)[-/](?=\d\d?(?!\d))|(?<!\S)[-.](?=\d)"
    r"|(?:(?<=\b\w)|(?<=\b\w\w)|(?<=\b\w{3}))-(?!\S)|(?<=[\w+])[+#](?!\w)|[%$£¥°<>±]"
)
# Other marks inside a word are dropped, so that "PS-LX350" meets "PSLX350". The rest part words.
_INNER = r"(?<=\w)[-/.'](?=\w)|(?<=\d),(?=\d{3}(?!\d))"
# These two start with what they seek, so that the search skips quickly over the rest.
_MARK = re.compile(r"[\x00-\x1f!-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u3002\u30fb](?<![^\W_])")
_DECIMAL_COMMA = re.compile(r",(?<=\d,)(?=\d\d?(?!\d))")
_ROLE = re.compile(rf"(?P<telling>{_TELLING})|{_INNER}")
_HAN = r"\u3400-\u9fff\U00020000-\U0003ffff"
_UNSPACED = rf"[{_HAN}\u3040-\u30ff\u1100-\u11ff]"  # with kana, and Hangul as NFKD spells it
_NEEDLESS_SPACE, _CHARACTER = re.compile(rf"(?<={_UNSPACED}) +(?={_UNSPACED})"), re.compile(f"[{_HAN}]")


def folded(cell: str) -> str:
    """The words of a cell, without case, accents or idle punctuation. A cell of punctuation alone keeps it."""
    text = cell.casefold()
    if not cell.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", cell).casefold()).translate(_PLAIN)
    if not text.replace(" ", "").isalnum() or not text.isascii():
        text = _DECIMAL_COMMA.sub(".", text)
        words = _MARK.sub(_in_place_of, text).strip() or text
    else:
        words = text.strip()
    if not words.isascii():
        # A Chinese name is too short for trigrams alone, so each character is also a word.
        words = " ".join([_NEEDLESS_SPACE.sub("", words), *_CHARACTER.findall(words)])
    return words.lstrip("0") or "0" if words.isdecimal() else words  # a code that was read as a number lost its zeros


def _in_place_of(mark: re.Match[str]) -> str:
    role = _ROLE.match(mark.string, mark.start())
    return role["telling"] or "" if role else " "


def _folded_simply(cell: str) -> str:
    """The rule that models of format 2 were fitted by. An empty cell has a trigram of its own."""
    text = re.sub(r"[\u0300-\u036f]|(?<=\w)[-/.'’](?=\w)", "", unicodedata.normalize("NFKD", cell).casefold())
    return re.sub(r"[\x00-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u3002]+", " ", text).strip() or "\0"


def trigrams(cells: list[str], bits: int = 16, folding: int = 2) -> Any:
    """CSR (cells, 2 ** bits): how often each cell holds each hashed trigram.

    `folding` numbers the rule that removes case, accents and idle punctuation first: 0 for none, 2 for today's, and 1
    for that of models in format 2.

    Examples
    --------
    >>> from sidemetric.numerics import trigrams
    >>> counts = trigrams(["Café", "CAFE!", "tea"])
    >>> (counts @ counts.T).toarray().tolist()
    [[4.0, 4.0, 0.0], [4.0, 4.0, 0.0], [0.0, 0.0, 3.0]]
    """
    if (known := _KNOWN.get()) is None:
        return _counted(cells, bits, folding)
    rows, counts = known.get((bits, folding)) or ({}, _counted([], bits, folding))
    if new := [cell for cell in dict.fromkeys(cells) if cell not in rows]:
        if len(rows) + len(new) > _MOST_KNOWN:
            return _counted(cells, bits, folding)
        counts = sparse.vstack([counts, _counted(new, bits, folding)], format="csr")
        known[bits, folding] = (rows := rows | {cell: row for row, cell in enumerate(new, len(rows))}), counts
    return counts[np.array([rows[cell] for cell in cells], dtype=np.intp)]


def _counted(cells: list[str], bits: int, folding: int) -> Any:
    padded = [f" {cell} " for cell in map((str, _folded_simply, folded)[folding], cells)]
    letters = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), dtype="<u4").astype(np.uint64)
    rows = np.repeat(np.arange(len(cells)), list(map(len, padded)))
    middle = np.flatnonzero(letters != ord(" "))
    mixed = sum(letters[middle + step - 1] * multiplier for step, multiplier in enumerate(_MULTIPLIERS))
    hashes = ((mixed ^ (mixed >> 29)) * _MULTIPLIERS[0]) >> (64 - bits)
    places = rows[middle].astype(np.int32), hashes.astype(np.int32)
    return sparse.csr_array((np.ones(len(middle)), places), (len(cells), 2**bits))


@contextmanager
def counting_once() -> Iterator[None]:
    """Within the block, `trigrams` remembers the cells, for work that encodes one table on many folds."""
    token = _KNOWN.set({})
    try:
        yield
    finally:
        _KNOWN.reset(token)


def edit_distances(first: Any, second: Any) -> Any:
    """For each pair of texts, the characters to add, drop, change or swap, as a share of the longer's."""
    from rapidfuzz import distance, process

    return process.cpdist(first, second, scorer=distance.OSA.normalized_distance)

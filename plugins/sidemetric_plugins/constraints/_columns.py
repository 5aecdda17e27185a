"""Columns that several kinds of constraint read from a table."""

import re
import unicodedata
import warnings
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

import sidemetric as sm

PAIR = ("a|first|left|from|i|1", "b|second|right|to|j|2")
WEIGHT = "weight|weights"
_SIMILARITY = re.compile(
    r"similar|affinit|correl|cosine|jaccard|closeness|relatedness|(^|[^a-z])(sims?|corr)($|[^a-z])"
)
_DISTANCE = re.compile(r"dis[-_ ]?sim|dist|(^|\W)1 ?- ?\w|one[-_ ]minus")


def weights_of(table: sm.Table) -> NDArray[np.float64]:
    """The optional column of weights."""
    return table.numbers("weight") if "weight" in table else np.ones(len(table))


def query_similarities(*names: object) -> None:
    """Warn if the first of these names that says either way calls the values similarities."""
    for name in map(str, names):
        if _DISTANCE.search(name.casefold()):
            return
        if _SIMILARITY.search(name.casefold()):
            warn(
                f"{name!r} suggests similarities, but the values are read as distances, where 0 is alike and more is "
                "farther; if they are similarities, convert them, as with 1 − similarity, and if not, rename it"
            )
            return


def file_name(table: sm.Table) -> str:
    """The name of the table's file, without its folder."""
    return PurePath(table.source).name


def categories(table: sm.Table, name: str) -> list[str]:
    """Each item's class or group, or "" for none. Warns of two that differ only in how they were typed."""
    table = table.per_item()
    try:
        table = table.select(name)
    except sm.InputError as error:
        raise sm.InputError(
            f"{error}. Give each item one value: choose a column, as in FILE#COLUMN, or use --attribute"
        ) from None
    cells, spellings = table.text(blank=True), dict[str, str]()
    for cell in dict.fromkeys(cells):
        if cell and (other := spellings.setdefault(plain(cell), cell)) != cell:
            message = f"{cell!r} and {other!r} are taken to be different; if they are one, spell them alike"
            warn(str(table.error(cells.index(cell), message, 0)))
            break
    return cells


def plain(cell: str) -> str:
    """A cell without the differences that come from how it was typed."""
    text = " ".join(unicodedata.normalize("NFKC", cell).casefold().replace("−", "-").replace("–", "-").split())
    return re.sub(r"(?<=\d)[.,]0+(e\+00)?$|\.$", "", text)


def warn(message: str) -> None:
    warnings.warn(message, sm.SidemetricWarning, stacklevel=3)

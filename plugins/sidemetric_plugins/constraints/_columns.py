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
VERDICT = "same|similar|different|dissimilar|verdict|match|duplicate|relation|label|answer|y"

_STATED = {
    **dict.fromkeys(["same", "similar", "alike", "match", "duplicate", "must-link"], True),
    **dict.fromkeys(["different", "dissimilar", "diff", "unlike", "no match", "non-match", "cannot-link"], False),
}
_ANSWERED = {
    **dict.fromkeys(["yes", "y", "true", "t", "1", "+1"], True),
    **dict.fromkeys(["no", "n", "false", "f", "0", "-1"], False),
}


def weights_of(table: sm.Table) -> NDArray[np.float64]:
    """The optional column of weights."""
    return table.numbers("weight") if "weight" in table else np.ones(len(table))


def verdicts(table: sm.Table) -> NDArray[np.bool_]:
    """Whether each pair is similar. Without a column of verdicts, all are."""
    if "same" not in table:
        if re.search(r"diff|dissim|cannot", PurePath(table.source).name.casefold()):
            _warn(f"{table.source} has no verdicts, so its pairs are taken to be similar; if not, add a column of them")
        return np.ones(len(table), dtype=bool)
    cells, heading = table.text("same", blank=True), table.heading("same").casefold()
    if re.search(r"dist(ance)?(\b|_)", heading):
        raise table.error(0, "these are distances, where 0 is alike; use -c distances=FILE, or head the column same")
    plain = {cell: _plain(cell) for cell in set(cells)}
    # Under the heading "different", yes means dissimilar.
    negated = bool(
        re.search(r"diff|dissim|distinct|(\b|_)(not?|non|cannot)(\b|_)|mismatch", heading)
    ) and not re.search(r"same.+diff|sim.+dissim", heading)
    meaning = _STATED | {word: answer != negated for word, answer in _ANSWERED.items()}
    remarks = len(plain) > 3 and not any(word in meaning or re.fullmatch(r"[\d.,-]+", word) for word in plain.values())
    if remarks and not re.search(VERDICT.removesuffix("|y"), heading):
        _warn(f"no column of verdicts was found ({heading!r} is not one), so every pair is taken to be similar")
        return np.ones(len(table), dtype=bool)
    for row, cell in enumerate(cells):
        if plain[cell] not in meaning:
            fault = f"{cell!r} is not a verdict" if cell else "the verdict is empty"
            raise table.error(
                row, f"{fault}; use same/different, similar/dissimilar, yes/no, true/false, 1/0 or 1/-1", "same"
            )
    if {"0", "-1"} <= set(plain.values()):
        row = next(row for row, cell in enumerate(cells) if plain[cell] == "0")
        raise table.error(row, "beside -1, a 0 could mean different or unknown; change it, or remove the line", "same")
    return np.array([meaning[plain[cell]] for cell in cells], dtype=bool)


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
        if cell and (other := spellings.setdefault(_plain(cell), cell)) != cell:
            message = f"{cell!r} and {other!r} are taken to be different; if they are one, spell them alike"
            _warn(str(table.error(cells.index(cell), message, 0)))
            break
    return cells


def _plain(cell: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", cell).casefold().replace("−", "-").replace("–", "-").split())
    return re.sub(r"(?<=\d)[.,]0+(e\+00)?$|\.$", "", text)


def _warn(message: str) -> None:
    warnings.warn(message, sm.SidemetricWarning, stacklevel=3)

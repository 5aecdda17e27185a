"""One column of a table, and how headings are matched."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from sidemetric._support.types import Floats, Ints

#: What stands for "no value" in a column of text. Case matters, since "Na" and "None" can be classes.
NO_TEXT = frozenset({"", "NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "?", "\\N"})


class Cells:
    """A column of Python values. The file readers subclass it, to read numbers as people write them."""

    def __init__(self, values: Iterable[Any]) -> None:
        self._values = list(values)

    def __len__(self) -> int:
        return len(self._values)

    def text(self) -> list[str]:
        """Each cell as text, with "" for an empty one."""
        return [as_text(value) for value in self._values]

    def numbers(self) -> tuple[Floats, Ints]:
        """Each cell as a number, NaN where it has none, and the positions of cells that hold something else."""
        values, bad = np.full(len(self), np.nan), []
        for index, text in enumerate(self.text()):
            try:
                values[index] = np.nan if text in NO_TEXT else float(text)
            except ValueError:
                bad.append(index)
        return values, np.array(bad, dtype=np.intp)


def as_text(value: Any) -> str:
    """A value as a spreadsheet shows it, so that 7.0 and "7" are one id."""
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return ""
        return str(int(value)) if float(value).is_integer() and abs(float(value)) < 2**53 else str(value)
    return "" if value is None else str(value).strip()


def words(heading: str) -> list[str]:
    """The words and numbers of a heading, in lower case: "itemID_2" gives item, id, 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", heading))
    return re.findall(r"\d+|[^\W\d_]+", spaced.casefold())


def find_heading(name: str, headings: Iterable[str]) -> str | None:
    """The heading that is `name`, or else the only one that differs from it just in case, spaces or underscores."""
    headings = list(headings)
    if name in headings:
        return name
    alike = [heading for heading in headings if _folded(heading) == _folded(name)]
    return alike[0] if len(alike) == 1 else None


def match_headings(wanted: Mapping[str, Sequence[str]], headings: Sequence[str]) -> dict[str, str]:
    """A heading for each wanted name that has one: one of its aliases, or failing that, one that has it as a word."""
    found: dict[str, str] = {}
    for by_word, (name, aliases) in product((False, True), wanted.items()):
        for alias in aliases:
            spare = [heading for heading in headings if heading not in found.values()]
            matches = [heading for heading in spare if alias in words(heading)] if by_word else []
            if (match := matches[0] if len(matches) == 1 else find_heading(alias, spare)) is not None:
                found.setdefault(name, match)
    return found


def _folded(heading: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", heading).casefold())

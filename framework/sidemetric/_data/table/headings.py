"""How headings are matched."""

import re
import unicodedata
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import product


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


def free_heading(name: str, taken: Container[object]) -> str:
    """`name`, with as many underscores after it as make it new."""
    return free_heading(f"{name}_", taken) if name in taken else name

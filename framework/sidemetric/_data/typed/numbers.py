"""Numbers as people write them: decimal commas, thousands separators, currency signs and NA."""

import re
import unicodedata
from collections.abc import Iterable

from sidemetric._data.typed.cells import NO_TEXT

#: What stands for "no value" in a column of numbers, in lower case.
NO_NUMBER = frozenset(
    {*map(str.lower, NO_TEXT), "none", "nil", "missing", "n.a.", "-nan", ".", "-", "--", "–", "—", "#na"}
)
_TRUTH = {"true": "1", "false": "0"}
_DRESSED = re.compile(r"(?P<open>\()?(?P<sign>[+-])? ?[$€£¥₹]? ?(?P<digits>.*?) ?[$€£¥₹]? ?(?P<percent>%)?(?(open)\))")


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+|[1-9]\d?(?:{other}\d\d)+{other}\d{{3}}"
    return re.compile(rf"[+-]?(?:(?:\d+|{grouped})(?:{mark}\d*)?|{mark}\d+)(?:e[+-]?\d+)?|[+-]?inf(?:inity)?", re.ASCII)


_PATTERNS = {".": _pattern(r"\.", ","), ",": _pattern(",", r"\.")}
_LONGEST = 400


def is_blank(cell: str) -> bool:
    """Whether a cell of a numeric column has no value."""
    return cell.lower() in NO_NUMBER


def parse(cell: str, decimal: str) -> float | None:
    """The number in a cell, where `decimal` is the decimal mark; None if there is none."""
    if len(cell) > _LONGEST:
        return None
    text, factor = cell.lower(), 1.0
    if not _PATTERNS[decimal].fullmatch(text):
        text = unicodedata.normalize("NFKC", _TRUTH.get(text, text)).replace("−", "-").replace("–", "-")
        if text.endswith("-"):
            text = "-" + text[:-1]
        dressed = _DRESSED.fullmatch(text.removeprefix("'"))
        if not dressed or not _PATTERNS[decimal].fullmatch(text := (dressed["sign"] or "") + dressed["digits"]):
            return None
        factor = (-1 if dressed["open"] else 1) * (100 if dressed["percent"] else 1)
    return float(re.sub("[, '’]" if decimal == "." else "[. '’]", "", text).replace(",", ".")) / factor


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return parse(cell, ".") is not None or parse(cell, ",") is not None


def evident_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most cells prove: 1,5 proves a comma, and 1,500 proves nothing."""
    votes = sum((parse(cell, ",") is None) - (parse(cell, ".") is None) for cell in cells)
    return None if votes == 0 else "." if votes > 0 else ","


def is_ambiguous(cell: str) -> bool:
    """Whether a cell is one number with a decimal point and another with a decimal comma."""
    point, comma = parse(cell, "."), parse(cell, ",")
    return point is not None and comma is not None and point != comma

"""Numbers as people write them: decimal commas, thousands separators, currency signs, units, times of day and NA."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sidemetric._data.typed.cells import NO_TEXT
from sidemetric._support.types import Floats, Ints

#: What stands for "no value" in a column of numbers, in lower case.
NO_NUMBER = frozenset(
    {*map(str.lower, NO_TEXT), "none", "nil", "missing", "n.a.", "-nan", ".", "-", "--", "–", "—", "#na"}
    | {"unknown", "not available", "not applicable", "n.d.", "tbd", "tba", "??", "???", "nat", "0000-00-00"}
)
_TRUTH = {"true": "1", "false": "0"}
_DRESSED = re.compile(r"(?P<open>\()?(?P<sign>[+-])? ?[$€£¥₹]? ?(?P<digits>.*?) ?[$€£¥₹]? ?(?P<percent>%)?(?(open)\))")


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+|[1-9]\d?(?:{other}\d\d)+{other}\d{{3}}"
    return re.compile(rf"[+-]?(?:(?:\d+|{grouped})(?:{mark}\d*)?|{mark}\d+)(?:e[+-]?\d+)?|[+-]?inf(?:inity)?", re.ASCII)


_PATTERNS = {".": _pattern(r"\.", ","), ",": _pattern(",", r"\.")}
_LONGEST = 400
# A quick sign of text, since no number has these letters, even as "true", "false" or "infinity".
_WORDS = re.compile("[bcdghjkmopqvwxzBCDGHJKMOPQVWXZ]")
CLOCK = re.compile(r"\d{1,3}:[0-5]\d(:[0-6]\d([.,]\d+)?)?( ?[ap]\.?m\.?)?", re.IGNORECASE)
_DAYS = re.compile(rf"(-?\d+) days?,? \+?({CLOCK.pattern})")
CURRENCIES = tuple("$€£¥₹")
# Such as <5, 4+, 85 m2 and 900 sq ft.
_AMOUNT = re.compile(
    r"([<>]=?|[≤≥~≈])? ?(?P<number>[^A-Za-z]*\d)\+? ?(?P<unit>([^\W\d_]|°)[^\s\d]{0,11}[23]?( [^\W\d_]{1,2}\.?)?)?"
)


def is_blank(cell: str) -> bool:
    """Whether a cell of a numeric column has no value."""
    return cell.lower() in NO_NUMBER


def parse(cell: str, decimal: str) -> float | None:
    """The number in a cell, where `decimal` is the decimal mark; None if there is none."""
    if len(cell) > _LONGEST or _WORDS.search(cell):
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


def hours(cell: str) -> float:
    """A time of day or a duration that `CLOCK` matches."""
    parts = [float(part.replace(",", ".")) for part in re.findall(r"\d+(?:[.,]\d+)?", cell)]
    if "m" in cell.lower():
        parts[0] = parts[0] % 12 + 12 * ("p" in cell.lower())
    return sum(part / 60.0**place for place, part in enumerate(parts))


def rule_of(cells: Sequence[str], counts: Ints) -> dict[str, Any]:
    """What distinct cells, in so many rows each, show of how their column is written: its `decimal` mark and `unit`."""
    step = len(cells) // 20_000 + 1
    split = [(*_split(cell), count) for cell, count in zip(cells[::step], counts[::step].tolist(), strict=True)]
    split, rule = [each for each in split if is_number(each[0])], dict[str, Any]()
    if marked := [number for number, _, _ in split if "." in number or "," in number]:
        rule["decimal"] = evident_mark(marked) or "."
    units = Counter[str]()
    for _, unit, count in split:
        units[unit] += count
    if unit := next((unit for unit, _ in units.most_common() if unit), ""):
        bare, own = (amounts([number for number, its, _ in split if its == each], rule) for each in ("", unit))
        # A unit that few cells name is the column's only if their numbers are like the rest.
        if 2 * units[unit] > counts[::step].sum() or (len(bare) and bare.min() <= np.median(own) <= bare.max()):
            rule["unit"] = unit
    return rule


def amounts(cells: Sequence[str], rule: Mapping[str, Any]) -> Floats:
    """The cells as numbers, with NaN for one that holds none or has another unit. The mark settles only a doubt."""
    mark, other = ",." if rule.get("decimal") == "," else ".,"

    def amount(cell: str) -> float | None:
        if CLOCK.fullmatch(cell):
            return hours(cell)
        if found := _DAYS.fullmatch(cell):
            return 24 * int(found[1]) + hours(found[2])
        number, unit = _split(cell)
        if unit not in ("", rule.get("unit", unit * (unit in CURRENCIES))):
            return None
        return parse(number, other) if (value := parse(number, mark)) is None else value

    return np.array(list(map(amount, cells)), dtype=float)


def _split(cell: str) -> tuple[str, str]:
    """A cell's number and its unit, which is in lower case and singular."""
    if len(cell) > 40 or not (found := _AMOUNT.fullmatch(cell)) or is_number(cell):
        return cell, next((sign for sign in CURRENCIES if sign in cell), "")
    unit = unicodedata.normalize("NFKC", found["unit"] or "").casefold().rstrip(".")
    return found["number"], unit.removesuffix("s") if len(unit) > 2 else unit

"""Dates as people and programs write them. One pattern finds the parts of a cell, and pandas checks the calendar."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sidemetric._data.typed.numbers import CLOCK, hours
from sidemetric._support.types import Floats

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_NTH = r"\d\d?(st|nd|rd|th)?"
DATE = re.compile(
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? )?"
    r"(?P<day>\d{4}[-/.]\d\d?[-/.]\d\d?|(1[5-9]|2[01])\d\d([-/]\d\d|\d{4})|\d\d?[-/](19|20)\d\d"
    r"|\d\d?[-/]\d\d?[-/](\d\d){1,2}|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d"
    rf"|({_NTH}\.?[-/ ]?)?{_MONTH},?[-/ ]?({_NTH},?[-/ ])?(\d\d){{1,2}})"
    rf"((t|,? | at )(?P<clock>{CLOCK.pattern}) ?"
    r"(?P<utc>z|utc|gmt)?((?P<sign>[+-])(?P<hours>[01]\d):?(?P<minutes>[0-5]\d)?)?( ?[a-z]{3,4})?)?",
    re.IGNORECASE,
)
_ONE_WAY = ("%Y %m %d", "%Y %m", "%Y%m%d", "%m %Y", "%d %b %Y", "%b %d %Y", "%b %Y")


def rule_of(cells: Sequence[str]) -> dict[str, Any]:
    """What these cells show of how their column is written: `day_first`, `last_year` and `zone`, each if they do."""
    found, rule = [each for each in map(DATE.fullmatch, cells) if each], dict[str, Any]()
    every = {each["day"] for each in found}
    days = [day for day in every if not day[:4].isdigit()]  # one that starts with its year leaves no doubt
    if short := sorted({int(parts[-1]) for parts in map(_parts, days) if _has_short_year(parts)}):
        # Years of two digits are put in the centuries that keep them closest together.
        gaps = np.diff([*short, short[0] + 100])
        rule["last_year"] = 2000 + int(short[gaps.argmax()] + gaps.max() // 2) % 100
    day_first, month_first = (np.isfinite(_calendar(days, [order], 2099)).sum() for order in ("%d %m %Y", "%m %d %Y"))
    if day_first != month_first:
        rule["day_first"] = bool(day_first > month_first)
    elif day_first and all("." in day for day in every):  # nobody writes the month first with full stops
        rule["day_first"] = True
    if offsets := Counter(offset for offset in map(_offset, found) if offset == offset):
        minutes = round(offsets.most_common(1)[0][0] / 60)
        rule["zone"] = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    return rule


def parse(cells: Sequence[str], rule: Mapping[str, Any]) -> tuple[Floats, Floats]:
    """Each cell's clock time in seconds since 1970, and its offset from UTC. Each is NaN where the cell gives none."""
    found = list(map(DATE.fullmatch, cells))
    days, which = np.unique([each["day"] if each else "" for each in found], return_inverse=True)
    last_year = rule.get("last_year", 2068)
    day_first, month_first = (_calendar(days, [*_ONE_WAY, order], last_year) for order in ("%d %m %Y", "%m %d %Y"))
    if "day_first" in rule:
        midnights = day_first if rule["day_first"] else month_first
    else:
        midnights = np.where(np.abs(day_first - month_first) > 0, np.nan, np.fmax(day_first, month_first))
    clocks = np.array([hours(each["clock"]) if each and each["clock"] else 0 for each in found], dtype=float)
    return midnights[which] + 3600 * clocks, np.array(list(map(_offset, found)), dtype=float)


def respelled(cells: Sequence[str], rule: Mapping[str, Any]) -> list[str]:
    """The cells, with each date as a typed column would show it."""
    times = parse(cells, rule)[0]
    shown = np.datetime_as_string(np.nan_to_num(times).astype("datetime64[s]")).tolist()
    spelled = (each.replace("T", " ").removesuffix(" 00:00:00") for each in shown)
    return [own if time == time else cell for own, time, cell in zip(spelled, times, cells, strict=True)]


def reads_two_ways(cells: Sequence[str]) -> list[str]:
    """The cells that are one date with the day first, and another with the month first."""
    dated = [cell for cell in cells if DATE.fullmatch(cell)]
    first, second = (parse(dated, {"day_first": order})[0] for order in (True, False))
    return [dated[place] for place in np.flatnonzero(np.abs(first - second) > 0)]


def on_clock(instants: Floats, zone: str | None) -> Floats:
    """Seconds since 1970 in UTC, as the clocks of a zone show them."""
    import pandas as pd

    whole = np.nan_to_num(instants).astype(np.int64)
    local = pd.DatetimeIndex(whole.astype("datetime64[s]"), tz="UTC").tz_convert(zone or "UTC").tz_localize(None)
    return np.asarray(instants + (local.to_numpy("datetime64[s]").astype(np.int64) - whole))


def _calendar(days: Any, formats: Sequence[str], last_year: int) -> Floats:
    """The start of each day in seconds since 1970, by the first format that reads it."""
    import pandas as pd

    spelled, seconds = np.empty(len(days), dtype=object), np.full(len(days), np.nan)
    for place, parts in enumerate(map(_parts, days)):
        if _has_short_year(parts):
            parts[-1] = str(last_year - (last_year - int(parts[-1])) % 100)
        spelled[place] = " ".join(parts)
    for form in formats:
        if (left := np.isnan(seconds) & (spelled != "")).any():
            times = pd.to_datetime(spelled[left], format=form, errors="coerce").to_numpy("datetime64[s]")
            seconds[left] = np.where(np.isnat(times), np.nan, times.astype(np.int64))
    return seconds


def _parts(day: str) -> list[str]:
    """The numbers of a day, and the first three letters of its month's name."""
    return re.findall(r"\d+|(?<![A-Za-z])[A-Za-z]{3}", day)


def _has_short_year(parts: list[str]) -> bool:
    return len(parts) == 3 and len(parts[0]) < 4 and len(parts[2]) == 2


def _offset(found: re.Match[str] | None) -> float:
    if found and found["sign"]:
        return float(found["sign"] + "1") * (3600 * int(found["hours"]) + 60 * int(found["minutes"] or 0))
    return 0.0 if found and found["utc"] else np.nan

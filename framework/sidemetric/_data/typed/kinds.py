"""What a column is. This one rule decides at fit time, from the column's type, its cells and its heading."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from sidemetric._data.pictures import are_pictures
from sidemetric._data.table.headings import words
from sidemetric._data.typed import dates, numbers
from sidemetric._data.typed.vectors import holds_vectors
from sidemetric._support.types import Floats, Mask

if TYPE_CHECKING:
    from sidemetric._data.typed.whole import Whole

# Patterns for a heading's words, joined by spaces.
_ROW_NAME = re.compile(r"|id|uuid|guid|index|idx|row ?(id|names?|no|num|number)|unnamed 0|level 0")
_ID = re.compile(r"(.* )?(id|uuid|guid|key)|id .*|(account|cust|customer|item|order|patient|product|record|user)id")
_COUNTER = re.compile(r"row|no|nr")
_CONTACT = re.compile(
    r"(.* )?(zip|(zip|post|postal) ?code|plz|(tele|cell)?phone|tel|mobile|fax)( \d+| no| number)?",
)
_CODE = re.compile(r"(.* )?(barcode|code|ean|upc|gtin|isbn|sku|ssn|fips|serial|no|nr|number)( \d+)?")
_NAMES_OF_THINGS = _ROW_NAME, _ID, _COUNTER, _CONTACT, _CODE

_SERIAL = re.compile(r"[A-Za-z]*[-_#]?\d+|[0-9a-fA-F]{8}[0-9a-fA-F-]*")
_ZERO_LED, _DIALLED = re.compile(r"0\d\d+"), re.compile(r"\+\d{9,}")
# At least this share of the cells make a column numbers or dates. The rest are then mistakes.
_MOST, _NEARLY_ALL = 0.8, 0.97
# Fewer rows than this cannot show that a column counts them.
_FEWEST_ROWS = 20


def kind_of(whole: "Whole") -> str:
    """The `Field.kind` of a column."""
    column, heading = whole.column, " ".join(words(whole.name))
    if column.array.null_count == len(column):
        return "empty"
    if column.is_text and not holds_vectors(column) and are_pictures(whole.filled[0]):
        return "image"
    if column.categories is not None:
        return "ordinal" if column.categories else "category"
    if pa.types.is_date(column.head.type) or pa.types.is_timestamp(column.head.type):
        return "date"
    if holds_vectors(column):
        return "vector"
    if column.typed or pa.types.is_temporal(column.head.type):
        return _of_numbers(whole, heading)
    cells, counts = whole.filled
    if not cells:
        return "empty"
    # The rows of a sample, so that a frequent cell counts for more than a stray one.
    rows = np.arange(0, counts.sum(), counts.sum() // 1000 + 1)
    sample = [cells[place] for place in np.searchsorted(np.cumsum(counts), rows, "right")]
    is_padded = any(_ZERO_LED.fullmatch(cell) or _DIALLED.fullmatch(cell) for cell in sample)
    if not is_padded and _are_numbers(sample, whole):
        return _of_numbers(whole, heading)
    if _are_dates(sample, whole):
        return "date"
    return _of_labels(whole, heading)


def surely_amounts(frame: Any) -> Mask:
    """Columns of a pandas frame that `kind_of` would call numbers. It is quick for thousands, and may miss some."""
    plain = np.array([isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes], dtype=bool)
    first = frame.iloc[:_FEWEST_ROWS, plain].to_numpy(float)
    sure = (first > np.floor(first)).any(axis=0)
    # A counter repeats no value, and a date or a long code is large.
    ordered = np.sort(first, axis=0)
    repeats = (ordered[1:] == ordered[:-1]).any(axis=0) | (len(frame) < _FEWEST_ROWS)
    whole = np.flatnonzero(~sure & repeats & (np.abs(first) < 1e7).all(axis=0))
    headings = (" ".join(words(str(name))) for name in frame.columns[plain][whole])
    sure[whole] = [
        not (text.endswith("code") or any(each.fullmatch(text) for each in _NAMES_OF_THINGS)) for text in headings
    ]
    plain[plain] = sure
    return plain


def _are_numbers(sample: list[str], whole: "Whole") -> bool:
    """Most rows must be, and unless the rest are very few, most distinct cells too, as 1Story among SLvl is not."""
    cells, counts = np.unique(sample, return_counts=True)
    read = np.isfinite(numbers.amounts(cells.tolist(), whole.spelling))
    share = counts[read].sum() / len(sample)
    return bool(share >= _NEARLY_ALL or (share >= _MOST and read.mean() > 2 / 3))


def _are_dates(sample: list[str], whole: "Whole") -> bool:
    dated = [cell for cell in sample if dates.DATE.fullmatch(cell)]
    return len(dated) >= _MOST * len(sample) and np.isfinite(dates.parse(dated, whole.spelling)[0]).mean() >= _MOST


def _of_numbers(whole: "Whole", heading: str) -> str:
    """Whole numbers may be codes, counters or dates such as 20241231. Lines of code are a count."""
    values = whole.amounts
    if not len(known := values[~np.isnan(values)]):
        return "empty"
    least, most = known.min(), known.max()
    if heading.endswith(" of code") or least < 0 or most > 1e20 or (known != np.floor(known)).any():
        return "number"
    if _ROW_NAME.fullmatch(heading) or _ID.fullmatch(heading):
        return _of_labels(whole, heading)
    if least >= 1000 and (_CONTACT.fullmatch(heading) or _CODE.fullmatch(heading) or _are_long_codes(least, most)):
        return _of_labels(whole, heading)
    if most > 1 and (heading.endswith("code") or (most >= 1000 and _CONTACT.fullmatch(heading))):
        return _of_labels(whole, heading)
    if 19_000_101 <= least < most < 21_000_000 and _are_dates(whole.filled[0][:1000], whole):
        return "date"
    may_count = len(known) == len(values) and not pa.types.is_floating(whole.column.head.type)
    return "id" if may_count and _counts_rows(known, heading) else "number"


def _are_long_codes(least: float, most: float) -> bool:
    """Few amounts have twelve digits or more and are all of one length, but times since 1970 in milliseconds do."""
    length = len(str(int(least)))
    is_time = length % 3 == 1 and most < 2.2 * 10 ** (length - 1)
    return length >= 12 and length == len(str(int(most))) and least < most and not is_time


def _counts_rows(values: Floats, heading: str) -> bool:
    """Whether whole numbers are 1, 2, 3 … in any order, or rise by one from any start but a year."""
    if _COUNTER.fullmatch(heading):
        return len(np.unique(values)) == len(values)
    if len(values) < _FEWEST_ROWS or np.ptp(values) != len(values) - 1:
        return False
    in_order = (np.diff(values) == 1).all() and not 1500 < values[0] < values[-1] < 2200
    return bool(in_order or (values.min() <= 1 and "rank" not in heading and len(np.unique(values)) == len(values)))


def _of_labels(whole: "Whole", heading: str) -> str:
    """Ids name one row each, categories are picked from a list, and text is typed, and so may be mistyped."""
    cells, counts = whole.filled
    sample, repeats = cells[:: len(cells) // 1000 + 1], counts.mean()
    length = np.mean([cell.count(" ") + 1 for cell in sample])
    is_contact = _CONTACT.fullmatch(heading) or any(map(_DIALLED.fullmatch, sample))
    if length == 1 and _ROW_NAME.fullmatch(heading):
        return "id"
    if length == 1 and not is_contact and (_ID.fullmatch(heading) or all(map(_SERIAL.fullmatch, sample))):
        return "id" if repeats < 1.1 and (counts.sum() >= _FEWEST_ROWS or _ID.fullmatch(heading)) else "category"
    are_words = np.mean([sum(map(str.isalpha, cell)) for cell in sample]) >= 4 and not is_contact
    if len(cells) <= 50:
        is_typed = (repeats < 2 and length >= 1.5) or (are_words and len(cells) > 20 and repeats < 4)
    elif are_words:  # the share of rows whose cell is seen once is the chance that the next is new (Good and Turing)
        is_typed = repeats < 10 or length > 3 or (counts == 1).sum() > 0.02 * counts.sum()
    else:
        is_typed = repeats < 5
    return "text" if is_typed else "category"

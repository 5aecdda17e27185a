"""Placing a constraint's error at a line of the user's file.

This is the one place where the text of an error is read. Released plugins say which hint is at fault only in words, as
in "times[3] is missing" and "row 7", and were promised that the command line would name the line and the item.
"""

import re
from bisect import bisect_left
from collections.abc import Callable

from sidemetric._data.table.source import SourceTable
from sidemetric._support.errors import InputError

_ENTRY = re.compile(r"\b([a-z_]+)\[\d+\]")
_ENTRY_WORDS = {
    **dict.fromkeys(["rows", "pairs", "similar", "dissimilar"], "this line"),
    **dict.fromkeys(["weights", "similar_weights", "dissimilar_weights"], "the weight"),
    "values": "the value",
    "positions": "the position",
}


def placed(
    error: InputError, kind: str, label: str, table: SourceTable, read: Callable[[SourceTable], object]
) -> InputError:
    """The error that `read` raised on a table, at its line if it is about one hint, and otherwise under `label`."""
    names = table.names

    def item(found: re.Match[str]) -> str:
        if (row := int(found[1])) >= names.count:
            return found[0]
        return f"row {names.name(row)}" if names.ids is None else f"item {names.name(row)!r}"

    def same_fault(count: int) -> bool:
        try:
            read(table.first_rows(count))
        except InputError as other:
            return str(other) == str(error)
        return False

    message = re.sub(r"\brow (\d+)", item, str(error).removeprefix(f"{kind}: "))
    if not _ENTRY.search(message):
        return InputError(f"{label}: {re.sub('^y has', 'the column has', message)}")
    # Only the plugin can relate entries to lines, so the shortest start of the table that fails says where.
    row = bisect_left(range(1, len(table)), True, key=same_fault)
    return table.error(row, _ENTRY.sub(lambda found: _ENTRY_WORDS.get(found[1], found[1]), message))

"""Reading a table of pairs: which columns name the items, and whether each pair is similar."""

import re
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

import sidemetric as sm
from sidemetric_plugins.constraints._columns import PAIR, WEIGHT, plain, warn

_VERDICT_WORDS = "same|similar|different|dissimilar|verdict|match|duplicate|relation|label|answer"
_VERDICT = f"{_VERDICT_WORDS}|y"
# Headings of the second item's column, such as "Same as" and "Different from".
_PARTNER = re.compile(r"(same|similar|differ|distinct|match|duplicate)\w*[ _-]?(as|to|of|from|than|with)\W*$")
_UNLIKE_PARTNER = re.compile(
    r"(is )?(different|differs|dissimilar|distinct|unlike|not (the |an? )?(same|similar|like|match|duplicate))"
    r"( (as|to|of|from|than|with))?\W*"
)

_STATED = {
    **dict.fromkeys(["same", "similar", "alike", "match", "duplicate", "must-link"], True),
    **dict.fromkeys(["different", "dissimilar", "diff", "unlike", "no match", "non-match", "cannot-link"], False),
}
_ANSWERED = {
    **dict.fromkeys(["yes", "y", "true", "t", "1", "+1"], True),
    **dict.fromkeys(["no", "n", "false", "f", "0", "-1"], False),
}


def read_pairs(table: sm.Table) -> tuple[sm.Table, NDArray[np.intp], NDArray[np.bool_]]:
    """The table under the usual headings, its (m, 2) pairs, and whether each is similar."""
    names = _wanted(table)
    view = table.select(*names, optional=[WEIGHT])
    remarks = "same" in view and _holds_remarks(view)
    if remarks:
        warn(f"{table.source}: column {view.heading('same')!r} holds no verdicts, so it is ignored")
        # Selecting afresh keeps that column from being reported as read.
        view = table.select(*names, optional=[WEIGHT])
    pairs = view.rows("a", "b")
    return view, pairs, _verdicts(view) if "same" in view and not remarks else np.full(len(view), _all_alike(view))


def _wanted(table: sm.Table) -> list[str]:
    """The names to select. In "Penguin, Same as, Notes" the second column names items, despite its heading."""
    columns = [name for name in table.columns if name.casefold() != "weight"]
    if len(columns) < 3:
        return [*PAIR]
    first, second, *rest = columns
    if not re.search(_VERDICT_WORDS, second.casefold()) and not _PARTNER.search(second.casefold()):
        return [*PAIR, _VERDICT]
    words = _words(table, second)
    many_names = sum(not re.fullmatch(r"[\d.,-]+", word) for word in words) > 5
    if not words - {*_STATED, *_ANSWERED} or not (many_names or _PARTNER.search(second.casefold())):
        return [*PAIR, _VERDICT]
    names = [f"a|{first}", f"b|{second}"]
    for name in rest:
        if re.search(_VERDICT_WORDS, name.casefold()):
            return [*names, f"same|{name}"]
    for name in rest:
        if name.casefold() != "weights" and _words(table, name) & {*_STATED, *_ANSWERED}:
            raise sm.InputError(f"{table.source}: column {name!r} may hold verdicts; head it same, or remove it")
    return names


def _words(table: sm.Table, column: str) -> set[str]:
    return {plain(cell) for cell in set(table.text(column, blank=True))} - {""}


def _holds_remarks(table: sm.Table) -> bool:
    """Whether the column that fell to the verdicts has many values, and nothing in it or its heading suggests them."""
    words = {plain(cell) for cell in set(table.text("same", blank=True))}
    known = any(word in _STATED or word in _ANSWERED or re.fullmatch(r"[\d.,-]+", word) for word in words)
    return len(words) > 3 and not known and not re.search(_VERDICT_WORDS, table.heading("same").casefold())


def _all_alike(table: sm.Table) -> bool:
    """Without verdicts the pairs are similar, unless a heading such as "Different from" says otherwise."""
    if _says_unlike(table):
        return False
    if re.search(r"diff|dissim|cannot", PurePath(table.source).name.casefold()) or "same" in table:
        warn(f"{table.source} has no verdicts, so its pairs are taken to be similar; if not, add a column of them")
    return True


def _says_unlike(table: sm.Table) -> bool:
    return any(_UNLIKE_PARTNER.fullmatch(table.heading(side).casefold().replace("_", " ")) for side in "ab")


def _verdicts(table: sm.Table) -> NDArray[np.bool_]:
    cells, heading = table.text("same", blank=True), table.heading("same").casefold()
    if re.search(r"dist(ance)?(\b|_)", heading):
        raise table.error(0, "these are distances, where 0 is alike; use -c distances=FILE, or head the column same")
    words = {cell: plain(cell) for cell in set(cells)}
    if _says_unlike(table) and not re.search("same|simil|diff", heading) and _ANSWERED.keys() & words.values():
        raise table.error(0, "yes could mean same or different here; head this column same, or different", "same")
    # Under the heading "different", yes means dissimilar.
    negated = bool(
        re.search(r"diff|dissim|distinct|(\b|_)(not?|non|cannot)(\b|_)|mismatch", heading)
    ) and not re.search(r"same.+diff|sim.+dissim", heading)
    meaning = _STATED | {word: answer != negated for word, answer in _ANSWERED.items()}
    for row, cell in enumerate(cells):
        if words[cell] not in meaning:
            fault = f"{cell!r} is not a verdict" if cell else "the verdict is empty"
            cure = "use same/different, similar/dissimilar, yes/no, true/false, 1/0 or 1/-1"
            if meaning.keys().isdisjoint(words.values()):
                cure += ", or remove the column if every pair is similar"
            raise table.error(row, f"{fault}; {cure}", "same")
    if {"0", "-1"} <= set(words.values()):
        row = next(row for row, cell in enumerate(cells) if words[cell] == "0")
        raise table.error(row, "beside -1, a 0 could mean different or unknown; change it, or remove the line", "same")
    return np.array([meaning[words[cell]] for cell in cells], dtype=bool)

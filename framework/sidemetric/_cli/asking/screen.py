"""Two rows side by side, with their differences marked."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.table import Column, Table
from rich.text import Text

from sidemetric._cli.console import printable
from sidemetric._support.wording import abridged

#: A column's name, and its cell in each of the two rows.
Line = tuple[str, str, str]

_KEYS = "[s] same  [d] different  [k] skip  [u] undo  [q] quit"
_FEW_KEYS = "s:same d:diff k:skip u:undo q:quit"
_CHANGED = "bold reverse"
_NARROW, _LONGEST_CELL = 50, 2_000


def frame(terminal: Console, names: Sequence[str], lines: Sequence[Line], notes: Sequence[str], page: int) -> Segments:
    """A screenful: the rows, then the notes and the keys. Rows too long for it come in pages, differences first."""
    width, height = terminal.size

    def rendered(*parts: RenderableType) -> list[list[Segment]]:
        return terminal.render_lines(Group(*parts), terminal.options.update(height=None), pad=False)

    keys = rendered(Text(_KEYS if width >= len(_KEYS) else _FEW_KEYS, "bold"))
    # In a low window the rows matter more than the notes.
    foot = [[], *rendered(*map(_plain, notes))][: max(0, (height - len(keys)) // 3)] + keys
    body, room = rendered(_table(names, lines, width)), max(1, height - len(foot))
    if len(body) > room:
        body = rendered(_table(names, sorted(lines, key=lambda line: line[1] == line[2]), width))
        room = max(1, room - 1)
        page %= (pages := -(-len(body) // room))
        more = Text(f"[space] more, {page + 1}/{pages}", "bold", no_wrap=True)
        body = body[page * room : (page + 1) * room] + rendered(more)
    # The terminal is raw while it waits for a key, and then a line feed alone does not return to the margin.
    return Segments([each for line in body + foot for each in (*line, Segment("\r\n"))][:-1])


def _plain(text: str, style: str = "") -> Text:
    return Text(printable(" ".join(abridged(text, _LONGEST_CELL).split())), style, overflow="fold")


def _table(names: Sequence[str], lines: Sequence[Line], width: int) -> RenderableType:
    heads = [_plain(name, "bold") for name in names]
    rows = [("*" if first != second else " ", _plain(name), *_marked(first, second)) for name, first, second in lines]
    if width < _NARROW:
        stacked = Table.grid(Column(width=2), Column(overflow="fold"))
        for mark, name, first, second in rows:
            cells = (Padding.indent(cell, 2) for cell in [first, second][: 1 + (mark == "*")])
            stacked.add_row(mark, Group(name, *cells))
        return Group(Text(" | ", overflow="fold").join(heads), stacked)
    table = Table(box=None, pad_edge=False, expand=True)
    table.add_column(width=1)
    table.add_column(width=min(width // 4, max(row[1].cell_len for row in rows)), overflow="fold")
    for head in heads:
        table.add_column(head, ratio=1, overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def _marked(first: str, second: str) -> tuple[Text, Text]:
    """Both cells, with the words that the other lacks picked out."""
    texts = [_plain(cell or "(empty)", "dim" * (first == second)) for cell in (first, second)]
    words = [list(re.finditer(r"\S+", text.plain)) for text in texts]
    matcher = SequenceMatcher(None, texts[0].plain.split(), texts[1].plain.split(), autojunk=False)
    for tag, *ends in matcher.get_opcodes():
        for text, own, (start, stop) in zip(texts, words, (ends[:2], ends[2:]), strict=True):
            if tag != "equal" and stop > start:
                text.stylize(_CHANGED, own[start].start(), own[stop - 1].end())
    return texts[0], texts[1]

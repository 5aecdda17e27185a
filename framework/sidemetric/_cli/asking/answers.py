"""The file of answers. It is replaced whole after each one, so it is never half written.

Several runs may share it: each takes a lock, reads what the others have saved, and only then writes.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

from sidemetric._data.files.read import read_sheet
from sidemetric._data.files.sheet import Reading
from sidemetric._data.files.write import write_table
from sidemetric._data.table.item_names import ItemNames
from sidemetric._data.table.source import SourceTable
from sidemetric._support.errors import InputError, listed
from sidemetric._tasks.match.questions import Answer

_WORDS = ["different", "same"]
# A lock is held for milliseconds, so one this old was left by a run that was killed.
_STALE_SECONDS = 10


class AnswerFile:
    """The `answers` in a file that ``-c pairs=FILE`` reads. There is no file until there is an answer."""

    def __init__(self, path: str, names: ItemNames) -> None:
        self.path, self._names = path, names
        # Where a and b are ids, that header would be read as an answer about them.
        stem = "item_" * any(names.position(letter) >= 0 for letter in "ab")
        self._headings = [f"{stem}a", f"{stem}b", "same"]
        self.answers: list[Answer] = []
        self._content = b""
        self._read()
        # What this run may take back: not the answers that another gives meanwhile.
        self._own = list(self.answers)

    def add(self, answer: Answer) -> None:
        """Save one more."""
        with self._locked():
            self._write([*self.answers, answer])
        self._own.append(answer)

    def pop(self) -> Answer | None:
        """Take back the last one, if there is any."""
        with self._locked():
            while self._own:
                if (answer := self._own.pop()) in self.answers:
                    place = len(self.answers) - 1 - self.answers[::-1].index(answer)
                    self._write(self.answers[:place] + self.answers[place + 1 :])
                    return answer
        return None

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Only one process can make a folder, on every system and on shared drives."""
        lock = Path(os.path.realpath(self.path) + ".lock")
        while True:
            with suppress(FileExistsError):
                lock.mkdir()
                break
            time.sleep(0.01)
            with suppress(FileNotFoundError):
                if abs(time.time() - lock.stat().st_mtime) > _STALE_SECONDS:
                    lock.rmdir()
        try:
            self._read()
            yield
        finally:
            with suppress(FileNotFoundError):
                lock.rmdir()

    def _bytes(self) -> bytes:
        return Path(self.path).read_bytes() if os.path.isfile(self.path) else b""

    def _read(self) -> None:
        """Take in what another run, or an editor, has done to the file."""
        if (content := self._bytes()) != self._content:
            is_empty = content.replace(b"\t", b",").strip() in (b"", ",".join(self._headings).encode())
            self.answers, self._content = [] if is_empty else self._parsed(), content

    def _parsed(self) -> list[Answer]:
        sheet, cure = read_sheet(self.path, Reading(header_line=1)), "choose another name; fit can read both files"
        if list(sheet.columns) != self._headings or sheet.unit != "line":
            raise InputError(
                f"{self.path} has the columns {listed(sheet.columns)}, and ask adds only to "
                f"{listed(self._headings)}; {cure}"
            )
        table = SourceTable(sheet.columns, self._names, sheet.source, sheet.lines, unit=sheet.unit)
        pairs, words, cells = table.rows(0, 1).tolist(), table.text("same"), table.text(0, blank=True)
        table.refuse_doubtful_numbers()
        for row, ((first, second), word) in enumerate(zip(pairs, words, strict=True)):
            if word.casefold() not in _WORDS:
                raise table.error(row, f"{word!r} is neither same nor different; correct it, or {cure}", "same")
            if self._names.ids is None and (cell := cells[row]) != self._names.name(first):
                raise table.error(row, f"ask does not write a row number as {cell!r}; if it is an id, pass --id", 0)
            if first == second:
                raise table.error(row, "the line names one item twice; remove it")
        return [
            Answer(first, second, word.casefold() == "same") for (first, second), word in zip(pairs, words, strict=True)
        ]

    def _write(self, answers: list[Answer]) -> None:
        if answers:
            cells = [(self._names.name(a), self._names.name(b), _WORDS[same]) for a, b, same in answers]
            write_table(self.path, [pd.DataFrame(cells, columns=self._headings)], len(answers))
        else:
            os.remove(os.path.realpath(self.path))
        self.answers, self._content = answers, self._bytes()

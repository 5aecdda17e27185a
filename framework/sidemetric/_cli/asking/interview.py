"""The loop of ``ask``: show a pair, take a key, and now and then learn in the background."""

import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
import pandas as pd
import rich.console
import typer
from rich.control import Control

import sidemetric as sm
from sidemetric._cli.asking.answers import AnswerFile
from sidemetric._cli.asking.screen import frame
from sidemetric._cli.records import RecordFiles
from sidemetric._data.typed.cells import as_text
from sidemetric._support.errors import SidemetricError, SidemetricWarning, counted
from sidemetric._support.types import Ints, Progress
from sidemetric._tasks.match.matches import result_of, table_of
from sidemetric._tasks.match.questions import Answer, Trend, least_sure, next_pair

_VERDICTS = {"s": True, "y": True, "d": False, "n": False}
# It learns again after this many answers, or after a tenth more of them. A trend is over the latest third, or more.
_EVERY, _FEWEST_LATEST = 10, 20


class Interview:
    """Asks about the rows of some files. `progress` is that of the first match, before any question."""

    def __init__(self, records: RecordFiles, file: AnswerFile, seed: int, progress: Progress) -> None:
        self._records, self._file, self._rng = records, file, np.random.default_rng([seed, len(file.answers)])
        self._terminal = rich.console.Console(stderr=True, force_terminal=True)
        # Each skipped pair, after the number of answers that there were then.
        self._skipped: list[tuple[int, tuple[int, int]]] = []
        self._page, self._last, self._learned_from, self._status = 0, "", len(file.answers), ""
        self._over, self._drawing = threading.Event(), threading.RLock()
        # The entities that were found after each number of answers.
        self._history: dict[int, Ints] = {}
        with warnings.catch_warnings(action="ignore", category=SidemetricWarning):
            matches = self._match(file.answers, progress)
        hidden = [name for name, why in matches.report.left_out.items() if why in ("excluded", "ignored")]
        self._table = table_of(result_of(matches)).drop(columns=hidden, errors="ignore")
        self.trend: Trend | None = None
        #: The pair in question; None once every pair has come up.
        self.pair = self._next()

    @property
    def skipped(self) -> int:
        return len(self._skipped)

    def run(self) -> None:
        """Until the user quits, or no pair is left."""
        with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(1) as pool, self._on_screen():
            learning: Future[None] | None = None
            while self.pair is not None:
                if learning is not None and learning.done():
                    learning.result()  # which raises a fault of the other thread here
                    learning = None
                learning = learning or pool.submit(self._catch_up)
                self._draw()
                try:
                    key = typer.getchar().lower()
                except EOFError:
                    return
                if key in ("q", ""):
                    return
                with self._drawing:
                    self._take(key, self.pair)

    def _take(self, key: str, pair: tuple[int, int]) -> None:
        answers, self._page = self._file.answers, self._page + 1 if key == " " else 0
        if key in _VERDICTS:
            self._file.add(Answer(*pair, _VERDICTS[key]))
            self._last, self.pair = f"Saved as {'same' if _VERDICTS[key] else 'different'}.", self._next()
        elif key == "k":
            self._skipped.append((len(answers), pair))
            self._last, self.pair = "Skipped.", self._next()
        elif key == "u" and self._skipped and self._skipped[-1][0] >= len(answers):
            self._last, self.pair = "Took back the skip.", self._skipped.pop()[1]
        elif key == "u" and (answer := self._file.pop()) is not None:
            self._last, self.pair = f"Took back {'same' if answer.same else 'different'}.", answer[:2]
        elif key == "u":
            self._last = "Nothing to undo."

    def _next(self) -> tuple[int, int] | None:
        skipped = [pair for _, pair in self._skipped]
        return next_pair(self._best, self._file.answers, skipped, list(map(len, self._records.tables)), self._rng)

    def _check(self, *_: object) -> None:
        if self._over.is_set():
            raise CancelledError

    def _match(self, answers: list[Answer], progress: Progress) -> sm.Matches:
        same, different = ([each[:2] for each in answers if each.same == verdict] for verdict in (True, False))
        hints = [sm.constraint("pairs", same, different)] if answers else []
        matches = sm.match(*self._records.tables, hints=hints, progress=progress, **self._records.options)
        scored = result_of(matches).scored
        self._best, self._history[len(answers)] = scored.pairs[least_sure(scored, matches.entities)], matches.entities
        return matches

    def _catch_up(self) -> None:
        while abs(len(answers := self._file.answers) - self._learned_from) >= max(_EVERY, self._learned_from // 10):
            self._learned_from = len(answers)
            self._learn(answers)

    def _learn(self, answers: list[Answer]) -> None:
        try:
            entities = self._match(answers, self._check).entities
            most = len(answers) - max(_FEWEST_LATEST, len(answers) // 3)
            if earlier := [count for count in self._history if count <= most]:
                self.trend = Trend.between(self._history[max(earlier)], entities, answers, len(answers) - max(earlier))
                self._status = str(self.trend)
                self._draw()
        except SidemetricError as error:
            self._status = f"Could not learn from the answers so far: {error}"
            self._draw()

    def _draw(self, *_: object) -> None:
        with self._drawing:
            if self._over.is_set() or self.pair is None:
                return
            answers, rows = self._file.answers, self._table.iloc[list(self.pair)]
            names = [f"{rows.index.name or 'id'} {label}" for label in rows.index]
            lines = [(name, _text(own.iloc[0]), _text(own.iloc[1])) for name, own in rows.items()]
            same = sum(each.same for each in answers)
            tally = f"{counted(len(answers), 'answer')}: {same:,} same, {len(answers) - same:,} different. {self._last}"
            status = self._status or f"After {_FEWEST_LATEST} answers it will say whether they are helping."
            with self._terminal:  # which writes it all at once
                self._terminal.control(Control.home(), Control.clear())
                self._terminal.print(
                    frame(self._terminal, names, lines, [tally, status], self._page), end="", crop=False
                )

    @contextmanager
    def _on_screen(self) -> Iterator[None]:
        """The terminal's second screen, which is left again however the loop ends."""
        handlers: dict[str, Any] = {"SIGTERM": lambda number, _: sys.exit(128 + number), "SIGWINCH": self._draw}
        with ExitStack() as stack:
            for name in handlers.keys() & vars(signal):
                stack.callback(signal.signal, vars(signal)[name], signal.signal(vars(signal)[name], handlers[name]))
            self._terminal.set_alt_screen(True)
            try:
                yield
            finally:
                with self._drawing, suppress(OSError):
                    self._over.set()
                    self._terminal.set_alt_screen(False)


def _text(cell: Any) -> str:
    return "" if pd.isna(cell) is True else as_text(cell)

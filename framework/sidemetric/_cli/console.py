"""What the user sees: data on standard output; messages, warnings and progress on standard error."""

import io
import json
import os
import re
import shlex
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import typer

from sidemetric._data.files.plain import as_json
from sidemetric._support.errors import FallbackWarning, InputError, SidemetricError, SidemetricWarning
from sidemetric._support.wording import as_flags

FAILED, BAD_INPUT, UNVERIFIED, INTERRUPTED, PIPE_CLOSED = 1, 2, 3, 130, 141

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Text with terminal control codes spelt out, so that an id cannot recolour or rewrite the screen."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def command_line(words: Iterable[str]) -> str:
    """The words quoted for this system's shell. cmd.exe knows only double quotes, which PowerShell takes too."""
    if sys.platform != "win32":
        return shlex.join(words)
    # Backslashes before a quote are doubled, or they would escape it.
    escaped = ((word, re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", word)) for word in words)
    return " ".join(word if re.fullmatch(r"[\w./\\:=-]+", word) else f'"{inner}"' for word, inner in escaped)


@dataclass
class Console:
    """A command's output, under --json and --quiet."""

    json: bool
    quiet: bool

    def __post_init__(self) -> None:
        self.warnings: list[str] = []
        #: The warnings for a page's reader, whose headline already says if nothing was learned.
        self.notes: list[str] = []
        #: From a warning to its text.
        self.word: Callable[[Any], str] = str
        self._bar: Any = None
        self._held: list[str] | None = None

    def say(self, message: str) -> None:
        """A message that --quiet hides."""
        if self._held is not None:
            self._held.append(message)
        elif not self.quiet:
            self._print(message)

    @contextmanager
    def leading(self) -> Iterator[list[tuple[str, str]]]:
        """Hold messages back, so that the facts that are put in the list come first. An error gets them as context."""
        facts, held = list[tuple[str, str]](), list[str]()
        self._held = held
        try:
            yield facts
        finally:
            self._held = None
            for label, text in facts:
                self.fact(label, text)
            for message in held:
                self.say(message)

    def fact(self, label: str, text: str) -> None:
        """A message under a label, in a column of its own. An empty one is left out."""
        if text:
            self.say(f"{label:<10}" + text.replace("\n", "\n" + " " * 10))

    def show(self, text: str, data: dict[str, Any]) -> None:
        """A command's result: `data` with --json, and otherwise `text`."""
        self.end_progress()
        if self.json:
            print(json.dumps(as_json({**data, "warnings": self.warnings}), indent=2))
        elif text:
            print(printable(text))

    def progress(self, stage: str, done: int, total: int | None) -> None:
        """The progress callback. The bar is shown only in a terminal, and leaves nothing behind."""
        if self.quiet or not sys.stderr.isatty():
            return
        if self._bar is None:
            import rich.console
            import rich.progress as bars

            columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TimeElapsedColumn()
            screen = rich.console.Console(stderr=True)
            self._bar = bars.Progress(
                *columns, console=screen, transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._bar.start()
        if [task.description for task in self._bar.tasks] != [stage]:
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._bar.add_task(stage, total=None)
        # A stage of one step has no fraction to show, so its bar pulses.
        self._bar.update(self._bar.task_ids[0], completed=done, total=total if total != 1 else None)

    def end_progress(self) -> None:
        """Clear the bar, before anything else is printed."""
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Turn warnings into lines of text, and errors into a line and an exit code."""
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings(), as_flags():
                warnings.simplefilter("always", SidemetricWarning)
                warnings.showwarning = self._warn
                yield
            sys.stdout.flush()
        except typer.Exit:
            raise
        except KeyboardInterrupt:
            self._print("interrupted")
            raise typer.Exit(INTERRUPTED) from None
        except BrokenPipeError:
            # The reader, such as head, has seen enough. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(PIPE_CLOSED) from None
        except Exception as error:
            if os.environ.get("SIDEMETRIC_DEBUG"):
                raise
            self._print(f"error: {_explained(error)}")
            raise typer.Exit(BAD_INPUT if isinstance(error, InputError) else FAILED) from None
        finally:
            self.end_progress()

    def _warn(self, message: Warning | str, *_: Any, **__: Any) -> None:
        if (text := self.word(message)) not in self.warnings:
            self.warnings.append(text)
            self.notes += [text] * (not isinstance(message, FallbackWarning))
            self._print(f"warning: {text}")

    def _print(self, message: str) -> None:
        self.end_progress()
        print(printable(message), file=sys.stderr)


def _explained(error: Exception) -> str:
    if isinstance(error, SidemetricError):
        return str(error)
    if isinstance(error, OSError):
        return ": ".join(filter(None, [error.strerror, error.filename and repr(error.filename)])) or str(error)
    if isinstance(error, MemoryError):
        return "out of memory; use fewer rows or columns, or give the items as .npy or Parquet"
    return f"a fault in sidemetric or a plugin, {type(error).__name__}: {error}; set SIDEMETRIC_DEBUG=1 to see where"

"""Where a command's table goes."""

import sys
from collections.abc import Iterable, Iterator, Sequence

from sidemetric._cli.console import Console, printable
from sidemetric._data.files.read import STANDARD
from sidemetric._data.files.write import Rows, check_output, format_of, write_table
from sidemetric._support.errors import counted


def checked_format(output: str, inputs: Sequence[str], console: Console) -> str:
    """The output's format, once it is known that it can be written and replaces no input."""
    check_output(output, inputs)
    return "json" if output == STANDARD and console.json else format_of(output)


def write_result(output: str, form: str, blocks: Iterable[Rows], most: int, holding: str, console: Console) -> None:
    """Write a table of at most `most` rows, and say so."""
    written, columns = 0, []

    def watched() -> Iterator[Rows]:
        nonlocal written, columns
        for block in blocks:
            written, columns = written + len(next(iter(block.values()))), list(block)
            yield for_a_screen(block, output, console)

    write_table(output, watched(), most, form)
    if output != STANDARD:
        console.say(f"Saved {output}: {counted(written, 'row')}, {holding}")
        console.show("", {"output": output, "rows": written, "columns": columns})


def for_a_screen(block: Rows, output: str, console: Console) -> Rows:
    """The rows with their control codes spelt out, if they go to a terminal."""
    if output != STANDARD or not sys.stdout.isatty():
        return block
    console.end_progress()
    return {printable(name): _printable(values) for name, values in block.items()}


def _printable(values: object) -> object:
    if not hasattr(values, "to_pylist"):
        return values
    return [printable(cell) if isinstance(cell, str) else cell for cell in values.to_pylist()]

"""A table as read from a file of any format, and the settings that settle an ambiguous one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from sidemetric._data.table.headings import find_heading
from sidemetric._data.typed.column import Column
from sidemetric._support.errors import InputError, did_you_mean, listed
from sidemetric._support.types import Ints
from sidemetric._support.wording import option


@dataclass(frozen=True)
class Reading:
    """What the user has said about a file, and what is known of its content."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    #: The line of the headings; 0 if there are none.
    header_line: int | None = None
    #: Headings that the user has named, which show where the header is.
    expected: Sequence[str] = ()
    #: For a file of hints: whether a cell names an item.
    is_item: Callable[[str], bool] | None = None

    def __post_init__(self) -> None:
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"{option('delimiter')} is {self.delimiter!r}; give one character")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal is {self.decimal!r}; give '.' or ','")


@dataclass
class Sheet:
    """Named columns of equal length. A first column named "" is an index that had no heading."""

    source: str
    columns: dict[str, Column]
    #: The line of the file that each row is on, or its row number in a file that has no lines.
    lines: Sequence[int] | Ints
    header: bool = True
    #: "line" or "row".
    unit: str = "line"
    #: What the reader skipped or assumed, for the user to see.
    notes: list[str] = field(default_factory=list)
    #: The first columns as one array, where the file holds them so; it may be memory-mapped.
    matrix: Any = None
    #: The Arrow data set of a Parquet file or folder, which can be read in blocks.
    dataset: Any = None
    #: The columns that hold the index of a saved DataFrame.
    index: Sequence[str] = ()
    #: Where the relative paths of pictures start from.
    folder: str = ""
    #: A column that names the rows, unless the user names them otherwise, and that is a feature all the same.
    key: str | None = None

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def typed(self) -> bool:
        """Whether the format stores each column's type, so that text is exactly what it says."""
        return self.unit == "row"

    @property
    def aside(self) -> dict[str, str]:
        """The columns that the file itself shows to be no features, and why."""
        beside = [] if self.matrix is None else list(self.columns)[self.matrix.shape[1] :]
        return dict.fromkeys(self.index, "a stored index") | dict.fromkeys(beside, "stored beside the matrix")

    def heading(self, name: str) -> str | None:
        """The heading that the user means by `name`, if any. An index with no heading answers to "column1"."""
        heading = name if name in self.columns else find_heading(name, self.columns)
        return "" if heading is None and name == "column1" and "" in self.columns else heading

    def __getitem__(self, heading: str) -> Column:
        return self.columns[heading]

    def find(self, name: str, flag: str) -> str:
        """The heading that the user means by `name`, which was given to `flag`."""
        if (heading := self.heading(name)) is None:
            raise InputError(
                f"{flag}: {self.source} has no column {name!r}{did_you_mean(name, self.columns)}; "
                f"its columns are {listed(filter(None, self.columns), 12)}"
            )
        return heading

    def expand(self, names: Sequence[str] | None, flag: str) -> list[str]:
        """As `find`, for names that may each be several with commas between, or a pattern such as px_*."""
        headings: list[str] = []
        for name in names or ():
            for part in [name] if self.heading(name) is not None else filter(None, map(str.strip, name.split(","))):
                pattern = part.casefold() if "*" in part and self.heading(part) is None else None
                matches = [each for each in self.columns if fnmatchcase(each.casefold(), pattern)] if pattern else []
                headings += matches or [self.find(part, flag)]
        return list(dict.fromkeys(headings))

    def error(self, row: int, heading: str, message: str) -> InputError:
        """An error about one cell."""
        return InputError(f"{self.source}, {self.unit} {self.lines[row]}, column {heading!r}: {message}")


def numbered(count: int) -> list[str]:
    """Names for columns that have no headings."""
    return [f"column{number}" for number in range(1, count + 1)]


def unique_headings(cells: Sequence[str], source: str) -> list[str]:
    """The headings of a header row. Blank ones are named by position, but for a first, which is an index."""
    headings = [" ".join(cell.split()) or name for cell, name in zip(cells, numbered(len(cells)), strict=True)]
    if len(cells) > 1 and cells[0] in ("", "Unnamed: 0"):
        headings[0] = ""
    seen: dict[str, int] = {}
    for position, heading in enumerate(headings, 1):
        if seen.setdefault(heading, position) != position:
            raise InputError(f"{source}: columns {seen[heading]} and {position} are both named {heading!r}; rename one")
    return headings

"""The flags that several commands share. A command is a dataclass that inherits the groups that it takes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from sidemetric._cli.console import Console

Missing = StrEnum("Missing", ["error", "drop", "mean"])
Decimal = StrEnum("Decimal", ["point", "comma"])
Structure = StrEnum("Structure", ["full", "columns"])
Scale = StrEnum("Scale", ["auto", "standard", "none"])

ItemsPath = Annotated[
    str,
    Argument(
        metavar="ITEMS", help="One row for each item: CSV, TSV, xlsx, Parquet, .npy or .npz; - is standard input."
    ),
]
ModelPath = Annotated[str, Argument(metavar="MODEL", help="A model file from `fit`.")]
OutputPath = Annotated[
    str,
    Option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .xlsx, .parquet, .npy or .json file."),
]
Keep = Annotated[list[str] | None, Option("--keep", metavar="A,B", help="Columns of ITEMS to copy to the output.")]
QueryPath = Annotated[str | None, Option(metavar="FILE", help="Answer for this file's items instead.")]
ROWS = "ID,ID or a file of ids, or COLUMN=A,B for the rows with those values."


@dataclass(frozen=True)
class Command(ABC):
    """The flags that every command has."""

    json: Annotated[bool, Option("--json", help="Print the result as JSON on standard output.")] = False
    quiet: Annotated[bool, Option("--quiet", "-q", help="Print only data, warnings and errors.")] = False

    @abstractmethod
    def run(self, console: Console) -> None:
        """Do the command's work."""


@dataclass(frozen=True)
class FileFlags:
    """How to read the items."""

    id: Annotated[
        str | None,
        Option(
            "--id",
            metavar="COLUMN",
            help="The column that names the items. Without it they go by row number, from 0; a model remembers it.",
        ),
    ] = None
    first_row: Annotated[
        int | None, Option("--first-row", min=0, max=1, metavar="0|1", help="Without --id, the first item's number.")
    ] = None
    missing: Annotated[
        Missing | None, Option(help="Empty cells need no flag. This stops at one, drops its row, or uses the mean.")
    ] = None
    decimal: Annotated[
        Decimal | None, Option(help="The decimal mark, where a column such as 1,500 reads two ways.")
    ] = None
    delimiter: Annotated[
        str | None, Option(metavar="CHAR", help="The separator of cells, or tab; found if not given.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="For text that is not Unicode; cp1252 if not given.")
    ] = None
    header_line: Annotated[
        int | None,
        Option(min=0, metavar="N", help="The line of the headings in ITEMS, or 0 for none; found if not given."),
    ] = None
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Work on this Dask cluster, whose workers can read ITEMS (Parquet or .npy)."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class IndexFlags(FileFlags):
    """The items to search."""

    model: Annotated[str, Argument(metavar="MODEL", help="A model file from `fit`, or an index file with no ITEMS.")]
    items: Annotated[str | None, Argument(metavar="ITEMS", help="One row for each item, as for `fit`.")] = None
    keep: Keep = None


@dataclass(frozen=True, kw_only=True)
class FilterFlags(IndexFlags):
    """Which of them a query may find."""

    same: Annotated[list[str] | None, Option(metavar="A,B", help="Columns that must equal the query's.")] = None
    before: Annotated[
        str | None, Option(metavar="COLUMN", help="A date or number that must be less than the query's.")
    ] = None
    among: Annotated[str | None, Option(metavar="ROWS", help=f"The items that may be found: {ROWS}")] = None

    @property
    def filtering(self) -> list[str]:
        """The columns that the filters compare."""
        return [*(name for names in self.same or () for name in names.split(",")), *filter(None, [self.before])]


@dataclass(frozen=True)
class HintFlags:
    """What is known, and from which columns to learn it."""

    constraint: Annotated[
        list[str] | None,
        Option(
            "--constraint",
            "-c",
            metavar="KIND=SOURCE",
            help="Side information from a file or columns of ITEMS; `sidemetric plugins` lists kinds. Repeatable.",
        ),
    ] = None
    attribute: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:KIND=SOURCE]",
            help="Give an attribute axes of its own; NAME alone is a column of labels. Repeatable.",
        ),
    ] = None
    dims: Annotated[
        list[str] | None,
        Option(metavar="[NAME=]N", help="The number of axes for each attribute, or for one; 1 if not given."),
    ] = None
    weight: Annotated[
        list[str] | None,
        Option(metavar="NAME=W", help="The weight of the side information with this SOURCE or KIND; 1 if not given."),
    ] = None
    loss: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]LOSS",
            help="The loss, such as huber, for the hints with this SOURCE or KIND, or for all that it suits.",
        ),
    ] = None
    unlabeled: Annotated[
        str | None, Option(metavar="VALUE", help="A label or group, such as -1, that means that an item has none.")
    ] = None
    columns: Annotated[
        list[str] | None,
        Option(
            metavar="A,B",
            help="The features; * is a wildcard. If not given, every column that has no other use.",
        ),
    ] = None
    exclude: Annotated[list[str] | None, Option(metavar="A,B", help="Columns that are not features.")] = None


@dataclass(frozen=True)
class LearnFlags:
    """The options of `learn`, and of the solver."""

    formulation: Annotated[
        str,
        Option(
            metavar="NAME[:SETTING=X]", help="The method, such as nonlinear or lmnn; `sidemetric plugins` lists them."
        ),
    ] = "regularized"
    encode: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=KIND",
            help="Override how a column is read, as in zip=category or notes=ignore. Repeatable.",
        ),
    ] = None
    column_weights: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=W", help="A column's weight in the starting distance; 1 if not given. Repeatable."),
    ] = None
    structure: Annotated[Structure, Option(help="columns learns one weight for each column.")] = Structure.full
    prior: Annotated[str | None, Option(metavar="MODEL", help="An earlier model to start from and stay near.")] = None
    shrinkage: Annotated[str, Option(metavar="auto|X", help="How strongly to hold to the starting distance.")] = "auto"
    scale: Annotated[Scale, Option(help="Whether to standardise columns; use none for pixels and embeddings.")] = (
        Scale.auto
    )
    kernel: Annotated[
        str | None, Option(metavar="NAME", help="rbf, exponential, poly, cosine, linear or precomputed.")
    ] = None
    kernel_param: Annotated[
        list[str] | None, Option(metavar="NAME=X", help="gamma, degree, coef0, rank or averaged. Repeatable.")
    ] = None
    n_components: Annotated[int | None, Option(min=1, metavar="N", help="Keep only the first axes.")] = None
    seed: Annotated[int, Option("--random-state", "--seed", min=0, metavar="N", help="Seeds every random draw.")] = 0
    tol: Annotated[float | None, Option(metavar="X", help="The verified gap that counts as optimal.")] = None
    max_iter: Annotated[int | None, Option(min=1, metavar="N", help="The solver's most iterations.")] = None
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="The solver's most time.")] = None
    solver_option: Annotated[
        list[str] | None, Option(metavar="NAME=X", help="Any other option of the solver. Repeatable.")
    ] = None


SolverName = Annotated[
    str, Option("--solver", metavar="NAME", help="`sidemetric plugins` lists them; auto takes the fastest that can.")
]


@dataclass(frozen=True, kw_only=True)
class JobFlags(LearnFlags, FileFlags, HintFlags):
    """The items and the hints that `fit`, `evaluate` and `compare` learn from."""

    items: ItemsPath


@dataclass(frozen=True, kw_only=True)
class RecordFlags(FileFlags):
    """The records that `match` and `ask` compare. With two files, --id may name each one's column, as in id=key."""

    items: Annotated[str, Argument(metavar="LEFT", help="One row for each record, as for `fit`.")]
    right: Annotated[str | None, Argument(metavar="[RIGHT]", help="A second file, to link to the first.")] = None
    columns: Annotated[list[str] | None, Option(metavar="A,B", help="Compare only these columns; * is a wildcard.")] = (
        None
    )
    exclude: Annotated[list[str] | None, Option(metavar="A,B", help="Columns to keep, but not compare.")] = None
    pair: Annotated[
        list[str] | None,
        Option(metavar="A=B", help="A column of LEFT and its partner in RIGHT; first+last=name joins two. Repeatable."),
    ] = None
    encode: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=KIND", help="An encoder that counts beside the spelling, as in title=sentence."),
    ] = None
    one_to_one: Annotated[
        bool | None,
        Option("--one-to-one/--many-to-many", help="Whether neither file has duplicates; found if not given."),
    ] = None

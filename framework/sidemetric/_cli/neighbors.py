"""``sidemetric neighbors``."""

from dataclasses import dataclass
from typing import Annotated

import typer

from sidemetric._cli.console import Console
from sidemetric._cli.flags import Command, FilterFlags, OutputPath, QueryPath


@dataclass(frozen=True, kw_only=True)
class NeighborsCommand(Command, FilterFlags):
    """List each item's nearest items, by the learned distance.

    A model from `fit --calibrate` adds a match probability, which overrates neighbours; for duplicates use `match`.

    \b
    Examples:
      sidemetric neighbors model.npz items.csv -k 3 --keep species --explain
      sidemetric neighbors model.npz homes.csv --query new.csv --same district --before sold -o comparables.xlsx
    """

    query: QueryPath = None
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="How many neighbours for each.")] = 5
    output: OutputPath = "-"
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the columns that make each neighbour close, and that set it apart.")
    ] = False
    approximate: Annotated[
        bool, typer.Option("--approximate", help="Search many items far faster, missing up to 5%. It needs FAISS.")
    ] = False

    def run(self, console: Console) -> None:
        from sidemetric._cli.searched import Searched, output_of

        output, searched = output_of(self, self.output, console, self.query), Searched(self, console, self.filtering)
        queries, filters = searched.queries(self.query), searched.filters(self)
        with searched.placing():
            found = searched.index.search(
                queries, self.k, **filters, explain=self.explain, approximate=self.approximate
            )
        output.write(searched.listed(found))

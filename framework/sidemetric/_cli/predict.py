"""``sidemetric predict``."""

import os
from dataclasses import dataclass
from typing import Annotated

import typer

from sidemetric._cli.console import Console
from sidemetric._cli.flags import Command, FilterFlags, OutputPath, QueryPath
from sidemetric._support.errors import InputError


@dataclass(frozen=True, kw_only=True)
class PredictCommand(Command, FilterFlags):
    """Predict a value with a range, or a class with a probability, from comparable items.

    Without --query, each item is predicted from the others. Where the queries hold the outcome, the error is reported.
    `unusual` is the share of the items that have nearer neighbours than the query has; near 1, doubt the prediction.

    \b
    Examples:
      sidemetric predict model.npz homes.csv --outcome price --query new.csv --html values.html
      sidemetric predict model.npz homes.csv --outcome price --before sold -o backtest.csv
    """

    outcome: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="What to predict; by default the column that `fit` learned from."),
    ] = None
    classes: Annotated[bool, typer.Option("--classes", help="The outcome's numbers are codes of classes.")] = False
    query: QueryPath = None
    coverage: Annotated[float, typer.Option(metavar="X", help="The share of true values that ranges should hold.")] = (
        0.8
    )
    output: OutputPath = "-"
    comparables: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write the comparables, with their weights and adjustments.")
    ] = None
    html: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write a page to send on: each value, its range, and why.")
    ] = None

    def run(self, console: Console) -> None:
        import sidemetric as sm
        from sidemetric._cli.output import check_page_output
        from sidemetric._cli.searched import Searched, output_of
        from sidemetric._model.metric import model_of

        output = output_of(self, self.output, console, self.query)
        behind = None if self.comparables is None else output_of(self, self.comparables, console, self.query)
        if behind and os.path.realpath(behind.name) in map(os.path.realpath, ("-", self.output)):
            raise InputError(f"--comparables {behind.name}: they need a file of their own, such as comparables.csv")
        check_page_output(self.html, [self.model, self.items, self.query], [self.output, self.comparables])
        saved = sm.load(self.model)
        notes = model_of(saved.metric if isinstance(saved, sm.Index) else saved).notes
        if not isinstance(name := self.outcome or notes.get("outcome"), str):
            raise InputError("say what to predict, as in --outcome price")
        searched = Searched(self, console, [name, *self.filtering], saved)
        queries, filters, outcome = (
            searched.queries(self.query),
            searched.filters(self),
            searched.heading(name, "--outcome"),
        )
        if self.classes or (name == notes.get("outcome") and notes.get("classes")):
            outcome = searched.carried([name]).iloc[:, 0].astype("category").rename(outcome)
        with searched.placing():
            found = searched.index.predict(queries, outcome, coverage=self.coverage, **filters)
            if self.html:
                title = os.path.basename((self.query or self.items or self.model).rstrip(os.sep))
                page = {"coverage": self.coverage, "title": title, "notes": console.warnings, **filters}
                sm.write_prediction_page(self.html, searched.index, queries, outcome, **page)
                console.say(f"Saved {self.html}")
            if behind is not None:
                behind.write(searched.listed(searched.index.comparables(queries, outcome, **filters)), quiet=True)
        output.write(searched.named(found), **found.attrs)
        if found.attrs:
            console.say(found.attrs["summary"])

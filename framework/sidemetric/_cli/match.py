"""``sidemetric match``."""

import os
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from sidemetric._cli.console import Console
from sidemetric._cli.flags import Command, HintFlags, OutputPath, RecordFlags, SolverName
from sidemetric._support.errors import InputError, counted

if TYPE_CHECKING:
    from sidemetric import Matches
    from sidemetric._cli.hints import Requests

_FOR_NEW_RESULTS = ("right", "columns", "exclude", "encode", "one_to_one", "constraint", "threshold", "solver")


@dataclass(frozen=True, kw_only=True)
class MatchCommand(Command, RecordFlags):
    """Find the records that describe the same thing, in one file or across two.

    Writes every record with the number of its entity. LEFT may also be a result from --save.
    If the files' ids have different headings, give both, as in --id sku=code.

    \b
    Examples:
      sidemetric match customers.csv -o entities.csv --merged clean.csv
      sidemetric match ours.csv theirs.csv --id sku -c pairs=pairs.csv --pairs links.csv --html report.html
      sidemetric match customers.csv --save customers.matches -o entities.csv
      sidemetric match customers.matches --add today.csv -o entities.csv
    """

    constraint: Annotated[
        list[str] | None,
        Option("--constraint", "-c", metavar="KIND=SOURCE", help="Pairs, groups or labels, as for `fit`. Repeatable."),
    ] = None
    unlabeled: Annotated[
        str | None, Option(metavar="VALUE", help="A label or group, such as -1, that means that a record has none.")
    ] = None
    threshold: Annotated[float, Option(metavar="P", help="The probability above which records are joined.")] = 0.5
    solver: SolverName = "auto"
    output: OutputPath = "-"
    pairs: Annotated[str | None, Option(metavar="FILE", help="Also write the scored pairs, with both records.")] = None
    merged: Annotated[str | None, Option(metavar="FILE", help="Also write one record for each entity.")] = None
    html: Annotated[str | None, Option(metavar="FILE", help="Also write a page to send on.")] = None
    save: Annotated[str | None, Option(metavar="FILE", help="Save the result, to add records to it later.")] = None
    add: Annotated[
        str | None,
        Option(metavar="FILE", help="New records for a saved result, which is updated unless --save is given."),
    ] = None
    side: Annotated[
        str | None, Option(metavar="left|right", help="The file that --add belongs to; by default the right one.")
    ] = None

    def run(self, console: Console) -> None:
        import sidemetric as sm
        from sidemetric._cli.hints import Requests
        from sidemetric._cli.output import Output, check_page_output
        from sidemetric._data.files.write import check_output
        from sidemetric._data.table.headings import free_heading
        from sidemetric._tasks.load import holds

        requests = Requests(HintFlags(constraint=self.constraint, unlabeled=self.unlabeled), console)
        inputs, is_saved = [self.items, self.right, self.add, *requests.files], holds(self.items, "matches")
        names = [name for name in (self.output, self.pairs, self.merged, self.save) if name is not None]
        if len({*map(os.path.realpath, names)}) < len(names):
            raise InputError("two outputs have one name; give -o, --pairs, --merged and --save a file each")
        output, pairs, merged = (
            name and Output(name, inputs, console) for name in (self.output, self.pairs, self.merged)
        )
        check_page_output(self.html, inputs, names)
        if self.save is not None:
            check_output(self.save, inputs[is_saved:])
        if self.save in ("-", "") or str(self.save).lower().endswith((".csv", ".tsv", ".xlsx", ".parquet")):
            raise InputError(f"--save {self.save}: a saved result is no table; name it such as customers.matches")
        if self.add is not None and not is_saved:
            raise InputError(f"--add needs a saved result in place of {self.items}; first match that with --save FILE")
        matches = self._loaded(console) if is_saved else self._matched(requests, console)
        console.end_progress()
        for label, text in () if self.add else matches.report.facts():
            console.fact(label, text)
        if (save := self.save or (self.add and self.items)) is not None:
            matches.save(save)
            console.say(f"Saved {save}: {counted(len(matches), 'record')}")
        if self.html is not None:
            sm.write_match_page(
                self.html,
                matches,
                title=" and ".join(map(os.path.basename, filter(None, inputs[:2]))),
                notes=console.warnings,
            )
            console.say(f"Saved {self.html}")
        records = matches.records
        if pairs:
            table = matches.pairs
            pairs.write(_plain(table.assign(a=records.index[table.a], b=records.index[table.b])), quiet=True)
        if merged:
            merged.write(_plain(matches.merged()), quiet=True)
        report = asdict(matches.report) | {"precision": matches.report.precision, "recall": matches.report.recall}
        records.insert(1, free_heading(records.index.name or "id", list(records)), records.index)
        about = {"report": report, "bridges": (bridges := matches.bridges).to_dict("records")}
        if len(bridges):
            also = bridges.also.astype(str).groupby(bridges.row).agg(" ".join).reindex(range(len(records)))
            records.insert(2, free_heading("also_entity", list(records)), also.to_numpy())
        if self.output == "-" and self.json:
            console.show("", {"output": None, "entities": matches.entities, **about})
        elif output:
            output.write(_plain(records), **about)

    def _matched(self, requests: "Requests", console: Console) -> "Matches":
        import sidemetric as sm
        from sidemetric._cli.records import RecordFiles
        from sidemetric._cli.settings import reading_of

        files = RecordFiles(self, console)
        hints = requests.constraints(items := files.stacked(), reading_of(self), None) if requests.each else []
        for heading in (heading for each in requests.each for heading in each.columns(items.sheet)):
            files.options["exclude"] += [heading] * (heading != files.files[0].id)
        return sm.match(
            *(files.tables if self.scheduler is None else map(_for_dask, files.tables)),
            hints=hints,
            threshold=self.threshold,
            solver=self.solver,
            progress=console.progress,
            **files.options,
        )

    def _loaded(self, console: Console) -> "Matches":
        import sidemetric as sm
        from sidemetric._cli.records import new_records
        from sidemetric._tasks.match.matches import result_of

        for flag in fields(self):
            is_idle = flag.name in _FOR_NEW_RESULTS or (flag.name in ("pair", "side") and self.add is None)
            if is_idle and getattr(self, flag.name) != flag.default:
                name = "RIGHT" if flag.name == "right" else "--" + flag.name.replace("_", "-")
                raise InputError(
                    f"{self.items} is matched already, so leave {name} out; --add FILE gives it new records"
                )
        matches: Matches = sm.load(self.items)
        if self.add is None:
            return matches
        table, known = new_records(self.add, result_of(matches), self, self.side, console), matches.entities.max()
        joined = (matches.add(table, side=self.side, progress=console.progress).entities[-len(table) :] <= known).sum()
        console.fact("Added", f"{counted(len(table), 'record')}, of which {joined:,} belong to known entities")
        return matches


def _plain(table: Any) -> Any:
    """A file's column has one type, so one that holds numbers from one file and text from the other is text."""
    from pandas.api.types import infer_dtype, is_scalar

    mixed = [name for name, own in table.items() if infer_dtype(own).startswith("mixed") and own.map(is_scalar).all()]
    return table.astype(dict.fromkeys(mixed, "string"))


def _for_dask(table: Any) -> Any:
    import dask
    import dask.dataframe

    with dask.config.set({"dataframe.convert-string": False}):
        return dask.dataframe.from_pandas(table, npartitions=1, sort=False)

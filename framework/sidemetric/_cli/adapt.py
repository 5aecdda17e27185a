"""``sidemetric adapt``."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Exit, Option

from sidemetric._cli.console import UNVERIFIED, Console
from sidemetric._cli.flags import Command
from sidemetric._support.errors import InputError, counted

Side = StrEnum("Side", ["both", "query"])
_IDS = "COLUMN|FILE"


@dataclass(frozen=True, kw_only=True)
class Adapt(Command):
    """Improve search with stored embeddings, from relevance judgements.

    Scores search on held-out queries before and after, and saves the identity if they show no gain.
    `sidemetric transform --as queries` and `--as documents` apply the result.

    \b
    Examples:
      sidemetric adapt queries.parquet documents.parquet qrels.tsv -o adapter.npz
      sidemetric adapt q.npy d.npy qrels.txt --query-id q.txt --document-id d.txt --side query -o adapter.npz
    """

    queries: Annotated[str, Argument(metavar="QUERIES", help="An embedding in each row: .npy, Parquet or any table.")]
    documents: Annotated[str, Argument(metavar="DOCUMENTS", help="The same, for all that is searched.")]
    judgements: Annotated[
        str,
        Argument(metavar="JUDGEMENTS", help="TREC qrels, BEIR's TSV, or a table of query, document and perhaps grade."),
    ]
    output: Annotated[str, Option("--output", "-o", metavar="ADAPTER.npz", help="The model file to write.")]
    side: Annotated[Side, Option(help="query leaves a cosine index of the documents as it is.")] = Side.both
    n_components: Annotated[int | None, Option(min=1, metavar="N", help="Give shorter vectors.")] = None
    groups: Annotated[
        str | None, Option(metavar=_IDS, help="Each query's topic or user. Whole groups are held out.")
    ] = None
    id: Annotated[
        str | None,
        Option("--id", metavar="COLUMN", help="The column of ids. By default one such as id, or else row numbers."),
    ] = None
    query_id: Annotated[
        str | None, Option(metavar=_IDS, help="The ids of QUERIES: a column, or a file with one on each line.")
    ] = None
    document_id: Annotated[str | None, Option(metavar=_IDS, help="The same for DOCUMENTS.")] = None
    first_row: Annotated[
        int | None, Option(min=0, max=1, metavar="0|1", help="Name rows by number, counting from this.")
    ] = None
    columns: Annotated[
        list[str] | None, Option(metavar="A,B", help="The embedding's column or columns; * is a wildcard.")
    ] = None
    judgement_columns: Annotated[
        str | None, Option(metavar="QUERY,DOCUMENT[,GRADE]", help="The columns of JUDGEMENTS; found if not given.")
    ] = None
    skip_unknown: Annotated[bool, Option("--skip-unknown", help="Drop judgements that name an unknown id.")] = False
    seed: Annotated[int, Option("--random-state", "--seed", min=0, metavar="N", help="Seeds every random draw.")] = 0

    def run(self, console: Console) -> None:
        import numpy as np

        from sidemetric._cli.vectors import column_or_file, notes_of, rows_of
        from sidemetric._data.files.write import check_output
        from sidemetric._model.adapter import Adapter
        from sidemetric._model.search_report import search_report_as_json
        from sidemetric._tasks.adapt.adapt import adaptation
        from sidemetric._tasks.adapt.given import opened

        inputs = self.queries, self.documents, self.judgements, self.query_id, self.document_id, self.groups
        check_output(self.output, filter(None, inputs))
        if self.output in ("-", "") or self.output.lower().endswith((".csv", ".tsv", ".parquet", ".npy", ".copy")):
            raise InputError(f"-o {self.output}: adapt writes a model, so name a file such as adapter.npz")
        if self.id is not None and self.first_row is not None:
            raise InputError("--first-row numbers the rows and --id names them; pass only one")
        asked = self._vectors(self.queries, "queries", self.query_id, console)
        stored = self._vectors(self.documents, "documents", self.document_id, console)
        if self.id is not None and asked.sheet.heading(self.id) is None:
            stored.sheet.find(self.id, "--id")
        relevance, labels = self._relevance(asked.names, stored.names, console), None
        if self.groups is not None:
            heading = column_or_file(asked.sheet, self.groups, "the groups", "group")
            labels = [cell or None for cell in asked.sheet[heading].text()]
        queries, documents = opened(rows_of(asked), rows_of(stored), self.side.value, self.n_components)
        queries.index = np.array(list(map(asked.names.name, range(len(queries)))), dtype=object)
        state = adaptation(
            queries, documents, relevance, self.side.value, self.n_components, labels, self.seed, console.progress
        )
        Adapter(replace(state, notes={"queries": notes_of(asked), "documents": notes_of(stored)})).save(self.output)
        console.say(f"Saved       {self.output}, which gives {counted(state.axes, 'dimension')}")
        result = {"model": self.output, "dimensions": state.axes, "report": search_report_as_json(state.report)}
        console.show(str(state.report), result)
        if state.report.status == "inaccurate":
            raise Exit(UNVERIFIED)

    def _vectors(self, path: str, role: str, ids: str | None, console: Console) -> Any:
        from sidemetric._cli.vectors import open_vectors
        from sidemetric._data.files.sheet import Reading

        groups = self.groups if role == "queries" else None
        return open_vectors(
            path,
            role,
            Reading(),
            console,
            ids=ids,
            first=self.first_row,
            columns=self.columns or (),
            groups=groups,
            notes={"id": self.id},
        )

    def _relevance(self, queries: Any, documents: Any, console: Console) -> Any:
        from sidemetric._data.files.judgements import judgement_columns, judgement_sheet, read_judgements
        from sidemetric._data.files.sheet import Reading
        from sidemetric._hints.relevance import Relevance

        named = self.judgement_columns.split(",") if self.judgement_columns else []
        reading = Reading(
            expected=named, is_item=lambda cell: max(queries.position(cell), documents.position(cell)) >= 0
        )
        sheet = judgement_sheet(self.judgements, reading)
        for note in sheet.notes:
            console.say(f"{sheet.source}: {note}")
        headings = judgement_columns(sheet, named)
        table = read_judgements(sheet, headings, queries, documents, skip_unknown=self.skip_unknown)
        relevance = Relevance.given(table, queries.count, documents.count)
        answers, negatives = int((relevance.grades > 0).sum()), int((relevance.grades == 0).sum())
        uses = ", ".join(
            f"{use} in {heading!r}" for use, heading in zip(("query", "document", "grade"), headings, strict=False)
        )
        console.say(f"Judgements  {counted(answers, 'answer')} and {counted(negatives, 'negative')}: {uses}")
        return relevance

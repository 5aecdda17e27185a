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
class AdaptCommand(Command):
    """Improve search with stored embeddings, from relevance judgements.

    Texts are embedded first. Scores search on held-out queries before and after, and saves the identity if they show
    no gain. `sidemetric transform --as queries` and `--as documents` apply the result.

    \b
    Examples:
      sidemetric adapt queries.parquet documents.parquet qrels.tsv -o adapter.npz
      sidemetric adapt scifact/ --encoder sentence:model=sentence-transformers/all-mpnet-base-v2 -o adapter.npz
      sidemetric adapt q.npy d.npy qrels.txt --query-id q.txt --document-id d.txt --side query -o adapter.npz
    """

    queries: Annotated[
        str,
        Argument(metavar="QUERIES", help="A table with an embedding or a text in each row; or alone, a BEIR folder."),
    ]
    documents: Annotated[str | None, Argument(metavar="DOCUMENTS", help="The same, for all that is searched.")] = None
    judgements: Annotated[
        str | None,
        Argument(metavar="JUDGEMENTS", help="TREC qrels, BEIR's TSV, or a table of query, document and perhaps grade."),
    ] = None
    output: Annotated[str, Option("--output", "-o", metavar="ADAPTER.npz", help="The model file to write.")]
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="What embeds texts, such as sentence:model=NAME. By default sentence.")
    ] = None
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
        list[str] | None, Option(metavar="A,B", help="The columns of the embedding or the text; * is a wildcard.")
    ] = None
    judgement_columns: Annotated[
        str | None, Option(metavar="QUERY,DOCUMENT[,GRADE]", help="The columns of JUDGEMENTS; found if not given.")
    ] = None
    skip_unknown: Annotated[bool, Option("--skip-unknown", help="Drop judgements that name an unknown id.")] = False
    seed: Annotated[int, Option("--random-state", "--seed", min=0, metavar="N", help="Seeds every random draw.")] = 0

    def run(self, console: Console) -> None:
        import sidemetric as sm
        from sidemetric._cli.output import check_model_output
        from sidemetric._model.adapter import state_of
        from sidemetric._model.search_report import search_report_as_json

        inputs = self.queries, self.documents, self.judgements, self.query_id, self.document_id, self.groups
        check_model_output(self.output, inputs, "adapt")
        given, groups, notes = self._folder(console) if self.judgements is None else self._files(console)
        options: Any = {"encoder": self.encoder, "side": self.side.value, "n_components": self.n_components}
        state = state_of(sm.adapt(*given, groups=groups, random_state=self.seed, progress=console.progress, **options))
        sm.Adapter(replace(state, notes=notes)).save(self.output)
        console.say(f"Saved       {self.output}, which gives {counted(state.axes, 'dimension')}")
        result = {"model": self.output, "dimensions": state.axes, "report": search_report_as_json(state.report)}
        console.show(str(state.report), result)
        if state.report.status == "inaccurate":
            raise Exit(UNVERIFIED)

    def _folder(self, console: Console) -> tuple[list[Any], None, dict[str, Any]]:
        from sidemetric._tasks.adapt.beir import qrels_in

        qrels = qrels_in(self.queries if self.documents is None else None)
        if any((self.groups, self.id, self.query_id, self.document_id, self.columns, self.judgement_columns)):
            raise InputError(
                "a BEIR folder has its own ids and columns; to choose them, or groups, name its three files"
            )
        console.say(f"Judgements  {qrels}")
        return [self.queries], None, {}

    def _files(self, console: Console) -> tuple[list[Any], Any, dict[str, Any]]:
        """The arguments of `adapt`, the groups, and notes on how the files were read."""
        from sidemetric._cli.items import open_sheet
        from sidemetric._cli.vectors import column_or_file, contents, dimensions, named

        if self.id is not None and self.first_row is not None:
            raise InputError("--first-row numbers the rows and --id names them; pass only one")
        asked = named(open_sheet(self.queries, None, console), "queries", self.query_id, self.first_row, vars(self))
        stored = open_sheet(str(self.documents), None, console)
        files = {
            "queries": asked,
            "documents": named(stored, "documents", self.document_id, self.first_row, vars(self)),
        }
        if self.id is not None and asked.sheet.heading(self.id) is None:
            stored.find(self.id, "--id")
        grouping = self.groups and column_or_file(asked.sheet, self.groups, "the groups", "group")
        vectors, notes = [], {}
        for role, file in files.items():
            vectors.append(rows := contents(file, headings := dimensions(file, self.columns, [grouping])))
            if len(rows.shape) > 1:
                rows.index = file.index if file.id is not None or self.first_row else None
            notes[role] = {
                "id": file.names.heading,
                "first_row": self.first_row,
                "columns": headings * file.sheet.header,
            }
            naming = file.index.name or f"row number, from {self.first_row or 0}"
            size = f"{len(rows):,} × {rows.shape[1]:,}" if len(rows.shape) > 1 else counted(len(rows), "text")
            console.say(f"{role.title():12}{size} in {file.sheet.source}, named by {naming}")
        relevant = self._relevance(asked.names, files["documents"].names, console)
        groups = [cell or None for cell in asked.sheet[grouping].text()] if grouping else None
        return [*vectors, relevant], groups, notes

    def _relevance(self, queries: Any, documents: Any, console: Console) -> Any:
        from sidemetric._data.files.judgements import judgement_columns, judgement_sheet, read_judgements
        from sidemetric._data.files.sheet import Reading

        named = self.judgement_columns.split(",") if self.judgement_columns else []
        reading = Reading(
            expected=named, is_item=lambda cell: max(queries.position(cell), documents.position(cell)) >= 0
        )
        sheet = judgement_sheet(str(self.judgements), reading)
        for note in sheet.notes:
            console.say(f"{sheet.source}: {note}")
        headings = judgement_columns(sheet, named)
        table = read_judgements(sheet, headings, queries, documents, skip_unknown=self.skip_unknown)
        answers, negatives = int((table[:, 2] > 0).sum()), int((table[:, 2] == 0).sum())
        uses = ", ".join(
            f"{use} in {heading!r}" for use, heading in zip(("query", "document", "grade"), headings, strict=False)
        )
        console.say(f"Judgements  {counted(answers, 'answer')} and {counted(negatives, 'negative')}: {uses}")
        return table

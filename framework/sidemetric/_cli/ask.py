"""``sidemetric ask``."""

import os
import sys
from dataclasses import asdict, dataclass, fields
from typing import Annotated

import typer

from sidemetric._cli.console import Console, command_line
from sidemetric._cli.flags import Command, RecordFlags
from sidemetric._support.errors import InputError, counted


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()) and os.environ.get("TERM") != "dumb"


@dataclass(frozen=True, kw_only=True)
class AskCommand(Command, RecordFlags):
    """Show pairs of records in the terminal, and save whether you call them the same.

    It asks about the pairs that `match` is least sure of, learns from the answers, and says when more have stopped
    helping. Keys: s same, d different, k skip, u undo, q quit. Each answer is saved at once, and a later run resumes.

    \b
    Examples:
      sidemetric ask ours.csv theirs.csv --id sku -o pairs.csv
      sidemetric match ours.csv theirs.csv --id sku -c pairs=pairs.csv -o entities.csv
    """

    output: Annotated[str, typer.Option("--output", "-o", metavar="PAIRS.csv", help="The file of answers to add to.")]
    seed: Annotated[
        int, typer.Option("--random-state", "--seed", min=0, metavar="N", help="Seeds every random draw.")
    ] = 0

    def run(self, console: Console) -> None:
        self._check()
        from sidemetric._cli.asking.answers import AnswerFile
        from sidemetric._cli.asking.interview import Interview
        from sidemetric._cli.records import RecordFiles

        records = RecordFiles(self, console)
        file = AnswerFile(self.output, records.names)
        before, interview = len(file.answers), Interview(records, file, self.seed, console.progress)
        console.end_progress()
        try:
            interview.run()
        finally:
            count, same = len(file.answers), sum(each.same for each in file.answers)
            if interview.pair is None:
                console.say("Every pair has come up.")
            tally = f"{counted(count, 'answer')}, {same:,} same and {count - same:,} different"
            console.say(f"Saved     {self.output}: {tally}" if count else "Saved     nothing, as there are no answers")
        if interview.trend is not None:
            console.say(f"Trend     {interview.trend}")
        if count:
            console.say(f"Next      {self._match_command()}")
        trend = interview.trend and {**asdict(interview.trend), "helping": interview.trend.helping}
        counts = {"answers": count, "same": same, "added": count - before, "skipped": interview.skipped}
        console.show("", {"output": self.output, **counts, "trend": trend})

    def _check(self) -> None:
        from sidemetric._data.files.write import check_output

        if not self.output.lower().endswith((".csv", ".tsv")) or (
            os.path.exists(self.output) and not (os.path.isfile(self.output) or os.path.isdir(self.output))
        ):
            raise InputError(f"-o {self.output}: ask keeps its answers in a .csv or .tsv file, such as pairs.csv")
        check_output(self.output, [self.items, self.right])
        if "-" in (self.items, self.right):
            raise InputError("ask reads your keys from standard input, so give the items as a file")
        if self.missing == "drop" or self.scheduler is not None:
            raise InputError("ask shows every row, on one machine; leave --missing drop and --scheduler out")
        if not _has_terminal():
            raise InputError(
                "ask needs a terminal, to show rows and take keys; run it in one without redirecting it, or write the "
                "pairs yourself as a CSV file with the columns a, b, same"
            )

    def _match_command(self) -> str:
        words = ["sidemetric", "match", *filter(None, (self.items, self.right))]
        for name in (each.name for each in fields(RecordFlags) if each.name not in ("items", "right")):
            if isinstance(value := getattr(self, name), bool):
                words.append("--one-to-one" if value else "--many-to-many")
            elif value is not None:
                for each in value if isinstance(value, list) else [value]:
                    words += ["--" + name.replace("_", "-"), str(each)]
        if self.id is None and self.first_row is None:
            words += ["--first-row", "0"]
        return command_line([*words, "-c", f"pairs={self.output}", "-o", "entities.csv", "--html", "report.html"])

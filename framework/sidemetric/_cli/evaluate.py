"""``sidemetric evaluate``."""

from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sidemetric._cli.console import Console
from sidemetric._cli.flags import Command, JobFlags, LearnFlags, SolverName
from sidemetric._support.errors import InputError

if TYPE_CHECKING:
    from sidemetric._cli.job import Job
    from sidemetric._tasks.assess.findings import Findings

_MOST_WEIGHTS = 5


@dataclass(frozen=True, kw_only=True)
class EvaluateCommand(Command, JobFlags):
    """Tell whether the side information helps.

    Scores the metric that `fit` would learn on held-out items, beside the distance without learning. Then lists the
    columns that it leans on, and the hints that it fits worst.

    \b
    Examples:
      sidemetric evaluate items.csv --id name -c pairs=pairs.csv
      sidemetric evaluate items.csv -c labels=kind --against nonlinear
      sidemetric evaluate march.csv -c target=price --model model.npz
      sidemetric evaluate crabs.csv --attribute sp --attribute sex --json
    """

    folds: Annotated[int, typer.Option(min=2, metavar="N", help="How many parts to hold out in turn.")] = 5
    worst: Annotated[int, typer.Option(min=0, metavar="N", help="How many of the worst-fitted hints to list.")] = 5
    against: Annotated[
        str | None, typer.Option(metavar="NAME", help="Another formulation to score beside it, such as nonlinear.")
    ] = None
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="Score this saved model on new items, with no refit.")
    ] = None
    solver: SolverName = "auto"

    def run(self, console: Console) -> None:
        import sidemetric as sm
        from sidemetric._cli.job import Job
        from sidemetric._cli.settings import solver_of
        from sidemetric._model.metric import model_of
        from sidemetric._tasks.assess.findings import Findings
        from sidemetric._tasks.assess.refit import task_for

        metric = None if self.model is None else sm.load(self.model)
        for each in fields(LearnFlags) if metric else ():
            if getattr(self, each.name) != each.default:
                raise InputError(f"--model is scored as it is, so leave --{each.name.replace('_', '-')} out")
        solver, job = solver_of(self.solver, self), Job(self, console).read(metric)
        options: dict[str, Any] = {"metric": metric} if metric else job.options | {"solver": solver}
        with job.items.placing():
            evaluation = sm.evaluate(job.X, job.constraints, folds=self.folds, against=self.against, **options)
            metric = metric or sm.learn(job.X, job.constraints, **options)
        findings = Findings(metric, task_for(model_of(metric), job.X, job.constraints, "auto"), evaluation)
        doubts, misfits = _worst(findings, job, self.worst) if self.worst and findings.learned else ("", [])
        leaning = "\n".join(f"The metric leans on {line}." for line in leanings(findings, job))
        text = "\n\n".join(filter(None, [str(evaluation), leaning, doubts]))
        data = {
            "helped": evaluation.helped,
            "verdict": evaluation.verdict,
            "scores": list(map(asdict, evaluation.scores)),
        }
        if self.against is not None:
            data |= {"against": list(map(asdict, evaluation.against)), "recommended": evaluation.recommended}
        console.show(text, {**job.record, **data, "column_weights": job.weights(metric), "worst_hints": misfits})


def leanings(findings: "Findings", job: "Job") -> list[str]:
    """A line of the weightiest columns for each attribute, or one for the metric."""
    # A metric that was fitted on a bare matrix numbers its columns from 0, and the file may not.
    own = {} if findings.metric.columns else {f"column {k}": name for k, name in enumerate(job.items.columns)}
    return [
        ", ".join(f"{own.get(name, name)} {share:.0%}" for name, share in [*shares.items()][:_MOST_WEIGHTS])
        + f" for {attribute}" * bool(attribute)
        for attribute, shares in findings.weights.items()
    ]


def _worst(findings: "Findings", job: "Job", count: int) -> tuple[str, list[dict[str, Any]]]:
    """The hints that the metric goes against most, under the user's ids, as text and as records."""
    from sidemetric._hints.classes import LABELLED
    from sidemetric._tasks.assess.worst import SLACK

    doubts, records = findings.doubts(count), []
    in_units = any(term.in_units for hints in findings.learned for term in hints.terms)
    within = f", and distances to within {SLACK:.0%} of the typical one" if in_units else ""
    lines = ["Hints fitted worst, which may be mistaken:" if doubts else f"The metric honours every hint{within}."]
    for about, each in doubts:
        records.append(record := asdict(each) | {"rows": job.items.labels(each.rows, job.X).tolist()})
        del record["entry"]  # which counts lowered hints, and is no place in the user's file
        told = "{}; {}" if each.said.startswith(LABELLED) else "said {}; found {}"
        lines.append(f"  {', '.join(map(str, record['rows']))} ({about}): {told.format(each.said, each.found)}")
    return "\n".join(lines), records

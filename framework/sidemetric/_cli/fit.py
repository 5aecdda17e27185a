"""``sidemetric fit``."""

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sidemetric._cli.console import UNVERIFIED, Console
from sidemetric._cli.flags import Command, JobFlags, SolverName
from sidemetric._support.errors import InputError, SidemetricError, counted, listed

if TYPE_CHECKING:
    from sidemetric._cli.job import Job
    from sidemetric._model.metric import Metric

# The check after a fit stops at so many held-out hints, so on a large table it costs one more fit and not five.
_ENOUGH_TO_CHECK = 400


@dataclass(frozen=True, kw_only=True)
class FitCommand(Command, JobFlags):
    """Learn a metric from items and side information. With none, save the starting distance.

    \b
    Examples:
      sidemetric fit homes.csv -c target=price -o model.npz
      sidemetric fit penguins.csv -c labels=species -o model.npz
      sidemetric fit items.xlsx --id name -c pairs=pairs.csv -c distances=km.csv --weight km.csv=2 -o model.npz
      sidemetric fit crabs.csv --attribute sp --attribute sex -o model.npz --html crabs.html
    """

    output: Annotated[str, typer.Option("--output", "-o", metavar="MODEL.npz", help="The model file to write.")]
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Learn match probabilities on held-out items, for `neighbors`.")
    ] = False
    base_rate: Annotated[
        float | None, typer.Option(metavar="X", help="With --calibrate, the share of matches among pairs to be judged.")
    ] = None
    html: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Also write a page to send on: what was learned, whether it helped, and why."
        ),
    ] = None
    color: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="With --html, colour the items by this column.")
    ] = None
    no_check: Annotated[
        bool, typer.Option("--no-check", help="Skip the quick check on held-out items, as --quiet does.")
    ] = False
    solver: SolverName = "auto"

    def run(self, console: Console) -> None:
        import sidemetric as sm
        from sidemetric._cli.job import Job
        from sidemetric._cli.output import check_model_output, check_page_output
        from sidemetric._cli.settings import solver_of
        from sidemetric._model.metric import model_of
        from sidemetric._model.report import is_certified, method_lines, report_as_json, solver_lines
        from sidemetric._tasks.assess.findings import threshold_lines

        job = Job(self, console, needs_hints=bool(self.html or self.calibrate))
        check_model_output(self.output, job.inputs, "fit")
        check_page_output(self.html, job.inputs, [self.output])
        self._check_flags()
        solver = solver_of(self.solver, self)
        with console.leading() as first:
            items, color = job.read().items, None
            if self.color is not None:
                color = items.file.frame([items.file.sheet.find(self.color, "--color")]).iloc[:, 0].loc[items.index]
            with items.placing():
                metric = sm.learn(job.X, job.constraints, solver=solver, **job.options)
            if self.calibrate:
                console.progress("calibrating", 0, None)
                metric = sm.calibrate(metric, job.X, job.constraints, base_rate=self.base_rate, refit=True)
            model = model_of(metric)
            sm.Metric(replace(model, notes={**model.notes, **job.notes})).save(self.output)
            axes = list(model.axis_names)
            names = f": {listed(axes)}" if metric.report.parts else ""
            first.append(("Matches", "\n".join(threshold_lines(metric))))
            first.append(("Saved", f"{self.output}, with {counted(len(axes), 'axis')}{names}"))
            first[:0] = self._result(metric, job, color)
            first.append(("Page", self.html or ""))
        console.fact("Method", "\n".join(method_lines(metric.report)))
        if is_certified(metric.report) or self.solver != "auto":
            console.fact("Solver", "\n".join(solver_lines(metric.report)))
        result = {"encoders": metric.encoders, "axes": axes, "report": report_as_json(metric.report)}
        more = {"column_weights": job.weights(metric), "threshold": metric.threshold if self.calibrate else None}
        console.show("", {"model": self.output, **job.record, **result, **more})
        if metric.report.status == "inaccurate":
            raise typer.Exit(UNVERIFIED)

    def _result(self, metric: "Metric", job: "Job", color: Any) -> list[tuple[str, str]]:
        """Whether learning helped, and which columns matter. The page, if there is one, has the same scores."""
        import sidemetric as sm
        from sidemetric._cli.evaluate import leanings
        from sidemetric._model.metric import model_of
        from sidemetric._tasks.assess.evaluate import evaluate_task
        from sidemetric._tasks.assess.findings import Findings
        from sidemetric._tasks.assess.refit import as_fitted, task_for

        console, model = job.console, model_of(metric)
        if not job.constraints:
            return [("Result", "There are no hints, so this is the starting distance.")]
        if self.html:
            title, notes = os.path.basename(self.items.rstrip(os.sep)), [*job.caveats, *console.notes]
            page = {"color": color, "title": title, "notes": notes, "progress": console.progress}
            evaluation = sm.write_page(self.html, metric, job.X, job.constraints, **page)
        if console.quiet:
            return []
        task = task_for(model, job.X, job.constraints, "auto")
        if self.no_check and not self.html:
            return [("Leans on", "\n".join(leanings(Findings(metric, task, sm.Evaluation(())), job)))]
        if not self.html:
            try:
                evaluation = evaluate_task(as_fitted(model, task, console.progress), enough=_ENOUGH_TO_CHECK)
            except SidemetricError as error:  # the model itself is sound, and is saved
                return [("Result", f"It could not be checked on held-out items: {error}")]
        findings = Findings(metric, task, evaluation)
        return [("Result", "\n".join(findings.lines)), ("Leans on", "\n".join(leanings(findings, job)))]

    def _check_flags(self) -> None:
        if self.color is not None and self.html is None:
            raise InputError("--color is for the page; pass --html FILE too")
        if self.base_rate is not None and not self.calibrate:
            raise InputError("--base-rate is for match probabilities; pass --calibrate too")

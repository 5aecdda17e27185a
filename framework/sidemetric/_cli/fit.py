"""``sidemetric fit``."""

import os
from dataclasses import asdict, replace
from typing import Annotated

import typer

from sidemetric._cli.console import UNVERIFIED, Console, counted
from sidemetric._cli.flags import FileFlags, HintFlags, ItemsPath, LearnFlags, SolverName
from sidemetric._support.errors import InputError, listed


def fit(
    items: ItemsPath,
    output: Annotated[str, typer.Option("--output", "-o", metavar="MODEL.npz", help="The model file to write.")],
    hints: HintFlags,
    files: FileFlags,
    *,
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Learn match probabilities on held-out items, for `neighbors`.")
    ] = False,
    base_rate: Annotated[
        float | None, typer.Option(metavar="X", help="With --calibrate, the share of matches among pairs to be judged.")
    ] = None,
    html: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Also write a page with held-out scores, pictures and worst hints."),
    ] = None,
    color: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="With --html, colour the items by this column.")
    ] = None,
    solver: SolverName = "auto",
    learning: LearnFlags,
    console: Console,
) -> None:
    """Learn a metric from items and side information.

    \b
    Examples:
      sidemetric fit penguins.csv -c labels=species --missing drop -o model.npz
      sidemetric fit items.xlsx --id name -c pairs=pairs.csv -c distances=km.csv --weight km.csv=2 -o model.npz
      sidemetric fit crabs.csv --attribute sp --attribute sex -o model.npz --html crabs.html
    """
    import sidemetric as sm
    from sidemetric._cli import explain
    from sidemetric._cli.job import input_files, prepare
    from sidemetric._cli.settings import solver_of
    from sidemetric._files.write import check_output

    for name in filter(None, [output, html]):
        check_output(name, input_files(items, hints))
    _check_flags(output, html, color, calibrate, base_rate)
    chosen = solver_of(solver, learning)
    job = prepare(items, hints, files, learning, console)
    colors = explain.colors(job, color) if html else {}
    metric = sm.learn(job.rows, job.constraints, solver=chosen, **job.options)
    console.say("Fit       " + str(metric.report).replace("\n", "\n          "))
    leaning, weights = explain.column_weights(metric, job)
    if leaning:
        console.say(f"Leans on  {leaning}")
    if calibrate:
        console.progress("calibrating", 0, None)
        metric = sm.calibrate(metric, job.rows, job.constraints, base_rate=base_rate, refit=True, rows_by="position")
        console.say(f"Matches   more likely than not below a distance of {metric.threshold:.4g}")

    sheet, names, used = job.items.sheet, job.items.names, set(job.items.features)
    notes: dict[str, object] = {"id": files.id and names.heading, "first_row": names.first}
    if not sheet.header and len(used) < len(sheet.columns):
        notes["layout"] = [int(heading in used) for heading in sheet.columns]
    sm.Metric(replace(metric._model, notes=notes)).save(output)
    console.say(f"Saved     {output}, with {counted(len(metric.axis_names), 'axis')}: {listed(metric.axis_names)}")
    if html:
        verdict = explain.write_page(html, metric, job, chosen, colors)
        console.say(f"Page      {html}. " + verdict.replace("\n", "\n          "))
    result = {"axes": metric.axis_names, "report": asdict(metric.report), "column_weights": weights}
    console.show(
        "", {"model": output, **job.summary.data, **result, "threshold": metric.threshold if calibrate else None}
    )
    if metric.report.status != "optimal":
        raise typer.Exit(UNVERIFIED)


def _check_flags(output: str, html: str | None, color: str | None, calibrate: bool, base_rate: float | None) -> None:
    if output in ("-", "") or output.lower().endswith((".csv", ".tsv", ".xlsx", ".parquet", ".npy")):
        raise InputError(
            f"-o {output}: fit writes a model, so name a file such as model.npz; `transform` writes tables"
        )
    if html is not None and (html == "-" or os.path.realpath(html) == os.path.realpath(output)):
        raise InputError(f"--html {html}: the page needs a file of its own, such as report.html")
    if color is not None and html is None:
        raise InputError("--color is for the page; pass --html FILE too")
    if base_rate is not None and not calibrate:
        raise InputError("--base-rate is for match probabilities; pass --calibrate too")

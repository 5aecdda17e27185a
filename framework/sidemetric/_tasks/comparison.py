"""What `compare` returns."""

from dataclasses import dataclass

from sidemetric._model.report import ESTIMATED


@dataclass(frozen=True)
class Run:
    """One solver on one problem. A number is None where the solver gave no answer, or the number is not finite.

    Attributes
    ----------
    solver : str
        Its name, with any settings that are not its defaults.
    status : "optimal", "stationary", "inaccurate", "refused" or "failed"
    attribute : str or None
        Whose problem it was, where there are attributes.
    objective, gap : float or None
        As verified by the core.
    iterations : int or None
    seconds : float or None
        The solve alone, without posing or verifying the problem.
    difference : float or None
        How far its distances between the items are from those of the best answer, relative to their size.
    reason : str or None
        Why it was inaccurate, refused or failed.
    """

    solver: str
    status: str
    attribute: str | None = None
    objective: float | None = None
    gap: float | None = None
    iterations: int | None = None
    seconds: float | None = None
    difference: float | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Comparison:
    """One problem on several solvers. Prints as a table, and `dataclasses.asdict` makes plain JSON of it.

    Attributes
    ----------
    agree : bool
        Whether, on each problem, at least two solvers answered, none failed, and every answer is near the verified
        optimum. A refusal does not count against it.
    runs : tuple of Run
        For each problem in turn, each solver in the order given.
    notes : tuple of str
        Why the solvers do not agree, and whether the optimum is not unique.
    estimated : bool
        Whether a problem was built around a closed-form estimate, of which agreement says nothing.

    Examples
    --------
    The closed form cannot fit distances, so its solver refuses them.

    >>> import numpy as np
    >>> import sidemetric as sm
    >>> from sidemetric_plugins import Coordinates
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> result = sm.compare(X, Coordinates(X[:, 0]), solvers=["eigen", "lbfgs"], shrinkage=0.1)
    >>> [(run.solver, run.status) for run in result.runs]
    [('eigen', 'refused'), ('lbfgs', 'optimal')]
    """

    agree: bool
    runs: tuple[Run, ...]
    notes: tuple[str, ...] = ()
    estimated: bool = False

    def __str__(self) -> str:
        rows = [("attribute", "solver", "status", "objective", "gap", "iterations", "seconds", "difference")]
        rows += map(_cells, self.runs)
        shown = range(0 if any(run.attribute for run in self.runs) else 1, len(rows[0]))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join((str.ljust if i < 3 else str.rjust)(row[i], widths[i]) for i in shown) for row in rows]
        reasons = dict.fromkeys(f"{run.solver} {run.status}: {run.reason}" for run in self.runs if run.reason)
        verdict = "The solvers agree." if self.agree else "The solvers do not agree."
        return "\n".join([*lines, "", *reasons, *self.notes, *[ESTIMATED] * self.estimated, verdict])

    __repr__ = __str__


def _cells(run: Run) -> tuple[str, str, str, str, str, str, str, str]:
    def number(value: float | None, form: str) -> str:
        return "-" if value is None else format(value, form)

    return (
        run.attribute or "",
        run.solver,
        run.status,
        number(run.objective, ".8g"),
        number(run.gap, ".1e"),
        number(run.iterations, "d"),
        number(run.seconds, ".3f"),
        number(run.difference, ".1e"),
    )

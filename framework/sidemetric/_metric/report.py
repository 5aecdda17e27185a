"""How a fit went."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sidemetric._problem.formulations import NO_LEARNING
from sidemetric._support.errors import listed


@dataclass(frozen=True)
class Report:
    """How a fit went. Prints as a short summary.

    Attributes
    ----------
    solver : str
    status : "optimal" or "inaccurate"
        "optimal" only if the core verified that `gap` is within the solver's tolerance.
    objective : float
    gap : float
        A bound on how far the objective is above the optimum, relative to its size.
    iterations : int
    seconds : float
        The whole fit's time.
    shrinkage : float
        The α that was used; 0 in the classic formulation. "auto" also whitens pulls and pushes, so for pairs, labels
        and groups, passing this number back gives the plain problem and not the same metric.
    formulation : str
    rank : int
        The dimension of the frame.
    constant_columns : tuple
        The names or numbers of the columns that were ignored because they never vary.
    parts : mapping of str to Report
        With attributes, each one's own report; constraints beside them are under "other". The whole then has the sum
        of their objectives and iterations, and the largest gap and shrinkage.
    """

    solver: str
    status: str
    objective: float
    gap: float
    iterations: int
    seconds: float
    shrinkage: float
    formulation: str
    rank: int
    constant_columns: tuple[str | int, ...] = ()
    parts: Mapping[str, "Report"] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [self._summary(), *(f"  {name}: {part._summary()}" for name, part in self.parts.items())]
        if self.shrinkage >= NO_LEARNING and not self.parts:
            lines.append("nothing was learned: at this shrinkage the metric is the starting distance")
        if self.constant_columns:
            lines.append(f"constant columns, ignored: {listed(self.constant_columns)}")
        return "\n".join(lines)

    def _summary(self) -> str:
        return (
            f"{self.status} on {self.solver}: objective {self.objective:.6g}, gap {self.gap:.1e}, "
            f"shrinkage {self.shrinkage:.3g}, iterations {self.iterations}, {self.seconds:.2g} s"
        )

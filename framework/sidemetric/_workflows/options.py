"""The options that `learn`, `compare` and `evaluate` share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from sidemetric._solve.solver import Solver
from sidemetric._support.checks import finite_number, one_of, whole_number
from sidemetric._support.errors import InputError, did_you_mean
from sidemetric._support.types import Progress, no_progress


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keyword arguments of `learn`, checked."""

    solver: str | Solver = "auto"
    formulation: str = "regularized"
    shrinkage: float | str = "auto"
    scale: str = "auto"
    kernel: str | Callable[..., Any] | None = None
    kernel_params: Mapping[str, Any] | None = None
    n_components: int | None = None
    rows_by: str = "auto"
    progress: Progress | None = None
    random_state: int = 0

    def __post_init__(self) -> None:
        one_of(self.formulation, "formulation", ("regularized", "classic"))
        one_of(self.scale, "scale", ("auto", "standard", "none"))
        one_of(self.rows_by, "rows_by", ("auto", "position", "label"))
        whole_number(self.random_state, "random_state", least=0)
        if self.n_components is not None:
            whole_number(self.n_components, "n_components")
        if self.progress is not None and not callable(self.progress):
            raise InputError(f"progress is {self.progress!r}; give a function that takes (stage, done, total)")
        if isinstance(self.shrinkage, str):
            if self.shrinkage != "auto":
                raise InputError(f"shrinkage is {self.shrinkage!r}; use 'auto' or a number, 0 or more")
        elif finite_number(self.shrinkage, "shrinkage", zero=True) and self.classic:
            raise InputError("the classic formulation has no shrinkage; leave it out, or use formulation='regularized'")
        if self.kernel == "precomputed" and self.scale == "standard":
            raise InputError("a precomputed kernel has no columns to standardise; leave scale out")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        """From ``**options``, with a clear error for an unknown one."""
        known = [field.name for field in fields(cls)]
        for name in given.keys() - known:
            raise InputError(f"unknown option {name!r}{did_you_mean(name, known)}; the options are {', '.join(known)}")
        return cls(**given)

    @property
    def classic(self) -> bool:
        return self.formulation == "classic"

    @property
    def tell(self) -> Progress:
        return self.progress or no_progress

    def recorded(self) -> dict[str, Any]:
        """The options that shape a metric, as JSON. A callable kernel is recorded by the metric's own projection."""
        named = not callable(self.kernel)
        return {
            "formulation": self.formulation,
            "shrinkage": self.shrinkage if isinstance(self.shrinkage, str) else float(self.shrinkage),
            "scale": self.scale,
            "kernel": self.kernel if named else None,
            "kernel_params": {
                name: value.item() if hasattr(value, "item") else value
                for name, value in (self.kernel_params or {}).items()
                if named or name == "rank"
            },
            "n_components": self.n_components and int(self.n_components),
            "random_state": int(self.random_state),
        }

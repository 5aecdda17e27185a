"""The options that `learn`, `compare` and `evaluate` share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from sidemetric._convex.solver import Solver
from sidemetric._learn.learner import Learner, Member
from sidemetric._model.metric import Metric, model_of
from sidemetric._registry.plugin import name_of
from sidemetric._registry.registry import resolved
from sidemetric._steps.encoder import Encoder
from sidemetric._support.checks import finite_number, one_of, whole_number
from sidemetric._support.errors import InputError, PluginError, did_you_mean, listed
from sidemetric._support.kinds import kind_of
from sidemetric._support.types import Progress, no_progress
from sidemetric._support.wording import option

_OF_A_ROUND = {
    "formulation",
    "structure",
    "shrinkage",
    "scale",
    "kernel",
    "kernel_params",
    "n_components",
    "ranks",
    "keep",
}
_AFTER_THE_FIRST: dict[str, Any] = {"scale": "none", "ranks": False} | dict.fromkeys(
    ("kernel", "kernel_params", "prior", "encode", "column_weights")
)
_BEFORE_THE_LAST: dict[str, Any] = {"n_components": None, "keep": 0.0}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keyword arguments of `learn`, checked."""

    solver: str | Solver = "auto"
    formulation: str | Learner = "regularized"
    shrinkage: float | str = "auto"
    scale: str = "auto"
    kernel: str | Callable[..., Any] | None = None
    kernel_params: Mapping[str, Any] | None = None
    n_components: int | None = None
    rows_by: str = "auto"
    progress: Progress | None = None
    random_state: int = 0
    structure: str = "full"
    prior: Metric | None = None
    encode: str | Mapping[Any, str | Encoder] | None = None
    column_weights: Mapping[Any, float] | None = None

    def __post_init__(self) -> None:
        one_of(self.structure, "structure", ("full", "columns"))
        one_of(self.scale, "scale", ("auto", "standard", "none"))
        one_of(self.rows_by, "rows_by", ("auto", "position", "label"))
        whole_number(self.random_state, option("random_state"), least=0)
        if self.n_components is not None:
            whole_number(self.n_components, option("n_components"))
        if self.progress is not None and not callable(self.progress):
            raise InputError(f"progress is {self.progress!r}; give a function that takes (stage, done, total)")
        if isinstance(self.shrinkage, str):
            if self.shrinkage != "auto":
                raise InputError(f"shrinkage is {self.shrinkage!r}; use 'auto' or a number, 0 or more")
        else:
            finite_number(self.shrinkage, "shrinkage", zero=True)
        if self.kernel == "precomputed" and self.scale == "standard":
            raise InputError("a precomputed kernel has no columns to standardise; leave scale out")
        if self.prior is not None:
            model_of(self.prior, "prior")
        if self.column_weights is not None:
            if not hasattr(self.column_weights, "items"):
                raise InputError(
                    f"column_weights is {kind_of(self.column_weights)}; use a mapping such as {{'area': 2}}"
                )
            if self.prior is not None or self.kernel == "precomputed":
                other = "a precomputed kernel" if self.prior is None else "the prior"
                raise InputError(f"{other} is the starting distance, so leave {option('column_weights')} out")
            given = {
                str(k): finite_number(v, f"the weight of {k!r}", zero=True) for k, v in self.column_weights.items()
            }
            object.__setattr__(self, "column_weights", given)
        _ = self.recipe

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        """From ``**options``, with a clear error for an unknown one."""
        known = [field.name for field in fields(cls)]
        for name in given.keys() - known:
            raise InputError(f"unknown option {name!r}{did_you_mean(name, known)}; the options are {', '.join(known)}")
        return cls(**given)

    @cached_property
    def recipe(self) -> Learner:
        """The learner that "formulation" names."""
        recipe: Learner = resolved("formulation", self.formulation)
        return recipe

    @cached_property
    def rounds(self) -> list["Round"]:
        """The options of each round, nested ones too. Only the first sees the user's columns."""
        members = list(self.recipe.rounds(self._for_recipes()))
        if not members:
            raise PluginError(f"{name_of(self.recipe)}: rounds() must give at least one round")
        rounds = []
        for number, member in enumerate(members):
            usual = (_AFTER_THE_FIRST if number else {}) | (_BEFORE_THE_LAST if number + 1 < len(members) else {})
            own = self.of_member(member, **usual)
            # A member that plans as this learner does is that learner's own round, and not a recipe to unfold.
            if type(own.recipe).rounds is type(self.recipe).rounds:
                own._require_able()
                rounds.append(own)
            else:
                rounds += own.rounds
        return rounds

    def _for_recipes(self) -> dict[str, Any]:
        return self.as_dict() | {"embeddings": False}

    def of_member(self, member: Member, **usual: Any) -> "Round":
        """These options as a member of the recipe changes them."""
        changes = {"formulation": member} if isinstance(member, Learner | str) else member
        if not isinstance(changes, Mapping) or changes.keys() - _OF_A_ROUND:
            raise PluginError(
                f"{name_of(self.recipe)}: rounds() must give learners, or mappings that set only "
                f"{listed(sorted(_OF_A_ROUND), 9)}"
            )
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        own.update({"formulation": self.recipe, **usual, **changes})
        return Round(**own)

    @property
    def tell(self) -> Progress:
        return self.progress or no_progress

    def as_dict(self, *without: str) -> dict[str, Any]:
        """As keyword arguments. Those of the table's columns are left out if None, so that they can be passed too."""
        given = {field.name: getattr(self, field.name) for field in fields(Options) if field.name not in without}
        optional = "prior", "encode", "column_weights"
        return {name: value for name, value in given.items() if name not in optional or value is not None}


@dataclass(frozen=True, kw_only=True)
class Round(Options):
    """The options of one round. `Learner.rounds` describes the three that no user sets."""

    ranks: bool = False
    keep: float = 0.0
    embeddings: bool = False

    def _for_recipes(self) -> dict[str, Any]:
        return self.as_dict() | {"embeddings": self.embeddings}

    def _require_able(self) -> None:
        """Refuse what a round cannot honour."""
        finite_number(self.keep, "a round's keep", zero=True)
        name, features, usual = name_of(self.recipe), self.recipe.features, option("formulation", "regularized")
        if self.shrinkage not in ("auto", 0) and "shrinkage" not in features:
            raise InputError(f"the {name} formulation has no shrinkage; leave it out, or use {usual}")
        if self.prior is not None and "prior" not in features:
            raise InputError(f"nothing in the {name} formulation holds a metric near a prior; use {usual}")
        if self.structure == "columns" and "columns" not in features:
            raise InputError(f"the {name} formulation cannot learn one weight for each column; use {usual}")
        mixed = self.kernel not in (None, "linear") or bool(self.kernel_params)
        if self.prior is not None:
            prior = model_of(self.prior)
            kernel, mixed = prior.kernel, mixed or prior.projection is None
            if self.kernel not in (None, "linear" if kernel is None else kernel.function):
                raise InputError(
                    f"the prior was not learned with {option('kernel', self.kernel)}; leave the kernel out"
                )
            if self.kernel_params and self.kernel_params != prior.options.get("kernel_params"):
                raise InputError(
                    "the prior was not learned with these kernel_params, and keeps its own; leave them out"
                )
        if self.structure == "columns" and mixed:
            raise InputError(
                f"a kernel or a limited rank mixes the columns, so it rules out {option('structure', 'columns')}"
            )

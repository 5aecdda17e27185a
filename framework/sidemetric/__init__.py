"""Learn a distance from side information.

Names are imported on first use, because every pytest run and every ``sidemetric --help`` imports this module.
"""

import typing as _typing
from importlib import import_module as _import_module

if _typing.TYPE_CHECKING:
    from sidemetric._assess.calibrate import calibrate as calibrate
    from sidemetric._assess.evaluate import evaluate as evaluate
    from sidemetric._assess.evaluation import Evaluation as Evaluation
    from sidemetric._assess.worst import worst_hints as worst_hints
    from sidemetric._metric.metric import Metric as Metric
    from sidemetric._metric.metric import load as load
    from sidemetric._metric.report import Report as Report
    from sidemetric._problem.problem import Problem as Problem
    from sidemetric._registry.hooks import hookimpl as hookimpl
    from sidemetric._registry.registry import Registry as Registry
    from sidemetric._registry.registry import constraint as constraint
    from sidemetric._registry.registry import register as register
    from sidemetric._registry.registry import solver as solver
    from sidemetric._solve.solver import Solution as Solution
    from sidemetric._solve.solver import Solver as Solver
    from sidemetric._support.errors import InputError as InputError
    from sidemetric._support.errors import PluginError as PluginError
    from sidemetric._support.errors import SidemetricError as SidemetricError
    from sidemetric._support.errors import SidemetricWarning as SidemetricWarning
    from sidemetric._support.errors import SolverError as SolverError
    from sidemetric._table.table import Table as Table
    from sidemetric._terms.constraint import Constraint as Constraint
    from sidemetric._terms.constraint import Equivalence as Equivalence
    from sidemetric._terms.constraint import MultiAttribute as MultiAttribute
    from sidemetric._terms.constraint import PartialDistances as PartialDistances
    from sidemetric._terms.items import Items as Items
    from sidemetric._terms.terms import PairLoss as PairLoss
    from sidemetric._terms.terms import Pull as Pull
    from sidemetric._terms.terms import Push as Push
    from sidemetric._workflows.compare import compare as compare
    from sidemetric._workflows.comparison import Comparison as Comparison
    from sidemetric._workflows.embed import embed as embed
    from sidemetric._workflows.learn import learn as learn

__version__ = "1.0.0"

_HOMES = {
    "_assess.calibrate": ["calibrate"],
    "_assess.evaluate": ["evaluate"],
    "_assess.evaluation": ["Evaluation"],
    "_assess.worst": ["worst_hints"],
    "_metric.metric": ["Metric", "load"],
    "_metric.report": ["Report"],
    "_problem.problem": ["Problem"],
    "_registry.hooks": ["hookimpl"],
    "_registry.registry": ["Registry", "constraint", "register", "solver"],
    "_solve.solver": ["Solution", "Solver"],
    "_support.errors": ["InputError", "PluginError", "SidemetricError", "SidemetricWarning", "SolverError"],
    "_terms.constraint": ["Constraint", "Equivalence", "MultiAttribute", "PartialDistances"],
    "_terms.items": ["Items"],
    "_table.table": ["Table"],
    "_terms.terms": ["PairLoss", "Pull", "Push"],
    "_workflows.compare": ["compare"],
    "_workflows.comparison": ["Comparison"],
    "_workflows.embed": ["embed"],
    "_workflows.learn": ["learn"],
}

if not _typing.TYPE_CHECKING:
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(_import_module(f"{__name__}.{home}"), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

"""`compare` as an assertion."""

from collections.abc import Iterable
from typing import Any

from sidemetric._solve.solver import Solver
from sidemetric._terms.constraint import Constraint
from sidemetric._workflows.compare import compare
from sidemetric._workflows.comparison import Comparison


def assert_solvers_agree(
    X: Any,
    constraints: Constraint | Iterable[Constraint],
    *,
    solvers: Iterable[str | Solver] | None = None,
    **options: Any,
) -> Comparison:
    """Run `sidemetric.compare` with these arguments and return its result, or fail with its table."""
    __tracebackhide__ = True
    result = compare(X, constraints, solvers=solvers, **options)
    if not result.agree:
        raise AssertionError(f"the solvers do not agree\n\n{result}")
    return result

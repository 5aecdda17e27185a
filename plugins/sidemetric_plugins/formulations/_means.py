"""The plain problem on mean scatters, which "regularized" poses and "whitened" starts from."""

from dataclasses import replace
from typing import Any

import sidemetric as sm
from sidemetric.numerics import whitening


def two_sided(context: sm.Context, **options: Any) -> Any:
    """The hints' means, with the scatter of all pairs of items in place of a missing side."""
    sums = context.sums(**options)
    if sums.pulled and not sums.pushed:
        return replace(sums, push=2 * sums.pulled * context.covariance)
    if sums.pushed and not sums.pulled:
        return replace(sums, pull=2 * sums.pushed * context.covariance)
    return sums


def plain_problem(sums: Any, context: sm.Context) -> sm.Problem:
    """C = S + (α/d) I and D = O + (α/d) I."""
    ridge = context.identity * (context.shrinkage / context.dimension)
    C, D = sums.pull + ridge, sums.push + ridge
    contrast = None if sums.in_units else D
    if sums.losses is not None and not abs(C).max() and not abs(D).max():
        return sm.Problem(C, None, sums.losses, contrast=contrast)
    require_spanned(context, C, D)
    return sm.Problem(C, D, sums.losses, contrast=contrast)


def require_spanned(context: sm.Context, *scatters: Any) -> None:
    """Raise if, with no shrinkage to speak of, a scatter matrix misses some direction."""
    if context.shrinkage < 1e-9 and not all(spans(scatter, context) for scatter in scatters):
        raise sm.InputError(
            f"with shrinkage={context.shrinkage:g} there is no best metric, because the pairs do not span all "
            f"{context.dimension} directions of the data; use automatic shrinkage or a larger number"
        )


def spans(scatter: Any, context: sm.Context) -> bool:
    """Whether the pairs behind a scatter matrix differ in every direction."""
    if context.structure == "columns":
        return bool(scatter.diagonal().all())
    return bool(whitening(scatter)[0].shape[1] == context.dimension)

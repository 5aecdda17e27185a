"""The shrinkage that is expected to be best before any is tried."""

import numpy as np

from sidemetric._terms.hints import Hints
from sidemetric._terms.terms import Pull, Push, Scatter, Term

# Columns that the user leaves unscaled, such as pixels and embeddings, already share a meaningful geometry.
_TRUST_IN_UNSCALED = 5


def prior_shrinkage(hints: Hints, dimension: int, *, standardised: bool) -> float:
    """A floor, plus dimensions per hint, which is the relative noise of a scatter matrix."""
    terms = [term for source in hints.sources if source.weight for term in source.terms]
    # Pushes mostly say how all rows spread, so they count only where there is nothing else.
    count = sum(_independent(term) for term in terms if not isinstance(term, Push)) or sum(map(_independent, terms))
    return (0.007 + 0.9 * dimension / max(count, 1)) * (1 if standardised else _TRUST_IN_UNSCALED)


def _independent(term: Term) -> float:
    """The effective number of independent hints in a term."""
    if isinstance(term, Scatter) and len(term.members):
        return len(term) - (int(np.count_nonzero(np.bincount(term.group_of))) if isinstance(term, Pull) else 0)
    if not term.weights.any():
        return 0.0
    weights = term.weights / term.weights.max()
    return float(weights.sum() ** 2 / np.sum(weights**2))

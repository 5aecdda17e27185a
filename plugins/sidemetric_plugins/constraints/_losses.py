"""Pair losses under the loss that the user chose."""

from typing import Any

import sidemetric as sm


def pair_loss(pairs: Any, target: Any, loss: str | sm.Loss | None, *, one_sided: bool, **more: Any) -> sm.PairLoss:
    """A PairLoss whose hints read M q ≤ b if `one_sided`, and otherwise M q = b. The loss must not change that."""
    term = sm.PairLoss(pairs, target, hinge=one_sided and loss is None, loss=loss, **more)
    if term.hinge != one_sided:
        name = getattr(term.loss, "name", type(term.loss).__name__)
        fault = "is not one-sided, so it would penalise a hint that holds" if one_sided else "is one-sided"
        cure = "squared_hinge, linear_hinge, logistic or softmax" if one_sided else "squared or huber, or give bounds"
        raise sm.InputError(f"the loss {name!r} {fault}; use {cure}")
    return term

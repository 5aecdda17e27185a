"""The method of multipliers, for losses with a kink.

Each round replaces such a loss by its Moreau envelope, shifted by the present multipliers, which is smooth. It descends
on that, and takes the envelope's slopes as the next multipliers. Hints that are met with room to spare sit a round out.
"""

from dataclasses import replace

import numpy as np

from sidemetric._objective.gap import certify, structure_of
from sidemetric._objective.loss import Loss
from sidemetric._objective.losses import Losses, Part
from sidemetric._objective.structure import Structure
from sidemetric._solve.smooth import Budget, Progressed, on_smooth
from sidemetric._support.types import Floats, Mask

_FIRST_STEP, _LEAST_STEP = 1.0, 1e-2
_ROOM = 0.3
_MOST_IDLE_ROUNDS = 30


class _Envelope(Loss):
    """min over z of ρ(z) + (r + step·u − z)² / (2·step), less a constant, for the slopes u of the last round."""

    convex = True

    def __init__(self, loss: Loss, slopes: Floats, step: float) -> None:
        self._loss, self._shift, self._step = loss, step * slopes, step

    def value(self, r: Floats) -> Floats:
        nearest = self._loss.prox(r + self._shift, self._step)
        return self._loss.value(nearest) + (r - nearest) * (r - nearest + 2 * self._shift) / (2 * self._step)

    def slope(self, r: Floats) -> Floats:
        shifted = r + self._shift
        return (shifted - self._loss.prox(shifted, self._step)) / self._step

    def curvature(self, r: Floats) -> Floats:
        bend = (self.slope(r + 1e-3 * self._step) - self.slope(r)) / (1e-3 * self._step)
        return np.where(bend * self._step > 1e-6, bend, 0)


def with_multipliers(structure: Structure, point: Floats, tol: float, budget: Budget) -> Progressed:
    """Descend on a problem with kinked losses until its gap is within `tol`."""
    assert structure.losses is not None
    losses, step, gap, idle = structure.losses, _FIRST_STEP, 1.0, 0
    residuals, multipliers = losses.residuals(structure.squared(point)), np.zeros(len(losses.target))
    best, working = Progressed(point), np.zeros(len(residuals), dtype=bool)
    while budget.remains() and idle < _MOST_IDLE_ROUNDS:
        working = _pressing(losses, residuals, _ROOM) | (multipliers != 0) | (working & _pressing(losses, residuals, 1))
        working[residuals.argmax()] = True
        while True:
            smooth = _smoothed(losses, working, multipliers, step)
            inner = Budget(budget.iterations - budget.used, budget.deadline)
            aim = gap / 10 if structure.barrier else gap / 30
            point = on_smooth(structure_of(replace(structure.problem, losses=smooth)), point, aim, inner, None).point
            budget.used += inner.used
            residuals = losses.residuals(structure.squared(point))
            if not (_pressing(losses, residuals, 0) & ~working).any() or not budget.remains():
                break
            working |= _pressing(losses, residuals, _ROOM)
        multipliers = np.zeros(len(residuals))
        multipliers[working] = smooth.evaluate(residuals[working])[1]
        certificate = certify(structure, point, multipliers)
        idle = 0 if certificate.gap < 0.9 * gap else idle + 1
        if best.certificate is None or certificate.gap <= best.certificate.gap:
            best = Progressed(point, certificate, multipliers)
        if certificate.gap <= tol:
            break
        gap, step = min(gap, certificate.gap) * (0.7 if idle else 1), max(step / 2, _LEAST_STEP)
    return best


def _pressing(losses: Losses, residuals: Floats, room: float) -> Mask:
    """Which hints have a slope, or would if they were missed by `room` more."""
    pressing = np.ones(len(residuals), dtype=bool)
    for part in losses.parts:
        if part.loss.one_sided and not part.loss.over_sets:
            pressing[part.rows] = part.loss.slope(part.own(residuals) + room) != 0
    return pressing


def _smoothed(losses: Losses, working: Mask, multipliers: Floats, step: float) -> Losses:
    """The working hints, with an envelope in place of each kinked loss."""
    parts: list[Part] = []
    position = np.cumsum(working) - 1
    for part in losses.parts:
        kept = working[part.rows].reshape(len(part.weights), -1)[:, 0]
        loss = part.loss
        if "kinked" in loss.features:
            loss = _Envelope(loss, (multipliers[part.rows] / part.per_slope)[kept], step)
        if kept.any():
            rows = position[part.rows][kept]
            parts.append(Part(loss, rows, part.weights[kept], part.scale))
    return losses.only(working, parts)

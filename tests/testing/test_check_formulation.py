import itertools
import re

import pytest

import sidemetric as sm
from samples import blobs, every_constraint
from sidemetric.testing import check_formulation

X, y = blobs()
EVERY = every_constraint(X, y)
HINTS = [EVERY["pairs"], EVERY["triplets"]]


class Sound(sm.Formulation):
    features = sm.Formulation.features | {"shrinkage", "prior"}

    def hold(self, context):
        return context.shrinkage

    def pose(self, context):
        sums, ridge = context.sums(), self.hold(context) * context.identity
        return sm.Problem(sums.pull + ridge, sums.push + ridge, sums.losses)


class Misspelt(Sound):
    features = Sound.features | {"colums"}


class DropsLosses(Sound):
    def pose(self, context):
        problem = super().pose(context)
        return sm.Problem(problem.C, problem.D)


class DropsDissimilarPairs(Sound):
    def pose(self, context):
        problem = super().pose(context)
        return sm.Problem(problem.C, context.identity, context.sums().losses)


class Drifts(Sound):
    calls = itertools.count()

    def hold(self, context):
        return context.shrinkage * (1 + next(self.calls) % 97 / 97)


class IgnoresShrinkage(Sound):
    def hold(self, context):
        return 0.01


class IgnoresThePrior(sm.Formulation):
    features = sm.Formulation.features | {"prior"}

    def pose(self, context):
        sums = context.sums()
        return sm.Problem(sums.pull + sums.push / 9, losses=sums.losses, log_det=1)


class UndoesColumns(Sound):
    def rounds(self, options):
        return [{"structure": "full"}]


@pytest.mark.parametrize(
    ("broken", "check", "message"),
    [
        (Misspelt, "features", "did you mean 'columns'"),
        (DropsLosses, "hints", "ignores the hints of 'triplets'"),
        (DropsDissimilarPairs, "hints", r"ignores the hints of 'pairs' \(\d+ dissimilar"),
        (Drifts, "deterministic", "another metric"),
        (IgnoresShrinkage, "shrinkage", "must give the starting distance"),
        (IgnoresThePrior, "prior", "gave the same metric"),
        (UndoesColumns, "columns", "undid"),
    ],
)
def test_each_check_can_fail(broken, check, message):
    with pytest.raises(AssertionError, match=message) as caught:
        check_formulation(broken, X, HINTS, solvers=["lbfgs"])
    assert re.findall(r"^  \[(\w+)\]", str(caught.value), re.MULTILINE) == [check]


def test_a_sound_one_passes_unless_a_solver_fails_on_it():
    results = check_formulation(Sound, X, HINTS)
    assert results.pop("kinds").startswith("skipped: it declares classes, distances, groups,")
    assert set(results.values()) == {"passed"}
    with pytest.raises(AssertionError, match=r"\[solvers\] not every able solver"):
        check_formulation(Sound, X, HINTS, solvers=[sm.solver("scs", max_iter=2)])

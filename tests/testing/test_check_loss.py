import re

import cvxpy as cp
import numpy as np
import pytest

import sidemetric as sm
from sidemetric.testing import check_loss

Huber, Hinge = type(sm.loss("huber")), type(sm.loss("linear_hinge"))


def loss(base=sm.Loss, **members):
    methods = {name: staticmethod(each) if callable(each) else each for name, each in members.items()}
    return type("Mine", (base,), methods)


def in_place(r):
    r *= r
    return r


@pytest.mark.parametrize(
    ("broken", "check", "message"),
    [
        (loss(value=lambda r: np.sum(r**2), slope=lambda r: 2 * r), "shapes", "do not sum"),
        (loss(value=in_place, slope=lambda r: 2 * r), "shapes", "in place"),
        (loss(value=np.sqrt, slope=lambda r: 0.5 / np.sqrt(r)), "shapes", "NaN"),
        (loss(value=np.square, slope=lambda r: r), "slope", "not the derivative of value"),
        (loss(Huber, curvature=lambda r: 0 * r + 2), "curvature", "not the derivative of slope"),
        (loss(value=lambda r: np.log1p(r**2), slope=lambda r: 2 * r / (1 + r**2), convex=True), "convex", "chord"),
        (loss(value=np.abs, slope=np.sign, convex=True), "smooth", "slope jumps"),
        (loss(Huber, one_sided=True), "one_sided", "penalises a lower residual"),
        (loss(Hinge, one_sided=False), "one_sided", "set one_sided = True"),
        (loss(value=np.abs, slope=np.sign, convex=True, smooth=False), "conjugate", "give its conjugate"),
        (loss(Hinge, domain=(0.0, 2.0)), "conjugate", "domain too wide"),
        (loss(Hinge, conjugate=lambda slopes: -slopes), "conjugate", r"conjugate\(slope\(r\)\)"),
        (loss(Hinge, prox=lambda r, step: r), "prox", "not the minimiser"),
        (loss(Huber, cvxpy=cp.square), "cvxpy", "not the same as value"),
        (loss(Huber, cvxpy=cp.sum_squares), "cvxpy", "do not sum"),
    ],
)
def test_each_check_can_fail(broken, check, message):
    with pytest.raises(AssertionError, match=message) as caught:
        check_loss(broken)
    assert re.findall(r"^  \[(\w+)\]", str(caught.value), re.MULTILINE)[0] == check


def test_a_kinked_loss_needs_only_its_conjugate_and_domain():
    members = {"convex": True, "smooth": False, "domain": (-1.0, 1.0), "conjugate": np.zeros_like, "cvxpy": cp.abs}
    results = check_loss(loss(value=np.abs, slope=np.sign, **members))
    assert results["conjugate"] == results["solvers"] == "passed"


def test_a_loss_need_not_be_convex():
    results = check_loss(loss(value=lambda r: np.log1p(r**2), slope=lambda r: 2 * r / (1 + r**2)))
    assert results["solvers"] == "passed"
    assert results["convex"].startswith("skipped")


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (loss(Hinge, conjugate=lambda slopes: -slopes), "too low"),
        (loss(Hinge, value=lambda r: np.maximum(r, 0).sum()), "do not sum"),
    ],
)
def test_learn_names_a_broken_loss_that_was_never_checked(broken, message):
    rng = np.random.default_rng(0)
    hints = sm.constraint("triplets", rng.permutation(60).reshape(-1, 3), loss=broken())
    with pytest.raises(sm.SidemetricError, match=message):
        sm.learn(rng.normal(size=(60, 3)), hints, shrinkage=0.1)

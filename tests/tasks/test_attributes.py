import numpy as np
import pytest

import sidemetric as sm
from samples import class_pairs
from sidemetric_plugins import Attributes, Coordinates, Labels, Pairs, Target

rng = np.random.default_rng(0)
SPECIES, SEX, SIZE = rng.integers(2, size=120), rng.integers(2, size=120), rng.normal(size=120)
HIDDEN = np.column_stack([6 * SPECIES, 6 * SEX, np.zeros((120, 2))]) + rng.normal(size=(120, 4))
X = np.column_stack([HIDDEN, SIZE]) @ np.linalg.qr(rng.normal(size=(5, 5)))[0]
BOTH = {"species": Labels(SPECIES), "sex": Pairs(*class_pairs(SEX, 150))}


def test_each_attribute_has_its_own_axis_and_report():
    metric = sm.learn(X, Attributes({**BOTH, "size": [Coordinates(1000 * SIZE)]}))
    Z = metric.transform(X)
    assert metric.axis_names == list(metric.report.parts) == ["species", "sex", "size"]
    correlations = np.abs(np.corrcoef(Z.T, [SPECIES, SEX, SIZE])[:3, 3:])
    assert np.diag(correlations).min() > 0.9
    assert correlations[~np.eye(3, dtype=bool)].max() < 0.3
    assert Z.var(axis=0, ddof=1) == pytest.approx(1)


def test_an_attributes_axes_are_those_of_its_own_fit():
    joint = sm.learn(X, Attributes(BOTH, dims={"sex": 2}), shrinkage=0.1)
    alone = sm.learn(X, BOTH["sex"], shrinkage=0.1, n_components=2).transform(X)
    assert joint.axis_names == ["species", "sex_1", "sex_2"]
    np.testing.assert_allclose(joint.transform(X)[:, 1:], alone / np.sqrt(alone.var(axis=0, ddof=1).sum()), atol=1e-9)


def test_constraints_beside_attributes_form_one_more_block():
    metric = sm.learn(X, [Coordinates(SIZE), Attributes(BOTH)], shrinkage=0.1)
    assert metric.axis_names[:3] == ["species", "sex", "axis_1"]
    assert list(metric.report.parts) == ["species", "sex", "other"]


def test_nearly_the_same_direction_is_said():
    with pytest.warns(sm.SidemetricWarning, match="'a' and 'b' are nearly the same direction"):
        sm.learn(X, Attributes({"a": Labels(SEX), "b": BOTH["sex"]}))


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        (Attributes({}), "no attributes"),
        (Attributes({"sex": []}), "attribute 'sex': there are no constraints"),
        (Attributes({"sex": Pairs()}), "attribute 'sex': the constraints are empty"),
        (Attributes({"sex": SEX}), "attribute 'sex': .* given as a constraint"),
        (Attributes(BOTH, dims=6), "'species' asks for 6 axes but the data varies in only 5"),
        (Attributes(BOTH, dims=0), "dims is 0"),
        (Attributes(BOTH, dims={"sx": 2}), "dims names 'sx'"),
        (Attributes({"a": Attributes(BOTH)}), "cannot be nested"),
        (Attributes({"a": BOTH["sex"], "a_1": BOTH["species"]}, dims={"a": 2}), "two axes would be named 'a_1'"),
        ([Attributes(BOTH), Attributes(BOTH)], "a name of its own"),
    ],
)
def test_bad_attributes(attributes, message):
    with pytest.raises(sm.InputError, match=message):
        sm.learn(X, attributes)


@pytest.mark.parametrize("kind", [Coordinates, Target])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_axis_rises_with_its_known_values(kind, sign):
    items = np.random.default_rng(0).normal(size=(80, 4))
    known = np.where(np.arange(80)[:, None] < 60, sign * items[:, :2], np.nan)
    hints = Attributes({"a": kind(known[:, 0]), "b": kind(known[:, 1])}, dims=1)
    axes = sm.learn(items, hints).transform(items)
    assert np.corrcoef(axes.T, sign * items[:, :2].T).diagonal(2).min() > 0.9

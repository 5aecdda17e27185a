"""A masked entry is unknown where a hint may have gaps, and an error elsewhere."""

import numpy as np
import pytest

import sidemetric as sm
from samples import blobs
from sidemetric_plugins import Bounds, Coordinates, Distances, Groups, Labels, Pairs, Triplets

X, y = blobs()
HIDDEN = np.arange(60) % 4 == 0
PAIRS = np.array([(0, 1), (2, 30), (4, 50)])
VALUES = np.ma.array([1, 2, 3], mask=[0, 1, 0])
ROWS = np.ma.masked_equal(PAIRS, 30)
PLACES = np.ma.array(X[:, :2], mask=np.column_stack([HIDDEN, HIDDEN]))
PARTLY = Labels(np.where(HIDDEN, np.nan, y))


@pytest.mark.parametrize("form", [lambda values: values, list])
@pytest.mark.parametrize(
    ("build", "masked", "plain"),
    [
        (Labels, np.ma.array(y, mask=HIDDEN), PARTLY),
        (Labels, np.ma.array(y.astype(str), mask=HIDDEN), PARTLY),
        (Labels, np.ma.array(y * 1.0, mask=HIDDEN), PARTLY),
        (Coordinates, PLACES, Coordinates(PLACES.filled(np.nan))),
        (Coordinates, np.ma.array(y, mask=HIDDEN), Coordinates(np.where(HIDDEN, np.nan, y))),
        (lambda places: Coordinates(places, range(60)), PLACES, Coordinates(PLACES.filled(np.nan))),
        (lambda places: Coordinates(places, [0, 30, 50]), VALUES, Coordinates([1, 3], [0, 50])),
        (lambda lower: Bounds(PAIRS, lower, [1, 1, 3]), VALUES, Bounds(PAIRS, [1, None, 3], [1, 1, 3])),
        (Distances, np.ma.masked_greater(abs(y - y[:, None]), 1), None),
    ],
)
def test_a_masked_entry_is_unknown(build, masked, plain, form):
    plain = plain or build(masked.astype(float).filled(np.nan))
    found, expected = (sm.learn(X, each, shrinkage=0.1).matrix for each in (build(form(masked)), plain))
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("constraint", "where"),
    [
        (Pairs(ROWS), "similar"),
        (Pairs(list(ROWS)), "similar"),
        (Pairs(PAIRS, similar_weights=VALUES), "similar_weights"),
        (Distances(PAIRS, VALUES), "values"),
        (Distances(PAIRS, list(VALUES)), "values"),
        (Distances(PAIRS, 1, weights=VALUES), "weights"),
        (Triplets(np.ma.masked_equal([(0, 1, 2), (3, 4, 5)], 4)), "rows"),
        (Coordinates([1, 2, 3], VALUES), "rows"),
        (Groups(ROWS), r"groups\[1\]"),
    ],
)
def test_a_masked_row_value_or_weight_is_an_error(constraint, where):
    with pytest.raises(sm.InputError, match=rf"{where}\[1\] is masked"):
        sm.learn(X, constraint)


def test_a_plugins_terms_refuse_masks_too():
    for build in (
        lambda: sm.Pull(ROWS),
        lambda: sm.PairLoss(PAIRS, VALUES),
        lambda: sm.PairLoss(PAIRS[:2], 0, matrix=ROWS),
    ):
        with pytest.raises(sm.InputError, match="is masked"):
            build()


def test_a_mask_that_hides_nothing_changes_nothing():
    np.testing.assert_array_equal(sm.learn(X, Pairs(np.ma.array(PAIRS))).matrix, sm.learn(X, Pairs(PAIRS)).matrix)

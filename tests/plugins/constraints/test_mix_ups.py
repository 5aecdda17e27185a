"""One thing passed for another, and numbers that say nothing or are too large."""

import numpy as np
import pytest

import sidemetric as sm
from samples import blobs
from sidemetric_plugins import Bounds, Coordinates, Distances, Groups, Labels, Pairs

X, y = blobs()
TWO = [(0, 1), (2, 30)]


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (y, "is a value of type int"),
        (Labels, "the class Labels, not an instance"),
        ([Labels(y), list], "the class list, not an instance"),
        (Labels(np.int64), "y is the class int64"),
        (Labels(None), "y is None"),
        *((Groups(given), "a list of rows for each group.*use Labels") for given in (y, y.astype(str), "ab", None)),
        (Coordinates(np.ones(60)), "every position is the same"),
        (Coordinates([[1, 2], [np.nan] * 2, [1, 2]], [0, 1, 2]), "every position is the same"),
        (Coordinates(X * 1e200), r"positions\[0\] is beyond"),
        (Distances(TWO, [1, 1e200]), r"values\[1\] is 1e\+200, beyond"),
        (Distances(1e200 * (1 - np.eye(60))), "beyond"),
        (Bounds(TWO, upper=1e200), r"upper\[0\].*beyond"),
        (Pairs(TWO, similar_weights=1e308), r"similar_weights\[0\].*beyond"),
    ],
)
def test_the_error_says_what_was_given(constraints, message):
    with pytest.raises(sm.InputError, match=message):
        sm.learn(X, constraints)


def test_distances_that_are_all_zero_warn():
    with pytest.warns(sm.SidemetricWarning, match="every distance is 0"):
        sm.learn(X, Distances(TWO, 0))


@pytest.mark.parametrize("path", [None, 3, "", "a\0b"])
def test_a_model_needs_a_path(path):
    for action in (sm.load, sm.learn(X, Pairs(TWO)).save):
        with pytest.raises(sm.InputError, match="give the model file's name"):
            action(path)


def test_coordinates_sample_each_pair_once():
    class Watched(Coordinates):
        def distances(self, items):
            self.sampled, values = super().distances(items)
            return self.sampled, values

    items = np.random.default_rng(0).normal(size=(150, 2))
    sm.learn(items, watched := Watched(items), shrinkage=0.1)
    assert len(np.unique(np.sort(watched.sampled), axis=0)) == len(watched.sampled) > 5_000

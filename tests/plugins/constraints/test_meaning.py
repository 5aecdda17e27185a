"""Each constraint against another way to say the same thing."""

from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import sidemetric as sm
from samples import blobs, class_pairs, lengths, random_pairs
from sidemetric_plugins import Bounds, Coordinates, Distances, Groups, Labels, Pairs, Quadruplets, Triplets

X, y = blobs()
SIMILAR, DISSIMILAR = class_pairs(y)
PAIRS = random_pairs(60, 80)
KNOWN = lengths(X[:, :2], PAIRS)
TRIPLETS = np.random.default_rng(0).random((300, 60)).argsort()[:, :3]
SOME = np.arange(0, 60, 5)
AMONG = np.array(list(combinations(SOME, 2)))
GAPS = np.full((60, 60), np.nan)
GAPS[AMONG[:, 1], AMONG[:, 0]] = lengths(X[:, :2], AMONG)
GROUPS = [(0, 1, 2, 3), (25, 21), (7,), (40, 50, 59)]


def partly(labels, blank):
    return [blank if row % 3 == 0 else label for row, label in enumerate(labels)]


SAME = {
    "repeated votes are weight": (
        Pairs([*SIMILAR, SIMILAR[0], SIMILAR[0]], DISSIMILAR),
        Pairs(SIMILAR, DISSIMILAR, similar_weights=[3] + [1] * 29),
    ),
    "a weight of 0 leaves a hint out": (
        Distances(PAIRS, KNOWN, weights=np.arange(80) < 50),
        Distances(PAIRS[:50], KNOWN[:50]),
    ),
    "a source of weight 0 is left out": ([Labels(y, weight=0), Pairs(SIMILAR)], Pairs(SIMILAR)),
    "groups are their pairs": (Groups(GROUPS), Pairs([pair for group in GROUPS for pair in combinations(group, 2)])),
    "coordinates are their distances": (
        Coordinates(X[SOME, :2], rows=SOME),
        Distances(AMONG, lengths(X[:, :2], AMONG)),
    ),
    "unknown coordinates": (Coordinates(np.where(np.arange(60) % 5, np.nan, X[:, 1])), Coordinates(X[SOME, 1], SOME)),
    "a matrix with gaps": (Distances(GAPS), Distances(AMONG, lengths(X[:, :2], AMONG))),
    "triplets are quadruplets": (Triplets(TRIPLETS), Quadruplets(TRIPLETS[:, [0, 1, 2, 0]])),
    "string labels": (Labels(np.array(["z", "b", "m"])[y]), Labels(y)),
    "any hashable label": (Labels([[(1, 2), "b", 3.5][label] for label in y]), Labels(y)),
    "-1 is a class": (Labels(y - 1), Labels(y)),
    "-1 and +1": (Labels(np.where(y > 0, 1, -1)), Labels(y > 0)),
    "NaN is unlabelled": (Labels(np.array(partly(y, np.nan))), Labels(partly(y, None))),
    "empty text is unlabelled": (Labels(partly(map(str, y), "")), Labels(partly(y, None))),
    "-1 on request": (Labels(partly(y, -1), unlabeled=-1), Labels(partly(y, None))),
}


@pytest.mark.parametrize("options", [{"shrinkage": 0.1}, {"formulation": "classic"}], ids=["regularized", "classic"])
@pytest.mark.parametrize("case", SAME)
def test_two_ways_to_say_it_give_one_metric(case, options):
    first, second = (sm.learn(X, constraints, **options).pairwise(X) for constraints in SAME[case])
    np.testing.assert_allclose(first, second, atol=1e-3 * second.mean())


def test_equal_bounds_are_known_distances():
    metric = sm.learn(X, Bounds(PAIRS, KNOWN, KNOWN), formulation="classic")
    np.testing.assert_allclose(metric.pairwise(X), cdist(X[:, :2], X[:, :2]), atol=0.01)


def test_bounds_hold_on_the_side_that_is_given():
    lower, upper = np.where(np.arange(80) % 2, KNOWN * 0.9, np.nan), np.where(np.arange(80) % 2, np.nan, KNOWN * 1.1)
    found = lengths(sm.learn(X, Bounds(PAIRS, lower, upper), formulation="classic").transform(X), PAIRS)
    assert not (found < lower - 0.01).any()
    assert not (found > upper + 0.01).any()


def test_triplets_teach_the_order_of_unseen_triplets():
    def in_order(Z, rows):
        return lengths(Z, rows[:, :2]) < lengths(Z, rows[:, ::2])

    rows = np.where(in_order(X[:, 3:], TRIPLETS)[:, None], TRIPLETS, TRIPLETS[:, [0, 2, 1]])
    assert in_order(sm.learn(X, Triplets(rows[:200])).transform(X), rows[200:]).mean() > 0.9
    assert in_order(X, rows[200:]).mean() < 0.7


def test_coordinates_on_many_rows_are_sampled_and_still_recovered():
    items = np.random.default_rng(0).normal(size=(400, 4))
    metric = sm.learn(items, Coordinates(3 * items[:, :2]), formulation="classic")
    np.testing.assert_allclose(metric.matrix, np.diag([9, 9, 0, 0]), atol=0.01)


@pytest.mark.parametrize("size", [1, 2, 4])
def test_a_class_smaller_than_the_neighbour_count(size):
    metric = sm.learn(X, Labels(np.where(np.arange(60) < size, 9, y)))
    assert metric.report.status == "optimal"
    assert np.abs(metric.components[0]).argmax() == 0
    assert not (metric.neighbors(X).indices == np.arange(60)[:, None]).any()

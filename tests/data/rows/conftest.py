"""One table, one set of hints and one Dask cluster for all the ways of holding items."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import sidemetric as sm
from sidemetric_plugins import Distances, Groups, Labels, Pairs


@pytest.fixture(scope="package")
def cluster():
    from distributed import Client, LocalCluster

    # With the dashboard off, the scheduler still serves health checks, by default on port 8787.
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **quiet) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    import dask

    # Not the client itself: the configuration is pickled whenever a worker is restarted.
    with cluster.as_current(), dask.config.set(scheduler="distributed"):
        yield cluster


@pytest.fixture
def X():
    """300 × 6 in three classes, with columns of unlike units and a large offset, and a third of the cells zero."""
    rng = np.random.default_rng(0)
    table = rng.normal(size=(300, 6))
    table[:, 0] += 3 * (np.arange(300) % 3)
    table[rng.random(table.shape) < 0.3] = 0
    return table * [1, 1, 1e3, 1e-3, 1, 1] + [0, 0, 0, 0, 1e4, 0]


@pytest.fixture
def pairs():
    first = np.arange(0, 280, 2)
    return Pairs(np.column_stack([first, first + 3]), np.column_stack([first, first + 4]))


@pytest.fixture(params=["pairs", "only similar", "groups", "labels", "distances"])
def hints(request, X, pairs):
    linked = np.column_stack([np.arange(100), np.arange(100) + 150])
    return {
        "pairs": pairs,
        "only similar": Pairs(linked),
        "groups": Groups([np.arange(start, 290, 3) for start in range(3)]),
        "labels": Labels(np.arange(300) % 3),
        "distances": Distances(linked, np.abs(X[:100, 0] - X[150:250, 0]) + 0.1),
    }[request.param]


@pytest.fixture
def assert_same_metric():
    """Check that `held` gives the metric of the array `X`: to 1e-8 in closed form, and to tolerance by descent."""

    def check(held, X, hints, **options):
        expected, metric = (sm.learn(items, hints, shrinkage=0.1, **options) for items in (X, held))
        wanted, found = pdist(expected.transform(X)), pdist(np.asarray(metric.transform(held)))
        tolerance = 1e-8 if expected.report.solver == "eigen" else 1e-3
        np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance * wanted.mean())
        return metric

    return check

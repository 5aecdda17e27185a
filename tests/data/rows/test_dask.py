import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import sidemetric as sm
from sidemetric._data.open import open_rows
from sidemetric._support.errors import InputError
from sidemetric_plugins import Groups

pytestmark = pytest.mark.usefixtures("client")
NAMES = list("abcdef")


def test_an_array_gives_the_metric_of_the_array(X, hints, assert_same_metric):
    assert_same_metric(da.from_array(X, chunks=((1, 0, 170, 129), (4, 2))), X, hints)


def test_unknown_chunk_sizes(X, pairs, assert_same_metric):
    padded = da.from_array(np.vstack([np.full((100, 6), np.nan), X]), chunks=(40, 6))
    filtered = padded[~da.isnan(padded[:, 0])]
    assert_same_metric(filtered, X, pairs)
    assert np.isnan(filtered.shape[0])


def test_a_data_frame_with_empty_partitions(X, pairs, assert_same_metric):
    table = dd.from_pandas(pd.DataFrame(np.vstack([X + np.nan, X]), columns=NAMES), npartitions=4).dropna()
    metric = assert_same_metric(table, X, pairs)
    shuffled = table[NAMES[::-1]].assign(note="text")
    np.testing.assert_allclose(metric.transform(shuffled).compute(), metric.transform(X), atol=1e-12)
    assert sm.learn(shuffled, []).encoders["note"] == "category"


def test_a_kernel(X, pairs, assert_same_metric):
    assert_same_metric(da.from_array(X, chunks=(128, 6)), X, pairs, kernel="rbf", kernel_params={"rank": 20})


def test_transform_and_distance_are_lazy(X, pairs):
    metric = sm.learn(X, pairs, shrinkage=0.1)
    A, B = da.from_array(X, chunks=(70, 3)), da.from_array(X[::-1], chunks=(110, 6))
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("something was computed")):
        embedding, distances = metric.transform(A), metric.distance(A, B)
    np.testing.assert_allclose(embedding.compute(), metric.transform(X), atol=1e-12)
    np.testing.assert_allclose(distances.compute(), metric.distance(X, X[::-1]), atol=1e-12)
    np.testing.assert_array_equal(metric.neighbors(A).indices, metric.neighbors(X).indices)


def test_the_first_nan_is_named_by_its_true_row(X, pairs):
    metric = sm.learn(X, pairs, shrinkage=0.1)
    X[287, 2] = np.nan
    with pytest.raises(InputError, match="row 287, column 2 is NaN"):
        metric.transform(da.from_array(X, chunks=(70, 6))).compute()
    X[211, 4] = np.inf
    with pytest.raises(InputError, match="row 211, column 4 is infinite"):
        sm.learn(da.from_array(X, chunks=(20, 6)), pairs)


def test_a_missing_value_of_a_nullable_column_is_named(X, pairs):
    table = pd.DataFrame({"a": X[:, 0], "count": pd.array([*range(299), None], dtype="Int64")})
    with pytest.raises(InputError, match="row 299, column 'count' is NaN"):
        sm.learn(dd.from_pandas(table, npartitions=3), pairs)


def test_collections_that_are_not_tables_are_refused(X, pairs):
    array = da.from_array(X, chunks=(100, 6))
    for items, message in [
        (array[:, 0], "rows × columns"),
        (dd.from_pandas(pd.Series(X[:, 0]), npartitions=2), "rows × columns"),
        (array.astype(complex), "real numbers"),
        (array.map_blocks(sparse.csr_array), "chunks are of type csr_array"),
        (array.map_blocks(lambda chunk: chunk[1:]), "declare the true chunk sizes"),
    ]:
        with pytest.raises(InputError, match=message):
            sm.learn(items, pairs)


def test_group_sums_stay_on_the_workers():
    rows = open_rows(da.random.default_rng(0).normal(size=(20_000, 4), chunks=(5000, 4)))
    sm.learn(rows, Groups([np.arange(start, 20_000, 5) for start in range(5)]), shrinkage=0.1)
    assert len(rows._kept) < 300


def test_killing_a_worker_mid_fit_changes_nothing(client, X, pairs, assert_same_metric, tmp_path):
    marker = tmp_path / "killed"

    def die_once(chunk, block_id=None):
        if block_id[0] == 3 and not marker.exists():
            marker.touch()
            os._exit(1)
        return chunk

    assert_same_metric(da.from_array(X, chunks=(60, 6)).map_blocks(die_once, meta=X[:0]), X, pairs)
    assert marker.exists()
    client.wait_for_workers(2, timeout=60)  # closing a cluster while it restarts a worker can hang

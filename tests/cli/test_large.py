import numpy as np
import pandas as pd
import pytest

import sidemetric as sm
from people import people
from sidemetric._data.files import items as item_files

XYZ = ["x", "y", "z"]


@pytest.fixture
def expected(run, items):
    """The embedding from the CSV file, whose items are also a folder of Parquet files and a .npy file."""
    items.assign(part=np.arange(30) // 12).to_parquet("data.parquet", partition_cols=["part"], row_group_size=5)
    np.save("x.npy", items[XYZ].to_numpy())
    items[["kind"]].to_csv("kinds.csv", index=False)
    assert run("fit items.csv --exclude name -c labels=kind --shrinkage 0.1 -o m.npz").code == 0
    return sm.load("m.npz").transform(items)


def embedded(run, source, flags=""):
    for line in (f"fit {source} --shrinkage 0.1 -o big.npz", f"transform big.npz {source.split()[0]} -o o.npy"):
        result = run(f"{line} {flags}")
        assert result.code == 0, result.err
    return np.load("o.npy")


def test_a_large_data_set_is_never_loaded(run, items, expected, monkeypatch):
    monkeypatch.setattr(item_files, "MOST_CELLS_LOADED", 0)
    as_frame = item_files.as_frame
    monkeypatch.setattr(
        item_files, "as_frame", lambda sheet, names, *_: pytest.fail("it was loaded") if names else as_frame(sheet, [])
    )
    np.testing.assert_allclose(
        embedded(run, "data.parquet --id name -c labels=kind --exclude part"), expected, atol=1e-9
    )
    np.testing.assert_allclose(embedded(run, "x.npy -c labels=kinds.csv"), expected, atol=1e-9)
    run("transform m.npz data.parquet --id name -o o.parquet")
    assert pd.read_parquet("o.parquet").name.tolist() == items.name.tolist()


def test_a_gap_in_a_mapped_file_is_named(run, items, expected):
    X = np.load("x.npy")
    X[17, 1] = np.nan
    np.save("x.npy", X)
    message = "x.npy, row 17, column 'column2': the cell is empty or NA"
    assert message in run("fit x.npy -c labels=kinds.csv -o big.npz --missing error").err
    assert message in run("transform m.npz x.npy --missing error").err


def test_a_cluster_gives_the_same_embedding(run, expected):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "processes": False, "protocol": "tcp://"}
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(host="127.0.0.1", **settings, **quiet) as cluster:
        flag = f"--scheduler {cluster.scheduler_address}"
        for source in ("data.parquet -c labels=kind --exclude part,name", "x.npy -c labels=kinds.csv"):
            np.testing.assert_allclose(embedded(run, source, flag), expected, atol=1e-9)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) > 0
        people(300)[0].to_csv("people.csv", index=False)
        before = sum(worker.state.executed_count for worker in cluster.workers.values())
        assert run(f"match people.csv {flag}").table.equals(run("match people.csv").table)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) > before + 2
        assert "workers cannot read items.csv" in run(f"transform m.npz items.csv {flag}").err

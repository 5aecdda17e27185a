"""`sidemetric adapt`, and `transform` with its result, through to FAISS and PostgreSQL."""

import csv
import json
import os
import subprocess
from itertools import product
from pathlib import Path

import faiss
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import LocalCluster

import sidemetric as sm
from searches import styled

Q, D, RELEVANT = (each.astype(np.float32) for each in styled(150))
GRADED = [(row, row, 2) for row in range(150)] + [(row, (row + 1) % 150, row % 2) for row in range(150)]
AWKWARD = ["=1+1", "-x", "a\tb", "c\\N", 'say "x", y', "two\nlines", "\\.", "é'; --"]
ADAPT = "adapt q.parquet d.parquet"


def lines(name, form, rows=GRADED, header=""):
    Path(name).write_text(header + "".join(form.format(*row) + "\n" for row in rows), encoding="utf-8")


@pytest.fixture(scope="module")
def expected():
    return sm.adapt(Q, D, GRADED)


@pytest.fixture(autouse=True)
def _files(run):
    for name, vectors in (("q", Q), ("d", D)):
        ids = [f"{name}{row}" for row in range(150)]
        table = {"_id": ids, "year": np.arange(150) % 12, "embedding": list(vectors)}
        pq.write_table(pa.table(table), f"{name}.parquet", row_group_size=64)
        np.save(f"{name}.npy", vectors)
        lines(f"{name}.txt", "{}", zip(ids))
    lines("qrels.txt", "q{} 0 d{} {}")


@pytest.mark.parametrize(
    ("files", "header", "form"),
    [
        (ADAPT, "", "q{} 0 d{} {}"),
        (ADAPT, "", "q{}\tQ0\td{}\t{}"),
        (ADAPT, "query-id\tcorpus-id\tscore\n", "q{}\td{}\t{}"),
        (ADAPT, "Relevance,when,Doc ID,query,Query ID\n", "{2},monday,d{1},why,q{0}"),
        (ADAPT, "", "q{},d{},{}"),
        (ADAPT, "", "q{} 0 d{}\t{}"),
        (f"{ADAPT} --document-id pages.txt", "", "q{} 0 <a,b|{}> {}"),
        ("adapt q.parquet d.npy --id _id", "", "q{},{},{}"),
        (f"{ADAPT} --judgement-columns a,b,c", "c;b;a\n", "{2};d{1};q{0}"),
        ("adapt q.npy d.npy", "", "{} 0 {} {}"),
        ("adapt q.npy d.npy --query-id q.txt --document-id d.txt", "", "q{}  0  d{}  {} "),
    ],
)
def test_every_format_gives_what_the_library_does(run, expected, files, header, form):
    lines("pages.txt", "<a,b|{}>", zip(range(150)))
    lines("judged", form, header=header)
    result = run(f"{files} judged -o a.npz --json")
    assert "225 answers and 75 negatives" in result.err
    assert result.json["report"]["scores"]["MRR"]["after"] == expected.report.scores["MRR"].after
    np.testing.assert_array_equal(sm.load("a.npz").queries(Q), expected.queries(Q))


def test_flags_reach_the_library(run):
    expected = sm.adapt(Q, D, GRADED, n_components=9, groups=np.arange(150) % 12, random_state=3)
    lines("groups.txt", "user {}", zip(np.arange(150) % 12))
    for groups in ("year", "groups.txt"):
        result = run(f"{ADAPT} qrels.txt -o a.npz --n-components 9 --groups {groups} --seed 3")
        assert "150 held-out queries in 12 groups, over 150 documents" in result.out
        np.testing.assert_array_equal(sm.load("a.npz").documents(D), expected.documents(D))
    lines("from_one.csv", "{},{}", [(row + 1, row + 1) for row in range(150)])
    report = run("adapt q.npy d.npy from_one.csv --first-row 1 --side query -o a.npz --json").json["report"]
    assert (report["status"], report["gap"] < report["tolerance"]) == ("optimal", True)


def test_plain_columns_and_a_pandas_index(run, expected):
    pd.DataFrame(Q, [f"q{row}" for row in range(150)]).add_prefix("e").to_parquet("q.parquet")
    pd.DataFrame(D, [f"d{row}" for row in range(150)]).add_prefix("e").assign(price=1.5).to_csv("d.csv")
    assert "queries have 16 dimensions and the documents have 17" in run("adapt q.parquet d.csv qrels.txt -o a.npz").err
    assert run("adapt q.parquet d.csv qrels.txt -o a.npz --columns e*").code == 0
    table = run("transform a.npz d.csv --as documents").table
    vectors = np.array(list(map(json.loads, table.embedding)))
    np.testing.assert_allclose(vectors, expected.documents(D), atol=1e-3)
    assert table.id[5] == "d5"


def test_what_is_left_out_is_said(run):
    lines("some.txt", "q{} 0 d{} {}", [*GRADED[2:150], (9, 999, 1), (5, 6, -2)])
    assert "line 149, column 'column3': among the documents, no item has" in run(f"{ADAPT} some.txt -o a.npz").err
    assert run(f"{ADAPT} some.txt -o a.npz --skip-unknown --json").json["warnings"] == [
        "some.txt: grades below 0 are read as 0, a wrong document, in 1 row",
        "some.txt: dropped 1 judgement with an unknown id",
        "queries with no answer are left out, 2 of 150: q0, q1",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("adapt d.parquet q.parquet qrels.txt -o b.npz", "among the queries, no item has the id 'q0'"),
        ("adapt q.npy d.npy qrels.txt -o b.npz", "--query-id takes a column or a file"),
        ("adapt q.npy d.npy qrels.txt --query-id short.csv -o b.npz", "has 1 line but q.npy has 150 rows"),
        ("adapt words.csv d.parquet qrels.txt -o b.npz", "words.csv holds no embeddings"),
        (f"{ADAPT} qrels.txt --id name -o b.npz", "has no column 'name'"),
        (f"{ADAPT} ranked.csv -o b.npz", "has 6 columns"),
        (f"{ADAPT} words.csv -o b.npz", "line 2, column 'grade': 'good' is no grade"),
        (f"{ADAPT} qrels.txt -o b.npz --side query --n-components 4", "--side query leaves the documents"),
        (f"{ADAPT} qrels.txt -o b.npz --groups topic", "has no column 'topic'"),
        (f"{ADAPT} qrels.txt -o qrels.txt", "would overwrite the input"),
        (f"{ADAPT} qrels.txt -o b.npy", "adapt writes a model"),
        ("adapt q.parquet zero.npy qrels.txt --document-id d.txt -o b.npz", "row 7 of the documents"),
        ("adapt q.parquet ragged.parquet qrels.txt -o b.npz", "row 149, column 'v': the cell does not have 16 numbers"),
        ("transform a.npz zero.npy --as documents -o b.npy", "row 7 of the documents"),
        ("transform a.npz d.npy -o b.npy", "pass --as queries or --as documents"),
        ("transform a.npz d.npy --as documents --missing drop -o b.npy", "takes no --embedding and no --missing"),
        ("transform a.npz a.npz --as documents -o b.npy", "is a model, where a table is wanted"),
        ("transform m.npz d.npy --as documents -o b.npy", "m.npz is a metric"),
        ("neighbors a.npz d.npy", "is a search adapter"),
        ("fit d.parquet -c labels=year --prior a.npz -o b.npz", "is a search adapter"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, expected, line, message):
    expected.save("a.npz")
    sm.learn(D, []).save("m.npz")
    np.save("zero.npy", D * (np.arange(150) != 7)[:, None])
    pq.write_table(pa.table({"id": [f"d{row}" for row in range(150)], "v": [*D[:-1], D[-1, :3]]}), "ragged.parquet")
    result = run(line, short="q0\n", ranked="q1 Q0 d1 1 0.9 tag\n" * 3, words="query,document,grade\nq1,d1,good\n")
    assert (result.code, message in result.err, list(Path().glob("*b.np*"))) == (2, True, []), result.err


def test_transform_runs_on_a_cluster(run, expected):
    expected.save("a.npz")
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(host="127.0.0.1", n_workers=1, processes=False, protocol="tcp://", **quiet) as cluster:
        assert run(f"transform a.npz d.npy --as documents -o out.npy --scheduler {cluster.scheduler_address}").code == 0
    np.testing.assert_allclose(np.load("out.npy"), expected.documents(D), atol=1e-6)


def test_transform_writes_float32_vectors(run, expected):
    expected.save("a.npz")
    run("transform a.npz q.npy --as queries -o out.npy")
    run("transform a.npz d.parquet --as documents --keep year -o out.parquet")
    table = pq.read_table("out.parquet")
    assert (np.load("out.npy").dtype, table["embedding"].type.value_type) == (np.float32, pa.float32())
    assert (table.column_names, table["_id"][149].as_py()) == (["_id", "year", "embedding"], "d149")
    np.testing.assert_array_equal(np.load("out.npy"), expected.queries(Q))
    np.testing.assert_allclose(table["embedding"].to_pylist(), expected.documents(D), atol=1e-6)
    records = run("transform a.npz d.npy --as documents --id d.txt --json").json
    assert records[3] == {"id": "d3", "embedding": expected.documents(D)[3].tolist()}


@pytest.fixture(params=["both", "query"])
def searched(run, request):
    """Documents with awkward ids, adapted into files, and the ten that sidemetric puts first for each query."""
    ids = [*AWKWARD, *(f"d{row}" for row in range(len(AWKWARD), 150))]
    pq.write_table(pa.table({"id": ids, "embedding": list(D)}), "d.parquet")
    adapter = sm.adapt(Q, D, GRADED, side=request.param)
    adapter.save("a.npz")
    for role, suffix in product(("queries", "documents"), ("npy", "copy")):
        assert run(f"transform a.npz {role[0]}.parquet --as {role} -o {role}.{suffix}").code == 0
    return np.array(ids), np.argsort(-adapter.queries(Q).astype(float) @ adapter.documents(D).T)[:, :10]


def test_a_copy_file_keeps_ids_and_digits(searched):
    rows = [line.split("\t") for line in Path("documents.copy").read_text(encoding="utf-8").splitlines()]
    assert [row[0] for row in rows[:7]] == ["=1+1", "-x", r"a\tb", r"c\\N", 'say "x", y', r"two\nlines", r"\\."]
    np.testing.assert_array_equal(np.float32([json.loads(row[1]) for row in rows]), np.load("documents.npy"))


@pytest.mark.parametrize("index", [faiss.IndexFlatIP, faiss.IndexFlatL2])
def test_faiss_finds_the_same_neighbours(searched, index):
    index = index(16)
    index.add(np.load("documents.npy"))
    np.testing.assert_array_equal(index.search(np.load("queries.npy"), 10)[1], searched[1])


@pytest.mark.skipif("SIDEMETRIC_TEST_POSTGRES" not in os.environ, reason="no server; .ci/with-postgres starts one")
@pytest.mark.parametrize("operator", ["<=>", "<#>"])
def test_pgvector_finds_the_same_neighbours(searched, operator):
    script = rf"""
        BEGIN;
        CREATE EXTENSION IF NOT EXISTS vector;
        CREATE TEMPORARY TABLE documents (id text, embedding vector(16));
        CREATE TEMPORARY TABLE queries (number serial, id text, embedding vector(16));
        \copy documents FROM 'documents.copy'
        \copy queries (id, embedding) FROM 'queries.copy'
        SELECT d.id FROM queries q, LATERAL (
            SELECT id, embedding {operator} q.embedding AS distance FROM documents ORDER BY distance LIMIT 10
        ) d ORDER BY q.number, d.distance;
        ROLLBACK;
    """
    command = ["psql", "-Xqt", "--csv", "-v", "ON_ERROR_STOP=1", os.environ["SIDEMETRIC_TEST_POSTGRES"]]
    environment = os.environ | {"PGCLIENTENCODING": "UTF8"}
    done = subprocess.run(command, input=script, capture_output=True, encoding="utf-8", env=environment)
    assert done.returncode == 0, done.stderr
    ids, neighbours = searched
    assert [row[0] for row in csv.reader(done.stdout.splitlines(keepends=True))] == ids[neighbours].ravel().tolist()

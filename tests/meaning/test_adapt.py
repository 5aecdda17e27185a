"""Search from raw text."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sidemetric as sm
from embedders import SEEN, Words, vector_of

RNG = np.random.default_rng(0)
DOCUMENTS = [f"topic{row} about{row}" for row in range(200)]
# Idle words drown a query's one telling word, until the adapter learns to ignore them.
QUERIES = [f"topic{row} " + " ".join(f"idle{n}" for n in RNG.integers(4, size=6)) for row in range(150)]
RELEVANT = [(row, row) for row in range(150)]


def embedded(texts):
    return np.array([sum(map(vector_of, text.split())) for text in texts])


@pytest.fixture
def _beir():
    Path("set/qrels").mkdir(parents=True)
    corpus = [{"_id": f"d{row}", "title": f"topic{row}", "text": f"about{row}", "metadata": {}} for row in range(200)]
    queries = [{"_id": f"{row:03}", "text": text} for row, text in enumerate([*QUERIES, "never judged"])]
    for name, rows in {"corpus": corpus, "queries": queries}.items():
        Path(f"set/{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    lines = "".join(f"{row:03}\td{row}\t1\n" for row in range(150))
    Path("set/qrels/train.tsv").write_text("query-id\tcorpus-id\tscore\n" + lines)
    Path("set/qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\n150\td0\t1\n")


def test_texts_give_the_adapter_that_their_embeddings_do_and_it_embeds_new_ones():
    sm.adapt(QUERIES, pd.Series(DOCUMENTS), RELEVANT, encoder=Words()).save("adapter.npz")
    assert {*SEEN} == {(text, "query") for text in QUERIES} | {(text, "document") for text in DOCUMENTS}
    adapter, plain = sm.load("adapter.npz"), sm.adapt(embedded(QUERIES), embedded(DOCUMENTS), RELEVANT)
    assert adapter.report.helped
    np.testing.assert_allclose(adapter.documents(DOCUMENTS), plain.documents(embedded(DOCUMENTS)), atol=0.01)
    assert (adapter.documents(DOCUMENTS) @ adapter.queries("topic180 idle1 idle2 idle2")).argmax() == 180
    with pytest.raises(sm.InputError, match="fitted on embeddings"):
        plain.queries(QUERIES)


def test_an_empty_document_is_kept():
    documents = pd.DataFrame({"id": range(201), "text": [*DOCUMENTS, None]})
    vectors = sm.adapt(QUERIES, documents, RELEVANT, encoder=Words()).documents(documents)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), np.ones(201), atol=1e-5)


@pytest.mark.parametrize(
    ("given", "encoder", "cause"),
    [
        ((QUERIES, embedded(DOCUMENTS), RELEVANT), None, "the documents are not text"),
        ((QUERIES, DOCUMENTS, RELEVANT), "text", "must run a pretrained model"),
        ((QUERIES, DOCUMENTS, [(0, 999)]), "words", "names document 999"),
        ((QUERIES, DOCUMENTS), "words", "or one folder"),
        ((".",), "words", "or one folder"),
    ],
)
def test_a_mistake_is_named_before_anything_is_embedded(given, encoder, cause):
    with pytest.raises(sm.InputError, match=cause):
        sm.adapt(*given, encoder=encoder)
    assert not SEEN


@pytest.mark.usefixtures("_beir")
@pytest.mark.parametrize("files", ["set", "set/queries.jsonl set/corpus.jsonl set/qrels/train.tsv"])
def test_beir_files_give_what_their_texts_do(files, run):
    code, _, said = run(f"adapt {files} --encoder words -o adapter.npz")
    assert code == 0, said
    expected = sm.adapt(QUERIES, DOCUMENTS, RELEVANT, encoder=Words()).documents(DOCUMENTS)
    np.testing.assert_allclose(sm.load("adapter.npz").documents(DOCUMENTS), expected, atol=0.01)
    assert run("transform adapter.npz set/corpus.jsonl --as documents -o documents.parquet")[0] == 0
    written = pd.read_parquet("documents.parquet")
    assert written._id.tolist() == [f"d{row}" for row in range(200)]
    np.testing.assert_allclose(np.stack(written.embedding), expected, atol=0.01)


@pytest.mark.usefixtures("_beir")
def test_a_broken_line_is_named():
    with open("set/corpus.jsonl", "a") as stream:
        stream.write('{"_id": "cut')
    with pytest.raises(sm.InputError, match=r"corpus\.jsonl, line 201"):
        sm.adapt("set", encoder="words")

"""What the core does for any encoder that runs a pretrained model."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import sidemetric as sm
from embedders import LOADED, SEEN, Words, notes, vector_of
from sidemetric.sklearn import MetricLearner
from sidemetric.testing import check_encoder
from sidemetric_plugins import Labels

TEXTS, Y = notes()
TABLE = pd.DataFrame({"note": TEXTS, "size": np.random.default_rng(0).normal(size=len(Y))})


def test_an_embedder_keeps_the_contract_of_an_encoder():
    assert set(check_encoder(Words(), TEXTS).values()) == {"passed"}


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.text("bcdg", min_size=1, max_size=3), min_size=3, max_size=8, unique=True))
def test_the_starting_distance_is_between_directions_from_the_mean(words):
    vectors = np.array([vector_of(word) / np.linalg.norm(vector_of(word)) for word in words])
    vectors -= vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = np.linalg.norm(vectors[:, None] - vectors, axis=2)
    table = pd.DataFrame({"word": words})
    found = sm.learn(table, [], encode={"word": Words()}).pairwise(table)
    np.testing.assert_allclose(found / found.max(), expected / expected.max(), atol=1e-5)


def test_each_distinct_cell_is_embedded_once_whatever_is_done():
    table, labels, encode = pd.concat([TABLE, TABLE[:9]], ignore_index=True), np.r_[Y, Y[:9]], {"note": Words()}
    stages = []
    metric = sm.learn(table, Labels(labels), encode=encode, progress=lambda *step: stages.append(step))
    sm.evaluate(table, Labels(labels), encode=encode, folds=3)
    sm.Index(metric, table).predict(table[:5], labels.astype(str))
    sm.cluster(metric, table, n_clusters=3)
    pipeline = make_pipeline(MetricLearner(encode=encode), KNeighborsClassifier())
    assert cross_val_score(pipeline, table, labels, cv=2).mean() > 0.9
    assert sorted(cell for cell, _ in SEEN) == sorted({*TEXTS})
    assert len(LOADED) == 1
    assert ("embedding note", len({*TEXTS}), len({*TEXTS})) in stages


def test_an_empty_cell_is_nobodys_neighbour():
    table = pd.DataFrame({"note": [None, *TEXTS]})
    assert 0 not in sm.learn(table, [], encode={"note": Words()}).neighbors(table).indices


def test_a_saved_model_loads_nothing_until_it_must_embed_and_refuses_other_weights():
    Path("net").mkdir()
    Path("net/model.safetensors").write_text("first")
    metric = sm.learn(TABLE, Labels(Y), encode={"note": "words:model=net"})
    metric.save("model.npz")
    np.testing.assert_allclose(sm.load("model.npz").pairwise(TABLE), metric.pairwise(TABLE))
    Path("net/model.safetensors").write_text("second")
    loaded = sm.load("model.npz")
    assert len(LOADED) == 1
    with pytest.raises(sm.InputError, match="net' has other weights"):
        loaded.transform(TABLE)


def test_long_texts_are_reported_once():
    table = TABLE.assign(note=[*TEXTS[:7], "w1 " * 60, "w2 " * 70, *TEXTS[9:]])
    with pytest.warns(sm.SidemetricWarning, match="row 7, column 'note'.* 2 such texts cut short") as caught:
        sm.evaluate(table, Labels(Y), encode={"note": Words()}, folds=3)
    assert len(caught) == 1


def test_prose_gets_one_line_that_names_the_encoder():
    with pytest.warns(sm.SidemetricWarning, match=r"encode=\{'note': 'sentence'\}") as caught:
        metric = sm.learn(pd.DataFrame({"note": [f"{text} {text}" for text in TEXTS]}), [])
    assert (len(caught), metric.encoders) == (1, {"note": "text"})


@pytest.mark.parametrize("encoder", ["sentence", "image"])
def test_without_the_extra_the_error_gives_the_install_command(encoder, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    Path("a.png").touch()
    with pytest.raises(sm.InputError, match=r'pip install "\.\[pretrained\]"'):
        sm.learn(pd.DataFrame({"x": ["a.png"] * 2}), [], encode={"x": sm.encoder(encoder, model="never/loaded")})


def test_no_default_imports_the_extra():
    code = "import sys, sidemetric as sm; sm.learn([['a b c'], ['c d']], []); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)

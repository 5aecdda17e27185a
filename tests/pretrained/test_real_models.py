"""The two built-in embedders on their real models. These tests need the extra `pretrained`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

import sidemetric as sm
from sidemetric.testing import check_encoder
from sidemetric_plugins import Pairs

library = pytest.importorskip("sentence_transformers")
# The libraries' own notices of what they will change are not ours to mend.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

TEXTS = [
    "my dog barks",
    "the puppy is yelping",
    "shares fell sharply",
    "stock markets dropped",
    "heavy rain",
    "a storm",
]
TABLE = pd.DataFrame({"note": TEXTS})


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def bare():
    return library.SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")


@pytest.fixture
def folder(bare):
    bare.save("net", create_model_card=False)
    return Path("net")


def test_sentences_meet_by_meaning_beside_their_spelling():
    metric = sm.learn(TABLE, [], encode={"note": "sentence"})
    assert metric.neighbors(TABLE, k=1).indices.ravel().tolist() == [1, 0, 3, 2, 5, 4]
    assert metric.transform(TABLE).shape[1] >= 384 + 2**16
    assert set(check_encoder("sentence", TEXTS).values()) == {"passed"}


def test_a_text_is_reported_just_when_the_model_cuts_it():
    fits = pd.DataFrame({"note": [*TEXTS, "dog " * 254]})  # 256 tokens, with the two that mark its ends
    metric = sm.learn(fits, [], encode={"note": "sentence"})
    with pytest.warns(sm.SidemetricWarning, match="row 1, column 'note': the text is longer"):
        metric.transform(pd.DataFrame({"note": ["cat", "dog " * 255]}))


def test_adapt_uses_the_prompts_of_a_model_in_a_folder(bare, folder):
    settings = json.loads((path := folder / "config_sentence_transformers.json").read_text())
    path.write_text(json.dumps(settings | {"prompts": {"query": "question: ", "document": "answer: "}}))
    with pytest.warns(sm.SidemetricWarning, match="Too few"):
        adapter = sm.adapt(TEXTS[:1], TEXTS, [(0, 1)], encoder="sentence:model=net")
    np.testing.assert_allclose(adapter.queries("owl"), bare.encode("question: owl"), atol=1e-5)
    np.testing.assert_allclose(adapter.documents("owl"), bare.encode("answer: owl"), atol=1e-5)


def test_other_weights_are_refused(folder):
    from safetensors.numpy import load_file, save_file

    metric = sm.learn(TABLE, [], encode={"note": "sentence:model=net"})
    weights = {name: 1.01 * each for name, each in load_file(folder / "model.safetensors").items()}
    (folder / "model.safetensors").unlink()
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(sm.InputError, match="other weights"):
        metric.transform(TABLE)


@pytest.mark.parametrize("place", [".", "2_Dense"])
def test_weights_in_a_pickle_are_refused(folder, place):
    (folder / place).mkdir(exist_ok=True)
    (folder / place / "model.safetensors").unlink(missing_ok=True)
    (folder / place / "pytorch_model.bin").touch()
    with pytest.raises(sm.InputError, match=r"no safetensors|is a pickle"):
        sm.learn(TABLE, [], encode={"note": "sentence:model=net"})


def test_a_models_own_code_is_not_run(folder):
    (folder / "own.py").write_text("open('ran', 'w').close()\nclass Layer: pass")
    modules = json.loads((folder / "modules.json").read_text())
    (folder / "modules.json").write_text(json.dumps([*modules[:-1], modules[-1] | {"type": "own.Layer"}]))
    with pytest.raises(sm.InputError, match="no code of its own"):
        sm.learn(TABLE, [], encode={"note": "sentence:model=net"})
    assert not Path("ran").exists()


def test_opening_a_model_imports_none_of_the_extra_and_embedding_needs_no_network():
    sm.learn(TABLE, [], encode={"note": "sentence"}).save("model.npz")
    code = (
        "import sys, sidemetric as sm; metric = sm.load('model.npz'); "
        "assert not {'torch', 'huggingface_hub'} & {*sys.modules}; metric.transform([['owl']])"
    )
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | {"HF_HUB_OFFLINE": "1"})


def test_pictures_meet_by_what_they_show():
    for shape, sides in {"triangle": 3, "disc": 60}.items():
        Path("pics", shape).mkdir(parents=True)
        for number, colour in enumerate(["red", "navy", "green"]):
            picture = Image.new("RGB", (120, 120), "white")
            ImageDraw.Draw(picture).regular_polygon((45 + 15 * number, 60, 40), sides, fill=colour)
            picture.save(f"pics/{shape}/{colour}.png")
    table = sm.read_table("pics")
    metric = sm.learn(table[["image"]], [], encode={"image": "image"})
    assert table.folder[metric.neighbors(table, k=1).indices[:, 0]].tolist() == table.folder.tolist()
    assert set(check_encoder("image", table.image).values()) == {"passed"}


def test_the_guides_example_runs():
    guide = (Path(__file__).parents[2] / "docs/meaning.md").read_text(encoding="utf-8")
    (code,) = re.findall(r"<!-- needs pretrained -->\n```python\n(.*?)```", guide, re.DOTALL)
    exec(code, {})


def test_records_that_share_no_word_are_matched_by_meaning():
    same = (
        "sofa=couch,mobile phone=cellular handset,bicycle=bike,television=TV,fridge=refrigerator,sneakers=shoes,"
        "spectacles=eyeglasses,rucksack=backpack,automobile=car,trousers=pants,physician=doctor,film=movie,"
        "attorney=lawyer,infant=baby,ocean=sea,taxi=cab,trash=garbage,gift=present,autumn=fall season,sweets=candy,"
        "aircraft=plane,stone=rock,forest=woods,rug=carpet,petrol=gasoline,rabbit=bunny,shop=store,jail=prison,"
        "holiday=vacation,picture=photo"
    )
    sides = zip(*(pair.split("=") for pair in same.split(",")), strict=True)
    left, right = (pd.DataFrame({"title": side}) for side in sides)
    hints = Pairs([(k, 30 + k) for k in range(15)], [(k, 30 + (k + step) % 15) for k in range(15) for step in (1, 2)])

    def found(**options):
        """The right and the wrong links, among the records that no hint names."""
        a, b = np.reshape(sm.match(left, right, hints=hints, **options).entities, (2, -1))[:, 15:]
        return np.sum(a == b), np.sum(a[:, None] == b) - np.sum(a == b)

    assert found()[0] <= 3
    hits, misses = found(encode={"title": "sentence"})
    assert hits >= 10
    assert misses <= 2

"""The pretrained encoders' time beside the bare libraries'. Usage: embedding.py [TEXTS [PICTURES]].

Both sides have their model loaded, and get new cells each turn, since sidemetric would remember old ones.
"""

import sys
import tempfile

import numpy as np
import pandas as pd
import torch
from measure import best_times, ratio, row
from PIL import Image
from sentence_transformers import SentenceTransformer
from transformers import AutoImageProcessor, AutoModel

import sidemetric as sm

TURNS, RNG = 3, np.random.default_rng(0)


def compare(encoder, cells, bare):
    """`Metric.transform` beside `bare(cells)`. For text, ours includes the trigrams."""
    metric = sm.learn(pd.DataFrame({"cell": cells[:8]}), [], encode={"cell": encoder})
    bare(cells[:8])
    ours, theirs = (iter(np.reshape(cells[8:], (TURNS, -1)).tolist()) for _ in range(2))
    jobs = lambda: metric.transform(pd.DataFrame({"cell": next(ours)})), lambda: bare(next(theirs))
    row(encoder, f"{len(cells[8:]) // TURNS:,} cells", ratio(*best_times(*jobs, repeats=TURNS)))


def texts(count):
    """Of 5 to 60 words."""
    model = SentenceTransformer(sm.encoder("sentence").model)
    words = sorted(word for word in model.tokenizer.get_vocab() if word.isascii() and word.isalpha())
    cells = [
        " ".join(words[k] for k in RNG.integers(len(words), size=n)) for n in RNG.integers(5, 61, 8 + TURNS * count)
    ]
    compare("sentence", cells, model.encode)


def pictures(count):
    """JPEG files of 640 × 480, which the bare library takes 16 at a time."""
    name = sm.encoder("image").model
    processor, model = AutoImageProcessor.from_pretrained(name), AutoModel.from_pretrained(name).eval()

    @torch.inference_mode()
    def bare(paths):
        for start in range(0, len(paths), 16):
            model(**processor([Image.open(path) for path in paths[start : start + 16]], return_tensors="pt"))

    with tempfile.TemporaryDirectory() as folder:
        cells = [f"{folder}/{number}.jpg" for number in range(8 + TURNS * count)]
        for path in cells:
            Image.fromarray(RNG.integers(256, size=(30, 40, 3), dtype=np.uint8)).resize((640, 480)).save(path)
        compare("image", cells, bare)


if __name__ == "__main__":
    counts = [*map(int, sys.argv[1:])]
    texts(counts[0] if counts else 1000)
    pictures(counts[1] if counts[1:] else 48)

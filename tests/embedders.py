"""Embedders that need no pretrained model, and that note what they are asked to embed."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

import numpy as np
from PIL import Image

import sidemetric as sm

#: Each (cell, role) that was embedded, and each model that was loaded.
SEEN, LOADED = [], []


@dataclass(frozen=True, kw_only=True)
class Words(sm.Embedder):
    """The sum of a random vector for each word. By default each instance is a model of its own."""

    name = "words"
    model: str = field(default_factory=lambda: uuid4().hex)

    def load(self):
        LOADED.append(self.model)
        weights = Path(self.model, "model.safetensors")
        return None, weights.read_text() if weights.exists() else "weights"

    def embed(self, network, cells, role):
        SEEN.extend((cell, role) for cell in cells)
        return np.array([sum(map(vector_of, cell.split())) for cell in cells])

    def too_long(self, network, cells, role):
        return [cell for cell in cells if len(cell.split()) > 50]


@dataclass(frozen=True, kw_only=True)
class Pixels(Words):
    """A picture's colours at 4 × 4, and a constant."""

    name = "pixels"
    pixels = 4

    def embed(self, network, cells, role):
        SEEN.extend((cell, role) for cell in cells)
        return np.array([np.append(cell.resize((4, 4), Image.Resampling.BOX), 255) for cell in cells])


def vector_of(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=64)


def notes(count=120, classes=3, seed=0):
    """Texts with a word or two of their class among others, and the classes."""
    rng, y = np.random.default_rng(seed), np.arange(count) % classes
    words = [[*(f"c{k}w{n}" for n in rng.integers(3, size=2)), *(f"w{n}" for n in rng.integers(12, size=4))] for k in y]
    return list(map(" ".join, words)), y


def tiles(folder, count=12, seed=0):
    """Reddish and bluish pictures, in a subfolder each."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        name, colour = [("blue", (0, 0, 150)), ("red", (150, 0, 0))][number % 2]
        Path(folder, name).mkdir(parents=True, exist_ok=True)
        pixels = colour + rng.integers(100, size=(4, 4, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(Path(folder, name, f"{number:03}.png"))

"""Draws map.png: stars that the metric has not seen, along two attributes. It needs the extra `pretrained`."""

import colorsys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

import sidemetric as sm
from sidemetric import plot
from sidemetric_plugins import Attributes, Coordinates


def stars(folder, count):
    """A table of pictures and their two attributes. Their size, turn and number of points are noise."""
    rng, rows = np.random.default_rng(0), []
    for number, (spikiness, warmth) in enumerate(rng.random((count, 2))):
        corners = np.arange(2 * rng.integers(5, 10))
        radii = rng.uniform(85, 110) * np.where(corners % 2, 0.9 - 0.65 * spikiness, 1)
        outline = 112 + 112j + radii * np.exp(2j * np.pi * (corners / len(corners) + rng.random()))
        colour = tuple(round(255 * each) for each in colorsys.hsv_to_rgb(0.62 * (1 - warmth), 0.85, 0.85))
        picture = Image.new("RGB", (224, 224), "white")
        ImageDraw.Draw(picture).polygon([(each.real, each.imag) for each in outline], fill=colour)
        picture.save(path := f"{folder}/{number}.png")
        rows.append((path, spikiness, warmth))
    return pd.DataFrame(rows, columns=["image", "spikiness", "warmth"])


with tempfile.TemporaryDirectory() as folder:
    table = stars(folder, 320)
    known, new = table[:200], table[200:]
    hints = Attributes({name: Coordinates(known[name]) for name in ("spikiness", "warmth")})
    metric = sm.learn(known[["image"]], hints, encode={"image": "image"})
    print(pd.DataFrame(metric.transform(new), new.index, metric.axis_names).corrwith(new[list(metric.axis_names)]))
    plot.pictures(metric, new).figure.savefig(Path(__file__).with_suffix(".png"), dpi=80)

"""The demo's data, scores and picture."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from sidemetric._model.metric import Metric
from sidemetric._support.atomic import replacing
from sidemetric._support.errors import InputError
from sidemetric._support.types import Floats, Ints

# Digits that share their loops, and that raw pixels therefore muddle.
_NAMES = {3: "three", 8: "eight", 9: "nine"}
_PAIRS = 400


@dataclass(frozen=True)
class Sample:
    """Images and their digits, split at random into `known` and `new` rows, with `pairs` of known rows."""

    pixels: Floats
    digits: Any
    known: Ints
    new: Ints
    pairs: Ints

    @classmethod
    def drawn(cls) -> "Sample":
        """From the digits that scikit-learn bundles, with a third held out."""
        from sklearn.datasets import load_digits

        pixels, digits = load_digits(return_X_y=True)
        chosen, rng = np.isin(digits, list(_NAMES)), np.random.default_rng(0)
        pixels, digits = pixels[chosen], np.array([_NAMES[digit] for digit in digits[chosen]])
        new, known = map(np.sort, np.split(rng.permutation(len(digits)), [len(digits) // 3]))
        every = rng.permutation(known[np.column_stack(np.triu_indices(len(known), 1))])
        same = digits[every[:, 0]] == digits[every[:, 1]]
        pairs = rng.permutation(np.vstack([every[same][: _PAIRS // 2], every[~same][: _PAIRS // 2]]))
        return cls(pixels, digits, known, new, pairs)

    @property
    def same(self) -> Any:
        """Whether each pair shows one digit."""
        return self.digits[self.pairs[:, 0]] == self.digits[self.pairs[:, 1]]

    def write(self, folder: Path) -> list[Path]:
        """Write the known items, the pairs and the new items, unless other files have those names."""
        ids = np.array([f"d{row:03}" for row in range(len(self.digits))])
        table = pd.DataFrame(self.pixels.astype(int)).add_prefix("pixel_")
        table = pd.concat([pd.DataFrame({"id": ids, "digit": self.digits}), table], axis=1)
        pairs = pd.DataFrame(ids[self.pairs], columns=["a", "b"]).assign(
            verdict=np.where(self.same, "same", "different")
        )
        tables = {
            "digits.csv": table.iloc[self.known],
            "digit-pairs.csv": pairs,
            "new-digits.csv": table.iloc[self.new],
        }
        contents = {folder / name: each.to_csv(index=False).encode() for name, each in tables.items()}
        for path, content in contents.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError(f"{path} is not as the demo writes it, and would be lost; name another folder")
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            with replacing(path) as stream:
                stream.write(content)
        return list(contents)

    def scores(self, metric: Metric) -> dict[str, dict[str, float]]:
        """Accuracy on the new rows, before and after."""
        from sklearn.decomposition import PCA

        flat = PCA(2, svd_solver="full").fit(self.pixels[self.known]).transform(self.pixels)
        return {
            "before: all 64 pixels": self._accuracy(self.pixels),
            "before: their 2 principal components": self._accuracy(flat),
            "after:  the 2 learned axes": self._accuracy(metric.transform(self.pixels)),
        }

    def _accuracy(self, points: Floats) -> dict[str, float]:
        from sklearn.neighbors import KNeighborsClassifier

        # Each distance calls a pair the same below the threshold that does best on the given answers.
        given = np.linalg.norm(points[self.pairs[:, 0]] - points[self.pairs[:, 1]], axis=1)
        threshold = given[((given <= given[:, None]) == self.same).sum(axis=1).argmax()]
        first, second = np.triu_indices(len(self.new), 1)
        called, same = (
            pdist(points[self.new]) <= threshold,
            self.digits[self.new[first]] == self.digits[self.new[second]],
        )
        voters = KNeighborsClassifier(5).fit(points[self.known], self.digits[self.known])
        return {
            # Same and different pairs count equally, so that chance is 50%.
            "pairs": float(called[same].mean() + (~called[~same]).mean()) / 2,
            "neighbors": float(voters.score(points[self.new], self.digits[self.new])),
        }

    def draw(self, metric: Metric, path: str) -> None:
        """Save a picture of the new rows."""
        from matplotlib import style
        from matplotlib.figure import Figure

        from sidemetric import plot

        title = f"Digits that the fit never saw, before and after {len(self.pairs)} same-or-different answers"
        with style.context("default"), replacing(path) as stream:
            figure = Figure(figsize=(10.5, 5.2), layout="compressed")
            plot.before_after(metric, self.pixels[self.new], color=self.digits[self.new], axes=figure.subplots(1, 2))
            figure.suptitle(title)
            figure.savefig(stream, format="png", dpi=130)

"""Encoders that run a pretrained model, which is costly: each is loaded once, and embeds each distinct cell once."""

import os
import threading
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from sidemetric._data.pictures import picture_file, read_picture
from sidemetric._steps.directions import Vectors, on_sphere, unit
from sidemetric._steps.encoder import Encoder
from sidemetric._support.errors import InputError, counted, warn
from sidemetric._support.memory import available_memory
from sidemetric._support.types import Progress, no_progress

if TYPE_CHECKING:
    from sidemetric._data.typed.field import Field

_TEXTS_AT_ONCE, _PICTURES_AT_ONCE = 256, 8
#: By encoder and model: the fingerprint of the weights, and the vectors of some cells.
Known = Mapping[tuple[type, str], tuple[str, Mapping[str, Vectors]]]

# Embedding happens wherever a row is first read, which is far below any call that has these two to hand.
_progress: ContextVar[Progress] = ContextVar("sidemetric_progress", default=no_progress)
_known: ContextVar[Known | None] = ContextVar("sidemetric_known", default=None)


@contextmanager
def embedding(progress: Progress | None = None, known: Known | None = None) -> Iterator[None]:
    """Within the block, embedders report to `progress`, and need no model or file for the cells that are `known`."""
    tokens = _progress.set(progress or _progress.get()), _known.set(known or _known.get())
    try:
        yield
    finally:
        _progress.reset(tokens[0])
        _known.reset(tokens[1])


@dataclass
class _Loaded:
    network: Any
    fingerprint: str
    vectors: dict[Hashable, Vectors]


_loaded: dict[Hashable, _Loaded] = {}
_LOCK = threading.RLock()


@dataclass(frozen=True, kw_only=True)
class Embedder(Encoder):
    """An encoder that runs a pretrained `model`, which is a name or a folder. Write `load` and `embed`.

    The core batches the cells, keeps their vectors, reads pictures, and refuses weights other than those of the fit.
    A cell's coordinates are the direction of its vector from the training mean. A model file holds no setting
    but `model`.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> import sidemetric as sm
    >>> class Vowels(sm.Embedder):
    ...     name = "vowels"
    ...
    ...     def load(self):
    ...         return list(self.model), self.model
    ...
    ...     def embed(self, network, cells, role):
    ...         return np.array([[cell.count(letter) for letter in network] for cell in cells])
    >>> words = pd.DataFrame({"word": ["banana", "kiwi", "papaya", "fig"]})
    >>> sm.learn(words, [], encode={"word": Vowels(model="aeiou")}).neighbors(words, k=1).indices.ravel().tolist()
    [2, 3, 0, 1]
    """

    #: If the cells are paths of pictures, the most pixels a side that the model makes use of.
    pixels: ClassVar[int | None] = None
    model: str

    def __post_init__(self) -> None:
        if not isinstance(self.model, str | os.PathLike) or not os.fspath(self.model):
            raise InputError(f"{self.name}: model is {self.model!r}; give a model's name, or its folder")
        # So that a saved metric finds the folder from anywhere, and never takes it for a name to download.
        object.__setattr__(self, "model", (os.path.abspath if os.path.isdir(self.model) else os.fspath)(self.model))

    @classmethod
    def takes(cls, field: "Field") -> bool:
        """Never, so that nothing is downloaded unasked."""
        return False

    @abstractmethod
    def load(self) -> tuple[Any, str]:
        """The network, as `embed` wants it, and a fingerprint of its weights."""

    @abstractmethod
    def embed(self, network: Any, cells: list[Any], role: str | None) -> Any:
        """(cells, width): vectors for texts, or for Pillow's RGB images. In search, `role` is "query" or "document"."""

    def too_long(self, network: Any, cells: list[str], role: str | None) -> list[str]:
        """Those of the texts that the model reads only in part. The user is warned of them."""
        return []

    def fit(self, field: "Field") -> dict[str, Any]:
        vectors, fingerprint = embeddings(self, field)
        if not (filled := vectors.any(axis=1)).any():
            raise InputError("it is empty; leave it out")
        return {"model": self.model, "fingerprint": fingerprint, "mean": vectors[filled].mean(axis=0, dtype=float)}

    @classmethod
    def transform(cls, field: "Field", state: Mapping[str, Any]) -> Any:
        return on_sphere(EmbeddedColumn(field, cls(model=state["model"]), state).vectors(), state["mean"])

    @classmethod
    def is_embedding(cls, state: Mapping[str, Any]) -> bool:
        return True


class EmbeddedColumn(NamedTuple):
    """Some cells, and the embedder that a model reads them by, with its state."""

    field: "Field"
    embedder: Embedder
    state: Mapping[str, Any]

    def vectors(self) -> Vectors:
        """(n, width): the pretrained model's own, with zeros for gaps."""
        vectors = embeddings(self.embedder, self.field, self.state["fingerprint"])[0]
        return vectors if vectors.size else np.zeros((len(self.field), len(self.state["mean"])), np.float32)


def embeddings(
    embedder: Embedder, field: "Field", fingerprint: str | None = None, role: str | None = None
) -> tuple[Vectors, str]:
    """(n, width) unit vectors with zeros for gaps, and the weights' fingerprint, which must be the one given, if any.

    If all the cells are gaps, the width is 0 and no model is loaded.
    """
    cells, which = field.levels()
    first_rows = np.unique(which, return_index=True)[1].tolist()
    rows = {cell: row for cell, row in zip(cells, first_rows, strict=True) if cell}
    found, vectors = (_known.get() or {}).get((type(embedder), embedder.model), (fingerprint or "", {}))
    if new := {cell: row for cell, row in rows.items() if cell not in vectors}:
        keys = {cell: (role, _identity(embedder, field, row, cell)) for cell, row in new.items()}
        with _LOCK:
            loaded = _load(embedder)
            if (fingerprint or found) not in ("", loaded.fingerprint):
                raise InputError(
                    f"the pretrained model {embedder.model!r} has other weights than those that were learned on; "
                    "restore them, or fit again"
                )
            if len(loaded.vectors) * next(iter(loaded.vectors.values()), np.empty(0)).nbytes > available_memory():
                loaded.vectors.clear()
            wanted = {cell: row for cell, row in new.items() if keys[cell] not in loaded.vectors}
            for cell, vector in _embedded(embedder, loaded.network, field, wanted, role):
                loaded.vectors[keys[cell]] = vector
            found, own = loaded.fingerprint, {cell: loaded.vectors[key] for cell, key in keys.items()}
        vectors = {cell: own[cell] if cell in own else vectors[cell] for cell in rows}
    gap = np.zeros(len(vectors[next(iter(rows))]) if rows else 0, np.float32)
    return np.stack([vectors[cell] if cell else gap for cell in [*cells, ""]])[which], found


def _load(embedder: Embedder) -> _Loaded:
    files = sorted(Path(embedder.model).rglob("*.safetensors")) if os.path.isdir(embedder.model) else []
    if (key := (type(embedder), embedder.model, *map(_version, files))) not in _loaded:
        _progress.get()(f"loading {embedder.model}", 0, None)
        _loaded[key] = _Loaded(*embedder.load(), {})
    return _loaded[key]


def _version(path: Path) -> Hashable:
    """What changes when a file does."""
    status = path.stat()
    return path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _identity(embedder: Embedder, field: "Field", row: int, cell: str) -> Hashable:
    if embedder.pixels is None:
        return cell
    with _at(field, row):
        return _version(picture_file(cell))


def _embedded(
    embedder: Embedder, network: Any, field: "Field", rows: Mapping[str, int], role: str | None
) -> Iterator[tuple[str, Vectors]]:
    """Each cell and its unit vector. Texts of like length go together, since a batch is padded to its longest."""
    pixels, cut = embedder.pixels, list[str]()
    cells, size = (list(rows), _PICTURES_AT_ONCE) if pixels else (sorted(rows, key=len, reverse=True), _TEXTS_AT_ONCE)

    def read(cell: str) -> Any:
        with _at(field, rows[cell]):
            return read_picture(cell, pixels) if pixels else cell

    for start in range(0, len(cells), size):
        _progress.get()(f"embedding {field.name}", start, len(cells))
        batch = cells[start : start + size]
        vectors = np.array(embedder.embed(network, list(map(read, batch)), role), dtype=np.float32)
        yield from zip(batch, unit(vectors), strict=True)
        cut += [] if pixels else embedder.too_long(network, batch, role)
    if cells:
        _progress.get()(f"embedding {field.name}", len(cells), len(cells))
    if cut:
        first = field.error(min(map(rows.__getitem__, cut)), f"the text is longer than {embedder.model} reads")
        warn(f"{first}. {counted(len(cut), 'such text')} cut short; split them, or use another model", row=first.row)


@contextmanager
def _at(field: "Field", row: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise field.error(row, str(error)) from None

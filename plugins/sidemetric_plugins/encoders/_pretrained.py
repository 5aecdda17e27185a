"""Finding a pretrained model's files. Only settings, vocabularies and safetensors are ever fetched or read."""

import hashlib
import importlib.util
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import sidemetric as sm

T = TypeVar("T")

_SAFE = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]


def loaded(embedder: sm.Embedder, read: Callable[[str], T]) -> tuple[T, str]:
    """``read(folder)`` for the embedder's model, and the SHA-256 of its weights' files."""
    if not all(map(importlib.util.find_spec, ("sentence_transformers", "transformers", "torch"))):
        raise sm.InputError(
            f"the {embedder.name} encoder needs sidemetric[pretrained]; in sidemetric's folder, run "
            'pip install ".[pretrained]"'
        )
    from transformers.utils import logging

    had_bars = logging.is_progress_bar_enabled()
    try:
        folder = _folder(embedder.model)
        fingerprint = _fingerprint(folder)
        logging.disable_progress_bar()  # after any download, whose bars are wanted
        return read(str(folder)), fingerprint
    except Exception as error:  # the hub, the network and each kind of model have their own errors
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise sm.InputError(
            f"cannot load the {embedder.name} model {embedder.model!r} ({cause}); give the name of one on the Hugging "
            "Face hub, or a folder. It must have safetensors, and need no code of its own"
        ) from error
    finally:
        if had_bars:
            logging.enable_progress_bar()


def _folder(model: str) -> Path:
    """A model that was downloaded once is used as it is, with no network, so a later upload changes no distance."""
    from huggingface_hub import snapshot_download

    if os.path.isabs(model):
        return Path(model)
    try:
        return Path(snapshot_download(model, allow_patterns=_SAFE, local_files_only=True))
    except FileNotFoundError:
        return Path(snapshot_download(model, allow_patterns=_SAFE))


def _fingerprint(folder: Path) -> str:
    if not (files := sorted(folder.rglob("*.safetensors"))):
        raise FileNotFoundError("it has no safetensors" if folder.is_dir() else "there is no such folder")
    # sentence-transformers would fall back on such a file for a layer after the transformer.
    for pickle in folder.rglob("pytorch_model.bin"):
        if not any(file.match("model*") for file in files if file.parent == pickle.parent):
            raise ValueError(f"{pickle.relative_to(folder)} is a pickle")
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()

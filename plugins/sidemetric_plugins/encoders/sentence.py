"""Prose, by what it means."""

from dataclasses import dataclass
from typing import Any

import sidemetric as sm
from sidemetric_plugins.encoders._pretrained import loaded
from sidemetric_plugins.encoders.text import Text

# The starting weight of spelling, in columns, which is that of meaning.
_SPELLING = 10


@dataclass(frozen=True, kw_only=True)
class Sentence(sm.Embedder):
    """Text, by a pretrained model of sentence-transformers, and beside that by trigrams, which keep rare names."""

    name = "sentence"

    model: str = "sentence-transformers/all-MiniLM-L6-v2"

    def companions(self) -> list[sm.Encoder]:
        return [Text(length=_SPELLING**0.5)]

    def load(self) -> tuple[Any, str]:
        return loaded(self, _read)

    def embed(self, network: Any, cells: list[Any], role: str | None) -> Any:
        encode = {None: network.encode, "query": network.encode_query, "document": network.encode_document}[role]
        # A model that also takes pictures would fetch a bare text that looks like the address of one.
        return encode(
            [{"text": cell} for cell in cells] if len(network.modalities) > 1 else cells, show_progress_bar=False
        )

    def too_long(self, network: Any, cells: list[str], role: str | None) -> list[str]:
        most, prompt = network.max_seq_length or float("inf"), network.prompts.get(role) or ""
        # A token is at least a byte, so most texts need not be counted.
        if not (long := [cell for cell in cells if len((prompt + cell).encode()) + 2 > most]):
            return []
        tokens = network.tokenizer([prompt + cell for cell in long], truncation=True, max_length=most + 1)["input_ids"]
        return [cell for cell, own in zip(long, tokens, strict=True) if len(own) > most]


def _read(folder: str) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(
        folder, trust_remote_code=False, local_files_only=True, model_kwargs={"use_safetensors": True}
    )

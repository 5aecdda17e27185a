"""Which encoder each column gets."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from sidemetric._data.fields import Fields
from sidemetric._registry.hooks import PROJECT
from sidemetric._registry.registry import catalogue, resolved
from sidemetric._steps.encoder import Encoder
from sidemetric._support.errors import InputError, did_you_mean, listed, warn
from sidemetric._support.kinds import kind_of
from sidemetric._support.wording import either, option

if TYPE_CHECKING:
    from sidemetric._data.typed.field import Field

#: In place of an encoder's name, this leaves a column out.
IGNORE = "ignore"
# With this many words in a typical cell, text is prose, and no name or address.
_WORDS_OF_PROSE = 10


def asked_for(encode: Any) -> dict[str, Encoder | None]:
    """The encoders that the option `encode` names, by column. None is for a column to ignore."""
    if isinstance(encode, Mapping):
        return {str(name): None if each == IGNORE else resolved("encoder", each) for name, each in encode.items()}
    if encode is not None and not (isinstance(encode, str) and encode == "auto"):
        shown = repr(encode) if isinstance(encode, str) else kind_of(encode)
        raise InputError(f"encode is {shown}; use 'auto', or a mapping such as {{'month': 'cyclic'}}")
    return {}


def encoder_classes() -> dict[type[Encoder], str]:
    """Each encoder and where it is from, with plugins before built-ins."""
    entries = sorted(catalogue()[0], key=lambda entry: entry.origin == PROJECT)
    return {entry.cls: entry.origin for entry in entries if issubclass(entry.cls, Encoder)}


def chosen(table: Fields, encode: Any) -> tuple[Encoder | None, ...]:
    """For each column, the encoder that was asked for, or else the first that takes it."""
    asked, names = asked_for(encode), table.only(table.names).names
    for name in (name for name in asked if name not in names):
        raise InputError(
            f"{option('encode')} names the column {name!r}{did_you_mean(name, names)}, but the columns are "
            f"{listed(map(repr, names))}"
        )
    classes = encoder_classes()

    def automatic(field: "Field") -> Encoder | None:
        cls = next((cls for cls in classes if cls.takes(field)), None)
        if field.kind not in ("number", "vector") and len(field.levels()[0]) < 2:
            return None
        if cls is None or classes[cls] == PROJECT:  # a plugin that takes such a column may know how to read it
            _warn_of_local_dates(field)
            _advise(field)
        return None if cls is None else cls()

    return tuple(asked[field.name] if field.name in asked else automatic(field) for field in table.fields)


def _advise(field: "Field") -> None:
    """Name the pretrained encoder that suits a column, since none is used unasked."""
    if field.kind == "image":
        cure = encode_option(field.name, "image")
        warn(f"column {field.name!r} holds paths of pictures, so it is left out; to compare the pictures, pass {cure}")
    elif field.kind == "text" and np.median([len(cell.split()) for cell in _sample(field)] or 0) >= _WORDS_OF_PROSE:
        cure = encode_option(field.name, "sentence")
        warn(f"column {field.name!r} holds long text, which is compared by spelling; to compare meaning, pass {cure}")


def encode_option(column: str, encoder: str) -> str:
    """How the user gives a column an encoder."""
    return either(f"encode={{{column!r}: {encoder!r}}}", f"--encode {column}={encoder}")


def _sample(field: "Field") -> list[str]:
    return [cell for cell in field.take(np.arange(0, len(field), len(field) // 200 + 1)).text() if cell]


def _warn_of_local_dates(field: "Field") -> None:
    """Dates such as 01/02/03 read several ways, so they are not guessed at."""
    from sidemetric._data.typed.dates import reads_two_ways

    if field.kind not in ("category", "text", "id"):
        return
    if len(dates := reads_two_ways(cells := _sample(field))) > 0.5 * len(cells):
        convert = either("convert it with pandas.to_datetime", "write them as 2024-12-31")
        keep = encode_option(field.name, "text")
        warn(
            f"column {field.name!r} holds dates such as {dates[0]!r}, in which the day or the month may come first, so "
            f"they are not read as dates; {convert}, or to compare their spelling, pass {keep}"
        )

"""Which encoder each column gets."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sidemetric._data.fields import Fields
from sidemetric._encode.encoder import Encoder
from sidemetric._registry.hooks import PROJECT
from sidemetric._registry.registry import catalogue, resolved
from sidemetric._support.errors import InputError, did_you_mean, listed
from sidemetric._support.kinds import kind_of
from sidemetric._support.wording import option

if TYPE_CHECKING:
    from sidemetric._data.typed.field import Field

#: In place of an encoder's name, this leaves a column out.
IGNORE = "ignore"


def asked_for(encode: Any) -> dict[str, Encoder | None]:
    """The encoders that the option `encode` names, by column. None is for a column to ignore."""
    if isinstance(encode, Mapping):
        return {str(name): None if each == IGNORE else resolved("encoder", each) for name, each in encode.items()}
    if encode is not None and not (isinstance(encode, str) and encode == "auto"):
        shown = repr(encode) if isinstance(encode, str) else kind_of(encode)
        raise InputError(f"encode is {shown}; use 'auto', or a mapping such as {{'month': 'cyclic'}}")
    return {}


def chosen(table: Fields, encode: Any) -> tuple[Encoder | None, ...]:
    """For each column, the encoder that was asked for, or else the first that takes it."""
    asked, names = asked_for(encode), table.only(table.names).names
    for name in (name for name in asked if name not in names):
        raise InputError(
            f"{option('encode')} names the column {name!r}{did_you_mean(name, names)}, but the columns are "
            f"{listed(map(repr, names))}"
        )
    entries = sorted(catalogue()[0], key=lambda entry: entry.origin == PROJECT)
    classes = [entry.cls for entry in entries if issubclass(entry.cls, Encoder)]

    def automatic(field: "Field") -> Encoder | None:
        return next((cls() for cls in classes if cls.takes(field)), None)

    encoders = tuple(asked[field.name] if field.name in asked else automatic(field) for field in table.fields)
    if not any(encoders):
        raise InputError(
            f"no column is left to learn from: each is an id, empty or ignored; choose one with {option('encode')}"
        )
    return encoders

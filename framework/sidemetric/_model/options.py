"""The options of `learn` as JSON."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sidemetric._registry.plugin import Plugin, spelling


def as_json(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that JSON can hold. A plugin becomes its name and settings, as in "itml:gamma=2"."""
    return {name: plain for name, value in options.items() if (plain := _plain(value)) is not ...}


def _plain(value: Any) -> Any:
    if isinstance(value, Plugin):
        return spelling(value) or ...
    if isinstance(value, Mapping):
        return plain if len(plain := as_json(value)) == len(value) else ...
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or isinstance(value, str | int | float) else ...

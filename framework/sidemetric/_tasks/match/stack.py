"""The user's tables, one under another and otherwise as they came."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sidemetric._data.typed.frames import frame_of, loaded
from sidemetric._support.errors import InputError
from sidemetric._support.kinds import kind_of
from sidemetric._support.types import Ints

SIDES = ("left", "right")


def open_table(given: Any, name: str) -> Any:
    """A frame of any library, a path, a Series or a list of mappings, as a DataFrame whose headings are text."""
    if (table := frame_of(given := loaded(given))) is None:
        if not isinstance(given, pd.Series | list | tuple | np.ndarray | dict) or getattr(given, "ndim", 1) > 2:
            raise InputError(f"{name} is {kind_of(given)}; give a table of records, such as a DataFrame or a path")
        table = pd.DataFrame(given)
    table = table.set_axis(list(map(str, table.columns)), axis=1).copy()
    for heading in table.columns[table.columns.duplicated()][:1]:
        raise InputError(f"{name} has two columns called {heading!r}; rename one")
    if table.empty:
        raise InputError(f"{name} has no {'columns' if len(table) else 'rows'}; give at least one record")
    return table


@dataclass(frozen=True)
class Stack:
    """Tables, and the side that each is on: 0 for left and 1 for right. Rows that are added come as more tables."""

    tables: tuple[Any, ...]
    sides: tuple[int, ...]

    def __len__(self) -> int:
        return sum(map(len, self.tables))

    @property
    def is_linkage(self) -> bool:
        return 1 in self.sides

    @cached_property
    def side_of(self) -> Ints:
        """Each row's side."""
        return np.repeat(self.sides, list(map(len, self.tables)))

    @cached_property
    def index(self) -> Any:
        """The rows' own labels. Those of a table that has none are their positions in the stack."""
        labels, start = [], 0
        for table in self.tables:
            is_plain = table.index.name is None and table.index.equals(pd.RangeIndex(len(table)))
            labels.append(pd.RangeIndex(start, start + len(table)) if is_plain else table.index)
            start += len(table)
        return labels[0].append(labels[1:])

    def names(self, rows: Ints) -> list[str]:
        """Rows as the user knows them."""
        sides = [f"{SIDES[side]}:" * (self.is_linkage and not self.index.is_unique) for side in self.side_of[rows]]
        return [f"{side}{label}" for side, label in zip(sides, self.index[rows], strict=True)]

    def frame(self, renamed: Mapping[str, str]) -> Any:
        """All the rows and columns, with those of the right side `renamed`. No value changes, as 7 would to 7.0."""
        parts = [
            each.rename(columns=renamed) if side else each for each, side in zip(self.tables, self.sides, strict=True)
        ]
        kinds: dict[str, Any] = {}
        for name in dict.fromkeys(name for part in parts for name in part):
            first, *others = (part[name].dtype for part in parts if name in part)
            if any(other != first for other in others):
                kinds[name] = object
            elif len(others) + 1 < len(parts) and isinstance(first, np.dtype) and first.kind in "iub":
                kinds[name] = pd.array(np.empty(0, first)).dtype  # which can hold a gap
        parts = [part.astype({name: kind for name, kind in kinds.items() if name in part}) for part in parts]
        return pd.concat([part.reset_index(drop=True) for part in parts]).set_axis(self.index)

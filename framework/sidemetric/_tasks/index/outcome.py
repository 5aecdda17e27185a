"""The outcome to predict, as numbers or classes, and how well it was predicted."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like

from sidemetric._data.typed.cells import as_text
from sidemetric._data.typed.field import of_values
from sidemetric._support.errors import InputError, counted
from sidemetric._support.types import Floats, Ints, Mask
from sidemetric._support.wording import written
from sidemetric._tasks.index.embedded import EmbeddedTable

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")
_CLASSES = ("string", "bytes", "boolean", "categorical", "mixed", "mixed-integer")
_LARGEST, _MOST_CODES = 1e100, 20


@dataclass(frozen=True, eq=False)
class Outcome:
    """`values` has a number for each row of the table, or a position among the `classes`. `name` is its column's."""

    name: Any
    values: Any
    known: Mask
    classes: Any = None

    @classmethod
    def of(cls, table: EmbeddedTable, given: Any) -> Self:
        """From a column's name, or a value for each row."""
        cells = table.per_row(given, "outcome") if is_list_like(given) else table.column(given, "outcome")
        name, kind = cells.name, infer_dtype(cells, skipna=True)
        what = "the outcome" if name is None else f"the outcome {name!r}"
        if not (known := _known(cells)).any():
            raise InputError(f"{what} is missing in every row of the index; add rows that have it")
        if _are_amounts(cells, kind):
            cells = pd.Series(of_values(str(name), cells).numbers(), cells.index)
            known, kind = _known(cells), "floating"
        if kind in _CLASSES:
            values = np.full(len(cells), -1)
            values[known] = pd.factorize(cells[known].map(_spelling))[0]
            return cls(name, values, known, pd.Index(cells[known].iloc[np.unique(values[known], return_index=True)[1]]))
        if kind not in _NUMBERS:
            raise InputError(f"{what} holds values of the kind {kind!r}; give numbers, or classes as text")
        values = cells.to_numpy(float, na_value=np.nan)
        for label in table.labels(np.flatnonzero(np.abs(values) > _LARGEST)[:1]).tolist():
            raise InputError(f"{what} of row {label!r} is infinite or beyond {_LARGEST:g}; correct it, or empty it")
        return cls(name, np.where(known, values, 0), known)

    @property
    def count(self) -> int:
        """The number of classes; 0 for numbers."""
        return 0 if self.classes is None else len(self.classes)

    def named(self, codes: Ints) -> Any:
        """The classes at these positions, and a missing value for −1."""
        return self.classes.array.take(codes, allow_fill=True)

    def plain_guess(self, rows: Ints) -> float:
        """The median of these rows, or their commonest class."""
        return float(np.bincount(self.values[rows]).argmax() if self.count else np.median(self.values[rows]))

    def report(
        self, frame: Any, queries: EmbeddedTable, guess: Floats, expected: Floats, *, is_own: bool
    ) -> dict[str, Any]:
        """The error of the predictions in `frame` and of the plain guess, if the queries hold the outcome."""
        if is_own:
            truth = np.where(self.known, self.values, np.nan)
        elif self.name is not None and self.name in list(queries.cells.columns):
            truth = self._read(queries.cells[self.name])
        else:
            return {}
        if not (both := ~np.isnan(truth + guess)).any():
            return {}
        frame, truth, guess = frame[both], truth[both], guess[both]
        if self.count:
            error, plain = np.mean(self._read(frame.prediction) != truth), np.mean(guess != truth)
            text = f"{error:.1%} of the classes are wrong; guessing the commonest gets {plain:.1%} wrong."
        else:
            error, plain = np.abs(frame.prediction - truth).mean(), np.abs(guess - truth).mean()
            inside = np.mean((frame.low <= truth) & (truth <= frame.high))
            text = f"the mean error is {written(error)}; guessing the median gives {written(plain)}."
            text += f" The ranges hold {inside:.0%}."
        if is_own and not np.isnan(expected).all() and (later := np.nanmean(expected)) > 1.05 * error:
            size = f"{later:.1%}" if self.count else written(float(later))
            text += f" The metric may have learned from these rows; on new ones, expect {size}."
        summary = f"On {counted(len(truth), 'row')}, {text}"
        return {"rows": len(truth), "error": float(error), "baseline_error": float(plain), "summary": summary}

    def _read(self, cells: Any) -> Floats:
        """Other rows' outcomes in the terms of `values`: NaN if missing, and −1 for a class that the table lacks."""
        if not self.count:
            return of_values(str(self.name), cells).numbers()
        codes = {_spelling(label): code for code, label in enumerate(self.classes)}
        return np.where(_known(cells), [codes.get(_spelling(cell), -1) for cell in cells], np.nan)


def _known(cells: Any) -> Mask:
    return np.asarray(cells.notna() if cells.dtype.kind in "biuf" else cells.notna() & ~cells.isin([""]))


def _spelling(label: Any) -> str:
    """Letter case and padding make no new class."""
    return as_text(label).casefold()


def _are_amounts(cells: Any, kind: str) -> bool:
    """Whether text, or numbers with some text among them, are prices or the like and not codes of classes."""
    is_open = kind in _CLASSES and kind not in ("boolean", "categorical")
    return is_open and cells.nunique() > _MOST_CODES and of_values("outcome", cells).kind == "number"

"""The items as every later stage reads them: rows of numbers, in blocks that each know their source columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy import sparse

from sidemetric._data.rows import Rows
from sidemetric._steps.chain import Chain
from sidemetric._steps.embedder import EmbeddedColumn
from sidemetric._steps.encoder import Encoder
from sidemetric._steps.moments import means_and_spreads
from sidemetric._steps.step import Step
from sidemetric._steps.wild import Wild
from sidemetric._support.errors import InputError
from sidemetric._support.types import Block, Floats, Ints, Mask, Matrix


class Encoding(Step):
    """The first step of every model: from the user's table to features, dense blocks first.

    `columns` are the table's names, if it has any, and `count` is their number. A column in no block is ignored.
    `readings` say how each column's cells were read, such as by which decimal mark, so that new ones are read alike.
    """

    #: Whether each feature is one of the user's columns as it stands, so that a linear metric has a matrix.
    is_linear: ClassVar[bool]

    if TYPE_CHECKING:

        @property
        def columns(self) -> tuple[str, ...] | None: ...

        @property
        def count(self) -> int: ...

    @abstractmethod
    def open(self, X: Any) -> "Features":
        """The features of the user's items. Columns go by name where both sides have names."""

    @abstractmethod
    def embedded(self, X: Any, chain: Chain) -> Any:
        """``chain.transform`` of the items' features, without loading them whole. It is lazy for Dask."""

    @abstractmethod
    def empty_row(self) -> Block:
        """The features of one row of gaps."""

    @property
    @abstractmethod
    def kinds(self) -> dict[str, str]:
        """The name of each column's encoder, or "ignore"."""

    @property
    @abstractmethod
    def blocks(self) -> Ints:
        """For each feature, the number of its block. The numbers ascend."""

    @property
    @abstractmethod
    def sources(self) -> Any:
        """Sparse (blocks, columns): the share of each block that comes from each of the user's columns."""

    @property
    def width(self) -> int:
        return len(self.blocks)

    @property
    def dense_width(self) -> int:
        """The number of features before the sparse blocks."""
        return self.width

    @property
    def embeddings(self) -> list[int]:
        """The numbers of the blocks that are embeddings."""
        return []

    @property
    def is_plain(self) -> bool:
        """Whether the features are just the user's table."""
        return False

    @cached_property
    def used(self) -> Ints:
        """The positions of the columns that are not ignored."""
        return np.unique(self.sources.indices).astype(np.intp)

    def names(self, positions: Any) -> list[str | int]:
        """Some columns' names, or their numbers where columns have no names."""
        return [self.columns[each] if self.columns else int(each) for each in positions]

    def require_count(self, count: int) -> None:
        """Refuse a table whose columns cannot go by position."""
        if count != self.count:
            raise InputError(
                f"the items have {count} columns but the metric was fitted on {self.count}; pass the same columns"
            )


@dataclass(frozen=True, eq=False)
class Features(ABC):
    """Some items, with the encoding that they are read by."""

    encoding: Encoding

    @property
    @abstractmethod
    def rows(self) -> Rows:
        """The features. With a sparse block, they come as CSR."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """Each feature's mean and standard deviation."""
        return means_and_spreads(self.rows)

    @abstractmethod
    def select(self, rows: Ints, *, refit: bool = False) -> "Features":
        """Just these rows, which ascend. With `refit`, encoders that were fitted here are fitted again on them."""

    @abstractmethod
    def wild(self) -> list[Wild]:
        """The wild cells of the columns of numbers."""

    @abstractmethod
    def tamed(self, found: list[Wild]) -> "Features":
        """As if those cells were ordinary."""

    @abstractmethod
    def cells(self, column: int) -> Callable[[int], Any]:
        """From a row to its value in a used column, which goes by its position in the user's table. A gap is None."""

    @abstractmethod
    def values(self, rows: Ints, *, levels: bool = True) -> tuple[Floats, Mask]:
        """(rows, used columns): a cell's number, a code for its level, or NaN for a gap; and which hold numbers.

        Without `levels`, only the columns of numbers are read.
        """

    def embedded_columns(self) -> list[EmbeddedColumn]:
        """The columns that a pretrained model reads."""
        return []

    def new_levels(self) -> dict[str, list[str]]:
        """For each column in which most rows have a level that its encoder was not fitted on, those levels."""
        return {}

    @property
    def settled(self) -> dict[str, Any]:
        """The option `encode` that chooses the same encoders."""
        return dict(self.encoding.kinds)

    def with_encoders(self, encoders: Mapping[str, Encoder | None]) -> "Features":
        """The same features, which `select` can fit again because it knows the settings of each column's encoder."""
        return self

    def exchange(self, rows: Ints, others: "Features", partners: Ints) -> Callable[[int], Block]:
        """From a column to the change in these rows' features when its cells take their partners' values."""
        change, encoding = others.rows.take(partners) - self.rows.take(rows).astype(float), self.encoding
        return lambda column: only_in(change, encoding.sources[:, [column]].toarray()[encoding.blocks, 0] > 0)


def only_in(block: Block, features: Mask) -> Matrix:
    """A block of rows, with zeros outside these features."""
    return block @ sparse.diags_array(features.astype(float)) if sparse.issparse(block) else block * features

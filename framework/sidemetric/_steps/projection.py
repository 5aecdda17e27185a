"""The step that centres, scales and rotates. The frame is one, and so are most learned metrics."""

from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np
from scipy import sparse

from sidemetric._data.rows import Rows
from sidemetric._steps.kernels import Kernel
from sidemetric._steps.moments import Moments
from sidemetric._steps.sparse import centred
from sidemetric._steps.step import Step
from sidemetric._support.blocks import row_blocks
from sidemetric._support.linalg import dense, diagonal
from sidemetric._support.types import Block, Floats, Matrix

_FEWEST_SAMPLED = 20_000


@dataclass(frozen=True)
class Projection(Step):
    """x ↦ kernel((x − center) · scale) @ basis − offset. A part that is None is skipped."""

    name = "projection"
    center: Floats
    scale: Floats
    kernel: Kernel | None = None
    basis: Matrix | None = None
    offset: Floats | None = None

    @classmethod
    def of(cls, scale: Floats) -> "Projection":
        """The step that only scales the columns."""
        return cls(np.zeros(len(scale)), np.ones(len(scale)), basis=diagonal(scale))

    @property
    def width(self) -> int:
        return len(self.center) if self.basis is None else int(self.basis.shape[1])

    @property
    def loadings(self) -> Matrix | None:
        if self.kernel is not None:
            return None
        if self.basis is None:
            return diagonal(self.scale)
        return (
            (sparse.diags_array(self.scale) @ self.basis)
            if sparse.issparse(self.basis)
            else self.scale[:, None] * self.basis
        )

    @property
    def thread_safe(self) -> bool:
        """Whether blocks may be projected side by side, which a user's own kernel was never asked to allow."""
        return self.kernel is None or not callable(self.kernel.function)

    @cached_property
    def keeps_zeros(self) -> bool:
        """Whether it only scales and reorders the columns, so that sparse rows stay sparse."""
        if self.kernel is not None or self.center.any() or (self.offset is not None and self.offset.any()):
            return False
        basis, count = self.basis, len(self.center)
        return basis is None or (basis.shape == (count, count) and (basis != 0).sum() <= count)

    def shares_frame(self, other: "Projection") -> bool:
        """Whether the two differ only in their basis and offset."""
        same = np.array_equal(self.center, other.center) and np.array_equal(self.scale, other.scale)
        return same and self.kernel is other.kernel

    def transform(self, block: Block) -> Matrix:
        if sparse.issparse(block) and self.keeps_zeros:
            scaled = sparse.csr_array(
                (block.data * self.scale[block.indices], block.indices, block.indptr), block.shape
            )
            return scaled.copy() if self.basis is None else scaled @ sparse.csr_array(self.basis)
        if sparse.issparse(block) and self.kernel is None and self.basis is not None:
            values, shift = centred(block, self.center, self.scale)
            origin = shift @ self.basis + (0 if self.offset is None else self.offset)
            return np.asarray(dense(values @ self.basis) - origin)
        parts = row_blocks(block.shape[0], max(block.shape[1], 0 if self.basis is None else self.basis.shape[0]))
        if len(parts) < 2:
            return self._project(block)
        result = np.empty((block.shape[0], self.width))
        for part in parts:
            result[part] = self._project(block[part])
        return result

    def _project(self, block: Block) -> Floats:
        block = block.toarray() if sparse.issparse(block) else block
        result: Floats = np.subtract(block, self.center, dtype=float, order="C")
        result *= self.scale
        if self.kernel is not None:
            result = self.kernel.transform(result)
        if self.basis is not None:
            result = result @ self.basis
        if self.offset is not None:
            result -= self.offset
        return result

    def then(self, matrix: Matrix) -> "Projection":
        """This map followed by ``@ matrix``."""
        basis = matrix if self.basis is None else self.basis @ matrix
        return replace(self, basis=basis, offset=None if self.offset is None else self.offset @ matrix)

    def moments(self, rows: Rows, *, full: bool) -> Moments:
        """The moments of all the rows in these coordinates, in one pass. A bounded kernel needs only a sample."""
        most = max(_FEWEST_SAMPLED, 20 * self.width)
        if self.kernel is not None and self.kernel.function in ("rbf", "exponential") and len(rows) > most:
            rows = rows.select(np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False)))
        if self.kernel is None and self.basis is None and self.offset is None:
            raw = rows.fold(lambda _: partial(Moments.of, full=full), Moments.merge)
            units = np.outer(self.scale, self.scale) if full else self.scale**2
            return Moments(raw.count, (raw.mean - self.center) * self.scale, raw.squares * units)

        def of_block(block: Block) -> Moments:
            # The coordinates of a block of narrow or sparse rows can be far larger than the block.
            parts = row_blocks(block.shape[0], self.width)
            return reduce(Moments.merge, (Moments.of(self.transform(block[part]), full=full) for part in parts))

        return rows.fold(lambda _: of_block, Moments.merge, threads=self.thread_safe)

"""What tuning needs to know of the options and the frame."""

from dataclasses import dataclass

import numpy as np

from sidemetric._frame.projection import Projection
from sidemetric._support.linalg import row_norms_squared
from sidemetric._support.types import Floats


@dataclass(frozen=True)
class Setting:
    """The seed, whether the columns were standardised, and the frame's map from them."""

    seed: int
    standardised: bool
    frame: Projection

    def without_correlations(self, scatter: Floats) -> Floats:
        """A scatter matrix's diagonal part in the user's columns; zero where columns are not separate measures."""
        basis = self.frame.basis
        if not self.standardised or self.frame.kernel is not None:
            return np.zeros_like(scatter)
        if basis is None:
            return np.diag(np.diag(scatter))
        variances = np.vecdot(basis @ scatter, basis)
        # A frame of low rank sees each column only in part, which would make this diagonal too small to matter.
        variances *= len(scatter) / (row_norms_squared(basis) ** 2).sum()
        return np.asarray(basis.T @ (variances[:, None] * basis))

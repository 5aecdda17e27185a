"""Axes for the features that no training row varied in, such as the codes of new levels.

No learner can weigh those, so all new levels would fall on one point. Here they keep the weight that was learned for
their column, on a few axes of their own, which leave every distance among the training rows as it is.
"""

from dataclasses import replace

import numpy as np

from sidemetric._model.moves import BlockMoves
from sidemetric._steps.chain import Branches, Chain
from sidemetric._steps.features import Features
from sidemetric._steps.projection import Projection
from sidemetric._steps.topics import Topics
from sidemetric._support.sparse import side_by_side

_AXES = 8


def with_unseen(chain: Chain, features: Features, moves: BlockMoves) -> Chain:
    """The chain, and beside it those axes if there are such features."""
    encoding, (means, spreads) = features.encoding, features.moments
    blocks, variances = encoding.blocks[: encoding.dense_width], np.bincount(encoding.blocks, spreads**2)
    if not len(idle := np.flatnonzero((spreads[: len(blocks)] == 0) & (variances[blocks] > 0))):
        return chain
    sizes = moves.of(blocks[idle]) / variances[blocks[idle]]
    shared = chain.steps[:1] if isinstance(chain.steps[0], Topics) else ()
    first, *later = chain.steps[len(shared) :]
    center = np.zeros(shared[0].width if shared else encoding.width)
    basis, center[idle] = np.zeros((len(center), _AXES)), means[idle]
    basis[idle] = np.random.default_rng(0).normal(size=(len(idle), _AXES)) * np.sqrt(sizes / _AXES)[:, None]
    own = Projection(center, np.ones(len(center)), basis=basis)
    if later or not isinstance(first, Projection) or first.kernel:
        return Chain((*shared, Branches((Chain((first, *later)), Chain((own,))))))
    offset = np.append(np.zeros(first.width) if first.offset is None else first.offset, (center - first.center) @ basis)
    return Chain(
        (*shared, replace(own, center=first.center, basis=side_by_side([first.loadings, basis]), offset=offset))
    )

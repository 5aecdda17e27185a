"""Weighing a table's sparse blocks, such as those of text, against each other and against its learned dense axes.

Learners see those blocks only by their topics. The blocks themselves are never reduced or mixed, for rare words and
exact matches would be lost. The hints set only their weights, and only on held-out evidence.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sidemetric._hints.hints import Hints
from sidemetric._hints.residuals import fitted_unit
from sidemetric._learn.block_weights import block_weights
from sidemetric._learn.recipes import run_rounds, sample_of, trials_of
from sidemetric._learn.task import Data
from sidemetric._model.metric import model_of
from sidemetric._steps.chain import Branches, Chain
from sidemetric._steps.space import Embedded, Mixture
from sidemetric._steps.topics import SparseBlocks
from sidemetric._support.errors import InputError
from sidemetric._support.sparse import total_variance
from sidemetric._support.types import Floats

# The dense axes' variance, in multiples of what they have in the starting distance.
_MULTIPLES = (1, 1 / 4, 4, 1 / 16, 16, 1 / 256, 256)
_ENOUGH_SCORED, _SAMPLE = 600, 2_000


class Weighing(NamedTuple):
    """Factors on the squared distances that the dense axes, and each sparse block, have at the start."""

    dense: float = 1.0
    blocks: Floats | float = 1.0


def weighing(data: Data, hints: Hints) -> Weighing | None:
    """The best for what is learned from the hints; None unless it beats the starting distance."""
    sample, own = sample_of(data, hints)
    if not (trials := trials_of(sample, own, _ENOUGH_SCORED, search=True)).are_enough:
        return None
    features, seed = sample.rows.take(np.arange(len(sample.rows))), data.options.random_state
    summary, text = sample.earlier.transform(features), _blocks(data).transform(features)
    start, ends, folds = (
        _weighted(data, summary),
        np.cumsum(widths := _blocks(data).widths),
        list[Mixture](),
    )
    blocks = [text[:, end - width : end] for end, width in zip(ends, widths, strict=True)]
    for training in trials.training:
        data.options.tell("weighing text", len(folds), len(trials.training))
        points = start
        with suppress(InputError):  # the fold lacks a kind of hint that the learner needs
            points = run_rounds(sample, training, sample.options).chain.transform(summary)
        weighed = _blocks(data, block_weights(training, start, blocks, seed)).transform(features)
        points = points * np.sqrt(total_variance(start) / (total_variance(points) or 1.0))
        folds.append(Mixture(Embedded(points), Embedded(weighed)))
    data.options.tell("weighing text", len(folds), len(folds))
    scores = {multiple: trials.scores(replace(each, factor=multiple) for each in folds) for multiple in _MULTIPLES}
    best, plain = trials.best_of(scores), trials.scores([Mixture(Embedded(start), Embedded(text))] * len(folds))
    return (
        Weighing(best, block_weights(own, start, blocks, seed)) if trials.gain(scores[best], plain).exceeds(1) else None
    )


def with_sparse_blocks(data: Data, hints: Hints, chain: Chain, factors: Weighing) -> Chain:
    """A chain from the features, and beside it their sparse blocks, in the user's units or for a mean square of 1."""
    if data.options.prior is not None:
        text = model_of(data.options.prior).branches[1:]
        return Chain((Branches((chain, *text)),)) if text else chain
    count, blocks = len(data.rows), _blocks(data, factors.blocks)
    sample = data.rows.take(np.linspace(0, count - 1, min(count, _SAMPLE), dtype=np.intp))
    wanted = factors.dense * total_variance(_weighted(data, data.earlier.transform(sample)))
    chain = chain.times(np.sqrt(wanted / (total_variance(chain.transform(sample)) or 1.0)))
    size = fitted_unit(hints.counted().losses, Chain((Branches((chain, Chain((blocks,)))),)).space(data.rows))
    size = np.sqrt(size or 1 / (2 * (wanted + total_variance(blocks.transform(sample))) or 1.0))
    return Chain((Branches((chain.times(size), Chain((replace(blocks, scales=size * blocks.scales),)))),))


def _blocks(data: Data, factors: Floats | float = 1.0) -> SparseBlocks:
    """The sparse blocks as the starting distance weighs them, times these factors."""
    encoding = data.features.encoding
    first = encoding.blocks[encoding.dense_width]
    widths, weights = np.bincount(encoding.blocks)[first:], data.block_weights[first:]
    return SparseBlocks(encoding.dense_width, widths, np.sqrt(factors * weights))


def _weighted(data: Data, summary: Floats) -> Floats:
    return summary if data.input_weights is None else summary * np.sqrt(data.input_weights)

"""Planted search tasks."""

import numpy as np


def unit(X):
    return X / np.linalg.norm(X, axis=-1, keepdims=True)


def styled(count=300, width=16, seed=0):
    """Query i is document i, turned a little and with strong noise in its first quarter."""
    rng = np.random.default_rng(seed)
    D = rng.normal(size=(count, width))
    noise = rng.normal(size=D.shape) * np.where(np.arange(width) < width // 4, 3, 0.4)
    return D + 0.7 * np.roll(D, 1, axis=1) + noise, D, np.column_stack([np.arange(count)] * 2)


def ndcg(queries, documents, answers):
    """nDCG@10 by cosine, where each query has one answer."""
    scores = unit(queries) @ unit(documents).T
    ranks = (scores > scores[np.arange(len(scores)), answers][:, None]).sum(axis=1)
    return np.mean((ranks < 10) / np.log2(ranks + 2))

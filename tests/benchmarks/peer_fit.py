"""Run in the peers' environment: fit one peer with its defaults on the arrays in a file, and write the map and time."""

import sys
import time
import warnings

import metric_learn
import numpy as np
from sklearn.neighbors import NeighborhoodComponentsAnalysis


def fit(peer, X, y, similar, dissimilar, triplets):
    if peer in ("ITML", "MMC"):
        verdicts = np.repeat([1, -1], [len(similar), len(dissimilar)])
        pairs = X[np.vstack([similar, dissimilar])]
        apart = (pairs[:, 0] != pairs[:, 1]).any(axis=1)  # ITML divides by each pair's distance
        return getattr(metric_learn, peer)().fit(pairs[apart], verdicts[apart])
    if peer == "LSML":
        return metric_learn.LSML().fit(X[triplets[:, [0, 1, 0, 2]]])
    return (metric_learn.LMNN() if peer == "LMNN" else NeighborhoodComponentsAnalysis()).fit(X, y)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, source, target = sys.argv[1:]
    arrays = dict(np.load(source))
    started = time.perf_counter()
    model = fit(name, **arrays)
    np.savez(target, seconds=time.perf_counter() - started, components=model.components_)

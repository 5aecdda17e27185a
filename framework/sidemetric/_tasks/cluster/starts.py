"""Choosing the first centres, and how many, on a sample. Hints judge each try by the rows' nearest centres alone."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from sidemetric._hints.term import Scatter
from sidemetric._support.distances import squared_distances
from sidemetric._support.linalg import dense
from sidemetric._support.sampling import thinned
from sidemetric._support.types import Floats, Ints, Matrix
from sidemetric._tasks.cluster.links import Links
from sidemetric._tasks.cluster.means import Cloud, closest, summed

_SAMPLE, _SAMPLE_PER_CLUSTER, _MOST_PAIRS, _SILHOUETTE_ROWS = 2_000, 20, 1_000, 1_000
_TRIES, _TRIES_FOR_A_COUNT = 10, 4
# No more clusters are tried than this, or than twice the labelled classes.
_MOST_CLUSTERS = 50
_PATIENCE = 6
# With very many clusters a try is slow and the tries differ little, so they have about this many centres in all.
_MOST_CENTRES = 1_000
# Each side of the hints is judged as if it had this many more that say nothing, so that a few cannot decide.
_DOUBT = 5
# The weight of agreement beside the logarithm of the inertia, and beside the silhouette. That grows with the hints.
_BESIDE_INERTIA, _BESIDE_SILHOUETTE, _MANY_HINTS = 2, (1, 4), 500


class Starts:
    """Tries of k-means on a sample of the rows, in which rows that are chained as alike count as one heavy point."""

    def __init__(
        self,
        points: Matrix,
        variance: float,
        terms: Sequence[Scatter],
        links: Links,
        most: int,
        rng: np.random.Generator,
    ) -> None:
        self._rng = rng
        # There can be no more clusters than free rows and chains, and a silhouette needs two rows in one.
        self._most = min(points.shape[0] - 1, int(np.sum(links.node_of < 0)) + len(np.unique(links.chained)))
        size, hinted = max(_SAMPLE, _SAMPLE_PER_CLUSTER * most), links.node_of >= 0
        sample = np.flatnonzero(thinned(np.ones_like(hinted), rng, size))
        self._plain = Cloud(points[sample], np.ones(len(sample)), variance)
        self._shown = points[rng.permutation(sample)[:_SILHOUETTE_ROWS]]
        self._sides = []
        for pulls in (True, False):
            listed = [term.listed(rng, _MOST_PAIRS) for term in terms if term.pulls == pulls]
            pairs = np.concatenate([np.empty((0, 2), dtype=np.intp), *(each.pairs for each in listed)])
            weights = np.concatenate([np.empty(0), *(each.weights / each.weights.mean() for each in listed if each)])
            self._sides.append((points[pairs.ravel()], weights))
        self._chains = None
        if links.count:
            chain_of = links.chained[links.node_of[hinted]]
            sizes = np.bincount(chain_of).astype(float)
            kept = np.argsort(-sizes, kind="stable")[: min(size, np.count_nonzero(sizes))]
            means = sparse.diags_array(1 / sizes[kept]) @ summed(points[hinted], chain_of, len(sizes))[kept]
            self._chains = Cloud(means, sizes[kept], variance)

    def best(self, count: int, tries: int = _TRIES) -> Floats:
        """The centres of the try that best unites a low inertia with keeping the hints."""
        found = [self._try(count, number) for number in range(min(tries, 1 + _MOST_CENTRES // count))]
        floor = 1e-9 * self._plain.variance
        scores = [_BESIDE_INERTIA * self._agreement(each) - np.log(self._plain.inertia(each) + floor) for each in found]
        return found[int(np.argmax(scores))]

    def ranked(self, least: int) -> list[int]:
        """The numbers of clusters that were tried, from the best by silhouette plus agreement with the hints."""
        from sklearn.metrics import silhouette_score

        if least >= self._most:
            return [least]
        distances = np.sqrt(squared_distances(self._shown, self._shown))
        np.fill_diagonal(distances, 0)
        scores: dict[int, float] = {}
        pairs = sum(len(weights) for _, weights in self._sides)
        say = float(np.interp(pairs / (pairs + _MANY_HINTS), (0, 1), _BESIDE_SILHOUETTE))

        def score(count: int) -> None:
            labels = closest(self._shown, centres := self.best(count, _TRIES_FOR_A_COUNT))
            apart = 1 < len(np.unique(labels)) < len(labels)
            scores[count] = silhouette_score(distances, labels, metric="precomputed") if apart else -1
            scores[count] += say * self._agreement(centres)

        count, most = least, max(least, min(self._most, max(_MOST_CLUSTERS, 2 * least)))
        while True:
            score(count)
            best = max(scores, key=scores.__getitem__)
            if count == most or sum(each > best for each in scores) >= _PATIENCE:
                break
            count = min(most, count + 1 + count // 10 * 2)
        for count in range(max(least, best - best // 10 * 2), min(most, best + best // 10 * 2) + 1)[:: 1 + best // 50]:
            if count not in scores:
                score(count)
        return sorted(scores, key=lambda count: -scores[count])

    def _try(self, count: int, number: int) -> Floats:
        """Every other try starts from the chains. The first stops there, which suits classes that are no blobs."""
        chains = self._chains
        if chains is None or len(chains.weights) < count or number % 2:
            return self._plain.settled(self._seeds(self._plain, count))
        centres = chains.settled(self._seeds(chains, count))
        return self._plain.settled(centres) if number % 4 else centres

    def _seeds(self, cloud: Cloud, count: int) -> Floats:
        """Greedy k-means++. scikit-learn's spends most of its time on checks at this size."""
        chosen: list[int] = []
        nearest = np.full(len(cloud.weights), np.inf)
        for _ in range(count):
            odds = np.cumsum(cloud.weights * (nearest if chosen else 1))
            drawn: Ints = np.searchsorted(odds, odds[-1] * self._rng.random(2 + int(np.log(count))))
            squared = cloud.norms[drawn, None] + cloud.norms - 2 * dense(cloud.points[drawn]) @ cloud.points.T
            squared = np.clip(squared, 0, nearest)
            best = int((squared @ cloud.weights).argmin())
            nearest = squared[best]
            chosen.append(drawn[best])
        return dense(cloud.points[chosen])

    def _agreement(self, centres: Floats) -> float:
        """The share of alike pairs that have the same nearest centre, less that of different pairs."""
        sizes = np.bincount(closest(self._plain.points, centres)) / len(self._plain.weights)
        chance, shares = sizes @ sizes, []
        for points, weights in self._sides:
            together = np.equal(*closest(points, centres).reshape(-1, 2).T)
            shares.append((weights @ together + _DOUBT * chance) / (weights.sum() + _DOUBT))
        return float(shares[0] - shares[1])

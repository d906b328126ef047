"""Partitions of a graph from its eigenvectors, and how many nodes they leave in doubt."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import entr

from beltrami.clustering.assignment import assign, by_pivots, by_rotation, directions, means
from beltrami.clustering.kmeans import coreset, lloyd, nearest
from beltrami.graph.cuts import merges, normalized_cut, polished
from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array

#: Weights fall fast enough that a narrow neck is cheap to cut, yet bridge the gaps of chance.
SHARPNESS = 3.0
#: Rounding to clusters needs no more than this relative residual in the eigenvectors.
TOL = 1e-2
#: Clusters are counted only down to this mean size.
SMALLEST = 6
# Another partition must lower the cut by this share over √n: near-ties are noise.
_NOISE = 5.0
# But by no more than this share, or among few rows it could never win.
_MOST_NOISE = 0.2
# When counting clusters the bar is higher, since in few dimensions low cuts occur by chance.
_FAR_LOWER = 0.4
# A node is in doubt if its two largest memberships are this close: the middle third between them.
_DOUBT = 1 / 3
# Centres are found on a weighted sample of this many nodes.
_SAMPLE = 3000
# Steps of k-means: pivoted QR starts it close to the end.
_STEPS = 4


def spare_vectors(k: int) -> int:
    """Eigenvectors beyond ``k`` in which to look for a cut that the first ``k`` miss."""
    return 5 + min(k, 8)


def best_partition(
    graph: Graph, mass: Array, vectors: Array, k: int, method: str, n_init: int, seed: int
) -> Array:
    """``k`` clusters from the first ``k`` eigenvectors, unless the others show a lower cut.

    The first eigenvectors of a long or large cluster vary inside it, and can come before the one
    that parts it from a small neighbour. Cutting into too many and joining them again finds that.
    """
    cut, labels = polished(
        graph, assign(directions(vectors[:, :k]), mass, k, method, n_init, seed), k
    )
    others = [assign(vectors[:, :k], mass, k, method, 1, seed)]
    for m in {(k + vectors.shape[1] + 1) // 2, vectors.shape[1]} - {k}:
        fine = by_rotation(vectors[:, :m], mass)
        others.append(merges(graph, fine, m)[k][fine])
    lowest, rival = min((polished(graph, other, k) for other in others), key=lambda pair: pair[0])
    # Trimming off tendrils always cuts little, so a more lopsided partition must do better still.
    evenness = min(1.0, np.exp(entropy(rival, mass) - entropy(labels, mass)))
    noise = min(_NOISE / np.sqrt(len(graph)), _MOST_NOISE)
    return rival if lowest < (1 - noise) * evenness**0.5 * cut else labels


def entropy(labels: Array, mass: Array) -> float:
    """−Σ p log p over the clusters' shares of the mass."""
    return float(entr(np.bincount(labels, mass) / mass.sum()).sum())


@dataclass(frozen=True)
class Sweep:
    """Quick partitions into any number of clusters, from one set of eigenvectors."""

    graph: Graph
    mass: Array
    vectors: Array

    @cached_property
    def _sample(self) -> tuple[Array, Array]:
        return coreset(self.vectors, self.mass, _SAMPLE, np.random.default_rng(0))

    @cached_property
    def _tree(self) -> tuple[Array, dict[int, Array]]:
        m = self.vectors.shape[1]
        fine = nearest(self.vectors, self._centres(m))[0]
        return fine, merges(self.graph, fine, m)

    def _centres(self, k: int) -> Array:
        rows, weights = np.ascontiguousarray(self._sample[0][:, :k]), self._sample[1]
        start = means(rows, np.ones(len(rows)), by_pivots(rows), k)
        return lloyd(rows, weights, start, max_iter=_STEPS).centres

    def labels(self, k: int) -> tuple[Array, Array, float]:
        """The partition, the centres of the usual one, and its cut as a share of that one's."""
        centres = self._centres(k)
        labels = nearest(self.vectors[:, :k], centres)[0]
        fine, parents = self._tree
        usual, joined = (normalized_cut(self.graph, x, k) for x in (labels, parents[k][fine]))
        if usual > 1e-12 and joined < _FAR_LOWER * usual:
            return parents[k][fine], centres, joined / usual
        return labels, centres, 1.0

    def doubt(self, centres: Array) -> float:
        """The share of the mass that lies between the clusters with these centres."""
        rows, weights = self._sample
        return doubt(rows[:, : len(centres)], weights, centres)


def doubt(rows: Array, weights: Array, centres: Array) -> float:
    """The share of rows between two centres: the mean of it overall and in the closest pair.

    A row's memberships are the coefficients that make it from the centres.
    """
    k, memberships = len(centres), rows @ np.linalg.pinv(centres)
    pair = np.argpartition(-memberships, 1, axis=1)[:, :2]
    first, second = np.take_along_axis(memberships, pair, axis=1).T
    unsure = weights * (first - second < _DOUBT)
    between = np.bincount(pair[:, 0] * k + pair[:, 1], unsure, k * k).reshape(k, k)
    sizes = np.maximum(np.bincount(pair[:, 0], weights, k), 1)
    closest = np.max((between + between.T) * (1 / sizes[:, None] + 1 / sizes) / 4)
    return float(unsure.sum() / weights.sum() + closest) / 2

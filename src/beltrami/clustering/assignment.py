"""From eigenvectors to clusters: three ways to round the relaxed normalised cut."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.special import entr

from beltrami.clustering.kmeans import kmeans, nearest
from beltrami.runtime.arrays import Array, Sparse

ASSIGNMENTS = ("kmeans", "cluster_qr", "discretize")
# The rotation settles within about ten steps.
_ROTATIONS = 50


def check_cluster_count(count: int, n_points: int) -> None:
    if count > n_points:
        raise ValueError(
            f"n_clusters={count} needs as many different rows, and there are {n_points}. "
            "Ask for fewer clusters."
        )


def directions(vectors: Array) -> Array:
    """Rows at unit length; a zero row stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def assign(vectors: Array, mass: Array, k: int, method: str, n_init: int, seed: int) -> Array:
    """Each row's cluster. Only ``kmeans`` uses more than the first ``k`` columns."""
    if method == "cluster_qr":
        return by_pivots(vectors[:, :k])
    if method == "discretize":
        return by_rotation(vectors[:, :k], mass)
    starts = [means(vectors, mass, by_pivots(vectors[:, :k]), k)] if vectors.shape[1] >= k else []
    return kmeans(vectors, mass, k, seed, n_init=n_init, starts=starts).labels


def by_pivots(vectors: Array) -> Array:
    """Pivoted QR picks a row from each cluster; the nearest axes to those rows decide.

    Damle, Minden and Ying, 2019. Copies of a row would not change the pivots, so mass is unused.
    """
    k = vectors.shape[1]
    pivots = scipy.linalg.qr(vectors.T, mode="r", pivoting=True, check_finite=False)[1][:k]
    return np.asarray(np.abs(vectors @ _nearest_rotation(vectors[pivots].T)).argmax(axis=1))


def by_rotation(vectors: Array, mass: Array) -> Array:
    """Turn the rows' directions towards the axes, and round, until settled (Yu and Shi, 2003)."""
    labels, rows = by_pivots(vectors), directions(vectors)
    for _ in range(_ROTATIONS):
        rotation = _nearest_rotation((indicator(labels, rows.shape[1], mass) @ rows).T)
        before, labels = labels, nearest(rows, rotation.T)[0]
        if np.array_equal(before, labels):
            break
    return labels


def indicator(labels: Array, k: int, mass: Array | None = None) -> Sparse:
    """The sparse (k, n) matrix that sums rows by cluster, each times its ``mass``."""
    n = len(labels)
    return sp.csc_array((np.ones(n) if mass is None else mass, labels, np.arange(n + 1)), (k, n))


def means(rows: Array, mass: Array, labels: Array, k: int) -> Array:
    """The mean row of each cluster; zero for an empty one."""
    sizes = np.bincount(labels, mass, k)
    return np.asarray(indicator(labels, k, mass) @ rows / np.where(sizes > 0, sizes, 1)[:, None])


def entropy(labels: Array, mass: Array) -> float:
    """−Σ p log p over the clusters' shares of the mass."""
    return float(entr(np.bincount(labels, mass) / mass.sum()).sum())


def _nearest_rotation(matrix: Array) -> Array:
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)

"""The pairs whose distances are known, from matrices with gaps and from weights."""

import numpy as np
import scipy.sparse as sp

from beltrami.layout.terms.stress import ListedPairs
from beltrami.neighbors.input import checks
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data, Sparse

# Among listed pairs, a point without mass gets this share of the least mass. Its own pairs then
# place it, and it moves the others by less than the descent resolves.
_FAINT_MASS = 1e-6
_NO_PAIR = "No pair of different rows has both a distance and a weight above zero."


def checked_weights(weights: Data) -> Sparse:
    """The symmetric part of a square matrix of weights, without its zeros."""
    matrix = checks.as_matrix(weights)
    checks.check_finite(matrix)
    checks.check_not_negative(matrix, "weights")
    checks.check_square(matrix, "weights")
    matrix = sp.csr_array(matrix, dtype=np.float64)
    return (matrix + matrix.T) / 2


def without_missing(X: Data, weights: Sparse = None, zeros_missing: bool = False) -> Data:
    """Distances as a sparse matrix of the known ones, if any are NaN or have no weight.

    With ``zeros_missing``, so is a zero between rows that differ in other distances.
    """
    matrix = checks.as_matrix(X)
    if weights is not None and weights.shape != matrix.shape:
        raise ValueError(f"weights must have the shape {matrix.shape}, not {weights.shape}.")
    if sp.issparse(matrix):
        return X
    known = ~np.isnan(matrix)
    if weights is not None:
        known &= (weights > 0).toarray() | np.eye(len(matrix), dtype=bool)
    if zeros_missing and matrix.shape[0] == matrix.shape[1]:
        earliest = np.unique(matrix, axis=0, return_inverse=True)[1]
        known &= (matrix != 0) | (earliest[:, None] == earliest)
    return X if known.all() else sp.csr_array((matrix[known], np.nonzero(known)), matrix.shape)


def known_pairs(cloud: Points, weights: Sparse = None) -> ListedPairs:
    """The pairs with a weight, or without ``weights`` those listed. Copies pool their weights."""
    if weights is not None:
        if weights.shape[0] != cloud.n_rows:
            raise ValueError(
                f"weights must be {cloud.n_rows} × {cloud.n_rows}, not {weights.shape}."
            )
        edges = weights.tocoo()
        ends = cloud.inverse[edges.row], cloud.inverse[edges.col]
        apart = edges.data * (ends[0] != ends[1])
        if cloud.row_mass is not None:
            row_mass = positive_mass(cloud.row_mass)
            apart *= row_mass[edges.row] * row_mass[edges.col]
        weights = sp.csr_array((apart, ends), (cloud.n_points,) * 2)
        weights.eliminate_zeros()
        if not weights.nnz:
            raise ValueError(_NO_PAIR)
    if not cloud.knows_all_pairs:
        listed = cloud.listed_distances().tocoo()
        a, b, targets = listed.row, listed.col, listed.data
        mass = positive_mass(cloud.mass)
        heavy = mass[a] * mass[b] if weights is None or not len(a) else weights[a, b]
    else:
        a, b, heavy = sp.find(weights)
        targets = cloud.pair_distances(a, b)
    kept = np.flatnonzero(heavy > 0)
    if not len(kept):
        raise ValueError(_NO_PAIR)
    kept = kept[np.argsort(a[kept], kind="stable")]
    indptr = np.searchsorted(a[kept], np.arange(cloud.n_points + 1)).astype(np.int32)
    return ListedPairs(targets[kept], heavy[kept] / 2, indptr, b[kept].astype(np.int32))


def graph_pairs(lengths: Sparse, mass: Array) -> ListedPairs:
    """The edges of a graph of lengths, each weighing the product of the masses at its ends."""
    mass = positive_mass(mass)
    weights = np.repeat(mass, np.diff(lengths.indptr)) * mass[lengths.indices]
    return ListedPairs(lengths.data, weights / 2, lengths.indptr, lengths.indices)


def positive_mass(mass: Array) -> Array:
    """The masses, with a faint one in place of zero."""
    return np.where(mass > 0, mass, _FAINT_MASS * mass[mass > 0].min())

"""What an estimator is fitted on when it is given weights and no rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from beltrami.graph.adjacency import as_weights
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.storable import storable

# New nodes that match none are kept this far from all, in squared bandwidths: above zero.
_APART = 1e-12


def _fingerprints(weights: Sparse) -> Array:
    return np.asarray(weights @ np.random.default_rng(0).uniform(1, 2, weights.shape[1]))


@storable
@dataclass(frozen=True, eq=False, repr=False)
class Nodes:
    """The nodes of a supplied graph, with the part of a ``Cloud``'s interface that places new rows.

    A weight w stands for the distance √log(peak / w), which undoes a heat kernel. A new node with
    exactly the weights of a fitted one is that node.
    """

    fingerprints: Array
    peak: float
    indices: Array
    distances: Array

    @classmethod
    def of(cls, weights: Sparse, k: int) -> Self:
        """Keep each node's ``k`` strongest edges."""
        weights = weights.sorted_indices()
        largest = float(weights.data.max(initial=0)) or 1.0
        # A kernel's diagonal is its value at distance zero. Without one, leave room above.
        peak = largest if weights.diagonal().any() else np.e * largest
        return cls(_fingerprints(weights), peak, *_strongest(weights, peak, k, loops=False))

    @property
    def n_points(self) -> int:
        return len(self.fingerprints)

    n_rows = n_points

    @cached_property
    def inverse(self) -> Array:
        return np.arange(self.n_points)

    @property
    def first(self) -> Array:
        return self.inverse

    @cached_property
    def counts(self) -> Array:
        return np.ones(self.n_points, np.int64)

    def query(self, X_new: Data, k: int) -> tuple[Array, Array]:
        """Each new node's ``k`` nearest, from its weights to the fitted ones."""
        weights = as_weights(X_new)
        if weights.shape[1] != self.n_points:
            raise ValueError(
                f"New rows need {self.n_points} weights, one to each fitted row, "
                f"not {weights.shape[1]}."
            )
        indices, distances = _strongest(weights, self.peak, min(k, self.n_points), loops=True)
        prints = _fingerprints(weights)
        order = np.argsort(self.fingerprints, kind="stable")
        match = order.take(np.searchsorted(self.fingerprints, prints, sorter=order), mode="clip")
        if np.array_equal(prints, self.fingerprints):  # Twins are told apart by their place.
            match = self.inverse
        same = self.fingerprints[match] == prints
        indices[same] = np.column_stack([match[same], indices[same, :-1]])
        distances[same] = np.pad(distances[same, :-1], ((0, 0), (1, 0)))
        for row in np.flatnonzero(np.isinf(distances[:, 0]))[:1]:
            raise ValueError(f"Row {row} has no weight to any fitted row. Give at least one.")
        return indices, distances


def _strongest(weights: Sparse, peak: float, k: int, *, loops: bool) -> tuple[Array, Array]:
    edges = weights.tocoo()
    kept = np.flatnonzero((edges.row != edges.col) | loops)
    kept = kept[np.lexsort((-edges.data[kept], edges.row[kept]))]
    rows = edges.row[kept]
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)
    kept, cells = kept[places < k], (rows[places < k], places[places < k])
    indices = np.zeros((weights.shape[0], k), np.int32)
    distances = np.full(indices.shape, np.inf)
    indices[cells] = edges.col[kept]
    distances[cells] = np.sqrt(np.maximum(np.log(peak) - np.log(edges.data[kept]), _APART))
    return indices, distances

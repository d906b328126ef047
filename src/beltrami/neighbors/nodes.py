"""What an estimator is fitted on when it is given weights and no rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beltrami.neighbors.input.checks import as_weights
from beltrami.neighbors.points import Points
from beltrami.neighbors.search.exact import ExactSearch
from beltrami.neighbors.spaces.given import MatrixSpace
from beltrami.runtime.arrays import Array, Data, Sparse

# The least squared distance that a weight stands for. Zero is kept for a node and its copy.
_APART = 1e-12


def _fingerprints(weights: Sparse) -> Array:
    """A random projection of each row, which tells rows apart without keeping them."""
    return np.asarray(weights @ np.random.default_rng(0).uniform(1, 2, weights.shape[1]))


@dataclass(frozen=True, eq=False, repr=False)
class WeightSpace(MatrixSpace):
    """``rows`` holds a fingerprint of each node's weights, and a query is a node's number."""

    peak: float

    def take(self, points: Array) -> Array:
        return points[:, None]

    def measure(self, queries: Array, points: Array) -> Array:
        return self.pairs(queries, points)

    def pairs(self, queries: Array, candidates: Array) -> Array:
        return np.where(queries == candidates, 0.0, np.inf)

    def between_pairs(self, points: Array, candidates: Array) -> Array:
        return self.pairs(self.take(points), candidates)


@dataclass(frozen=True, eq=False, repr=False)
class Nodes(Points):
    """The nodes of a supplied graph, as points between which no distance is known.

    Only to place new nodes, a weight w stands for the distance √log(peak / w), which undoes a heat
    kernel. A new node with exactly the weights of a fitted one is that node.
    """

    @classmethod
    def of_weights(cls, weights: Sparse, k: int) -> Self:
        """Keep each node's ``k`` strongest edges."""
        weights = weights.sorted_indices()
        largest = float(weights.data.max(initial=0)) or 1.0
        # A kernel's diagonal is its value at distance zero. Without one, leave room above.
        peak = largest if weights.diagonal().any() else np.e * largest
        return cls.of_lists(
            _fingerprints(weights), peak, *_strongest(weights, peak, k, loops=False)
        )

    @classmethod
    def of_lists(cls, fingerprints: Array, peak: float, indices: Array, distances: Array) -> Self:
        every = np.arange(len(fingerprints), dtype=np.int32)
        space = WeightSpace("precomputed", len(every), fingerprints[:, None], every, every, peak)
        return cls(ExactSearch(space), every, indices, distances)

    @property
    def space(self) -> WeightSpace:
        assert isinstance(self.search.space, WeightSpace)
        return self.search.space

    @property
    def fingerprints(self) -> Array:
        return np.asarray(self.space.rows[:, 0])

    @property
    def has_distances(self) -> bool:
        return False

    @property
    def knows_all_pairs(self) -> bool:
        return False

    def query(self, X_new: Data, k: int) -> tuple[Array, Array]:
        """Each new node's ``k`` nearest, from its weights to the fitted ones."""
        weights = as_weights(X_new)
        if weights.shape[1] != self.n_points:
            raise ValueError(
                f"New rows need {self.n_points} weights, one to each fitted row, "
                f"not {weights.shape[1]}."
            )
        indices, distances = _strongest(weights, self.space.peak, min(k, self.n_points), loops=True)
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
    """Each row's ``k`` heaviest edges, as lists of neighbours. ``loops`` keeps the diagonal."""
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

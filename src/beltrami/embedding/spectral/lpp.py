"""Locality preserving projection: the linear map that best keeps neighbours together."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from beltrami.base.embedding import Embedding
from beltrami.base.targets import read_labels
from beltrami.embedding.distance.principal import EXACT_UP_TO
from beltrami.graph.adjacency import members
from beltrami.graph.kernels import dense, map_queries, whitening
from beltrami.graph.landmarks import random_points
from beltrami.graph.weights import neighbor_graph
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.errors import check_count, check_number
from beltrami.runtime.seeds import RandomState
from beltrami.runtime.threads import sum_tiles
from beltrami.solvers.direct import all_eigenpairs
from beltrami.solvers.eigen import fix_signs
from beltrami.solvers.gram import moments

#: Dense rows of features for the given points.
Features = Callable[[Array], Array]

# Data with more rows and more columns than can be solved exactly keeps this many principal axes.
_WIDE_AXES = 256
# As in scikit-learn's graphs; a linear map depends little on it.
_NEIGHBORS = 10


def smoothest_axes(
    roughness: Array, spread: Array, d: int, reg: float | None, n: int, own_units: bool
) -> tuple[Array, Array]:
    """Up to ``d`` lowest solutions of XᵀLX a = λ XᵀDX a, from those two matrices of ``n`` rows.

    A ridge of ``reg``, by default (rank / n)², is added to the first.
    """
    basis = whitening(spread)
    rank = basis.shape[1]
    if reg is None:
        reg = (rank / n) ** 2
    # Each column has a ridge in its own units. Principal axes share one, which damps the faint.
    ridges = roughness.diagonal() if own_units else np.trace(roughness) / rank
    ridge = reg * (basis.T * ridges) @ basis
    values, vectors = all_eigenpairs(basis.T @ roughness @ basis + ridge)
    values = np.maximum(values[:d], 0)
    # Along a direction in which no neighbours differ, the spread stands in for their gaps.
    return values, basis @ vectors[:, :d] / np.sqrt(2 * np.maximum(values, 1e-12))


class LocalityPreservingProjection(Embedding):
    """Laplacian eigenmaps among linear functions: the lowest solutions of XᵀLX a = λ XᵀDX a.

    X holds the centred rows, L is their graph's Laplacian and D its degrees. He and Niyogi, 2003.
    Each direction is scaled so that neighbours differ along it by 1, in root mean square.

    Args:
        n_components: The map's dimensions. Those beyond the rank of the data are zero.
        n_neighbors: The neighbours that each row is joined to. "auto" is 10, or if ``supervised``
            the row's whole class.
        weights: As in ``build_graph``.
        sigma: The width of ``weights="heat"``.
        supervised: Join only rows of the same class, from the labels ``y``.
        reg: Adds this share to the diagonal of XᵀLX, so that directions in which the rows
            agree by chance are not chosen. "auto" is (rank / rows)², which matters only when
            columns are nearly as many as rows.

    Attributes:
        components_: (n_components, columns); the map is ``(X - mean_) @ components_.T``. Under a
            metric that changes the rows, such as cosine, X stands for the changed rows.
        mean_: The rows' mean, weighted by degree.
        eigenvalues_: λ for each direction, from 0 for one along which no neighbours differ.
        embedding_: (n, n_components) coordinates.

    Examples:
        >>> lines = [[x, y] for x in range(20) for y in (0, 5)]
        >>> across = LocalityPreservingProjection(1, n_neighbors=2).fit(lines).components_[0]
        >>> np.abs(across / np.linalg.norm(across)).round(3)
        array([0., 1.])
    """

    _saved: ClassVar[saved.Fields] = {
        "components_": saved.Numbers("d", "width"),
        "mean_": saved.Numbers("width"),
        "eigenvalues_": saved.Numbers("d"),
    }

    _interpolates = True

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_neighbors: int | str = "auto",
        weights: str = "adaptive",
        sigma: float | None = None,
        supervised: bool = False,
        reg: float | str = "auto",
        metric: MetricLike = "euclidean",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.sigma = sigma
        self.supervised = supervised
        self.reg = reg
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = bool(self.supervised)
        return tags

    def _check_params(self) -> None:
        check_count("n_components", self.n_components)
        if self.reg != "auto":
            check_number('reg, unless it is "auto",', self.reg)
        if self.n_neighbors != "auto":
            check_count('n_neighbors, unless it is "auto",', self.n_neighbors)

    def _n_search(self) -> int:
        return _NEIGHBORS if self.n_neighbors == "auto" else int(self.n_neighbors)

    def _embed(self, cloud: Points, y: Data) -> Array:
        d, tile = self.n_components, cloud.tile
        features, to_columns = _features(cloud, d, self.seed_)
        classes = _classes(cloud, y) if self.supervised else None
        if classes is not None and self.n_neighbors == "auto":
            degrees = np.bincount(np.concatenate(classes), minlength=cloud.n_points)
            degrees = degrees / degrees.sum()
            mean, spread = moments(features, degrees, tile)
            roughness = spread - _between(features, mean, classes, tile)
        else:
            adjacency = self._graph(cloud) if classes is None else self._class_graph(cloud, classes)
            if not adjacency.nnz:
                raise ValueError("No two rows have a weight above zero. Use a larger sigma.")
            degrees = adjacency.sum(axis=1) / adjacency.sum()
            mean, spread = moments(features, degrees, tile)
            roughness = _roughness(features, mean, adjacency / adjacency.sum(), tile)
        reg = None if self.reg == "auto" else float(self.reg)
        values, axes = smoothest_axes(
            roughness, spread, d, reg, int(np.count_nonzero(degrees)), _is_narrow(cloud)
        )
        spare = d - len(values)
        self.eigenvalues_ = np.pad(values, (0, spare))
        self.components_ = np.pad(fix_signs(to_columns(axes)), ((0, 0), (0, spare))).T
        self.mean_ = cloud.weighted_sum(degrees)
        return map_queries(cloud, None, self._project)

    def _graph(self, cloud: Points) -> Sparse:
        return neighbor_graph(cloud, self._n_search(), self.weights, self.sigma).adjacency

    def _class_graph(self, cloud: Points, classes: list[Array]) -> Sparse:
        """A neighbour graph within each class. Rows with no label have no edges."""
        parts = []
        for points in classes:
            inner = cloud.subset(points, self._n_search(), self.seed_)
            edges, at = self._graph(inner).tocoo(), points[inner.first]
            parts.append((edges.data, at[edges.row], at[edges.col]))
        weights, rows, columns = map(np.concatenate, zip(*parts, strict=True))
        return sp.csr_array((weights, (rows, columns)), (cloud.n_points,) * 2)

    def _project(self, rows: Data) -> Array:
        if sp.issparse(rows):
            return np.asarray(rows @ self.components_.T - self.components_ @ self.mean_)
        return np.asarray((rows - self.mean_) @ self.components_.T)

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        return map_queries(self.cloud_, X, self._project)


def _classes(cloud: Points, y: Data) -> list[Array]:
    """The points of each class that has at least two."""
    codes = read_labels(y, cloud.n_rows)[1]
    classes = [np.unique(cloud.inverse[rows]) for rows in members(codes + 1)[1:]]
    if not (classes := [points for points in classes if len(points) > 1]):
        raise ValueError("supervised=True needs a class with at least two rows that differ.")
    return classes


def _between(features: Features, mean: Array, classes: list[Array], tile: int) -> Array:
    """XᵀWX, where W joins each class in all pairs with the weight 1 / size: its means' spread."""

    def total(points: Array) -> Array:
        sums = sum_tiles(lambda a, b: (features(points[a:b]) - mean).sum(axis=0), len(points), tile)
        return np.asarray(sums / np.sqrt(len(points)))

    sums = np.array([total(points) for points in classes])
    return np.asarray(sums.T @ sums / sum(map(len, classes)))


def _is_narrow(cloud: Points) -> bool:
    return bool(cloud.coordinates(np.arange(1)).shape[1] <= min(cloud.n_points, EXACT_UP_TO))


def _features(cloud: Points, d: int, seed: int) -> tuple[Features, Callable[[Array], Array]]:
    """The rows in orthonormal axes that span them, and the way from those axes back to columns."""
    n = cloud.n_points
    if _is_narrow(cloud):
        return lambda points: dense(cloud.coordinates(points)), lambda axes: axes
    some = cloud.coordinates(random_points(np.arange(n), EXACT_UP_TO, seed))
    centre = 0 if sp.issparse(some) else some.mean(axis=0)
    some = some - centre
    basis = whitening(dense(some @ some.T))[:, : n if n <= EXACT_UP_TO else max(_WIDE_AXES, 2 * d)]
    rows = map_queries(cloud, None, lambda queries: ((queries - centre) @ some.T) @ basis)
    return rows.__getitem__, lambda axes: some.T @ (basis @ axes)


def _roughness(features: Features, mean: Array, adjacency: Sparse, tile: int) -> Array:
    """XᵀLX = ½ Σ wᵢⱼ (xᵢ − xⱼ)(xᵢ − xⱼ)ᵀ."""
    laplacian = sp.csr_array(sp.diags_array(adjacency.sum(axis=1)) - adjacency)

    def term(start: int, stop: int) -> Array:
        block = laplacian[start:stop]
        near, local = np.unique(block.indices, return_inverse=True)
        block = sp.csr_array((block.data, local, block.indptr), (stop - start, len(near)))
        own = features(np.arange(start, stop)) - mean
        return np.asarray(own.T @ (block @ (features(near) - mean)))

    total = sum_tiles(term, adjacency.shape[0], tile, "Comparing neighbours")
    return np.asarray((total + np.transpose(total)) / 2)

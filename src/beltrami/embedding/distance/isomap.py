"""Isomap: a map whose straight-line distances are the distances along the manifold."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from beltrami.base.embedding import Embedding
from beltrami.base.peer_arguments import ignoring
from beltrami.base.pieces import arrange
from beltrami.embedding.distance.neighbor_count import SEARCHED, best_neighbor_count
from beltrami.embedding.distance.unrolling import (
    conformal_lengths,
    held_in,
    path_landmarks,
    placed_by_paths,
    unroll,
)
from beltrami.graph.patches import rebuilt
from beltrami.graph.repair.routing import Routes
from beltrami.graph.repair.shortcuts import mean_distances
from beltrami.graph.repair.stage import Sample
from beltrami.neighbors.input.metric_params import with_params
from beltrami.neighbors.lengths import FEW, as_lengths
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_choice, check_count, check_number
from beltrami.runtime.seeds import RandomState
from beltrami.solvers.dijkstra import shortest_paths
from beltrami.solvers.gram import Projection

# Stands for an infinite radius: beyond any distance, yet its square is finite.
_EVERYTHING = 1e150
# Two neighbours of a new row are on different sheets if the path between them is this many times
# the way through the row.
_DETOUR = 3.0


class Isomap(Embedding):
    """Coordinates whose distances are the shortest paths through the neighbour graph.

    With G the path lengths and H the centring matrix, they are the leading eigenvectors of
    −½ H G² H, each times √λ. Tenenbaum, de Silva and Langford, 2000.

    Args:
        n_neighbors: The neighbours that each row is joined to. "auto" tries several numbers and
            keeps the one with the least residual variance.
        radius: Join all rows within this distance instead.
        n_components: The map's dimensions.
        n_landmarks: The rows that paths are measured from. "auto" takes all of up to 2,000 rows,
            and at least 128 of more; None takes all.
        conformal: Divide each edge by √(MᵢMⱼ), with M a row's mean distance to its neighbours.
            This undoes a map that keeps angles, if the flat coordinates were evenly sampled.
        robust: Pool near-copies, drop shortcuts, close loops, keep strays from steering the map,
            and map pieces that lie far apart one by one. Distances that are squares become
            lengths. False bridges all pieces and is otherwise the textbook method.
        eigen_solver: "auto", "dense" or "arpack".
        path_method: "D" or "auto" for Dijkstra's algorithm, "FW" for Floyd and Warshall's.
        p: The power of ``metric="minkowski"``.
        metric_params: Keyword arguments for a ``metric`` that is a function.

    Attributes:
        embedding_: (n, n_components) coordinates, in the units of the distances.
        residual_variance_: Entry j is 1 − r² between path lengths and distances in the first
            j + 1 coordinates, in the largest piece. It stops falling at the data's dimension.
        n_neighbors_: The number of neighbours used; None with ``radius``.
        dist_matrix_: (n, n) path lengths, when no landmarks were needed.
        component_labels_: (n,) the piece that each row was mapped in.

    Examples:
        >>> corner = [[0, 0], [3, 0], [3, 4], [3, 9]]
        >>> Isomap(n_neighbors=1, n_components=1).fit_transform(corner).ravel().round(6)
        array([-5.5, -2.5,  1.5,  6.5])
    """

    _saved: ClassVar[saved.Fields] = {
        "n_neighbors_": saved.Maybe(saved.WHOLE),
        "lengths_": saved.Maybe(saved.Edges("points")),
        "landmarks_": saved.Integers("m", below="points"),
        "projection_": saved.Part(Projection),
        "unit_": saved.NUMBER,
        "residual_variance_": saved.Numbers("d"),
        "strain_": saved.NUMBER,
        # Whether distances that are squares were turned into lengths before they were added.
        "adds_lengths_": saved.FLAG,
    }

    @ignoring("tol", "max_iter", "neighbors_algorithm")
    def __init__(
        self,
        *,
        n_neighbors: int | str | None = "auto",
        radius: float | None = None,
        n_components: int = 2,
        n_landmarks: int | str | None = "auto",
        conformal: bool = False,
        robust: bool = True,
        eigen_solver: str = "auto",
        path_method: str = "auto",
        metric: MetricLike = "euclidean",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.n_components = n_components
        self.n_landmarks = n_landmarks
        self.conformal = conformal
        self.robust = robust
        self.eigen_solver = eigen_solver
        self.path_method = path_method
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def _check_params(self) -> None:
        check_count("n_components", self.n_components)
        check_choice("path_method", self.path_method, ("auto", "D", "FW"))
        if self.radius is None:
            if self.n_neighbors != "auto":
                check_count('n_neighbors, unless it is "auto",', self.n_neighbors)
        elif self.n_neighbors not in ("auto", None):
            raise ValueError("Both n_neighbors and radius are provided. Give only one of them.")
        elif self.radius != np.inf:
            check_number("radius", self.radius, strict=True)

    def _n_search(self) -> int:
        if self.n_neighbors is None or isinstance(self.n_neighbors, str):
            return SEARCHED
        return max(FEW, self.n_neighbors)

    def _take_input(self, X: Data) -> Points:
        return self._take(X, self._n_search(), with_params(self.metric, self.metric_params, self.p))

    def _embed(self, cloud: Points, y: Data) -> Array:
        sample = self._repair(cloud, self.robust)
        n, d, seed = sample.cloud.n_points, self.n_components, self.seed_
        m, k = path_landmarks(self.n_landmarks, n, d), min(self._neighbor_count(sample), n - 1)
        routes = self._routes(sample, k)
        positions, flat = unroll(routes, m, d, seed, self.eigen_solver, self.path_method)

        self.n_neighbors_ = k if self.radius is None else None
        self.piece_of_point_, self.adds_lengths_ = routes.piece, bool(self.robust)
        core = np.flatnonzero(routes.core[routes.piece == 0])
        self.residual_variance_, self.strain_ = flat.residual_variance(core), flat.strain()
        self.lengths_ = routes.lengths if m == n else None
        self.landmarks_, self.projection_, self.unit_ = flat.landmarks, flat.projection, flat.unit
        return arrange(sample.cloud, routes.piece, held_in(positions, routes), rescale=False)

    def _neighbor_count(self, sample: Sample) -> int:
        if self.radius is not None:
            return SEARCHED
        if self.n_neighbors is None or isinstance(self.n_neighbors, str):
            return best_neighbor_count(sample, self._routes, self.n_components, self.seed_)
        return int(self.n_neighbors)

    def _routes(self, sample: Sample, k: int) -> Routes:
        routes = sample.routes(k, _EVERYTHING if self.radius == np.inf else self.radius)
        if not self.conformal:
            return routes
        spacings = mean_distances(sample.in_lengths().cloud, k)
        return replace(routes, lengths=conformal_lengths(routes.lengths, spacings))

    @property
    def dist_matrix_(self) -> Array:
        if self.lengths_ is None:
            raise AttributeError("dist_matrix_ needs every path. Fit with n_landmarks=None.")
        with self._running():
            return shortest_paths(self.lengths_, self.cloud_.inverse)[:, self.cloud_.inverse]

    def reconstruction_error(self) -> float:
        """‖K(G) − K(D)‖ / n, where K(·) = −½ H ·² H and D holds the distances on the map."""
        check_is_fitted(self)
        return self.strain_

    def _n_place(self) -> int:
        if self.n_neighbors_ is None and self.lengths_ is not None:
            return int(np.diff(self.lengths_.indptr).max()) + 1
        return self.n_neighbors_ or SEARCHED

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        """By paths through the new row's neighbours; on large data, by rebuilding it from them."""
        positions, distances = self.positions_, self._within_piece(indices, distances)
        steps = as_lengths(self.cloud_, distances) if self.adds_lengths_ else distances
        if self.robust and not self.conformal:
            # Leave out the neighbours that lie on another sheet than the nearest does.
            apart = np.linalg.norm(positions[indices] - positions[indices[:, :1]], axis=2)
            distances[apart > _DETOUR * (steps + steps[:, :1])] = np.inf
        if self.lengths_ is None or self.conformal or self.piece_of_point_.any():
            return rebuilt(self.cloud_, X, indices, distances, positions)
        # The nearest point is joined in any case, and the others as a fitted row's would be.
        others = distances[:, 1:]
        others[others > (self.radius or np.inf)] = np.inf
        others[:, self._n_place() - 1 :] = np.inf
        steps = np.where(np.isinf(distances), np.inf, steps)
        return placed_by_paths(
            self.lengths_, self.landmarks_, self.projection_, self.unit_, indices, steps
        )

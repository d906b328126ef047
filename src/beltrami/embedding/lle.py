"""Locally linear embedding: coordinates in which every flat patch keeps its shape."""

from typing import Any

import numpy as np

from beltrami.base.embedding import Embedding
from beltrami.base.pieces import arrange
from beltrami.embedding.harmonics import independent_ranks
from beltrami.graph.bridges import by_size, members, pieces_of
from beltrami.graph.geodesics import listed_lengths
from beltrami.graph.landmarks import landmark_count, nearest_among, random_points
from beltrami.graph.patches import alignment_matrix, rebuilt, rebuilt_from
from beltrami.graph.routing import sound_distances
from beltrami.neighbors.cloud import Cloud
from beltrami.neighbors.listed import ListedSpace
from beltrami.neighbors.metrics import MetricLike
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.errors import check_choice, check_count, check_number
from beltrami.runtime.seeds import RandomState
from beltrami.runtime.storable import storable
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.eigen import smallest_eigenpairs

METHODS = ("standard", "modified", "hessian", "ltsa")
# The eigenvalues shrink as 1/n² and the factorisation grows faster than n, while the map of more
# points than this is no better.
_LANDMARKS = 20_000
# Enough neighbours for a surface's patches to overlap well.
_NEIGHBORS = 12
# Eigenvectors to look through for one that is no harmonic, and the points that this takes.
_SPARES, _FEWEST_SELECTED = 4, 100
# The least mass of a point, against the mean: solvers are accurate at rows this light.
_LIGHTEST = 1e-3


@storable
class LocallyLinearEmbedding(Embedding):
    """The lowest eigenvectors, after the constant, of a sum of forms on neighbourhoods.

    For "standard" the sum is (I − W)ᵀ(I − W), where row i of W rebuilds row i from its neighbours
    (Roweis and Saul, 2000). "modified" uses several sets of weights, "hessian" penalises second
    derivatives, and "ltsa" any departure from a linear function on the tangent space. These three
    recover flat coordinates up to a linear map, even where the manifold has holes.

    Args:
        n_neighbors: The neighbours in a patch. "auto" is 12, or more in many dimensions.
        n_components: The map's dimensions.
        reg: Added to the diagonal of each patch's Gram matrix, times its trace.
        method: "standard", "modified", "hessian" or "ltsa".
        n_landmarks: The rows that are solved for; the others are rebuilt from them. "auto" is
            20,000, and None all.
        robust: Leave strays and shortcuts out of the patches, and pass over eigenvectors that are
            functions of earlier ones.
        eigen_solver: "auto", "dense" or "arpack".
        tol: The residual allowed, as a share of the eigenvalue; by default it follows the size.

    Attributes:
        embedding_: (n, n_components) coordinates, each of about unit length.
        reconstruction_error_: The sum of the eigenvalues.
        n_neighbors_: The number of neighbours used.
        component_labels_: (n,) the piece that each row was mapped in.

    Examples:
        >>> arc = [[np.cos(t), np.sin(t)] for t in np.linspace(0, 5, 50)]
        >>> line = LocallyLinearEmbedding(n_neighbors=4, n_components=1, method="ltsa")
        >>> len(set(np.sign(np.diff(line.fit_transform(arc).ravel()))))
        1
    """

    cloud_: Cloud

    def __init__(
        self,
        *,
        n_neighbors: int | str = "auto",
        n_components: int = 2,
        reg: float = 1e-3,
        method: str = "standard",
        n_landmarks: int | str | None = "auto",
        robust: bool = True,
        eigen_solver: str = "auto",
        tol: float | None = None,
        metric: MetricLike = "euclidean",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.reg = reg
        self.method = method
        self.n_landmarks = n_landmarks
        self.robust = robust
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def _n_search(self) -> int:
        d = check_count("n_components", self.n_components)
        method = check_choice("method", self.method, METHODS)
        check_number("reg", self.reg)
        # A patch must have more points than its method fits terms.
        least = {"standard": 1, "hessian": d * (d + 3) // 2 + 1}.get(method, d + 1)
        if self.n_neighbors == "auto":
            return max(_NEIGHBORS, 2 * least, 2 * d)
        return check_count(f"n_neighbors for method={method!r}", self.n_neighbors, least)

    def _embed(self, cloud: Cloud, y: Data) -> Array:
        n, k = cloud.n_points, self._n_search()
        self.n_neighbors_ = min(k, n - 1)
        # Listed distances reach only a point's own neighbours, and not its nearest landmarks.
        limit = n if isinstance(cloud.space, ListedSpace) else _LANDMARKS
        m = landmark_count(self.n_landmarks, n, limit, _LANDMARKS)
        if m == n:
            points, positions, piece = self._solve(cloud, k)
        else:
            landmarks = random_points(np.arange(n), m, self.seed_)
            fewer = cloud.subset(landmarks, max(k, 10), self.seed_)
            points, positions, piece = self._solve(fewer, k)
            # With more rows, the same coordinates would be longer than one.
            points, positions = landmarks[fewer.first[points]], positions * np.sqrt(m / n)
        positions, self.piece_of_point_ = self._extend(cloud, points, positions, piece)
        return arrange(cloud, self.piece_of_point_, positions)

    def _solve(self, cloud: Cloud, k: int) -> tuple[Array, Array, Array]:
        """The points that are in patches, their coordinates, and the piece of each."""
        d, (indices, distances) = self.n_components, cloud.nearest(k)
        points = np.arange(cloud.n_points)
        if self.robust:
            distances, points = sound_distances(cloud, k)
        matrix = alignment_matrix(cloud, (indices, distances), self.method, d, self.reg)
        piece = np.unique(
            pieces_of(listed_lengths(indices, distances))[1][points], return_inverse=True
        )[1]
        positions, self.reconstruction_error_ = np.zeros((len(points), d)), 0.0
        for inside in members(piece):
            size, at = len(inside), points[inside]
            values, vectors = self._modes(matrix if size == cloud.n_points else matrix[at][:, at])
            positions[inside, : len(values)] = vectors
            self.reconstruction_error_ += float(values.sum())
        return points, positions, piece

    def _modes(self, matrix: Sparse) -> tuple[Array, Array]:
        """The lowest eigenpairs of one piece; if ``robust``, passing over harmonics."""
        n, d = matrix.shape[0], self.n_components
        selective = self.robust and d > 1 and n >= _FEWEST_SELECTED
        mass = None
        if self.robust and self.method != "standard":
            # Otherwise the cheapest function is a spike at a point that few patches hold.
            held = matrix.diagonal()
            mass = np.maximum(held / (held.mean() or 1.0), _LIGHTEST)
        values, vectors = smallest_eigenpairs(
            matrix,
            min(d + _SPARES * selective, n - 1),
            mass=mass,
            null=np.ones(n),
            solver=self.eigen_solver,
            tol=self.tol,
            seed=self.seed_,
        )
        ranks = []
        if selective:
            with_constant = np.pad(values, (1, 0)), np.pad(vectors, ((0, 0), (1, 0)))
            ranks = [rank - 1 for rank in independent_ranks(*with_constant, d, self.seed_)]
        ranks = (ranks + [rank for rank in range(len(values)) if rank not in ranks])[:d]
        return values[ranks], vectors[:, ranks]

    def _extend(
        self, cloud: Cloud, points: Array, solved: Array, pieces: Array
    ) -> tuple[Array, Array]:
        """Coordinates and pieces for all points, from those of the solved ``points``."""
        positions = np.empty((cloud.n_points, solved.shape[1]))
        piece = np.full(cloud.n_points, -1, np.int32)
        positions[points], piece[points] = solved, pieces
        others = np.flatnonzero(piece < 0)
        if not len(others):
            return positions, by_size(piece)
        k = min(self.n_neighbors_, len(points))
        nearest, solved_piece = nearest_among(cloud, points, k, self.seed_), piece.copy()

        def place(start: int, stop: int) -> None:
            at = others[start:stop]
            indices, distances = nearest(at)
            piece[at] = solved_piece[indices[:, 0]]
            distances = np.where(solved_piece[indices] == piece[at, None], distances, np.inf)
            queries = cloud.space.take(at) if cloud.has_coordinates else at
            positions[at] = rebuilt_from(cloud, queries, indices, distances, positions, self.reg)

        run_tiles(place, len(others), cloud.search.tile, "Placing rows")
        return positions, by_size(piece)

    def _n_place(self) -> int:
        return self.n_neighbors_

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        distances = self._within_piece(indices, distances)
        return rebuilt(self.cloud_, X, indices, distances, self.positions_, self.reg)

"""Locally linear embedding: coordinates in which every flat patch keeps its shape."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from beltrami.base.embedding import Embedding
from beltrami.base.peer_arguments import ignoring
from beltrami.base.pieces import arrange
from beltrami.embedding.harmonics import chosen_modes
from beltrami.embedding.local.alignment import alignment_matrix
from beltrami.embedding.local.extension import (
    affordable_landmarks,
    count_under_noise,
    extended,
    most_factorised,
)
from beltrami.graph.adjacency import by_size, label_components, members
from beltrami.graph.graph import Solve
from beltrami.graph.landmarks import landmark_count, random_points
from beltrami.graph.patches import REG, misfit_matrix, rebuilt
from beltrami.graph.paths.edges import listed_lengths
from beltrami.graph.repair.shortcuts import is_thin
from beltrami.graph.repair.stage import Sample
from beltrami.graph.weights import Lists
from beltrami.neighbors.lengths import FEW, local_dimension
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.errors import check_choice, check_count, check_number
from beltrami.runtime.seeds import RandomState
from beltrami.solvers.eigen import smallest_eigenpairs
from beltrami.solvers.singular import normal_eigenpairs

METHODS = ("standard", "modified", "hessian", "ltsa")
# Enough neighbours for a surface's patches to overlap well.
_NEIGHBORS = 12
# Enough for noise to average out in them.
_NEIGHBORS_IN_NOISE = 20
# Noise shows where a patch has this many more dimensions than the map.
_NOISY = 0.2
# Under this many points, the size of the factors does not matter.
_SMALL = 2000
# The least mass of a point, against the mean: solvers are accurate at rows this light.
_LIGHTEST = 1e-3


def least_neighbors(method: str, d: int) -> int:
    """A patch must have more points than its method fits terms."""
    if method == "standard":
        return 1
    return d * (d + 3) // 2 + 1 if method == "hessian" else d + 1


class LocallyLinearEmbedding(Embedding):
    """The lowest eigenvectors, after the constant, of a sum of forms on neighbourhoods.

    For "standard" the sum is (I − W)ᵀ(I − W), where row i of W rebuilds row i from its neighbours
    (Roweis and Saul, 2000). "modified" uses several sets of weights, "hessian" penalises second
    derivatives, and "ltsa" any departure from a linear function on the tangent space. These three
    recover flat coordinates up to a linear map, even where the manifold has holes.

    Args:
        n_neighbors: The neighbours in a patch. "auto" is 12, or more in noise or many dimensions.
        n_components: The map's dimensions.
        reg: Added to the diagonal of each patch's Gram matrix, times its trace.
        method: "standard", "modified", "hessian" or "ltsa".
        n_landmarks: The rows that are solved for; the others are rebuilt from them. None takes
            all. "auto" takes 6,000 to 200,000, more the fewer dimensions the data has; and if
            noise hides the tangent spaces, few enough that it does not.
        robust: Pool near-copies, and pass over harmonics and spikes. Except in the standard
            method, also leave strays and shortcuts out of the patches.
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

    _saved: ClassVar[saved.Fields] = {
        "n_neighbors_": saved.WHOLE,
        "reconstruction_error_": saved.NUMBER,
    }

    @ignoring("max_iter", "hessian_tol", "modified_tol", "neighbors_algorithm")
    def __init__(
        self,
        *,
        n_neighbors: int | str = "auto",
        n_components: int = 2,
        reg: float = REG,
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

    def _check_params(self) -> None:
        d = check_count("n_components", self.n_components)
        method = check_choice("method", self.method, METHODS)
        check_number("reg", self.reg)
        if self.n_neighbors != "auto":
            name = f"n_neighbors for method={method!r}"
            check_count(name, self.n_neighbors, least_neighbors(method, d))

    def _patch_size(self) -> int:
        if self.n_neighbors != "auto":
            return int(self.n_neighbors)
        d = self.n_components
        return max(_NEIGHBORS, 2 * least_neighbors(self.method, d), 2 * d)

    def _n_search(self) -> int:
        return max(FEW, self._patch_size())

    def _embed(self, cloud: Points, y: Data) -> Array:
        sample = self._repair(cloud, self.robust)
        cloud, k = sample.cloud, self._patch_size()
        n, m = cloud.n_points, self._landmark_count(cloud)
        landmarks = random_points(np.arange(n), m, self.seed_)
        fewer = cloud if m == n else cloud.subset(landmarks, self._n_search(), self.seed_)
        noisy = local_dimension(fewer) - self.n_components > _NOISY and is_thin(fewer)
        if self.n_neighbors == "auto" and noisy:
            k = max(k, min(_NEIGHBORS_IN_NOISE, m // 50))
        self.n_neighbors_ = min(k, n - 1)

        # Standard weights nearly rebuild the data's own columns too, whose mix with the true
        # coordinates turns on single edges. Cutting even a true shortcut as often harms as helps.
        sample = Sample(fewer) if self.method == "standard" else replace(sample, cloud=fewer)
        lists, points = sample.patches(k)
        positions, piece = self._solve(fewer, lists, points)
        if m < n:  # With more rows, the same coordinates would be longer than one.
            points, positions = landmarks[fewer.first[points]], positions * np.sqrt(m / n)
        positions, self.piece_of_point_ = extended(
            cloud, points, positions, piece, self.n_neighbors_, self.reg, self.seed_
        )
        return arrange(cloud, self.piece_of_point_, positions)

    def _landmark_count(self, cloud: Points) -> int:
        n = cloud.n_points
        # Listed distances reach only a point's own neighbours, and not its nearest landmarks.
        if self.n_landmarks != "auto" or not cloud.knows_all_pairs:
            return landmark_count(self.n_landmarks, n, n, n)
        m = affordable_landmarks(cloud, self.method)
        return count_under_noise(cloud, m, self.n_components, self.seed_) if self.robust else m

    def _solve(self, cloud: Points, lists: Lists, points: Array) -> tuple[Array, Array]:
        """The coordinates of the ``points`` that have patches, and the piece of each."""
        d = self.n_components
        if self.method == "standard":
            matrix = misfit_matrix(cloud, lists, self.reg)
        else:
            matrix = alignment_matrix(cloud, lists, self.method, d, self.reg)
        piece = by_size(label_components(listed_lengths(*lists))[points])
        positions, self.reconstruction_error_ = np.zeros((len(points), d)), 0.0
        for inside in members(piece):
            size, at = len(inside), points[inside]
            solve = self._solver(cloud, matrix if size == cloud.n_points else matrix[at][:, at])
            values, _, vectors = chosen_modes(solve, size, d, self.robust, self.seed_)
            positions[inside, : len(values)] = vectors
            self.reconstruction_error_ += float(values.sum())
        return positions, piece

    def _solver(self, cloud: Points, matrix: Sparse) -> Solve:
        """For one piece's sum of forms, or in the standard method its I − W."""
        n = matrix.shape[0]
        lowest = partial(
            smallest_eigenpairs,
            null=np.ones(n),
            solver=self.eigen_solver,
            tol=self.tol,
            seed=self.seed_,
        )
        if self.method != "standard":
            # Without a mass, the cheapest function is a spike at a point that few patches hold.
            mass = np.maximum(matrix.diagonal() / (matrix.diagonal().mean() or 1.0), _LIGHTEST)
            return partial(lowest, matrix, mass=mass if self.robust else None)
        direct = self.eigen_solver == "auto" and _SMALL < n <= most_factorised(cloud, self.method)

        def solve(k: int) -> tuple[Array, Array]:
            found = normal_eigenpairs(matrix, k, self.tol, self.seed_) if direct else None
            return found or lowest(sp.csr_array(matrix.T @ matrix), k)

        return solve

    def _n_place(self) -> int:
        return self.n_neighbors_

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        distances = self._within_piece(indices, distances)
        return rebuilt(self.cloud_, X, indices, distances, self.positions_, self.reg)

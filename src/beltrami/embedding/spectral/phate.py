"""PHATE: a map of the potential of heat diffusion, which draws trajectories as branches."""

from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import squareform
from scipy.special import entr

from beltrami.base.embedding import Embedding
from beltrami.base.pieces import arrange
from beltrami.embedding.distance.mds import least_stress
from beltrami.embedding.distance.principal import EXACT_UP_TO
from beltrami.graph.adjacency import label_components, members
from beltrami.graph.landmarks import landmark_count, random_points
from beltrami.graph.paths.edges import listed_lengths
from beltrami.graph.symmetric import symmetrize
from beltrami.graph.weights import reach
from beltrami.layout.terms.stress import AllPairs
from beltrami.neighbors.lengths import FEW
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.errors import check_count, check_number
from beltrami.runtime.memory import require_memory
from beltrami.runtime.seeds import RandomState
from beltrami.solvers.gram import gram_projection

# The kernel reaches this many times ``n_neighbors``. In many dimensions it fades that slowly.
_REACH = 6
# Weights below this are no edge (the authors' value).
_FAINTEST = 1e-4
# Added to a probability before its logarithm (the authors' value).
_LEAST_PROBABILITY = 1e-7
# The longest walk that ``t="auto"`` considers (the authors' value).
_LONGEST_WALK = 100
# Landmarks of large data. The work grows as their cube, and this many take half a second.
_LANDMARKS = 1000
# Bytes for each pair of landmarks: five matrices at a time.
_BYTES_A_PAIR = 40
# The most steps of MDS, which usually needs under a hundred.
_MDS_STEPS = 1000
# It stops when a step gains less than this share, which no picture would show.
_MDS_GAIN = 1e-6


class PHATE(Embedding):
    """A map that draws trajectories and their branches, and smooths away noise.

    The kernel is exp(−(dᵢⱼ / εᵢ)^decay), made symmetric, with εᵢ the distance to the last
    neighbour. With P the random walk on it, row i has the potential −log Pᵗ(i, ·). The map is the
    metric MDS of the distances between potentials. Moon and others, 2019.

    Args:
        n_components: The map's dimensions.
        n_neighbors: The neighbour whose distance is a row's bandwidth; ``knn`` in the paper's code.
        decay: How sharply the kernel falls beyond that distance.
        t: The steps of the walk. "auto" takes the knee of the von Neumann entropy of Pᵗ, where
            noise has faded and the large shapes have not.
        gamma: 1 takes logarithms of probabilities, 0 square roots, and −1 the probabilities.
        n_landmarks: The walk is between this many groups of rows. "auto" takes every row of up to
            2,000, and 1,000 groups of more; None takes every row.

    Attributes:
        embedding_: (n, n_components) coordinates.
        t_: The steps that were taken, in the largest piece.

    Examples:
        >>> line = np.arange(100.0)[:, None]
        >>> Y = PHATE().fit_transform(line)
        >>> bool(np.linalg.norm(Y[50] - Y[51]) < np.linalg.norm(Y[50] - Y[60]))
        True
    """

    _saved: ClassVar[saved.Fields] = {"t_": saved.WHOLE}

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_neighbors: int = 5,
        decay: float = 40,
        t: int | str = "auto",
        gamma: float = 1,
        n_landmarks: int | str | None = "auto",
        metric: MetricLike = "euclidean",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.decay = decay
        self.t = t
        self.gamma = gamma
        self.n_landmarks = n_landmarks
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def _check_params(self) -> None:
        check_count("n_components", self.n_components)
        check_count("n_neighbors", self.n_neighbors)
        check_number("decay", self.decay, strict=True)
        check_number("gamma", self.gamma, -1, 1)
        if self.t != "auto":
            check_count('t, unless it is "auto",', self.t)

    def _n_search(self) -> int:
        return max(FEW, _REACH * self.n_neighbors)

    def _embed(self, cloud: Points, y: Data) -> Array:
        m = landmark_count(self.n_landmarks, cloud.n_points, EXACT_UP_TO, _LANDMARKS)
        require_memory(_BYTES_A_PAIR * m * m, f"A walk among {m:,} rows", "Use n_landmarks='auto'.")
        sample = self._repair(cloud, robust=True)
        cloud, k = sample.cloud, self.n_neighbors
        indices, distances = sample.neighbors(_REACH * k, usual_k=2 * k)
        with np.errstate(over="ignore"):
            weights = np.exp(-((distances / reach(cloud, k)[:, None]) ** self.decay))
        weights[weights < _FAINTEST] = 0
        kernel = sp.csr_array(symmetrize(indices, weights, 0.5) + sp.eye_array(cloud.n_points))
        lengths = listed_lengths(indices, np.where(weights > 0, distances, np.inf))
        self.piece_of_point_ = label_components(kernel)

        positions = np.zeros((cloud.n_points, self.n_components))
        for points in reversed(members(self.piece_of_point_)):
            # A piece gets landmarks as the root of its size, so that small ones keep a shape.
            count = max(2, int(m * np.sqrt(len(points) / cloud.n_points)))
            cells = _cells(lengths[points][:, points], count, self.seed_)
            positions[points], self.t_ = self._map_piece(kernel[points][:, points], cells)
        return arrange(cloud, self.piece_of_point_, positions)

    def _map_piece(self, kernel: Sparse, cells: Sparse | None) -> tuple[Array, int]:
        """Coordinates, and t. With ``cells``, a step goes from cell to point to cell."""
        if kernel.shape[0] == 1:
            return np.zeros((1, self.n_components)), 1
        if cells is not None:
            to_cells = kernel @ cells
            steps = sp.diags_array(1 / kernel.sum(axis=1)) @ to_cells
            kernel = to_cells.T @ steps
        # P = D⁻¹K has the spectrum of the symmetric D^-½ K D^-½.
        root = np.sqrt(kernel.sum(axis=1))
        values, vectors = np.linalg.eigh(kernel.toarray() / root / root[:, None])
        t = entropy_knee(values) if self.t == "auto" else int(self.t)
        walk = np.maximum((vectors * values**t / root[:, None]) @ (vectors.T * root), 0)
        if self.gamma == 1:
            potentials = -np.log(walk + _LEAST_PROBABILITY)
        else:
            power = (1 - self.gamma) / 2
            potentials = walk**power / power
        positions = _metric_scaling(potentials, self.n_components, self.seed_)
        return positions if cells is None else steps @ positions, t


def _cells(lengths: Sparse, count: int, seed: int) -> Sparse | None:
    """(points × cells) ones: each point is with the nearest of ``count`` others along the graph."""
    n = lengths.shape[0]
    if n <= count:
        return None
    centres = random_points(np.arange(n), count, seed)
    nearest = dijkstra(lengths, indices=centres, min_only=True, return_predecessors=True)[2]
    return sp.csr_array((np.ones(n), (np.arange(n), np.unique(nearest, return_inverse=True)[1])))


def entropy_knee(eigenvalues: Array) -> int:
    """The t at which two straight lines best fit the entropy of the spectrum of Pᵗ."""
    times = np.arange(1, _LONGEST_WALK + 1)
    powers = np.abs(eigenvalues) ** times[:, None]
    entropies = entr(powers / powers.sum(axis=1, keepdims=True)).sum(axis=1)

    def misfit(part: slice) -> float:
        x, y = times[part] - times[part].mean(), entropies[part] - entropies[part].mean()
        return float(np.abs(y - x * (x @ y) / (x @ x)).sum())

    def both(knee: int) -> float:
        return misfit(slice(knee + 1)) + misfit(slice(knee, None))

    return min(range(1, _LONGEST_WALK - 1), key=both)


def _metric_scaling(rows: Array, d: int, seed: int) -> Array:
    """The map of least stress for the distances between ``rows``, from their principal axes."""
    rows = rows - rows.mean(axis=0)
    gram, ones = rows @ rows.T, np.ones(len(rows))
    squares = np.add.outer(gram.diagonal(), gram.diagonal()) - 2 * gram
    pairs = AllPairs(np.sqrt(np.maximum(squareform(squares, checks=False), 0)), ones)
    start = gram_projection(gram, ones, d, seed=seed)(gram)
    return least_stress(pairs, start, True, _MDS_STEPS, _MDS_GAIN).positions

"""What the search for clusters knows of the data: a graph, a density and a few coordinates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp

from beltrami.base.principal_components import principal_components
from beltrami.clustering.assignment import means
from beltrami.clustering.communities import renumbered, small_communities
from beltrami.clustering.kmeans import drawn_evenly, nearest
from beltrami.graph.graph import Graph
from beltrami.graph.lumping import lumped, multiplicity
from beltrami.graph.repair.bridges import bridges
from beltrami.graph.symmetric import symmetrize
from beltrami.graph.weights import listed_weights
from beltrami.neighbors.lengths import in_lengths, nearest_lengths
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.seeds import sample

#: Neighbours of a point: few enough to respect a narrow gap, and enough to bridge those of chance.
NEIGHBORS = 15
#: Weights fall to e⁻³ at the last neighbour, so that a narrow neck is cheap to cut.
SHARPNESS = 3.0
#: A cluster with less than this share of the mean cluster's mass is a crumb.
CRUMB = 0.05
#: The fewest rows of a cluster that is counted: a point and the fewest neighbours.
FEWEST = 5
#: A few principal axes describe the rows if they hold this share of the variance.
HELD = 0.8
#: The axes on which peaks are sought. A covariance in more needs more rows than most peaks have.
AXES = 4
#: Joining more leaves than this into a hierarchy would take many seconds.
MOST_LEAVES = 6000
# Among few points, a neighbourhood holds at most this share of them.
_LARGEST_SHARE = 0.1
# But this many, up to half of all: with fewer, gaps of chance break the graph.
_FEWEST_NEIGHBORS = 10
# A neighbourhood ends where its volume would grow this many times to take in the next point. From
# the fourth on, chance does that once in 9⁴ points.
_JUMP = 9.0
#: The next point must also be this many times as far, which is more in many dimensions.
LEAST_JUMP = 2.0
# Principal components that stand in for the rows. Later ones hardly move a cluster's centre.
_COORDINATES = 30
# n points make this many times √n leaves, so that joining them takes time in proportion to n.
_LEAVES = 4
# A grid on a plane has a dimension of 2.6, and a solid 2.8 or more, because of its faces.
_SOLID = 2.75
# Solids of three dimensions stay under this.
_FEW_DIMENSIONS = 3.75
# Rows are on a grid if this share of their neighbours is exactly as far as the one before.
_TIED = 0.25
#: Points on which a dimension or a share is measured, to within a few percent.
SAMPLE = 2000
# In d dimensions, two neighbours of a point are joined with a chance of about √(this / d): that is
# 0.75 on a line, 0.59 in a plane and 0.47 in space (Dall and Christensen, 2002).
_TRANSITIVITY = 0.7


@dataclass(frozen=True)
class Terrain:
    """``spacing`` is the typical length of each point's edges, and ``mass`` counts its rows.

    ``lists`` has each point's neighbours and the lengths to them, infinite where it has no edge.
    Lengths and spacings are multiples of ``unit``, a typical length. ``unevenness`` is one for rows
    that lie at random, and near zero on a grid.
    """

    cloud: Points
    graph: Graph
    mass: Array
    spacing: Array
    dimension: float
    seed: int
    lists: tuple[Array, Array]
    unit: float
    unevenness: float = 1.0

    @classmethod
    def of(cls, cloud: Points, seed: int, n_neighbors: int | None = None) -> Self:
        """The terrain of points that have distances."""
        n = cloud.n_points
        usual = min(np.clip(_LARGEST_SHARE * n, _FEWEST_NEIGHBORS, NEIGHBORS), max(n / 2, 2))
        indices, lengths = nearest_lengths(cloud, n_neighbors or int(usual))
        mass = multiplicity(cloud)
        unevenness = _unevenness(lengths, mass)
        dimension = _dimension(lengths, unevenness < 1)
        if n_neighbors is None and unevenness < 1 and dimension <= _FEW_DIMENSIONS:
            # Even rows leave no gaps of chance for more neighbours to bridge.
            lengths = _nearest_few(lengths, max(FEWEST - 1, round(unevenness * NEIGHBORS)))
        typical = lengths[:: 1 + n // SAMPLE]
        typical = typical[np.isfinite(typical) & (typical > 0)]
        unit = float(np.median(typical)) if len(typical) else cloud.spacing
        lengths = _own_group(lengths / unit, dimension)
        known = np.isfinite(lengths)
        reach = np.max(lengths, axis=1, where=known, initial=1e-100)
        weights = listed_weights(
            indices, lengths, lambda d, i, j: np.exp(-SHARPNESS * (d / reach[i]) ** 2)
        )
        graph = Graph.trusted(symmetrize(indices, weights, 0.5))
        total = np.sum(lengths, axis=1, where=known)
        spacing = np.where(total > 0, total / np.maximum(known.sum(axis=1), 1), 1.0)
        return cls(
            cloud, graph, mass, spacing, dimension, seed, (indices, lengths), unit, unevenness
        )

    @classmethod
    def of_graph(cls, cloud: Points, graph: Graph, seed: int) -> Self:
        """The terrain of nodes with weights alone. Their triangles tell the dimension."""
        joined = graph.adjacency.astype(bool).astype(np.float32)
        some = joined[sample(len(graph), SAMPLE // 10, seed)]
        counts = some.sum(axis=1)
        closed = ((some @ joined) * some).sum() / max(counts @ (counts - 1), 1)
        dimension = _TRANSITIVITY / max(float(closed), 1e-3) ** 2
        spacing, lists = np.ones(len(graph)), (np.empty((len(graph), 0)),) * 2
        return cls(cloud, graph, multiplicity(cloud), spacing, dimension, seed, lists, 1.0)

    @property
    def has_few_dimensions(self) -> bool:
        """Whether the density can be read from distances, which blur as dimensions are added."""
        if not self.cloud.has_distances or self.dimension > _FEW_DIMENSIONS:
            return False
        return not self.is_solid or self.is_held_by(AXES)

    def is_held_by(self, axes: int) -> bool:
        """Whether so many principal axes describe the rows."""
        variances = self.coordinates[drawn_evenly(len(self.mass), SAMPLE)].var(axis=0)
        return bool(variances[:axes].sum() > HELD * variances.sum())

    @property
    def is_solid(self) -> bool:
        """Whether the data is more than a curve or a sheet."""
        return self.dimension > _SOLID

    @cached_property
    def weighted_graph(self) -> Graph:
        """The graph in which a heavy point's edges count for all of its rows."""
        return lumped(self.graph, self.mass, joined=False)

    @cached_property
    def connected_lengths(self) -> Sparse:
        """The lengths of the graph's edges, with bridges between its pieces."""
        indices, lengths = self.lists
        known = np.where(np.isfinite(lengths), np.maximum(lengths.astype(np.float64), 1e-100), 0)
        edges = symmetrize(indices, known, 0.0, of_max=1.0)
        if self.graph.n_components == 1:
            return edges
        a, b, spans = bridges(in_lengths(self.cloud), edges * self.unit)
        spans = np.tile(np.maximum(spans / self.unit, 1e-100), 2)
        return sp.csr_array(edges + sp.csr_array((spans, (np.r_[a, b], np.r_[b, a])), edges.shape))

    @cached_property
    def leaves(self) -> Array:
        """Small communities, of which the levels of a hierarchy are made."""
        n = len(self.graph)
        leaves = small_communities(self.graph, min(n / FEWEST, _LEAVES * np.sqrt(n)))
        count = leaves.max() + 1
        if count <= MOST_LEAVES or not self.cloud.has_distances:
            return leaves
        # No community spans two pieces, so among very many the nearest ones share a leaf.
        centres = means(self.coordinates, self.mass, leaves, count)
        return renumbered(
            nearest(centres, centres[drawn_evenly(count, MOST_LEAVES // 2)])[0][leaves]
        )

    @cached_property
    def coordinates(self) -> Array:
        """Principal components, with a total variance of one. Zero where there are no distances."""
        if not self.cloud.has_distances:
            return np.zeros((len(self.graph), 1))
        width = self.cloud.width if self.cloud.has_coordinates else _COORDINATES
        rows = principal_components(
            self.cloud, min(width, _COORDINATES, len(self.graph)), self.seed
        )
        rows = rows - self.mass @ rows / self.mass.sum()
        variance = self.mass @ np.einsum("ij,ij->i", rows, rows) / self.mass.sum()
        rows /= np.sqrt(variance) or 1.0
        return np.ascontiguousarray(rows)

    @cached_property
    def smooth_mass(self) -> Array:
        """Mass as a density: weights that differ at random from neighbour to neighbour make none.

        Its logarithm is shrunk by the correlation between a point's and its neighbours', but
        hardly where many rows were rounded to each point of a grid: such counts are sure.
        """
        logs = np.log(self.mass)
        excess = logs - logs.mean()
        around = self.graph.adjacency @ excess / np.maximum(self.graph.degrees, 1e-300)
        scale = np.linalg.norm(excess) * np.linalg.norm(around)
        trust = max(float(excess @ around / scale), 0.0) if scale else 0.0
        if _is_grid(self.lists[1][drawn_evenly(len(logs), SAMPLE)]):
            trust = max(trust, 1 - 1 / float(np.median(self.mass)))
        return np.asarray(np.exp(trust * logs))

    def sparseness(self, dimension: float) -> Array:
        """The logarithm of the room that a row has around each point, in so many dimensions."""
        return np.asarray(dimension * np.log(self.spacing) - np.log(self.smooth_mass))


def _nearest_few(lengths: Array, k: int) -> Array:
    """The lengths, made infinite past the k-th in each row and those that nearly tie with it."""
    return np.where(lengths <= (1 + 1 / (2 * k)) * lengths[:, :k][:, -1:], lengths, np.inf)


def _own_group(lengths: Array, dimension: float) -> Array:
    """The lengths, made infinite past the first jump in each row.

    So a group with fewer points than a neighbourhood is not tied to far ones.
    """
    later, earlier = lengths[:, FEWEST - 1 :], lengths[:, FEWEST - 2 : -1]
    jumps = (later > max(_JUMP ** (1 / dimension), LEAST_JUMP) * earlier) & (earlier > 0)
    rows = np.flatnonzero(jumps.any(axis=1))
    later[rows] = np.where(np.cumsum(jumps[rows], axis=1) > 0, np.inf, later[rows])
    return lengths


def _unevenness(lengths: Array, mass: Array) -> float:
    """How much the distances to neighbours vary, as a share of that among random rows; up to one.

    Among random rows log(rⱼ₊₁ / rⱼ) has the mean and the deviation 1 / jd, and is independent from
    rank to rank. So the variance of a sum of them follows from its mean, whatever the dimension.
    """
    some = lengths[drawn_evenly(len(lengths), SAMPLE), 1 : NEIGHBORS // 2 + 1]
    some = some[(np.isfinite(some) & (some > 0)).all(axis=1)]
    if some.shape[1] < NEIGHBORS // 2 or not len(some):
        return 1.0
    logs, inverses = np.log(some[:, -1] / some[:, 0]), 1 / np.arange(2, some.shape[1] + 1)
    by_chance = inverses @ inverses * (logs.mean() / inverses.sum()) ** 2
    share = logs.var() / by_chance if by_chance else 1.0
    # Two standard errors are added. Copies show random rows that were rounded to a grid.
    return float(min(share + 3 / np.sqrt(len(some)) + mass.mean() - 1, 1))


def _is_grid(lengths: Array) -> bool:
    tied = np.isclose(lengths[:, 1:], lengths[:, :-1]) & np.isfinite(lengths[:, 1:])
    return bool(tied.sum() > _TIED * tied.size)


def _dimension(lengths: Array, is_even: bool) -> float:
    """The dimension at the scale of a neighbourhood (Levina and Bickel, 2004).

    j log(rⱼ₊₁ / rⱼ) has the mean 1 / d at each rank j. Their median passes over the one rank at
    which a small group ends.
    """
    some = lengths[:: 1 + len(lengths) // SAMPLE]
    some = some[:, np.isfinite(some).mean(axis=0) > 0.5]
    some = some[(np.isfinite(some) & (some > 0)).all(axis=1)]
    if not some[:, 1:].size:
        return 1.0
    steps = np.diff(np.log(some), axis=1).mean(axis=0)
    inverses = steps * np.arange(1, some.shape[1])
    inverse = np.median(inverses)
    # On a grid most ranks tie, and only the mean is right. None of its steps is as long as 1.
    if (is_even or _is_grid(some)) and steps.max() < 1:
        inverse = inverses.mean()
    return max(1.0, 1 / max(float(inverse), 1e-3))

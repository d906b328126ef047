"""The neighbour graph as it follows the manifold: pruned, bridged and cut into pieces."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from beltrami.graph.adjacency import label_components
from beltrami.graph.paths.geodesics import edge_lengths, listed_lengths
from beltrami.graph.repair.bridges import bridges, with_edges
from beltrami.graph.repair.loops import closures, lines
from beltrami.graph.repair.shortcuts import GAP, in_line, is_thin, usual_reach, without_shortcuts
from beltrami.graph.weights import reach
from beltrami.neighbors.edge_lists import both_ways
from beltrami.neighbors.lengths import as_lengths, in_lengths
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse

# A curve, whose reach is short and whose direction is plain, is followed across this many reaches.
_CURVE_GAP = 10.0
# Strays are exceptions. A piece with a smaller core than this share is just loosely knit.
_LEAST_CORE = 0.75
# Up to this many points, neighbourhoods may reach across a fold, and pruning takes under 0.1 s.
_ALWAYS_PRUNED = 20_000
# In a graph of weights, no neighbourhood counts as smaller than this share of its piece's.
_TIGHTEST = 0.7
# Every lost edge weakens such a graph, so those that cross no fold are won back in a few rounds.
_ROUNDS = 6


@dataclass(frozen=True)
class Routes:
    """A graph of lengths to measure the manifold along."""

    lengths: Sparse
    #: The piece of each point, 0 being the largest.
    piece: Array
    #: False for strays, and for groups no larger than a neighbourhood that hang by a long edge.
    core: Array

    @classmethod
    def of(cls, cloud: Points, k: int, radius: float | None = None, robust: bool = True) -> Self:
        """Join ``k`` neighbours, or all within ``radius``, and bridge the gaps.

        With ``robust``, drop the shortcuts, leave wide gaps open, and close loops.
        """
        n = cloud.n_points
        lengths = edge_lengths(cloud, k) if radius is None else both_ways(cloud.within(radius))
        if not robust:
            lengths = with_edges(lengths, *bridges(cloud, lengths))
            return cls(lengths, np.zeros(n, np.int32), np.ones(n, bool))
        usual = usual_reach(cloud, k) if radius is None else np.full(n, radius)
        lengths, company = without_shortcuts(cloud, lengths, usual)
        a, b, gap = bridges(cloud, lengths)
        reaches = gap / np.minimum(usual[a], usual[b])
        narrow = (reaches <= GAP) | in_line(cloud, lengths, (a, b, gap), reaches <= _CURVE_GAP)
        lengths = with_edges(lengths, a[narrow], b[narrow], gap[narrow])
        piece, core = label_components(lengths), company > k
        share = np.bincount(piece, core) / np.bincount(piece)
        core |= share[piece] < _LEAST_CORE
        closing = closures(cloud, lines(cloud, lengths, core))
        return cls(with_edges(lengths, *closing), piece, core)

    def part(self, points: Array) -> Sparse:
        """The lengths among the points of one piece."""
        whole = len(points) == len(self.piece)
        return self.lengths if whole else self.lengths[points][:, points]


def _along(lengths: Sparse, indices: Array) -> Array:
    """Whether the graph has each listed edge."""
    edges = np.ones(lengths.nnz, bool), lengths.indices, lengths.indptr
    owners = np.repeat(np.arange(len(indices), dtype=np.int32), indices.shape[1])
    joined = sp.csr_array(edges, lengths.shape)[owners, indices.ravel()]
    return np.asarray(joined.reshape(indices.shape))


def may_fold(cloud: Points, k: int) -> bool:
    """Whether shortcuts are worth looking for: in a large sample, only strays make them."""
    if not is_thin(cloud):
        return False
    if cloud.n_points <= _ALWAYS_PRUNED:
        return True
    cloud = in_lengths(cloud)
    last = reach(cloud, k)
    return bool((last > GAP * last[cloud.nearest(k)[0][:, -1]]).any())


def unfolded_lists(
    cloud: Points, k: int, usual_k: int | None = None, slack: float = 1
) -> tuple[Array, Array]:
    """``cloud.nearest(k)``, with infinite distances across shortcuts. No piece falls apart.

    An edge is judged against ``slack`` times the reach of ``usual_k`` neighbours, or of all k.
    """
    indices, distances = cloud.nearest(k)
    if not may_fold(cloud, k):
        return indices, distances
    cloud = in_lengths(cloud)
    lengths, usual = edge_lengths(cloud, k), slack * usual_reach(cloud, usual_k or k)
    # The edges into a tight clump are long for it alone. Without them it would hang by a thread.
    piece = label_components(lengths)
    typical = np.exp(np.bincount(piece, np.log(usual)) / np.bincount(piece))
    usual = np.maximum(usual, _TIGHTEST * typical[piece])
    lengths = without_shortcuts(cloud, lengths, usual, _ROUNDS)[0]
    return indices, np.where(_along(lengths, indices), distances, np.inf)


def core_lists(cloud: Points, k: int) -> tuple[Array, Array]:
    """The distances of ``cloud.nearest(k)``, infinite across shortcuts and to or from strays.

    Also returns the points that keep a neighbour.
    """
    routes, (indices, distances) = Routes.of(in_lengths(cloud), k), cloud.nearest(k)
    sound = _along(routes.lengths, indices) & np.isfinite(distances)
    core = routes.core & (sound & routes.core[indices]).any(axis=1)
    sound &= core[indices] & core[:, None]
    if core.sum() < 2:
        return distances, np.arange(len(core))
    distances = np.where(sound, distances, np.inf)
    if lines(cloud, listed_lengths(indices, as_lengths(cloud, distances)), core):
        # A thin band has no way round the points that are left out, so it needs them all.
        return unfolded_lists(cloud, k)[1], np.arange(len(core))
    return distances, np.flatnonzero(core)

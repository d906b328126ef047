"""The graph that Isomap, LLE and MDS on neighbours work on: pruned, bridged and cut into pieces."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from beltrami.graph.bridges import bridges, by_size, pieces_of, with_edges
from beltrami.graph.geodesics import edge_lengths
from beltrami.graph.shortcuts import GAP, in_line, usual_reach, without_shortcuts
from beltrami.neighbors.cloud import Cloud
from beltrami.neighbors.listed import both_ways
from beltrami.runtime.arrays import Array, Sparse

# A curve, whose reach is short and whose direction is plain, is followed across this many reaches.
_CURVE_GAP = 10.0
# Strays are exceptions. A piece with a smaller core than this share is just loosely knit.
_LEAST_CORE = 0.75


@dataclass(frozen=True)
class Routes:
    """A graph of lengths to measure the manifold along."""

    lengths: Sparse
    #: The piece of each point, 0 being the largest.
    piece: Array
    #: False for strays, and for groups no larger than a neighbourhood that hang by a long edge.
    core: Array

    @classmethod
    def of(cls, cloud: Cloud, k: int, radius: float | None = None, robust: bool = True) -> Self:
        """Join ``k`` neighbours, or all within ``radius``, and bridge the gaps.

        With ``robust``, drop the shortcuts, and leave wide gaps open.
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
        piece = by_size(pieces_of(lengths)[1]) if len(gap) else np.zeros(n, np.int32)
        core = company > k
        share = np.bincount(piece, core) / np.bincount(piece)
        return cls(lengths, piece, core | (share[piece] < _LEAST_CORE))

    def part(self, points: Array) -> Sparse:
        """The lengths among the points of one piece."""
        whole = len(points) == len(self.piece)
        return self.lengths if whole else self.lengths[points][:, points]


def sound_distances(cloud: Cloud, k: int) -> tuple[Array, Array]:
    """The distances of ``cloud.nearest(k)``, infinite across shortcuts and to or from strays.

    Also returns the points that keep a neighbour.
    """
    routes, (indices, distances) = Routes.of(cloud, k), cloud.nearest(k)
    lengths = routes.lengths
    joined = sp.csr_array(
        (np.ones(lengths.nnz, bool), lengths.indices, lengths.indptr), lengths.shape
    )
    owners = np.repeat(np.arange(len(indices), dtype=np.int32), indices.shape[1])
    sound = joined[owners, indices.ravel()].reshape(indices.shape) & np.isfinite(distances)
    core = routes.core & (sound & routes.core[indices]).any(axis=1)
    sound &= core[indices] & core[:, None]
    if core.sum() < 2:
        return distances, np.arange(len(core))
    return np.where(sound, distances, np.inf), np.flatnonzero(core)

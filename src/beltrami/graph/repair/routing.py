"""The graph that paths are measured along: pruned, bridged and cut into pieces."""

from dataclasses import dataclass

import numpy as np

from beltrami.graph.adjacency import label_components
from beltrami.graph.paths.edges import edge_lengths
from beltrami.graph.repair.bridges import bridges, with_edges
from beltrami.graph.repair.loops import closures, lines
from beltrami.graph.repair.shortcuts import GAP, in_line, usual_reach, without_shortcuts
from beltrami.neighbors.edge_lists import both_ways
from beltrami.neighbors.points import Points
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

    def part(self, points: Array) -> Sparse:
        """The lengths among the points of one piece."""
        whole = len(points) == len(self.piece)
        return self.lengths if whole else self.lengths[points][:, points]


def _joined(cloud: Points, k: int, radius: float | None) -> Sparse:
    return edge_lengths(cloud, k) if radius is None else both_ways(cloud.within(radius))


def plain_routes(cloud: Points, k: int, radius: float | None = None) -> Routes:
    """Join ``k`` neighbours, or all within ``radius``, and bridge every gap."""
    n, lengths = cloud.n_points, _joined(cloud, k, radius)
    lengths = with_edges(lengths, *bridges(cloud, lengths))
    return Routes(lengths, np.zeros(n, np.int32), np.ones(n, bool))


def repaired_routes(cloud: Points, k: int, radius: float | None = None) -> Routes:
    """The same graph without shortcuts, with only narrow gaps bridged, and with loops closed."""
    usual = usual_reach(cloud, k) if radius is None else np.full(cloud.n_points, radius)
    lengths, company = without_shortcuts(cloud, _joined(cloud, k, radius), usual)

    a, b, gap = bridges(cloud, lengths)
    reaches = gap / np.minimum(usual[a], usual[b])
    narrow = (reaches <= GAP) | in_line(cloud, lengths, (a, b, gap), reaches <= _CURVE_GAP)
    lengths = with_edges(lengths, a[narrow], b[narrow], gap[narrow])

    piece, core = label_components(lengths), company > k
    share = np.bincount(piece, core) / np.bincount(piece)
    core |= share[piece] < _LEAST_CORE
    closing = closures(cloud, lines(cloud, lengths, core))
    return Routes(with_edges(lengths, *closing), piece, core)

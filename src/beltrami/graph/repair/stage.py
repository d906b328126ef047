"""The one way in to the repairs. A method asks its ``Sample`` for the graph that it needs.

``Sample`` answers as the papers do, and ``Repaired`` with the faults of the sampling mended, so no
method has to ask which of the two it holds. docs/graphs.md lists the repairs and what each gains.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from beltrami.graph.paths.edges import edge_lengths
from beltrami.graph.repair.neighborhoods import core_patches, unfolded_lists
from beltrami.graph.repair.replicates import pooled_replicates
from beltrami.graph.repair.routing import Routes, plain_routes, repaired_routes
from beltrami.graph.repair.shortcuts import usual_reach, without_shortcuts
from beltrami.graph.weights import Lists, reach
from beltrami.neighbors.lengths import as_lengths, in_lengths, is_surface
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse

# A kernel keeps hold of this many of each point's neighbours, even where the data is sparse.
_HELD = 5
# It holds those that lie within this many bandwidths, where the weight is e⁻⁴.
_HELD_WITHIN = 2.0
# Unless the caller chose the bandwidth, the last neighbour lies within this many. On a curve, the
# first few say too little of the next gap.
_LAST_WITHIN = 4.0


@dataclass(frozen=True)
class Sample:
    """Points from a manifold, taken as they are."""

    cloud: Points
    #: A row this close to a point is a copy of it.
    grain: float = 0.0

    @property
    def needs_pacing(self) -> bool:
        """Whether a random walk on these points is to get ``pacing_loops``."""
        return False

    def in_lengths(self) -> Self:
        """The sample, with the distances that are to be added up along a path."""
        return self

    def neighbors(self, k: int, usual_k: int | None = None, slack: float = 1) -> Lists:
        """Each point's ``k`` nearest, for a graph of weights.

        The repairs put those across a fold at infinity. They doubt an edge that is long against
        ``slack`` times the reach of ``usual_k`` neighbours, by default all ``k``.
        """
        return self.cloud.nearest(k)

    def widths(self, sigma: float, k: int, automatic: bool) -> Array:
        """The bandwidth at each point, for a kernel of width ``sigma`` on ``k`` neighbours.

        ``automatic`` says that the caller did not choose ``sigma``, so it may be widened further.
        """
        return np.full(self.cloud.n_points, sigma)

    def patches(self, k: int) -> tuple[Lists, Array]:
        """The ``k`` neighbours in each point's flat patch, and the points that have a patch."""
        return self.cloud.nearest(k), np.arange(self.cloud.n_points)

    def edges(self, k: int) -> Sparse:
        """The graph of lengths to ``k`` neighbours, which may be in pieces."""
        return edge_lengths(self.cloud, k)

    def routes(self, k: int, radius: float | None = None) -> Routes:
        """The graph of lengths to ``k`` neighbours, or within ``radius``, with gaps bridged."""
        return plain_routes(self.cloud, k, radius)


class Repaired(Sample):
    """Points from a manifold, whose graphs keep to it despite strays, folds and gaps."""

    @property
    def needs_pacing(self) -> bool:
        return is_surface(self.cloud)

    def in_lengths(self) -> Self:
        return replace(self, cloud=in_lengths(self.cloud))

    def neighbors(self, k: int, usual_k: int | None = None, slack: float = 1) -> Lists:
        return unfolded_lists(self.cloud, k, usual_k, slack)

    def widths(self, sigma: float, k: int, automatic: bool) -> Array:
        widths = np.maximum(sigma, reach(self.cloud, min(k, _HELD)) / _HELD_WITHIN)
        if automatic:
            widths = np.maximum(widths, reach(self.cloud, k) / _LAST_WITHIN)
        return np.asarray(widths)

    def patches(self, k: int) -> tuple[Lists, Array]:
        return core_patches(self.cloud, k)

    def edges(self, k: int) -> Sparse:
        cloud = in_lengths(self.cloud)
        return without_shortcuts(cloud, edge_lengths(cloud, k), usual_reach(cloud, k))[0]

    def routes(self, k: int, radius: float | None = None) -> Routes:
        if radius is not None:
            radius = float(as_lengths(self.cloud, np.array(radius)))
        return repaired_routes(in_lengths(self.cloud), k, radius)


def repair(cloud: Points, seed: int, robust: bool = True) -> Sample:
    """The sample that a method works on. If ``robust``, its near-copies are pooled already.

    The cloud should hold ``FEW`` neighbours of each point, or it is searched again.
    """
    return Repaired(*pooled_replicates(cloud, seed)) if robust else Sample(cloud)

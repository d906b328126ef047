"""A given number of clusters: a level of the tree, unless a simpler model does as well."""

from functools import partial
from typing import NamedTuple

import numpy as np

from beltrami.clustering.assignment import directions
from beltrami.clustering.communities import renumbered, smoothed
from beltrami.clustering.count import Grouping, cuts_nothing
from beltrami.clustering.gaps import without_crumbs
from beltrami.clustering.hierarchy import Hierarchy
from beltrami.clustering.kmeans import drawn_evenly
from beltrami.clustering.mixture import SAMPLE, Mixture
from beltrami.clustering.refinement import cut_cost, refined
from beltrami.clustering.segments import segments
from beltrami.clustering.strands import strands
from beltrami.clustering.terrain import AXES, Terrain
from beltrami.clustering.valleys import DOUBT
from beltrami.runtime.arrays import Array

# A boundary that follows the gaps of chance cuts this many times less than a straight one. One
# that is straight among smoothed rows lies halfway.
_FAR_LESS = 1.5
# By chance, Gaussian clusters fall this far short of the best mixture's log likelihood.
_CHANCE = 8.0


class Division(NamedTuple):
    """Each point's cluster, and whether the clusters are compact, or curves that cross."""

    labels: Array
    are_compact: bool = False
    cross: bool = False


def divide(terrain: Terrain, found: Grouping, count: int) -> Division:
    """The points in ``count`` clusters."""
    fits_mixture = (
        found.valleys is not None and not found.has_false_gaps and terrain.is_held_by(AXES)
    )
    if found.count == count and (not fits_mixture or cuts_nothing(terrain, found.labels)):
        return Division(found.labels, found.verdict != "clear")
    compact = segments(terrain.coordinates, terrain.mass, count, terrain.seed)
    if found.has_false_gaps:
        return Division(compact, are_compact=True)
    level = found.labels if found.count == count else _level(terrain, found, count)
    compact = refined(terrain, compact)
    if fits_mixture:
        best = _by_cut_and_fit(terrain, [level, compact], count)
        if (
            not cuts_nothing(terrain, best)
            and (curves := strands(terrain, best, count)) is not None
        ):
            return Division(curves, cross=True)
    else:
        by_direction = segments(_smoothed_directions(terrain), terrain.mass, count, terrain.seed)
        rivals = level, by_direction, compact
        cuts = np.array([cut_cost(terrain, each, count) for each in rivals])
        best = rivals[np.argmin(cuts / np.geomspace(1, _FAR_LESS, len(rivals)))]
    return Division(best, best is not level)


def _smoothed_directions(terrain: Terrain) -> Array:
    """Each point's direction from the centre, averaged over two steps along the graph.

    Among words, a row's distance from the centre tells how rare they are, and not of what.
    """
    adjacency, degrees = terrain.graph.adjacency, np.maximum(terrain.graph.degrees, 1e-300)
    return directions(adjacency @ (adjacency @ directions(terrain.coordinates) / degrees[:, None]))


def _level(terrain: Terrain, found: Grouping, count: int) -> Array:
    """The level of the valleys, if its dips are likely real, and otherwise that of the tree."""
    cut = partial(cut_cost, terrain, count=count)
    level = Hierarchy.around(terrain, found.labels).cut(count)
    # Clusters that are wholly apart have no valleys to compare, only sizes and distances.
    if (valleys := found.valleys) is not None and cut(level) > 1e-9:
        is_real = np.minimum.accumulate(valleys.evidence[::-1]) > valleys.bar / DOUBT
        for with_crumbs in range(count, is_real.sum() + 2)[:count]:
            if (labels := without_crumbs(terrain, valleys.cut(with_crumbs))).max() + 1 == count:
                return labels
    return min(level, smoothed(terrain.graph, level), key=cut)


def _by_cut_and_fit(terrain: Terrain, rivals: list[Array], count: int) -> Array:
    """Of these partitions and a mixture's, the one with the least product of cut and misfit.

    Its misfit is how far Gaussians on its clusters fall short of the best mixture of any size. So
    curved clusters win by cutting next to nothing, and those that overlap by their fit.
    """
    rows, some = terrain.coordinates[:, :AXES], drawn_evenly(len(terrain.mass), SAMPLE)
    drawn, mass = rows[some], terrain.mass[some]
    path = list(Mixture.ample(drawn, mass, terrain.seed).reductions(drawn, mass, count))
    for mixture in path:
        if len(mixture) == count:
            rivals.append(renumbered(mixture.refitted(drawn, mass).assign(rows)[0]))
    fits = [Mixture.fit(drawn, mass, each[some], path[0].grain, 1).information for each in rivals]
    misfits = max(*fits, *(each.information for each in path)) - np.array(fits) + _CHANCE
    return rivals[np.argmin(misfits * [cut_cost(terrain, each, count) for each in rivals])]

"""A given number of clusters: along the graph where that cuts far less, and otherwise compact."""

from functools import partial

import numpy as np
import scipy.sparse as sp

from beltrami.clustering.communities import smoothed
from beltrami.clustering.copies import set_apart, spikes
from beltrami.clustering.count import Grouping, cuts_nothing
from beltrami.clustering.gaps import without_crumbs
from beltrami.clustering.hierarchy import Hierarchy
from beltrami.clustering.refinement import cut_cost, refined
from beltrami.clustering.segments import segments
from beltrami.clustering.terrain import Terrain
from beltrami.clustering.valleys import DOUBT, Valleys
from beltrami.runtime.arrays import Array

# A boundary that follows the gaps of chance cuts up to this many times less than a straight one.
_FAR_LESS = 3.0
# On a curve or a sheet it has fewer ways to wind.
_FAR_LESS_ON_SHEETS = 2.0
# A graph with this many separate clusters to each that is wanted cannot tell how to group them.
_SHATTERED = 4


def divide(terrain: Terrain, found: Grouping, count: int) -> tuple[Array, bool]:
    """Each point's cluster among ``count``, and whether these are compact ones."""
    # The edges of a far spike are no reason to move a boundary.
    is_final = found.has_false_gaps or len(set_apart(terrain, spikes(terrain))) > 0
    if found.count == count and (is_final or cuts_nothing(terrain, found.labels)):
        return found.labels, found.verdict != "clear"
    if found.count >= _SHATTERED * count and not found.has_false_gaps:
        pieces = without_crumbs(terrain, terrain.graph.component_labels, keep_islands=False)
        if pieces.max() + 1 == count:
            return pieces, False
    cut = partial(cut_cost, terrain, count=count)
    levels = []
    if found.count > 1 and not found.has_false_gaps:
        levels.append(Hierarchy.around(terrain, found.labels).cut(count))
    if found.valleys is not None and found.count < _SHATTERED * count:
        level, is_real = _between_valleys(terrain, found.valleys, count)
        # Found clusters that are wholly apart are grouped by their sizes and distances.
        if levels and (found.count == count or (found.count > count and cut(levels[0]) < 1e-9)):
            level, is_real = levels[0], True
        if is_real:
            return refined(terrain, level), False
        levels.append(level)
    levels.append(Hierarchy.around(terrain, np.zeros_like(found.labels)).cut(count))
    along = min(*levels, *(smoothed(terrain.graph, each) for each in levels), key=cut)
    # The principal axes of sparse rows, such as words, follow small cliques.
    if terrain.cloud.has_coordinates and sp.issparse(terrain.cloud.coordinates(np.arange(1))):
        return along, False
    compact = segments(terrain.coordinates, terrain.mass, count, terrain.seed)
    # Among many more clusters than are wanted, the graph has no reason to prefer any grouping.
    if found.has_false_gaps or found.count >= _SHATTERED * count:
        return compact, True
    compact = refined(terrain, compact)
    far_less = _FAR_LESS if terrain.is_solid else _FAR_LESS_ON_SHEETS
    return (
        (compact, True)
        if cut(compact) < far_less * cut(along)
        else (refined(terrain, along), False)
    )


def _between_valleys(terrain: Terrain, valleys: Valleys, count: int) -> tuple[Array, bool]:
    """The level with ``count`` clusters besides crumbs, and whether its dips are likely real."""
    for with_crumbs in range(count, _SHATTERED * count):
        labels = without_crumbs(terrain, valleys.cut(with_crumbs))
        if labels.max() + 1 == count:
            weakest = valleys.evidence[len(valleys.evidence) + 1 - with_crumbs :].min(
                initial=np.inf
            )
            return labels, bool(weakest > valleys.bar / DOUBT)
    return valleys.cut(count), False

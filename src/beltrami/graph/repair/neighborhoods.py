"""Lists of neighbours that stay on the manifold, for kernels and for flat patches."""

import numpy as np
import scipy.sparse as sp

from beltrami.graph.adjacency import label_components
from beltrami.graph.paths.edges import edge_lengths, listed_lengths
from beltrami.graph.repair.loops import SPARSE_UP_TO, lines
from beltrami.graph.repair.routing import repaired_routes
from beltrami.graph.repair.shortcuts import GAP, is_thin, strays, usual_reach, without_shortcuts
from beltrami.graph.weights import Lists, reach
from beltrami.neighbors.lengths import as_lengths, in_lengths
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse

# A point with this many times its neighbours' spacing may tilt their tangent spaces. So has 1% of
# a clean surface, but a refilled patch does as well without them.
_TILTING = 1.75


def _along(lengths: Sparse, indices: Array) -> Array:
    """Whether the graph has each listed edge."""
    edges = np.ones(lengths.nnz, bool), lengths.indices, lengths.indptr
    owners = np.repeat(np.arange(len(indices), dtype=np.int32), indices.shape[1])
    joined = sp.csr_array(edges, lengths.shape)[owners, indices.ravel()]
    return np.asarray(joined.reshape(indices.shape))


def _may_fold(cloud: Points, k: int) -> bool:
    """Whether shortcuts are worth looking for: in a large sample, only strays make them."""
    if not is_thin(cloud):
        return False
    if cloud.n_points <= SPARSE_UP_TO:
        return True
    cloud = in_lengths(cloud)
    last = reach(cloud, k)
    return bool((last > GAP * last[cloud.nearest(k)[0][:, -1]]).any())


def unfolded_lists(cloud: Points, k: int, usual_k: int | None = None, slack: float = 1) -> Lists:
    """``cloud.nearest(k)``, with infinite distances across shortcuts. No piece falls apart.

    An edge is judged against ``slack`` times the reach of ``usual_k`` neighbours, or of all k.
    """
    indices, distances = cloud.nearest(k)
    if not _may_fold(cloud, k):
        return indices, distances
    cloud = in_lengths(cloud)
    every = edge_lengths(cloud, k)
    usual_k = usual_k or k
    kept = without_shortcuts(cloud, every, slack * usual_reach(cloud, usual_k), usual_k < k)[0]
    if kept.nnz == every.nnz:
        return indices, distances
    return indices, np.where(_along(kept, indices), distances, np.inf)


def core_patches(cloud: Points, k: int) -> tuple[Lists, Array]:
    """Patches of ``k`` neighbours that cross no shortcut and hold no stray; and their points.

    One stray tilts a patch's tangent space. Points left out have only infinite distances.
    """
    routes, (indices, distances) = repaired_routes(in_lengths(cloud), k), cloud.nearest(k)
    everyone = np.arange(cloud.n_points)
    sound = _along(routes.lengths, indices) & np.isfinite(distances)
    core = routes.core & ~strays(in_lengths(cloud), _TILTING)
    core &= (sound & core[indices]).any(axis=1)
    if core.sum() < 2:
        return (indices, distances), everyone

    def among(points: Array) -> Array:
        return np.where(sound & points[indices] & points[:, None], distances, np.inf)

    graph = listed_lengths(indices, as_lengths(cloud, among(core)))
    if lines(cloud, graph, core):
        # A thin band has no way round the points that are left out, so it needs them all.
        return _refilled(cloud, *unfolded_lists(cloud, k)), everyone
    core |= _links(indices, sound, core, label_components(graph))
    return _refilled(cloud, indices, among(core)), np.flatnonzero(core)


def _links(indices: Array, sound: Array, core: Array, group: Array) -> Array:
    """The points outside the core that one ``group`` of it lists, and that list another.

    The points around a tight clump look like strays, yet they alone tie it to the rest.
    """
    owners, places = np.nonzero(sound & core[:, None] & ~core[indices])
    listed = indices[owners, places]
    onward = indices[listed]
    across = sound[listed] & core[onward] & (group[onward] != group[owners, None])
    return np.bincount(listed[across.any(axis=1)], minlength=len(core)) > 0


def _refilled(cloud: Points, indices: Array, distances: Array) -> Lists:
    """The lists, with each lost neighbour replaced by the nearest of the neighbours' neighbours.

    A few neighbours on one side of a point cannot rebuild it. Such a patch charges even the true
    coordinates more than all other patches together, and the map bends to please it.
    """
    known, k = np.isfinite(distances), indices.shape[1]
    lost = np.isfinite(cloud.nearest(k)[1]) & ~known
    short = np.flatnonzero(lost.any(axis=1) & known.any(axis=1))
    if not len(short):
        return indices, distances
    starts = np.concatenate([[0], np.cumsum(known.sum(axis=1))])
    listed = sp.csr_array((np.ones(starts[-1], bool), indices[known], starts), (len(known),) * 2)
    rows, others = ((listed[short] @ listed) > listed[short]).nonzero()
    points = short[rows]
    points, others = points[points != others], others[points != others]
    if not len(points):
        return indices, distances
    if cloud.knows_all_pairs:
        apart = cloud.pair_distances(points, others)
    else:
        apart = cloud.listed_distances()[points, others]
        apart[apart == 0] = np.inf

    # A point's first empty place takes its nearest candidate, the second its next, and so on.
    order = np.lexsort((others, apart, points))
    points, others, apart = points[order], others[order], apart[order]
    owners, places = np.nonzero(lost)
    turn = np.arange(len(owners)) - np.searchsorted(owners, owners)
    candidate = np.searchsorted(points, owners) + turn
    filled = candidate < np.searchsorted(points, owners, side="right")
    cells, candidate = (owners[filled], places[filled]), candidate[filled]
    indices, distances = indices.copy(), distances.copy()
    indices[cells], distances[cells] = others[candidate], apart[candidate]
    return indices, distances

"""Removes the edges that leave the manifold. One of them is enough to fold a map.

An edge is sound if neither end is a stray and it is not much longer than those around both ends.
Any other is kept only if it joins what nothing shorter does, if two such edges make the same trip,
if it carries a curve straight on across a gap, or if it closes a thin loop. So an edge goes only
where it would change the graph's shape.
"""

from functools import partial

import numpy as np
import scipy.sparse as sp

from beltrami.graph.adjacency import label_components
from beltrami.graph.repair.bridges import Edges, spanning_edges, with_edges
from beltrami.graph.repair.loops import join_ends, lines
from beltrami.graph.weights import reach
from beltrami.neighbors.lengths import is_curve, local_dimension
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.compilation import kernel
from beltrami.runtime.threads import run_tiles

# A point's spacing is its mean distance to this many neighbours, and is compared with that of
# twice as many. Few, so that a stray stands out while it is still close to the manifold.
_SPACING_NEIGHBORS = 5
# On an evenly sampled surface, about 1% of the points have this many times their neighbours'.
# On a curve, the same thinning squares the ratio.
_STRAY = 1.75
# A sound edge is at most this many times the usual reach of a neighbourhood at both ends.
_LONGEST = 1.25
# That holds up to this many dimensions. In more, there are no sheets to tell apart, and the longer
# edges are the ones that hold tight and loose groups together: any but a gap is sound.
_THIN = 5.5
#: Sampling alone leaves gaps of up to this many reaches. Wider ones part the data into pieces.
GAP = 3.0
# A curve's end has its neighbours behind it: this is their least mean cosine with the way back.
_STRAIGHT = 0.9
_TILE = 8192


def _around(cloud: Points, values: Array) -> Array:
    """The median of ``values`` over each point's neighbours."""
    indices, distances = cloud.nearest(2 * _SPACING_NEIGHBORS)

    def median(start: int, stop: int) -> Array:
        known = np.isfinite(distances[start:stop])
        near = np.where(known, values[indices[start:stop]], values[start:stop, None])
        return np.sort(near, axis=1)[:, near.shape[1] // 2]

    return np.concatenate(run_tiles(median, len(values), _TILE))


def usual_reach(cloud: Points, k: int) -> Array:
    """The distance to the k-th neighbour: a point's own, or that usual around it if shorter."""
    own = reach(cloud, k)
    return np.asarray(np.minimum(own, _around(cloud, own)))


def mean_distances(cloud: Points, k: int) -> Array:
    """Each point's mean distance to those of its ``k`` nearest that are known. Never zero."""
    distances = cloud.nearest(k)[1]
    known = np.isfinite(distances)
    means = distances.sum(axis=1, where=known) / np.maximum(known.sum(axis=1), 1)
    return np.where(means > 0, means, cloud.spacing)


def strays(cloud: Points) -> Array:
    """Whether each point lies much farther from its neighbours than they do from theirs."""
    spacing = mean_distances(cloud, _SPACING_NEIGHBORS)
    return np.asarray(spacing > _STRAY ** (1 + is_curve(cloud)) * _around(cloud, spacing))


def is_thin(cloud: Points) -> bool:
    """Whether the data has so few dimensions that it has sheets to tell apart."""
    return local_dimension(cloud) < _THIN


@kernel
def _confirm(
    indptr: Array, indices: Array, sound: Array, kept: Array, start: int, stop: int
) -> None:
    """Keep each edge whose ends share a neighbour along sound edges.

    The end with more edges decides for both, so a hub's list is read only once.
    """
    reached = np.full(len(indptr) - 1, -1, np.int32)
    for i in range(start, stop):
        for edge in range(indptr[i], indptr[i + 1]):
            if sound[edge]:
                reached[indices[edge]] = i
        for edge in range(indptr[i], indptr[i + 1]):
            j = indices[edge]
            more = (indptr[i + 1] - indptr[i]) - (indptr[j + 1] - indptr[j])
            if sound[edge] or more < 0 or (more == 0 and i < j):
                continue
            shared, mirror = False, edge
            for onward in range(indptr[j], indptr[j + 1]):
                shared |= sound[onward] & (reached[indices[onward]] == i)
                mirror = onward if indices[onward] == i else mirror
            kept[edge] = kept[mirror] = shared


def _only(lengths: Sparse, kept: Array) -> Sparse:
    indptr = lengths.indptr - np.searchsorted(np.flatnonzero(~kept), lengths.indptr)
    parts = lengths.data[kept], lengths.indices[kept], indptr.astype(np.int32)
    return sp.csr_array(parts, lengths.shape)


def in_line(cloud: Points, lengths: Sparse, edges: Edges, asked: Array) -> Array:
    """Which of the ``asked`` edges have, at both ends, the end's neighbours straight behind it."""
    a, b, length = edges
    straight = asked & cloud.knows_all_pairs
    degrees = np.diff(lengths.indptr)
    straight &= np.maximum(degrees[a], degrees[b]) <= 2 * degrees.mean()  # A hub is no end.
    for end, other in (a, b), (b, a):
        at = np.flatnonzero(straight)
        behind = lengths[end[at]].tocoo()
        if not behind.nnz:
            return np.zeros(len(a), bool)
        farther = cloud.pair_distances(other[at][behind.row], behind.col) - length[at][behind.row]
        extra, steps = (np.bincount(behind.row, each, len(at)) for each in (farther, behind.data))
        straight[at] = extra > _STRAIGHT * steps
    return np.asarray(straight)


def without_shortcuts(
    cloud: Points, lengths: Sparse, usual: Array, rounds: int = 1
) -> tuple[Sparse, Array]:
    """Drop shortcuts, given the ``usual`` reach of a neighbourhood at each point.

    In each further round, the edges kept so far vouch for others. No piece falls apart.
    Also returns the size of each point's piece along sound edges alone.
    """
    longest = np.where(strays(cloud), -1, (_LONGEST if is_thin(cloud) else GAP) * usual)
    indptr, indices, n = lengths.indptr, lengths.indices, len(longest)
    owners = np.repeat(np.arange(n, dtype=np.int32), np.diff(indptr))
    sound = (lengths.data <= longest[owners]) & (lengths.data <= longest[indices])
    group = label_components(_only(lengths, sound))
    doubtful = np.flatnonzero(~sound)
    across = doubtful[group[owners[doubtful]] != group[indices[doubtful]]]
    a, b = owners[across].astype(np.int64), indices[across].astype(np.int64)
    needed = spanning_edges(group[a], group[b], lengths.data[across], group.max() + 1)[0]
    pairs = np.minimum(a, b) * n + np.maximum(a, b)
    sound[across[np.isin(pairs, pairs[needed])]] = True
    kept = sound
    for _ in range(rounds):
        sound, kept = kept, kept.copy()
        run_tiles(partial(_confirm, indptr, indices, sound, kept), n, _TILE)
    trimmed, cut = _only(lengths, kept), np.flatnonzero(~kept)
    a, b, length = owners[cut], indices[cut], lengths.data[cut]
    onward = (a < b) & (np.maximum(longest[a], longest[b]) >= 0)
    onward = in_line(cloud, trimmed, (a, b, length), onward)
    trimmed = with_edges(trimmed, a[onward], b[onward], length[onward])
    closing = (a < b) & ~onward & join_ends(lines(cloud, trimmed, longest >= 0), (a, b, length))
    return with_edges(trimmed, a[closing], b[closing], length[closing]), np.bincount(group)[group]

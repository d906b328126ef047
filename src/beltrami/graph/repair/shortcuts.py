"""Removes the edges that leave the manifold. One of them is enough to fold a map.

An edge is sound if neither end is a stray and it is not much longer than those around both ends.
Any other is in doubt, and is a shortcut only if losing it changes the graph's shape. So it stays if
nothing shorter joins its ends, if a few sound edges make the same trip, if it carries a curve
straight on across a gap, or if it closes a thin loop.
"""

import numpy as np
import scipy.sparse as sp

from beltrami.graph.adjacency import label_components
from beltrami.graph.repair.bridges import Edges, spanning_edges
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
# A stray has this many times its neighbours' spacing. At 1.75, one point in a hundred of a clean
# surface is taken for one, and the loss of their edges tears narrow parts.
_STRAY = 2.0
# A sound edge is at most this many times the usual reach of a neighbourhood at both ends.
_LONGEST = 1.25
# An edge whose ends are this few sound edges apart is no shortcut. The way round a void in the
# sampling is shorter, and the way round one turn of a sparsely sampled roll is longer.
_HOPS = 10
# The same along all the edges that were kept, which are longer. Ten of those can go round a turn.
_LAST_HOPS = 6
# The search for that way stops at this many points, about what those hops hold on a surface.
_MOST_VISITED = 1024
# Data of more dimensions than this has no sheets to tell apart: all of it is a few hops across.
_THIN = 5.5
#: Sampling alone leaves gaps of up to this many reaches. Wider ones part the data into pieces.
GAP = 3.0
# A curve's end has its neighbours behind it: this is their least mean cosine with the way back.
_STRAIGHT = 0.9
# Points in one thread's task.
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


def strays(cloud: Points, ratio: float = _STRAY) -> Array:
    """Whether each point lies ``ratio`` times as far from its neighbours as they do from theirs."""
    spacing = mean_distances(cloud, _SPACING_NEIGHBORS)
    # A thinning that doubles the spacing on a surface makes it four times as wide on a curve.
    limit = ratio**2 if is_curve(cloud) else ratio
    return np.asarray(spacing > limit * _around(cloud, spacing))


def is_thin(cloud: Points) -> bool:
    """Whether the data has so few dimensions that it has sheets to tell apart."""
    return local_dimension(cloud) < _THIN


@kernel
def _keep_bypassed(
    edges: tuple[Array, Array],
    sound: tuple[Array, Array],
    hops: int,
    kept: Array,
    work: tuple[Array, Array, Array],
    start: int,
    stop: int,
) -> None:
    """Mark as ``kept`` the ``edges`` whose ends are within ``hops`` along the ``sound`` ones.

    Both are the row pointers and columns of a CSR matrix. The earlier end decides for both, by a
    breadth-first search that stops once it has met all the points that it seeks.
    """
    (starts, ends), (sound_starts, sound_ends), (seen_from, sought_by, queue) = edges, sound, work
    for i in range(start, stop):
        missing = 0
        for edge in range(starts[i], starts[i + 1]):
            if ends[edge] > i and not kept[edge]:
                sought_by[ends[edge]] = i
                missing += 1
        if not missing:
            continue
        seen_from[i], queue[0], head, tail = i, i, 0, 1
        for _ in range(hops):
            next_hop = tail
            while missing and head < next_hop and tail < _MOST_VISITED:
                for edge in range(sound_starts[queue[head]], sound_starts[queue[head] + 1]):
                    j = sound_ends[edge]
                    if seen_from[j] != i:
                        seen_from[j], queue[tail] = i, j
                        tail += 1
                        missing -= sought_by[j] == i
                head += 1
        for edge in range(starts[i], starts[i + 1]):
            j = ends[edge]
            if sought_by[j] == i and seen_from[j] == i:
                kept[edge] = True
                for back in range(starts[j], starts[j + 1]):
                    if ends[back] == i:
                        kept[back] = True
                        break


def _only(lengths: Sparse, kept: Array) -> Sparse:
    """The graph of the ``kept`` edges."""
    indptr = lengths.indptr - np.searchsorted(np.flatnonzero(~kept), lengths.indptr)
    parts = lengths.data[kept], lengths.indices[kept], indptr.astype(np.int32)
    return sp.csr_array(parts, lengths.shape)


def _keep_near(lengths: Sparse, kept: Array, hops: int) -> None:
    """Add to the ``kept`` edges those whose ends are within ``hops`` along them."""
    sound = _only(lengths, kept)
    edges = (lengths.indptr, lengths.indices), (sound.indptr, sound.indices)

    def search(start: int, stop: int) -> None:
        work = tuple(np.full((3, lengths.shape[0]), -1, np.int32))
        _keep_bypassed(*edges, hops, kept, work, start, stop)

    run_tiles(search, lengths.shape[0], _TILE)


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


def _spanning(group: Array, edges: Edges) -> Array:
    """Which of the ``edges``, listed both ways, are the shortest that hold the groups together."""
    a, b, length = edges
    needed = spanning_edges(group[a], group[b], length, group.max() + 1)[0]
    pairs = np.minimum(a, b).astype(np.int64) * len(group) + np.maximum(a, b)
    return np.isin(pairs, pairs[needed])


def without_shortcuts(
    cloud: Points, lengths: Sparse, usual: Array, wide: bool = False
) -> tuple[Sparse, Array]:
    """Drop shortcuts, given the ``usual`` reach of a neighbourhood at each point.

    No piece falls apart. Also returns the size of each point's group along sound edges alone.
    In a ``wide`` graph, with edges well beyond that reach, a few of the long ones can go round a
    fold, so they vouch for others only where a gap was crossed.
    """
    thin, stray, n = is_thin(cloud), strays(cloud), len(usual)
    longest = np.where(stray, -1, (_LONGEST if thin else GAP) * usual)
    owners = np.repeat(np.arange(n, dtype=np.int32), np.diff(lengths.indptr))
    ends = lengths.indices
    kept = (lengths.data <= longest[owners]) & (lengths.data <= longest[ends])
    group = label_components(_only(lengths, kept))
    company = np.bincount(group)[group]
    if not thin:
        return lengths, company

    doubtful = np.flatnonzero(~kept)
    across = doubtful[group[owners[doubtful]] != group[ends[doubtful]]]
    kept[across] = _spanning(group, (owners[across], ends[across], lengths.data[across]))
    _keep_near(lengths, kept, _HOPS)
    cut = np.flatnonzero(~kept)
    if not len(cut):
        return lengths, company

    trimmed, edges = _only(lengths, kept), (owners[cut], ends[cut], lengths.data[cut])
    onward = in_line(cloud, trimmed, edges, ~(stray[owners[cut]] & stray[ends[cut]]))
    kept[cut] = onward | join_ends(lines(cloud, trimmed, ~stray), edges)
    if wide and not kept[cut].any():
        return trimmed, company
    # Edges beside those won back go back too, or a walk would hardly cross a gap or enter a clump.
    _keep_near(lengths, kept, _LAST_HOPS)
    return _only(lengths, kept), company

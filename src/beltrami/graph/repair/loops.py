"""Keeps loops closed. A gap in the sampling of a thin loop looks just like a shortcut.

What tells them apart is that the graph without it is a line, and the gap joins that line's ends.
"""

import numpy as np

from beltrami.graph.adjacency import label_components, members
from beltrami.graph.repair.bridges import Edges
from beltrami.neighbors.lengths import is_curve
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse
from beltrami.solvers.dijkstra import lower_paths

#: With more points than this, a surface has no gap right across it and no neighbourhood spans a
#: fold. Up to here, looking for either takes under 0.1 s.
SPARSE_UP_TO = 20_000
# So many of the largest pieces are tried, since each costs a search for paths.
_MOST_PIECES = 100
# A piece of fewer points than this is a neighbourhood or two, and has no shape.
_FEWEST_POINTS = 20
# A line is thin against its length by this share. Going from end to end by way of a point adds no
# more, and each end takes up as much.
_WIDTH = 0.05
# That need hold for only this share of the points, since noise sets some aside.
_MOST = 0.9
# So many of an end's last points are tried for a closure.
_CANDIDATES = 64
# A loop is at least this many times as long as its gap. An arc with an eighth missing stays open.
_AROUND = 8.0
# The chance that a randomly sampled loop has a gap too wide to be closed.
_LEFT_OPEN = 0.005

#: A line's points, its length, and the points at each of its ends, outermost first.
Line = tuple[Array, float, Array, Array]


def lines(cloud: Points, lengths: Sparse, core: Array) -> list[Line]:
    """The pieces that are long and thin, judged by their ``core`` points."""
    if cloud.n_points > SPARSE_UP_TO and not is_curve(cloud):
        return []
    pieces = members(label_components(lengths))[:_MOST_PIECES]
    pieces = [points for points in pieces if core[points].sum() >= _FEWEST_POINTS]
    cores, sweeps = [points[core[points]] for points in pieces], [np.zeros(len(core))]
    for _ in range(3):  # The farthest point from any other is an end.
        paths = np.full((1, len(core)), np.inf)
        for points in cores:
            lower_paths(lengths, points[[sweeps[-1][points].argmax()]], paths)
        sweeps.append(paths[0])
    found = []
    for points, inner in zip(pieces, cores, strict=True):
        length = float(sweeps[2][inner].max())
        if np.quantile((sweeps[2] + sweeps[3])[inner], _MOST) < (1 + _WIDTH) * length:
            ends = [(points[path[points] > (1 - _WIDTH) * length], path) for path in sweeps[2:]]
            head, tail = (end[np.argsort(-path[end], kind="stable")] for end, path in ends)
            found.append((points, length, head, tail))
    return found


def join_ends(found: list[Line], edges: Edges) -> Array:
    """Which of the ``edges`` would close a line."""
    a, b, gap = edges
    closing = np.zeros(len(a), bool)
    for _, length, head, tail in found:
        across = (np.isin(a, head) & np.isin(b, tail)) | (np.isin(a, tail) & np.isin(b, head))
        closing |= across & (_AROUND * gap < length)
    return closing


def closures(cloud: Points, found: list[Line]) -> Edges:
    """A new edge between the ends of each line, if only a gap in the sampling parts them.

    On a loop of n random points, s or more lie nearer to the sides of some gap than those do to
    each other with a chance of about n (2/3)ˢ.
    """
    pairs, gaps = [], []
    for points, length, head, tail in found:
        apart = cloud.between(head[:_CANDIDATES], tail[:_CANDIDATES])
        i, j = np.unravel_index(apart.argmin(), apart.shape)
        pair, gap = np.array([head[i], tail[j]]), apart[i, j]
        if _AROUND * gap < length:
            nearer = np.sum(cloud.between(pair, points) < gap) - 2
            if len(points) * (2 / 3) ** nearer > _LEFT_OPEN:
                pairs.append(pair)
                gaps.append(gap)
    a, b = np.array(pairs, np.int32).reshape(-1, 2).T
    return a, b, np.array(gaps)

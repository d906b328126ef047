"""A beam search along links: a neighbour's neighbours are likely to be neighbours.

A rough search links each point to its nearest. A query then scores its seeds, and keeps the best
in its beam. It scores the points that those link to, and so on until the beam stays the same. The
links are fixed, so a query's result depends on nothing but the query.

These are the steps that dense and sparse rows share. Each has a kernel that does the scoring.
A beam is a sorted row of int64: a score's bits, then the point, then a flag that its links were
followed. Scores are not negative, so their bits are in their order.
"""

from collections.abc import Iterator

import numpy as np

from beltrami.runtime.arrays import CACHE_LINE, Array
from beltrami.runtime.compilation import inline_borrowing, kernel
from beltrami.runtime.simd.prefetch import prefetch

#: A point links to this many of its nearest. With 16, twice as many neighbours of texts are missed.
NEAREST = 24
# Its links in all. The others lead to points that list it, which are the way to outlying points.
_LINKS = 40
# Links are asked for this many points early, which hides the wait for memory.
_AHEAD = 4
# Kernels write and read up to this many places past the end of a trail.
_OVERRUN = 16
# An empty place in a beam: above any score, and already followed.
_EMPTY = 2**63 - 1

#: A flag for each point that the query has met, and those points in the order of meeting.
Trail = tuple[Array, Array]


def beam_widths(least: int, most: float) -> Iterator[int]:
    """The widths to try in turn, each a quarter more than the last."""
    while least <= most:
        yield least
        least += max(least // 4, 1)


def empty_beams(n_queries: int, width: int) -> Array:
    return np.full((n_queries, width), _EMPTY, np.int64)


def empty_trail(n_points: int) -> Trail:
    return np.zeros(n_points, np.uint8), np.zeros(n_points + _OVERRUN, np.uint32)


def beam_points(beams: Array) -> Array:
    """The points in each beam, best first; −1 fills one that stayed short."""
    return np.where(beams == _EMPTY, -1, beams.astype(np.uint32) >> 1).astype(np.int32)


@inline_borrowing
def meet(lists: Array, line: int, trail: Trail, count: int) -> int:
    """Add to a trail of ``count`` points those of ``lists[line]`` that it lacks; count again."""
    met, points = trail
    at = np.uint64(count)
    for c in range(lists.shape[1]):
        point = np.uint32(lists[line, c])
        points[at] = point  # Written in any case: no branch to mispredict.
        at += np.uint64(met[point] ^ 1)
        met[point] = 1
    return int(np.int64(at))


@inline_borrowing
def follow(beams: Array, i: int, width: int, links: Array, trail: Trail, count: int) -> int:
    """``meet`` the points that the newcomers among beam i's first ``width`` link to."""
    size = links.shape[1] * links.itemsize
    for c in range(width):
        if not beams[i, c] & 1:
            for offset in range(0, size, CACHE_LINE):
                prefetch(links, (np.uint32(beams[i, c]) >> 1) * size + offset)
    for c in range(width):
        if not beams[i, c] & 1:
            beams[i, c] |= 1
            count = meet(links, np.uint32(beams[i, c]) >> 1, trail, count)  # type: ignore[arg-type]
    return count


@inline_borrowing
def keep(beams: Array, i: int, score: float, point: int) -> None:
    """Put ``point`` in its place in beam i, if it belongs there."""
    key = np.int64(np.float32(abs(score)).view(np.int32)) << 32 | np.int64(point) << 1
    at, one = np.uint64(beams.shape[1] - 1), np.uint64(1)
    if key < beams[i, at]:
        while at > 0 and beams[i, at - one] > key:
            beams[i, at] = beams[i, at - one]
            at -= one
        beams[i, at] = key


@inline_borrowing
def forget(trail: Trail, count: int) -> None:
    """Clear a trail for the next query."""
    met, points = trail
    for c in range(count):
        met[points[c]] = 0


@kernel
def _first_different(found: Array, trail: Trail, nearest: Array) -> None:
    for i in range(len(found)):
        count = meet(found, i, trail, 0)
        for c in range(nearest.shape[1]):
            nearest[i, c] = trail[1][min(c, count - 1)]
        forget(trail, count)


def first_different(found: Array, n_points: int) -> Array:
    """The first ``NEAREST`` different points in each row; the last is repeated if they are few."""
    nearest = np.empty((len(found), NEAREST), np.int32)
    _first_different(found, empty_trail(n_points), nearest)
    return nearest


@kernel
def _link_back(links: Array, counts: Array) -> None:
    # Near points get the free places first. A third of the ranks at a time keeps to the cache.
    for first in range(0, NEAREST, NEAREST // 3):
        for point in range(len(links)):
            for rank in range(first, first + NEAREST // 3):
                later = links[min(point + _AHEAD, len(links) - 1), rank] * links.strides[0]
                for offset in range(0, _LINKS * links.itemsize, CACHE_LINE):
                    prefetch(links, later + offset)
                other, known = np.uint32(links[point, rank]), False
                for c in range(_LINKS):
                    known |= links[other, c] == np.int32(point)
                if not known and counts[other] < _LINKS:
                    links[other, counts[other]] = point
                    counts[other] += 1


def both_ways(nearest: Array) -> Array:
    """Links to each point's ``NEAREST``, and back. Spare ones lead to the point itself."""
    links = np.empty((len(nearest), _LINKS), np.int32)
    links[:, :NEAREST], links[:, NEAREST:] = nearest, np.arange(len(nearest))[:, None]
    _link_back(links, np.full(len(nearest), NEAREST, np.int32))
    return links

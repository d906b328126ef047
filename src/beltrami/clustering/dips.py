"""The evidence that the rows thin out at the boundary between two clusters.

Each row is placed on a line, by its distance from the boundary along the graph. If the two clusters
are one convex lump, one curve or one sheet, the rows' density on that line has no dip at 0. A gap,
a valley and a narrow neck all make one. The evidence is the log likelihood ratio of Poisson counts:
a window around 0 against the window next to it, on the weaker side, at the best of all widths.
"""

import math

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline, kernel

# A dip counts below this share of the density beside it. Bends and branches make shallower ones.
_SHALLOW = 0.78
# Each width of window that is tried is this many times the last.
_WIDER = 2**0.5

#: Depths from a boundary, starting at 0, and the mass of the rows that are less deep than each.
Profile = tuple[Array, Array]


def profile(depths: Array, mass: Array, grain: float) -> Profile:
    """``depths`` ascend. A row is spread over a ``grain`` of depth, so a grid leaves no gaps."""
    starts = np.maximum(depths / grain - 0.5, 0)
    deepest = starts[-1] + 1
    widths = _WIDER ** np.arange(1 + math.ceil(math.log(deepest, _WIDER)))
    edges = np.concatenate([[0], np.minimum(widths, deepest)])
    return grain * edges, np.minimum(np.maximum(edges[:, None] - starts, 0), 1) @ mass


@inline
def _rise(count: float, width: float, side: Profile, start: int) -> float:
    """The evidence that the density rises from a window to one that begins at edge ``start``."""
    edges, within = side
    best = 0.0
    for stop in range(start + 1, len(edges)):
        beside = within[stop] - within[start]
        share = _SHALLOW * width / (_SHALLOW * width + edges[stop] - edges[start])
        expected = share * (count + beside)
        if count < expected:
            ratio = beside * math.log(beside / (count + beside - expected))
            best = max(best, ratio + count * math.log(max(count, 1e-300) / expected))
    return best


@kernel
def dip(left: Profile, right: Profile, gap: float) -> float:
    """The evidence of a dip between two profiles, with an empty ``gap`` between their starts."""
    best = 0.0
    for a in range(len(left[0])):
        for b in range(len(right[0])):
            count, width = left[1][a] + right[1][b], left[0][a] + right[0][b] + gap
            rise = _rise(count, width, left, a)
            if rise > best:
                best = max(best, min(rise, _rise(count, width, right, b)))
    return best

"""Shortest paths from many sources at once, by Bellman and Ford's rule.

A node holds its path lengths from a batch of sources side by side, so an edge relaxes them all in
a few vector instructions. Sweeps go to and fro in breadth-first order (Yen, 1970), which carries a
path most of its way in each. The lengths are those of Dijkstra's algorithm, to the last bit.
"""

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.simd.doubles import WIDTH, load, lower
from beltrami.solvers.products import empty_block

#: Sources that are swept together: four cache lines for each node.
BATCH = 4 * WIDTH
_LANES = (0,) * WIDTH


def swept_paths(edges: tuple[Array, Array, Array], order: Array, sources: Array) -> Array:
    """The (m, n) path lengths from at most ``BATCH`` sources. ``order`` lists all the nodes."""
    paths, changed = empty_block(len(order), BATCH), np.zeros(len(order), bool)
    paths.fill(np.inf)
    paths[sources, np.arange(len(sources))], changed[sources] = 0, True
    while changed.any():
        order = order[::-1].copy()
        _sweep(*edges, order, changed, paths)
    return paths.T[: len(sources)]


@kernel
def _sweep(
    indptr: Array, indices: Array, lengths: Array, order: Array, changed: Array, paths: Array
) -> None:
    for node in order:
        if changed[node]:
            changed[node] = False
            for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                other, length, fell = np.uint32(indices[edge]), lengths[edge], False
                for column in range(0, BATCH, WIDTH):
                    fell |= lower(paths, other, column, load(paths, node, column, _LANES), length)
                changed[other] |= fell

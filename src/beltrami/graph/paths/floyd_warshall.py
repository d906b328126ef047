"""All shortest paths by Floyd and Warshall's rule. SciPy's version cannot be interrupted."""

from functools import partial

import numpy as np

from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.compilation import kernel
from beltrami.runtime.progress import progress
from beltrami.runtime.threads import run_tiles

_TILE = 256


@kernel
def _shorten(paths: Array, via: int, onward: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        row, there = paths[i], paths[i, via]
        if there < np.inf:
            for j in range(len(row)):
                row[j] = min(row[j], there + onward[j])


def floyd_warshall(lengths: Sparse) -> Array:
    """Let each node in turn be a stop on the way: dᵢⱼ ← min(dᵢⱼ, dᵢₖ + dₖⱼ). Zeros are edges."""
    edges, paths = lengths.tocoo(), np.full(lengths.shape, np.inf)
    paths[edges.row, edges.col] = edges.data
    np.fill_diagonal(paths, 0)
    with progress("Finding paths", len(paths)) as advance:
        for via in range(len(paths)):
            run_tiles(partial(_shorten, paths, via, paths[via].copy()), len(paths), _TILE)
            advance()
    return paths

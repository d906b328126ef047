"""Cuts points into cells by k-means, numbered so that near cells have near numbers."""

import numpy as np
import scipy.sparse as sp
from scipy.spatial import cKDTree

from beltrami.neighbors.checks import rows_per_tile
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import run_tiles

# Cells need only be compact, so a few rounds on a sample do.
_ROUNDS = 5
_SAMPLE_PER_CELL = 48


def nearest_centres(points: Array, centres: Array) -> Array:
    """The number of the centre nearest to each point."""
    half_squares = np.einsum("ij,ij->i", centres, centres) / 2

    def assign(start: int, stop: int) -> Array:
        closeness = points[start:stop] @ centres.T
        closeness -= half_squares
        return np.asarray(closeness.argmax(axis=1))

    tile = max(128, rows_per_tile(len(centres), 2**18))
    return np.concatenate(run_tiles(assign, len(points), tile))


def cut_into_cells(points: Array, n_cells: int, seed: int) -> tuple[Array, Array]:
    """The centres of up to ``n_cells`` cells, none empty, and the cell of each point."""
    some = points[sample(len(points), _SAMPLE_PER_CELL * n_cells, seed)]
    centres = some[sample(len(some), n_cells, seed + 1)]
    for _ in range(_ROUNDS):
        cells = nearest_centres(some, centres)
        members = sp.csr_array((np.ones(len(some), np.float32), (cells, np.arange(len(some)))))
        sizes = members.sum(axis=1)
        centres = (members @ some)[sizes > 0] / sizes[sizes > 0, None]
    centres = centres[cKDTree(centres, leafsize=1).indices]
    cells = nearest_centres(points, centres)
    used = np.bincount(cells, minlength=len(centres)) > 0
    return centres[used], (np.cumsum(used) - 1)[cells]

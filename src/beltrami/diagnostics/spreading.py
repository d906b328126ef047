"""Carries values from a sample of the points to all of them, along the neighbour graph."""

import numpy as np
import scipy.sparse as sp

from beltrami.graph.paths.edges import edge_lengths
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array

# Enough neighbours to average over, and no more than any usual search has found.
_NEIGHBORS = 10
# Rounds of averaging that smooth the seams between layers. Many would leave the sample as spikes.
_SWEEPS = 2


def spread(cloud: Points, points: Array, values: Array) -> Array:
    """(n_points, m) from the (len(points), m) ``values``, which stay as they are.

    Outward from the sample, layer by layer, each point takes the mean of its known neighbours.
    """
    out, known = np.zeros((cloud.n_points, values.shape[1])), np.zeros(cloud.n_points)
    out[points], known[points] = values, 1
    rest = others = np.flatnonzero(known == 0)
    if not len(rest):
        return out
    lengths = edge_lengths(cloud, _NEIGHBORS)
    graph = sp.csr_array((np.ones(lengths.nnz), lengths.indices, lengths.indptr), lengths.shape)
    while len(rest):
        counts = graph[rest] @ known
        layer = rest[counts > 0]
        if len(layer):
            out[layer] = graph[layer] @ out / counts[counts > 0, None]
        else:  # A piece with no point of the sample copies the nearest one.
            layer = rest[:: 1 + len(rest) // 256]
            out[layer] = values[cloud.between(layer, points).argmin(axis=1)]
        known[layer] = 1
        rest = rest[known[rest] == 0]
    around = graph[others]
    counts = 1 + np.diff(around.indptr)[:, None]
    for _ in range(_SWEEPS):
        out[others] = (out[others] + around @ out) / counts
    return out

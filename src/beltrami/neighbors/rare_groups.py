"""A sample of the rows that keeps rare groups.

A rare group is far from any small random set of rows, the centres. So are the fringes of common
groups, and lone outliers. The rows that are farthest are therefore searched among themselves, and a
rare group is an island in their neighbour graph: its rows list each other, and it does not adjoin
the nearer rows that were left out. All other rows are sampled alike, which keeps the shape and the
tails of the data.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from beltrami.neighbors.blocks import here, in_blocks
from beltrami.neighbors.input.sources import gathered
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.seeds import sample

# One centre for this many rows of the sample, so that a group that needs help seldom has two.
_ROWS_A_CENTRE = 50
# But enough that the common groups have some.
_FEWEST_CENTRES = 32
# And so few that measuring them costs a tenth of placing a row.
_MOST_CENTRES = 1024
# The share of the rows that are searched: so few that the fringes fall apart from their groups.
_FRINGE = 0.05
# But no more rows than the sample has, or than this, which an exact search does in seconds.
_QUICK = 100_000
# The neighbours of each in that search. A group has more rows than this.
_NEIGHBORS = 10
# An island has no row among this share of them that are the least far.
_SHORE = 0.1
# The rows to draw from a rare group: several neighbourhoods, so that they are found as a group.
_ENOUGH = 64
# The most of the sample that goes to such rows.
_RARE_SHARE = 0.1


def sample_with_rare_groups(X: Data, size: int, metric: MetricLike, seed: int) -> Array:
    """The numbers of ``size`` rows, in order."""
    n = X.shape[0]
    n_centres = int(np.clip(size // _ROWS_A_CENTRE, _FEWEST_CENTRES, _MOST_CENTRES))
    remoteness = _remoteness(X, n_centres, metric, seed)
    n_far = int(np.clip(_FRINGE * n, 2, max(size, _QUICK)))
    rows, group_sizes = _rare_rows(X, remoteness, n_far, metric, seed)
    extra = np.maximum(np.minimum(_ENOUGH / group_sizes, 1) - size / n, 0)
    extra *= min(1, _RARE_SHARE * size / max(extra.sum(), 1))
    # Priority sampling (Duffield, Lund and Thorup, 2007) draws exactly as many rows as are wanted.
    keys = np.random.default_rng([seed, 1]).random(n, np.float32)
    keys[rows] /= 1 + extra * n / size
    return np.sort(np.argpartition(keys, size - 1)[:size])


def _rare_rows(
    X: Data, remoteness: Array, n_far: int, metric: MetricLike, seed: int
) -> tuple[Array, Array]:
    """The rows of the islands, and the size of the island that each is in."""
    far = np.sort(np.argpartition(remoteness, -n_far)[-n_far:])
    with here():
        cloud = Points.of(gathered(X, far), _NEIGHBORS, metric, seed)
    # The neighbours of a row with enough copies are all among those.
    edges = cloud.edges(_NEIGHBORS).multiply(cloud.counts[:, None] <= _NEIGHBORS) > 0
    pieces = connected_components(edges, connection="strong")[1][cloud.inverse]
    sizes = np.bincount(pieces)[pieces]
    ashore = pieces[remoteness[far] <= np.quantile(remoteness[far], _SHORE)]
    on_island = (sizes > _NEIGHBORS) & ~np.isin(pieces, ashore)
    return far[on_island], sizes[on_island]


def _remoteness(X: Data, n_centres: int, metric: MetricLike, seed: int) -> Array:
    """Each row's distance from its centre, over the mean of that centre's rows."""
    try:
        with here():
            centres = Points.of(gathered(X, sample(X.shape[0], n_centres, seed)), 1, metric, seed)
    except ValueError:  # It names a bad row by its place among the centres.
        in_blocks(_nothing, None, X, metric, "Checking rows")
        raise
    centre, distances = in_blocks(_centre_of, centres, X, metric, "Choosing a sample")
    means = np.bincount(centre, distances) / np.maximum(np.bincount(centre), 1)
    return np.asarray(distances / np.where(means > 0, means, 1).astype(np.float32)[centre])


def _centre_of(centres: Points, block: Data) -> tuple[Array, Array]:
    """A row's centre is the second nearest, as the nearest may by chance be in its rare group."""
    nearest, distances = centres.query(block, 2)
    return nearest[:, -1].astype(np.int16), (distances[:, -1] / centres.spacing).astype(np.float32)


def _nothing(_: None, block: Data) -> tuple[()]:
    return ()

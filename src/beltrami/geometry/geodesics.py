"""Distances along the manifold: shortest paths through the neighbour graph, or across a mesh."""

import numpy as np

from beltrami.geometry.marching import distances_on
from beltrami.geometry.mesh import Mesh
from beltrami.graph.repair.stage import repair
from beltrami.neighbors.lengths import FEW
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import as_cloud
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count
from beltrami.runtime.memory import require_memory
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import threads
from beltrami.solvers.dijkstra import shortest_paths


def geodesic_distances(
    X: Data,
    sources: Data = None,
    n_neighbors: int = 10,
    *,
    robust: bool = True,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Array:
    """Distances along the manifold: the length of the shortest chain of neighbours between rows.

    Args:
        X: Rows, or a ``Neighbors``; or a ``Mesh``, whose paths run straight across its faces.
        sources: The numbers of the rows to measure from; all rows by default.
        n_neighbors: Two rows are joined if either is among this many nearest of the other.
        robust: Pool near-copies, and drop edges that leave the manifold, as through a stray row.
            Distances that are squares (cosine, correlation, sqeuclidean) become lengths.
        metric: As in ``find_neighbors``.
        random_state: Seeds the neighbour search.
        n_jobs: The number of threads; all cores by default.

    Returns:
        A (len(sources), n) array. It is infinite between pieces that no chain joins.

    Examples:
        >>> geodesic_distances([[0, 0], [3, 0], [3, 4]], sources=[0], n_neighbors=1)
        array([[0., 3., 7.]])
    """
    k, seed = check_count("n_neighbors", n_neighbors), as_seed(random_state)
    with threads(n_jobs):
        if isinstance(X, Mesh):
            return distances_on(X, _check_sources(sources, len(X.vertices)))
        cloud = as_cloud(X, max(k, FEW), metric, seed)
        rows = _check_sources(sources, cloud.n_rows)
        sample = repair(cloud, seed, robust)
        point_of_row = sample.cloud.inverse
        return shortest_paths(sample.edges(k), point_of_row[rows])[:, point_of_row]


def _check_sources(sources: Data, n: int) -> Array:
    rows = np.arange(n) if sources is None else np.atleast_1d(sources)
    if rows.ndim != 1 or (rows.dtype.kind not in "iu" and len(rows)):
        raise ValueError(f"sources must be a list of row numbers, not {rows.dtype} {rows.shape}.")
    outside = rows[(rows < -n) | (rows >= n)]
    if len(outside):
        raise ValueError(f"sources names row {outside[0]}, but there are {n} rows.")
    what = f"A {len(rows):,} × {n:,} matrix of path lengths"
    require_memory(16 * len(rows) * n, what, "Name fewer rows in sources.")
    return rows.astype(np.int64)

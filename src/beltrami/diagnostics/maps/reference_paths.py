"""The distance along the data that maps are scored against.

It is the shortest path through mutual neighbours, held together by the minimum spanning tree of
all neighbours. An edge across a fold, or from a stray, is seldom listed by both its ends, and the
tree adds only edges that close no cycle. No method's graph is used, so tuning one moves no score.
"""

import numpy as np
import scipy.sparse as sp

from beltrami.geometry.signs import listed_pieces
from beltrami.graph.paths.edges import mutual
from beltrami.graph.repair.bridges import spanning_edges, with_edges
from beltrami.graph.repair.stage import repair
from beltrami.neighbors.lengths import FEW, nearest_lengths
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse
from beltrami.solvers.dijkstra import shortest_paths

# A random sample needs about log n neighbours to hold together, and more cut across folds. So paths
# use log₂ n − 2, within these bounds: 6 for 500 rows, and 10 from 4,096.
_NEIGHBORS = (6, FEW)


def reference_graph(cloud: Points) -> Sparse:
    """The lengths between mutual neighbours, and the shortest edges that join their groups."""
    k = int(np.clip(np.log2(cloud.n_points) - 2, *_NEIGHBORS))
    indices, lengths = nearest_lengths(cloud, k)
    is_mutual = mutual(indices, lengths) & np.isfinite(lengths)
    starts = np.append(0, np.cumsum(is_mutual.sum(axis=1))).astype(np.int32)
    graph = sp.csr_array((lengths[is_mutual], indices[is_mutual], starts), (len(indices),) * 2)
    group = listed_pieces(indices, is_mutual)
    a, place = np.nonzero((group[:, None] != group[indices]) & np.isfinite(lengths))
    b, length = indices[a, place], lengths[a, place]
    tree = spanning_edges(group[a], group[b], length, group.max() + 1)[0]
    return with_edges(graph, a[tree], b[tree], length[tree])


def reference_paths(cloud: Points, sources: Array, seed: int) -> Array:
    """Path lengths from the ``sources`` to every point. Near-copies count as one point."""
    pooled = repair(cloud, seed).cloud
    at = pooled.inverse[cloud.first]
    return shortest_paths(reference_graph(pooled), at[sources])[:, at]

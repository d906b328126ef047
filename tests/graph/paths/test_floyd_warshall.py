import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra

from beltrami.graph.paths.floyd_warshall import floyd_warshall


def test_paths_are_dijkstras_with_pieces_and_edges_of_length_zero():
    lengths = sp.random_array((300, 300), density=0.01, format="csr", rng=np.random.default_rng(0))
    lengths.data[::10] = 0
    expected = dijkstra(lengths)
    assert np.isinf(expected).any()
    np.testing.assert_allclose(floyd_warshall(lengths), expected)

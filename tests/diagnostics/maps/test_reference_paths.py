import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from beltrami.diagnostics.maps.reference_paths import reference_graph
from beltrami.neighbors.neighbors import as_cloud


def test_the_graph_is_the_mutual_neighbours_and_the_spanning_tree():
    cloud = as_cloud(np.random.default_rng(0).standard_t(3, size=(300, 3)), 10)
    distances = cdist(cloud.coordinates(), cloud.coordinates())
    listed = distances <= np.sort(distances, axis=1)[:, [6]]
    mutual = listed & listed.T
    # Mutual edges are all but free, so the tree takes others only between their groups.
    tree = minimum_spanning_tree(np.where(mutual, 1e-6, distances * listed)).toarray() > 0
    assert (tree & ~mutual).any()
    expected = distances * (mutual | tree | tree.T)
    np.testing.assert_allclose(reference_graph(cloud).toarray(), expected)

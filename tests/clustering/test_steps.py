"""The steps of the tree, against plain NumPy, SciPy and scikit-learn."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.mixture import GaussianMixture

from beltrami.clustering.communities import contracted, moved, staying
from beltrami.clustering.hierarchy import Hierarchy
from beltrami.clustering.mixture import Mixture
from beltrami.clustering.terrain import Terrain
from beltrami.neighbors.points import Points


def terrain_of_single_leaves(n=18):
    """Among so few points, no leaf is a crumb."""
    terrain = Terrain.of(Points.of(np.random.default_rng(0).random((n, 3)), 10, "euclidean", 0), 0)
    vars(terrain)["leaves"] = np.arange(n)
    return terrain


def test_contraction_and_staying_equal_their_definitions():
    graph, labels = terrain_of_single_leaves(60).graph, np.arange(60) // 20
    W, H = graph.adjacency.toarray(), np.eye(3)[labels]
    assert_allclose(contracted(graph, labels).adjacency.toarray(), H.T @ W @ H)
    inside = W * (H @ H.T) / W.sum(axis=1, keepdims=True)
    assert_allclose(staying(graph, labels), np.linalg.matrix_power(inside, 4).sum(axis=1), 1e-5)


def test_local_moves_raise_the_modularity():
    graph = terrain_of_single_leaves(200).graph
    W, degrees = graph.adjacency.toarray(), graph.degrees
    gains = (W - np.outer(degrees, degrees) / degrees.sum()) / degrees.sum()
    labels = moved(graph, np.arange(200), 1.0)
    assert gains[labels[:, None] == labels].sum() > 0.5 > gains.trace()


def test_a_compact_hierarchy_is_wards():
    terrain = terrain_of_single_leaves()
    ours = Hierarchy.around(terrain, np.zeros(18, int), compact=True)
    for count in range(2, 18):
        peer = fcluster(linkage(terrain.coordinates, "ward"), count, "maxclust")
        assert ari(peer, ours.cut(count)) == 1


def test_the_pair_with_most_weight_for_its_volumes_is_joined_first():
    terrain, labels = terrain_of_single_leaves(), np.arange(18)
    ours, W = Hierarchy.around(terrain, np.zeros(18, int)), terrain.graph.adjacency.toarray()
    for count in range(17, 1, -1):
        H = np.eye(18)[labels]
        volumes = np.maximum(H.T @ W.sum(axis=1), 1e-9)
        a, b = divmod(np.triu(H.T @ W @ H / np.outer(volumes, volumes), 1).argmax(), 18)
        labels = np.where(labels == a, b, labels)
        assert ari(labels, ours.cut(count)) == 1


def test_a_mixture_has_scikit_learns_density_and_the_true_count():
    X, y = make_blobs(
        3000, centers=[[0, 0], [4, 0], [0, 5]], cluster_std=[1, 0.5, 1], random_state=0
    )
    densities = Mixture.fit(X, np.ones(3000), y).assign(X)[1] - np.log(2 * np.pi)
    assert_allclose(
        densities, GaussianMixture(3, random_state=0).fit(X).score_samples(X), atol=0.15
    )
    smaller = Mixture.ample(X, np.ones(3000), 0).reductions(X, np.ones(3000))
    assert len(max(smaller, key=lambda mixture: mixture.information)) == 3

import numpy as np
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score as ari

from beltrami.clustering.kmeans import nearest
from beltrami.clustering.refinement import refined
from tests.clustering.terrains import terrain_of


def test_a_boundary_between_gaussians_moves_to_the_middle():
    terrain, rows = terrain_of(X := make_blobs(1000, centers=[[0, 0], [5, 0]], random_state=0)[0])
    labels = refined(terrain, (X[rows, 0] > 1.3).astype(np.int64))
    assert np.mean(labels == (X[rows, 0] > 2.5)) > 0.99


def test_curved_clusters_are_left_alone():
    X, y = make_moons(600, noise=0.07, random_state=0)
    terrain, rows = terrain_of(X)
    assert ari(y[rows], refined(terrain, y[rows])) == 1


def test_no_cluster_is_emptied_at_the_boundaries():
    terrain, _ = terrain_of(np.indices((7, 7, 6)).reshape(3, -1).T.astype(float))
    for seed in range(20):
        centres = np.random.default_rng(seed).permutation(terrain.coordinates)[:60]
        labels = nearest(terrain.coordinates, centres)[0]
        assert len(set(refined(terrain, labels, only_at_boundaries=True))) == 60

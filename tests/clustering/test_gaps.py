import numpy as np
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari

from beltrami.clustering.communities import communities, smoothed, staying
from beltrami.clustering.gaps import boundaries, separate_clusters, without_crumbs
from tests.clustering.terrains import terrain_of


def test_barrier_and_contact_equal_their_definitions():
    terrain, _ = terrain_of(np.random.default_rng(0).random((90, 5)))
    graph, labels = terrain.graph, np.random.default_rng(0).integers(3, size=90)
    W, stays = graph.adjacency.toarray(), staying(graph, labels)
    found = boundaries(graph, labels)
    assert list(zip(found.a, found.b, strict=True)) == [(0, 1), (0, 2), (1, 2)]
    for a, b, barrier, contact in zip(*found, strict=True):
        edges = W * np.outer(labels == a, labels == b)
        crossing = 1 - np.average(np.add.outer(stays, stays) / 2, weights=edges)
        expected = W[labels == a].sum() * W[labels == b].sum() / W.sum()
        assert_allclose([barrier, contact], [-np.log(crossing), edges.sum() / expected], 1e-5)


def test_smoothing_takes_the_likeliest_group_at_each_step():
    rng = np.random.default_rng(0)
    graph, start = terrain_of(rng.random((90, 5)))[0].graph, rng.integers(3, size=90)
    steps, labels, chances = graph.adjacency.toarray() / graph.degrees[:, None], start, np.ones(90)
    for _ in range(4):
        pulls = steps @ (np.eye(3)[labels] * chances[:, None])
        labels, chances = pulls.argmax(axis=1), pulls.max(axis=1)
    assert ari(labels, smoothed(graph, start)) == 1


def test_groups_in_many_dimensions_are_communities_and_are_sure():
    X, y = make_blobs(1200, centers=5 * np.eye(20)[:12], random_state=0)
    terrain, rows = terrain_of(X)
    labels, are_sure = separate_clusters(terrain)
    assert are_sure
    assert ari(y[rows], labels) > 0.95
    assert ari(y[rows], communities(terrain.graph, terrain.leaves)) > 0.95


def test_the_communities_of_two_lumps_are_joined_into_two():
    X, y = make_blobs(3000, centers=5 * np.eye(10)[:2], random_state=0)
    terrain, rows = terrain_of(X)
    assert communities(terrain.graph, terrain.leaves).max() > 3
    assert ari(y[rows], separate_clusters(terrain)[0]) > 0.99


def test_a_crumb_joins_the_nearest_cluster():
    X, y = make_blobs([500, 500, 6], centers=[[0, 0], [40, 0], [55, 0]], random_state=0)
    terrain, rows = terrain_of(X)
    assert ari(y[rows] > 0, without_crumbs(terrain, y[rows])) == 1

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

from beltrami.geometry.geodesics import geodesic_distances
from beltrami.graph.adjacency import label_components
from beltrami.graph.landmarks import farthest_points
from beltrami.graph.paths.edges import edge_lengths
from beltrami.graph.repair.bridges import bridges, with_edges
from beltrami.neighbors.neighbors import as_cloud, find_neighbors
from beltrami.neighbors.spaces.listed import both_ways
from beltrami.solvers.dijkstra import shortest_paths
from tests.data import swiss_roll


def bridged(cloud, lengths):
    return with_edges(lengths, *bridges(cloud, lengths))


def test_edges_are_the_neighbour_lists_both_ways():
    cloud = as_cloud(swiss_roll(300)[0], 9)
    ours, plain = edge_lengths(cloud, 6), both_ways(cloud.edges(6))
    assert ours.nnz == plain.nnz
    np.testing.assert_array_equal(ours.toarray(), plain.toarray())


@pytest.mark.parametrize("seed", range(4))
def test_paths_match_scipy_with_ties_zeros_and_pieces(seed):
    rng = np.random.default_rng(seed)
    ends = rng.integers(200, size=(2, 150 * (seed + 1)))
    lengths = both_ways(sp.coo_array((rng.integers(4, size=ends.shape[1]) / 1, ends), (200, 200)))
    np.testing.assert_array_equal(shortest_paths(lengths, np.arange(200)), dijkstra(lengths))


def test_geodesics_are_in_the_callers_order_with_copies():
    X = swiss_roll(400)[0]
    expected = dijkstra(kneighbors_graph(X, 10, mode="distance"), directed=False)
    rows = np.r_[np.arange(400), 7, 7]
    for data in X[rows], find_neighbors(X[rows], 5):
        found = geodesic_distances(data, sources=[0, 7, -1], robust=False)
        np.testing.assert_allclose(found, expected[[0, 7, 7]][:, rows])


def test_geodesics_follow_the_roll_past_stray_rows():
    X, flat = swiss_roll(2000)
    strays = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (40, 3))
    found = geodesic_distances(np.vstack([X, strays]), sources=range(5))[:, :2000]
    assert np.quantile(np.abs(found / (cdist(flat[:5], flat) + 1e-9) - 1), 0.95) < 0.15


def test_geodesics_are_infinite_between_pieces():
    found = geodesic_distances([[0], [1], [10], [12]], n_neighbors=1)
    assert found[[0, 2]].tolist() == [[0, 1, np.inf, np.inf], [np.inf, np.inf, 0, 2]]


@pytest.mark.parametrize(("sources", "message"), [([3], "row 3"), ([0.5], "row numbers")])
def test_bad_sources_are_named(sources, message):
    with pytest.raises(ValueError, match=message):
        geodesic_distances([[0], [1], [3]], sources)


def test_each_landmark_is_the_farthest_from_those_before():
    lengths = edge_lengths(as_cloud(swiss_roll(500)[0], 8), 8)
    landmarks, paths = farthest_points(lengths, 20, 0)
    np.testing.assert_allclose(paths, dijkstra(lengths, indices=landmarks))
    assert landmarks[1:].tolist() == np.minimum.accumulate(paths).argmax(axis=1)[:-1].tolist()


@pytest.mark.parametrize(
    ("n_blobs", "size", "slack"), [(9, 20, 1e-9), (3, 900, 0.01), (700, 3, 0.01)]
)
def test_bridges_are_a_shortest_spanning_tree_of_the_pieces(n_blobs, size, slack):
    rng = np.random.default_rng(0)
    X = np.repeat(rng.uniform(0, 30 * n_blobs, (n_blobs, 2)), size, axis=0)
    cloud = as_cloud(X + rng.uniform(size=X.shape), 10)
    lengths = edge_lengths(cloud, min(10, size - 1))
    piece, joined = label_components(lengths), bridged(cloud, lengths)
    count = piece.max() + 1
    assert count == n_blobs
    assert not label_components(joined).any()
    assert joined.nnz == lengths.nnz + 2 * (count - 1)
    points = cloud.coordinates()[np.argsort(piece)]
    gaps = cdist(points, points).reshape(count, size, count, size).min(axis=(1, 3))
    added = (joined.sum() - lengths.sum()) / 2
    assert added == pytest.approx(minimum_spanning_tree(gaps).sum(), rel=slack)


def test_pieces_with_no_listed_distance_are_still_joined():
    listed = kneighbors_graph([[0], [1], [3], [20], [21], [23]], 2, mode="distance")
    cloud = as_cloud(listed, 2, "precomputed")
    paths = shortest_paths(bridged(cloud, edge_lengths(cloud, 2)), np.arange(6))
    assert paths[0].tolist() == [0, 1, 3, 30, 31, 33]

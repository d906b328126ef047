import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra

from beltrami.solvers.dijkstra import lower_paths, nearest_by_path, shortest_paths


def random_lengths(n=120, seed=0):
    """Whole lengths, so that many paths tie, on a graph that falls into pieces."""
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.integers(1, 4, (n, n)) * (rng.random((n, n)) < 2.5 / n), 1)
    return sp.csr_array((upper + upper.T).astype(float))


def test_paths_are_scipys_and_can_be_lowered_from_more_sources():
    lengths = random_lengths()
    expected = dijkstra(lengths)
    paths = shortest_paths(lengths, np.arange(120))
    np.testing.assert_array_equal(paths, expected)
    lower_paths(lengths, np.arange(120)[::-1], paths)
    np.testing.assert_array_equal(paths, np.minimum(expected, expected[::-1]))


@pytest.mark.parametrize("m", [3, 45])
def test_few_sources_and_many_follow_one_way_edges_to_the_last_bit(m):
    lengths = sp.random_array((200, 200), density=0.015, format="csr", rng=0)
    lengths.data[::7] = 0
    sources = np.random.default_rng(0).integers(40, size=m)
    np.testing.assert_array_equal(shortest_paths(lengths, sources), dijkstra(lengths)[sources])


@pytest.mark.parametrize("k", [1, 7, 59])
def test_the_nearest_by_path_are_the_first_of_all_paths_in_order(k):
    lengths, among = random_lengths(), np.arange(0, 120, 2)
    paths = dijkstra(lengths)[np.ix_(among, among)]
    np.fill_diagonal(paths, np.inf)
    targets, found = nearest_by_path(sp.csr_array((120, 120)), lengths, among, k)
    np.testing.assert_array_equal(found, np.sort(paths)[:, :k])
    reached = np.isfinite(found)
    assert 0 < reached.mean() < 1
    np.testing.assert_array_equal(targets[reached], paths.argsort(kind="stable")[:, :k][reached])


def test_given_edges_come_first_even_where_a_path_is_shorter():
    given = sp.csr_array(np.array([[0, 1.0, 0, 5], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]]))
    targets, found = nearest_by_path(given, given + given.T, np.arange(4), 3)
    assert targets[0].tolist() == [1, 3, 2]
    np.testing.assert_allclose(found[0], [1, 5, 5])

import numpy as np
from scipy import sparse

from beltrami.graph.supervision import class_gaps, supervised, value_gaps

PATH = sparse.csr_array(np.float32(np.eye(4, k=1) + np.eye(4, k=-1)))


def test_unlike_and_unknown_labels_weaken_an_edge_as_in_umap_learn():
    rng = np.random.default_rng(0)
    weights = np.triu(rng.random((30, 30)) * (rng.random((30, 30)) < 0.4), 1)
    weights, codes = weights + weights.T, rng.integers(-1, 3, 30)
    unknown = np.minimum.outer(codes, codes) < 0
    expected = weights * np.exp(-np.where(unknown, 1, 5 * (codes != codes[:, None])))
    expected /= expected.max(axis=1, keepdims=True)
    expected = expected + expected.T - expected * expected.T
    graph = sparse.csr_array(weights)
    result = supervised(graph, class_gaps(graph, codes), 0.5)
    np.testing.assert_allclose(result.toarray(), expected)


def test_the_full_target_weight_cuts_edges_between_classes():
    result = supervised(PATH, class_gaps(PATH, np.array([0, 0, 1, 2])), 1.0)
    assert result.nnz == 2
    assert result[0, 1] == result[1, 0] == 1


def test_numbers_are_compared_in_standard_deviations():
    values = np.array([0, 0.1, 9, np.nan])
    gaps = value_gaps(PATH, values[:, None])
    np.testing.assert_allclose(gaps[::2], [0.1 / np.nanstd(values), 1, np.nan])

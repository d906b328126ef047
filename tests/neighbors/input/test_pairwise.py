"""Distances in their usual forms, and matrices that hold the opposite of what they are given as."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist

import beltrami as bt
from beltrami.neighbors.input.pairwise import check_not_distances, check_not_similarities

X = np.random.default_rng(0).normal(size=(80, 5))
D = cdist(X, X)
OFF = 1 - np.eye(80)
ABOVE = np.triu(OFF) > 0
NEAREST = OFF * (D.argsort().argsort() <= 15)

FORMS = {
    "condensed": pdist(X),
    "condensed list": pdist(X).tolist(),
    "upper": np.triu(D),
    "lower": np.tril(D),
    "sparse upper": sp.csr_array(np.triu(D)),
    "lower with gaps above": np.where(ABOVE, np.nan, D),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_half_of_the_distances_stand_for_all(form):
    found = bt.find_neighbors(form, 5, metric="precomputed")
    assert_allclose(found.distances, np.sort(D)[:, 1:6])
    for method in bt.ClassicalMDS, bt.MDS:
        model = method(metric="precomputed").fit(form)
        assert_allclose(model.embedding_, method(metric="precomputed").fit_transform(D), atol=1e-6)
        assert model.transform(D[:3]).shape == (3, 2)


def test_a_flat_list_of_another_length_is_refused():
    with pytest.raises(ValueError, match="No n gives 7"):
        bt.find_neighbors(np.ones(7), metric="precomputed")


def test_rounding_may_make_a_distance_negative():
    unit = (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32)
    cosine = 1 - unit @ unit.T
    assert cosine.min() < 0
    found = bt.find_neighbors(cosine, 5, metric="precomputed")
    assert_array_equal(found.indices, bt.find_neighbors(X, 5, metric="cosine").indices)
    assert_array_equal(found.query(cosine, 1)[0].ravel(), range(80))
    assert cosine.min() < 0
    with pytest.raises(ValueError, match="cannot be negative"):
        bt.find_neighbors(cosine - 0.01, metric="precomputed")


SIMILARITIES = {
    "heat": np.exp(-(D**2) / 4),
    "heat without its diagonal": np.exp(-(D**2) / 4) * OFF,
    "correlation": np.corrcoef(X),
    "dot products": X @ X.T,
    "adjacency": (D < 2.5) * OFF,
    "sparse heat": sp.csr_array(np.exp(-(D**2)) * (D < 2)),
    "nearest by heat": sp.csr_array(np.exp(-(D**2)) * NEAREST),
}


@pytest.mark.parametrize("matrix", SIMILARITIES.values(), ids=SIMILARITIES)
def test_similarities_are_no_distances(matrix):
    check_not_distances(matrix, "weights")
    with pytest.raises(ValueError, match="looks like similarities"):
        bt.find_neighbors(matrix, metric="precomputed")


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "cityblock"])
@pytest.mark.parametrize(
    "model",
    [bt.SpectralClustering(2, affinity="precomputed"), bt.KernelPCA(2, kernel="precomputed")],
    ids=["weights", "kernel"],
)
def test_distances_are_no_weights(model, metric):
    with pytest.raises(ValueError, match="looks like distances"):
        model.fit(cdist(X, X, metric))


@pytest.mark.parametrize("kept", [NEAREST, ABOVE], ids=["nearest", "triangle"])
def test_some_of_the_distances_are_no_weights(kept):
    with pytest.raises(ValueError, match="looks like distances"):
        bt.SpectralEmbedding(affinity="precomputed").fit(sp.csr_array(D * kept))


def test_a_network_with_hubs_is_taken_for_what_it_is_given_as():
    rng = np.random.default_rng(0)
    sizes = np.outer(*[rng.pareto(1.5, 600) + 1] * 2)
    links = np.triu(rng.random(sizes.shape) < sizes / 200, 1)
    for values in sizes / sizes.max(), 1 / sizes:
        check_not_distances(sp.csr_array((links + links.T) * values), "weights")
        check_not_similarities(sp.csr_array((links + links.T) * values))


@pytest.mark.parametrize("seed", range(20))
def test_unusual_matrices_are_taken_for_what_they_are_given_as(seed):
    rng = np.random.default_rng(seed)
    shell = np.vstack([np.zeros((3, 300)), rng.normal(size=(77, 300))])
    noise = rng.random((80, 80)) * OFF
    for distances in cdist(shell, shell), noise + noise.T, D**4, D + 1e-3 * np.eye(80):
        check_not_similarities(distances)
    size, side = rng.lognormal(size=80), np.arange(80) % 2
    for weights in np.outer(size, size) * OFF, noise + noise.T, 1.0 * (side[:, None] != side):
        check_not_distances(weights, "weights")

import numpy as np
import pytest

from beltrami.neighbors.input.intake import take_in
from beltrami.neighbors.search.packed_rows import Packing
from beltrami.neighbors.search.postings import Postings
from tests.neighbors import brute

X = brute.word_counts(400)
X.data *= np.random.default_rng(0).uniform(0.5, 1, X.nnz)
SOME = np.arange(20, dtype=np.int32)


def postings_of(metric):
    return Postings.of(Packing.of(take_in(X, metric)[0]))


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "manhattan", "jaccard"])
def test_with_every_posting_read_the_seeds_are_the_nearest(metric):
    postings, apart = postings_of(metric), brute.distances(X[:20].toarray(), X.toarray(), metric)
    seeds, spent = postings.seeds((postings.points, SOME), X.nnz, 10)
    assert not spent.any()
    found = np.sort(np.take_along_axis(apart, seeds, 1))
    np.testing.assert_allclose(found, np.sort(apart)[:, :10], rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize("metric", ["cosine", "correlation", "manhattan", "jaccard"])
def test_packed_rows_are_scored_in_the_order_of_their_distances(metric):
    postings, apart = postings_of(metric), brute.to_others(X.toarray()[:60], metric)[:20]
    seeds, unlinked = np.tile(np.arange(60, dtype=np.int32), (20, 1)), np.zeros((400, 0), np.int32)
    queries, graph = (postings.points, SOME), (postings.points, unlinked)
    found = postings.packing.walk(queries, SOME, seeds, graph, 30, 30)
    np.testing.assert_allclose(np.take_along_axis(apart, found, 1), np.sort(apart)[:, :30], 1e-4)

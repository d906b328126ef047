import numpy as np
import pytest

from beltrami.neighbors.search.inverted_lists import InvertedLists, coded
from beltrami.neighbors.search.quantizer import CoarseQuantizer
from tests.neighbors import brute


@pytest.fixture(
    scope="module", params=[21, 70], ids=["odd width", "wider than the quantiser's axes"]
)
def made(request):
    sketches = brute.clustered(2500, request.param)
    quantizer = CoarseQuantizer.of(sketches, len(sketches), 0)
    lists, order = InvertedLists.of(
        quantizer, [coded(p, quantizer) for p in np.split(sketches, [999])]
    )
    return sketches[order], lists


def test_probes_are_the_lists_within_reach(made):
    sketches, lists = made
    axes, quantizer = min(sketches.shape[1] - 1, 48), lists.quantizer
    squares = brute.distances(sketches[:101, :axes], quantizer.centroids[:, :axes]) ** 2
    nearest, own = squares.min(axis=1, keepdims=True), squares.argmin(axis=1)
    true = (squares - nearest) / (nearest + quantizer.spreads[own, None])
    true[np.arange(101), own] = -1
    queries, probed, remoteness = quantizer.probe(sketches[:101], 0.7)
    assert len(probed) == np.count_nonzero(true <= 0.7)
    np.testing.assert_allclose(remoteness, true[queries, probed], atol=1e-5)
    np.testing.assert_array_equal(lists.list_of(np.arange(101)), own)


def test_coding_errs_by_half_a_step_at_most(made):
    sketches, lists = made
    residuals = sketches - lists.quantizer.centroids[lists.list_of(np.arange(2500))]
    steps = np.abs(residuals).max(axis=1, keepdims=True) / 127
    assert (np.abs(lists.sketches(np.arange(2500)) - sketches) <= steps / 2 + 1e-5).all()


@pytest.mark.parametrize("size", [1, 18, 300, 2500])
def test_shortlists_hold_the_lowest_scores(made, size):
    sketches, lists = made
    apart = brute.distances(sketches[::25], sketches)
    found = np.take_along_axis(apart, lists.shortlists(sketches[::25], np.inf, size), axis=1)
    # Two codes' errors, of a 254th of a residual's largest entry each, may swap two places.
    np.testing.assert_allclose(found, np.sort(apart)[:, :size], rtol=0.01, atol=0.1)


def test_equal_scores_still_give_full_lists_of_different_points():
    sketches = np.repeat(np.eye(3, 9, dtype=np.float32), 400, axis=0)
    quantizer = CoarseQuantizer.of(sketches, len(sketches), 0)
    lists, order = InvertedLists.of(quantizer, [coded(sketches, quantizer)])
    found = lists.shortlists(sketches[:1], 0.1, 30)
    assert len(set(order[found[0]]) & set(range(400))) == 30

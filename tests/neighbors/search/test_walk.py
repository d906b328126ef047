import numpy as np

from beltrami.neighbors.search.codes import from_zero
from beltrami.neighbors.search.sketch_graph import SketchGraph
from beltrami.neighbors.search.walk import NEAREST, both_ways, first_different
from tests.neighbors import brute

X = np.random.default_rng(0).normal(size=(600, 5)).astype(np.float32)
APART = brute.distances(X, X)
TRUE = np.argsort(APART, axis=1).astype(np.int32)


def test_repeats_are_dropped_and_a_short_row_is_filled():
    found = np.stack([np.repeat(np.arange(30), 2), np.tile([7, 3, 7], 20)]).astype(np.int32)
    expected = [list(range(NEAREST)), [7] + [3] * (NEAREST - 1)]
    assert first_different(found, 30).tolist() == expected


def test_links_lead_back_while_there_is_room():
    links = both_ways(TRUE[:, :NEAREST])
    np.testing.assert_array_equal(links[:, :NEAREST], TRUE[:, :NEAREST])
    for point, row in enumerate(links):
        listing = set(np.flatnonzero((TRUE[:, :NEAREST] == point).any(axis=1)))
        wanted, back = listing - set(row[:NEAREST]), [p for p in row[NEAREST:] if p != point]
        assert set(back) <= wanted
        assert len(set(back)) == len(back) == min(len(wanted), len(row) - NEAREST)


def test_a_walk_from_any_seed_ends_at_the_nearest():
    graph = SketchGraph.of(1.0, both_ways(TRUE[:, :NEAREST]), X.__getitem__, 5)
    found = graph.walk(from_zero(X), np.zeros((600, 1), np.int32), 10, 30)
    np.testing.assert_allclose(
        np.take_along_axis(APART, found, 1), np.sort(APART)[:, :10], atol=0.05
    )


def test_a_beam_that_its_links_cannot_fill_is_marked():
    links = np.arange(600, dtype=np.int32)[:, None] ^ 1
    found = SketchGraph.of(1.0, links, X.__getitem__, 5).walk(from_zero(X[:2]), links[:2], 3, 3)
    assert found.tolist() == [[0, 1, -1], [1, 0, -1]]

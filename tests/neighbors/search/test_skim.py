import numpy as np

from beltrami.neighbors.search.codes import from_zero
from beltrami.neighbors.search.inverted_lists import InvertedLists
from beltrami.neighbors.search.quantizer import CoarseQuantizer
from beltrami.neighbors.search.skim import skim
from beltrami.runtime.simd.masks import DEPTH
from beltrami.runtime.simd.panels import LANES
from tests.neighbors import brute


def test_each_lane_gives_its_nearest_in_the_probed_lists():
    rng = np.random.default_rng(0)
    # Whole numbers with a peak of 127 are coded without loss.
    X = np.column_stack([rng.integers(-127, 128, (1000, 20)), np.full(1000, 127)]).astype("f4")
    labels, zeros = np.repeat([0, 1, 3], [700, 290, 10]), np.zeros((4, 21), np.float32)
    codes, scales = from_zero(X)
    parts = [(labels, codes.view(np.int32), scales)]
    lists = InvertedLists.of(CoarseQuantizer(zeros, zeros[:, 0], 1), parts)[0]
    probes = rng.random((30, 4)) < 0.6
    found = skim(codes[:30], scales[:30], *np.nonzero(probes), lists.arrays, 40)

    lanes = (np.arange(1000) - lists.starts[labels]) % LANES
    for apart, probed, points in zip(brute.distances(X[:30], X), probes, found, strict=True):
        kept = [np.sort(apart[probed[labels] & (lanes == at)])[:DEPTH] for at in range(LANES)]
        np.testing.assert_allclose(apart[points[points >= 0]], np.sort(np.concatenate(kept))[:40])

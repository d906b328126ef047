import numpy as np
import pytest
from scipy.spatial.distance import pdist

import beltrami as bt
from beltrami.base.pieces import arrange


@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.parametrize("count", [2, 30, 1100])
def test_pieces_keep_their_shapes_and_none_overlap(dimensions, count):
    rng = np.random.default_rng(0)
    piece = np.repeat(np.arange(count), np.sort(rng.integers(3, 9, count))[::-1])
    cloud = bt.find_neighbors(rng.normal(size=(len(piece), 5)), 2).cloud
    before = rng.normal(size=(len(piece), dimensions))
    after = arrange(cloud, piece, before)
    parts = [after[piece == i] for i in range(count)]
    for i in 0, count - 1:
        assert np.ptp(pdist(parts[i]) / pdist(before[piece == i])) < 1e-6
    centres = np.array([(part.min(axis=0) + part.max(axis=0)) / 2 for part in parts])
    radii = np.array(
        [np.linalg.norm(p - c, axis=1).max() for p, c in zip(parts, centres, strict=True)]
    )
    assert (pdist(centres) > (radii + radii[:, None])[np.triu_indices(count, 1)]).all()

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import dijkstra
from sklearn.metrics import adjusted_rand_score as ari

from beltrami.clustering.valleys import Valleys
from beltrami.solvers.dijkstra import InwardSearch
from tests.clustering.terrains import terrain_of


def boxes(*parts):
    """Even rectangles, each given as (rows, one corner, the opposite one), and each row's."""
    rng = np.random.default_rng(0)
    X = np.vstack([rng.uniform(low, high, (n, 2)) for n, low, high in parts])
    return X, np.repeat(np.arange(len(parts)), [n for n, _, _ in parts])


SHAPES = {
    "a gap": boxes((400, [0, 0], [1, 1]), (400, [1.2, 0], [2.2, 1])),
    "a neck": boxes((400, [0, 0], [1, 1]), (400, [1.5, 0], [2.5, 1]), (20, [1, 0.45], [1.5, 0.55])),
    "noise": boxes((600, [0, 0], [1, 1]), (600, [1.4, 0], [2.4, 1]), (200, [-1, -1], [3, 2])),
    "unequal": boxes((600, [0, 0], [1, 1]), (80, [1.6, 0], [3, 2])),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_two_clusters_are_parted_by(shape):
    X, y = SHAPES[shape]
    terrain, rows = terrain_of(X)
    valleys, inside = Valleys.of(terrain), y[rows] < 2
    assert valleys.count == 2
    assert ari(y[rows][inside], valleys.cut(2)[inside]) > 0.98


def test_a_step_in_density_is_no_valley():
    X, _ = boxes((600, [0, 0], [1, 1]), (150, [1, 0], [2, 1]))
    assert Valleys.of(terrain_of(X)[0]).count == 1


@pytest.mark.parametrize(
    ("evidence", "count"),
    [
        ([1, 3, 9], 1),  # None is above the bar.
        ([1, 12, 150, 200], 3),  # A doubtful boundary among far stronger ones.
        ([1, 7, 12, 15], 4),  # One just under the bar, among its like.
        ([1, 25, 2000], 3),  # No boundary that is beyond doubt is dropped.
    ],
)
def test_the_count_is_at_the_widest_step_near_the_bar(evidence, count):
    assert Valleys(None, None, None, np.array(evidence, float), bar=10).count == count


def test_depths_are_shortest_paths_that_stay_in_the_region():
    terrain, _ = terrain_of(np.random.default_rng(0).random((200, 2)))
    lengths, region = terrain.connected_lengths, (terrain.coordinates[:, 0] > 0).astype(np.int64)
    inside, starts = np.flatnonzero(region), np.array([0.5, 0.1])
    paths = (dijkstra(lengths[inside][:, inside], indices=[0, 9]) + starts[:, None]).min(axis=0)
    search = InwardSearch(lengths)
    for most in 30, 60:
        nodes, depths = search.nearest(region, inside[[0, 9]], starts, most)
        assert nodes.tolist() == inside[np.argsort(paths)[:most]].tolist()
        assert_allclose(depths, np.sort(paths)[:most], 1e-6)


def test_unevenness_is_one_among_random_rows_and_far_less_on_a_grid():
    rng, grid = np.random.default_rng(0), np.mgrid[:40, :40].reshape(2, -1).T
    assert [terrain_of(rng.random((1600, d)))[0].unevenness > 0.9 for d in (1, 2, 3)] == [True] * 3
    assert terrain_of(grid + rng.uniform(-0.1, 0.1, grid.shape))[0].unevenness < 0.5


@pytest.mark.parametrize("shear", [0, 0.5])
def test_the_rows_of_a_grid_have_no_valleys_between_them(shear):
    x, y = np.random.default_rng(0).permutation(np.mgrid[:30, :20].reshape(2, -1).T).T
    X = np.column_stack([x + shear * (y % 2), y * np.sqrt(1 - shear**2)])
    assert Valleys.of(terrain_of(X)[0]).count == 1

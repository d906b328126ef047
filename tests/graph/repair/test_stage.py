import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import shortest_path

import beltrami as bt
from beltrami.graph.repair.stage import repair
from beltrami.neighbors.neighbors import as_cloud
from benchmarks.races.repairs import RIGHT, recoveries
from benchmarks.shapes import SHAPES
from tests.data import swiss_roll
from tests.embedding.shapes import explained, with_strays


def drawn(name, seed):
    return SHAPES[name](1000, np.random.default_rng(seed))


@pytest.mark.parametrize(
    ("method", "name", "seed"),
    [
        ("isomap", "strip", 0),
        ("isomap", "roll_with_hole", 1),
        ("isomap", "gaussian_sheet", 2),
        ("eigenmaps", "noisy_ring", 3),
        ("diffusion", "noisy_ring", 1),
        ("diffusion", "noisy_ring", 5),
        ("lle", "strip", 0),
        ("lle", "roll_with_hole", 6),
        ("lle", "gaussian_sheet", 3),
        ("lle", "noisy_roll", 1),
        ("lle", "noisy_roll", 13),
        ("lle", "roll", 21),
        ("modified", "gaussian_sheet", 0),
        ("modified", "sheet_with_clump", 3),
        ("ltsa", "sheet_with_clump", 2),
        ("hessian", "s_curve", 0),
        ("ltsa", "helix", 0),
    ],
)
def test_repairs_leave_a_good_map_good(method, name, seed):
    repaired, plain = recoveries(method, [drawn(name, seed)])[:, 0]
    assert plain > 0.85
    assert repaired > plain - 0.05


@pytest.mark.parametrize("method", ["isomap", "modified", "ltsa"])
def test_repairs_mend_a_folded_or_shattered_map(method):
    shapes = [drawn("sparse_roll", 1), drawn("roll_with_near_copies", 1)]
    repaired, plain = recoveries(method, shapes)
    assert plain.max() < 0.5
    assert repaired.min() > RIGHT


@pytest.mark.parametrize("seed", [3, 15])
def test_a_patch_that_lost_neighbours_does_not_bend_the_map(seed):
    X, flat = swiss_roll(4000, seed=seed, hole=True)
    Y = bt.LocallyLinearEmbedding(n_neighbors=12, method="modified").fit_transform(X)
    assert explained(flat, Y) > 0.999


def test_patches_are_full_and_stay_on_their_own_turn_of_the_roll():
    X, flat = swiss_roll(1500)
    cloud = as_cloud(with_strays(X, 15, 0), 12)
    (indices, distances), points = repair(cloud, 0).patches(12)
    assert (indices[points] != cloud.nearest(12)[0][points]).any()
    assert np.isin(indices[points], points).all()
    rows, neighbors = cloud.first[points], cloud.first[indices[points]]
    assert all(len({row, *near}) == 13 for row, near in zip(rows, neighbors, strict=True))
    every = cloud.coordinates()
    apart = np.linalg.norm(every[points, None] - every[indices[points]], axis=2)
    np.testing.assert_allclose(distances[points], apart)
    on_roll = (rows[:, None] < 1500) & (neighbors < 1500)
    arc = np.pad(flat[:, 0], (0, 15))
    assert np.abs(arc[rows, None] - arc[neighbors])[on_roll].max() < 10


def test_only_edges_with_a_long_way_round_are_dropped():
    cloud = as_cloud(swiss_roll(500, seed=9)[0], 12)
    every, kept = (repair(cloud, 0, robust).edges(12) for robust in (False, True))
    dropped = sp.coo_array(every.toarray() - kept.toarray())
    assert dropped.nnz
    assert (kept != kept.T).nnz == 0
    assert shortest_path(kept, unweighted=True)[dropped.coords].min() > 4


@pytest.mark.parametrize(
    "model",
    [bt.Isomap(), bt.Isomap(n_neighbors=None, radius=4.0), bt.MDS(n_neighbors=12)],
    ids=str,
)
def test_squared_distances_are_added_as_lengths(model):
    X = swiss_roll(450)[0]
    expected = model.fit(X[:400]).embedding_
    squared = type(model)(**model.get_params()).set_params(metric="sqeuclidean")
    if getattr(model, "radius", None):
        squared.radius = model.radius**2
    np.testing.assert_allclose(squared.fit_transform(X[:400]), expected, atol=1e-3)
    misses = np.abs(squared.transform(X[400:]) - model.transform(X[400:])).max(axis=1)
    assert np.median(misses) < 1e-3


def test_a_path_under_squared_distances_is_as_long_as_its_steps():
    corner = [[0, 0], [3, 0], [3, 4]]
    paths = bt.geodesic_distances(corner, [0], n_neighbors=1, metric="sqeuclidean")
    np.testing.assert_allclose(paths, [[0, 3, 7]])

import numpy as np
import pytest
from sklearn.datasets import load_digits

import beltrami as bt
from beltrami.graph.repair.replicates import pooled_replicates
from beltrami.neighbors.neighbors import as_cloud
from tests.data import swiss_roll
from tests.embedding.shapes import explained

ROLL, FLAT = swiss_roll(800, seed=5)
SOURCE = np.repeat(np.arange(800), np.random.default_rng(0).integers(1, 7, 800))
MEASURED = ROLL[SOURCE] + np.random.default_rng(1).normal(0, 1e-3, (len(SOURCE), 3))


def test_repeated_measurements_become_one_point():
    cloud = pooled_replicates(as_cloud(MEASURED, 10), 0)[0]
    assert len(set(zip(SOURCE, cloud.inverse, strict=True))) == 800
    assert np.linalg.norm(MEASURED[cloud.first][cloud.inverse] - MEASURED, axis=1).max() < 0.05


@pytest.mark.parametrize(
    "X",
    [ROLL, np.random.default_rng(0).random((500, 1)), load_digits().data, MEASURED[:110]],
    ids=["surface", "line", "images", "few clusters"],
)
def test_other_data_is_left_alone(X):
    cloud = as_cloud(X, 10)
    assert pooled_replicates(cloud, 0) == (cloud, 0)


@pytest.mark.parametrize(
    "model",
    [bt.Isomap(), bt.MDS(n_neighbors=12), bt.LocallyLinearEmbedding(method="ltsa")],
    ids=str,
)
def test_the_roll_still_unrolls_and_fitted_rows_keep_their_place(model):
    Y = model.fit_transform(MEASURED)
    assert explained(FLAT[SOURCE], Y) > 0.98
    np.testing.assert_array_equal(model.transform(MEASURED), Y)


def test_the_diagnostics_see_the_roll():
    neighbors = bt.find_neighbors(MEASURED, 15)
    assert bt.topology(neighbors).betti == (1, 0, 0)
    assert bt.quality(neighbors, FLAT[SOURCE]).geodesic_correlation > 0.98
    lowest = (np.pi / np.ptp(FLAT[:, 0])) ** 2
    assert bt.laplace_beltrami(neighbors, 2).values[1] == pytest.approx(lowest, rel=0.15)

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics.pairwise import cosine_distances, haversine_distances
from sklearn.preprocessing import normalize

import beltrami as bt
from beltrami.clustering.kmeans import kmeans
from beltrami.clustering.spherical_kmeans import EARTH_RADIUS_KM
from tests.data import shared_file

CHINA = np.radians([[39.897, 116.331], [31.179, 121.545], [30.321, 120.184], [30.496, 117.038]])


def test_four_places_in_china():
    assert_array_equal(bt.SphericalKMeans(2, metric="haversine").fit_predict(CHINA), [1, 0, 0, 0])
    alone = bt.SphericalKMeans(4, metric="haversine").fit(CHINA)
    kilometres = EARTH_RADIUS_KM * alone.transform(CHINA)
    assert kilometres[1, alone.labels_[2]] == pytest.approx(161, abs=0.5)
    assert_allclose(
        alone.transform(CHINA), haversine_distances(CHINA, alone.cluster_centers_), atol=1e-9
    )


def test_islands_across_the_date_line_are_one_cluster():
    cities = pd.read_csv(shared_file("world_cities.csv.gz"), keep_default_na=False)
    cities = cities[cities.country.isin(["FJ", "TO", "WS", "TV", "WF", "IS", "MG"])]
    islands = ~cities.country.isin(["IS", "MG"]).to_numpy()
    model = bt.SphericalKMeans(3, metric="haversine")
    labels = model.fit_predict(np.radians(cities[["latitude", "longitude"]]))
    assert_array_equal(labels == labels[islands][0], islands)
    assert_allclose(
        np.degrees(model.cluster_centers_[labels[islands][0]]), [-15.8, -175.9], atol=0.1
    )


def test_directions_are_clustered_whatever_their_lengths():
    X, y = make_blobs(400, centers=8 * np.eye(20)[:5], random_state=0)
    X *= np.random.default_rng(0).lognormal(0, 3, (400, 1))
    model = bt.SphericalKMeans().fit(X)
    assert ari(y, model.labels_) == 1
    sums = np.eye(5)[model.labels_].T @ normalize(X)
    assert_allclose(model.cluster_centers_, normalize(sums), atol=1e-9)
    assert_allclose(model.transform(X), cosine_distances(X, sums), atol=1e-9)
    assert_allclose(model.distances_, model.transform(X).min(axis=1))
    assert model.inertia_ == pytest.approx(model.distances_.sum())


def test_wide_sparse_rows_agree_with_dense_ones():
    rng, topic = np.random.default_rng(0), np.arange(150) % 3
    X = 1.0 * (
        rng.random((150, 3000)) < np.where(np.arange(3000) // 100 == topic[:, None], 0.3, 0.002)
    )
    sparse, dense = (bt.SphericalKMeans(3).fit(rows) for rows in (sp.csr_array(X), X))
    assert ari(topic, sparse.labels_) == 1
    assert_allclose(sparse.cluster_centers_, dense.cluster_centers_, atol=1e-9)


def test_a_weight_counts_as_that_many_copies():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(60, 3)), rng.integers(0, 4, 60)
    weighted = bt.SphericalKMeans(4).fit(X, sample_weight=weights)
    repeated = bt.SphericalKMeans(4).fit(np.repeat(X, weights, axis=0))
    assert_allclose(weighted.transform(X), repeated.transform(X))
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


def test_opposite_directions_still_have_a_centre_on_the_sphere():
    model = bt.SphericalKMeans(1).fit([[1.0, 0], [-1, 0]])
    assert np.linalg.norm(model.cluster_centers_) == pytest.approx(1)


def test_kmeans_is_as_good_as_scikit_learns_and_keeps_a_rare_cluster():
    X, y = make_blobs(
        [6000, 6000, 6000, 15], centers=[[0, 0], [9, 0], [0, 9], [300, 0]], random_state=0
    )
    found = kmeans(X, np.ones(len(X)), 4, seed=0)
    assert ari(y, found.labels) > 0.999
    assert found.cost <= 1.001 * KMeans(4, n_init=2, random_state=0).fit(X).inertia_


@pytest.mark.parametrize(
    ("model", "X", "weights", "message"),
    [
        (bt.SphericalKMeans(2, metric="haversine"), np.degrees(CHINA), None, "radians"),
        (bt.SphericalKMeans(2), np.eye(3) * [1, 0, 1], None, "Row 1 is all zero"),
        (bt.SphericalKMeans(2), np.eye(3), [1, -1, 1], "Row 1 has the weight -1"),
        (bt.SphericalKMeans(3), np.eye(3), [1, 0, 1], "there are 2"),
        (bt.SphericalKMeans(metric="manhattan"), np.eye(3), None, "metric must be one of"),
    ],
)
def test_bad_input_is_named(model, X, weights, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, sample_weight=weights)

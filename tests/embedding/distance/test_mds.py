import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import manifold
from sklearn.datasets import load_digits

from beltrami import MDS, BeltramiWarning, Isomap
from tests.data import swiss_roll
from tests.embedding.shapes import error

PLANE = np.random.default_rng(0).uniform(size=(120, 2)) * [2, 1]
DISTANCES = cdist(PLANE, PLANE)
KNOWN = squareform(np.random.default_rng(1).uniform(size=120 * 119 // 2) < 0.5) | np.eye(
    120, dtype=bool
)


def stress(X, Y):
    return ((pdist(X) - pdist(Y)) ** 2).sum()


@pytest.mark.parametrize("metric_mds", [True, False])
def test_stress_is_as_low_as_scikit_learns(metric_mds):
    X = load_digits().data[:200]
    theirs = manifold.MDS(init="classical_mds", metric_mds=metric_mds).fit(X)
    assert MDS(metric_mds=metric_mds).fit(X).stress_ == pytest.approx(theirs.stress_, rel=0.02)


def test_the_reported_stress_counts_every_copy():
    X = load_digits().data[np.r_[0:100, [3] * 30]]
    model = MDS().fit(X)
    assert model.stress_ == pytest.approx(stress(X, model.embedding_))
    normalized = np.sqrt(model.stress_ / (pdist(model.embedding_) ** 2).sum())
    assert MDS(normalized_stress=True).fit(X).stress_ == pytest.approx(normalized)


@pytest.mark.parametrize("metric_mds", [True, False])
def test_a_weight_acts_like_that_many_copies(metric_mds):
    X, copies = load_digits().data[:80], np.arange(80) % 4
    weighted = MDS(metric_mds=metric_mds).fit(X, sample_weight=copies)
    repeated = MDS(metric_mds=metric_mds).fit(X.repeat(copies, axis=0))
    assert weighted.stress_ == pytest.approx(repeated.stress_)
    np.testing.assert_allclose(weighted.embedding_, repeated.transform(X), atol=1e-4)


def test_mass_decides_which_distance_gives_way():
    impossible = np.array([[0, 1, 5], [1, 0, 1], [5, 1, 0]])
    # 4 (x − 1)² + 4 (2x − 5)² is least at x = 11/5.
    for weights in None, np.ones((3, 3)):
        model = MDS(1, metric="precomputed")
        Y = model.fit_transform(impossible, weights=weights, sample_weight=[2, 1, 2])
        np.testing.assert_allclose(pdist(Y), [2.2, 4.4, 2.2], rtol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "known", "weights"),
    [
        ({}, True, None),
        ({"n_landmarks": 30}, True, None),
        ({}, KNOWN, None),
        ({}, True, KNOWN),
        ({"n_neighbors": 20, "robust": False}, True, None),
    ],
)
def test_rows_without_mass_are_placed_and_have_no_say(arguments, known, weights):
    # The first five rows lie off the plane, so they bend any map in which they count.
    X = np.column_stack([PLANE, 0.25 * (np.arange(120) < 5)])
    distances, mass = np.where(known, cdist(X, X), np.nan), np.arange(120) >= 5
    model = MDS(metric="precomputed", **arguments)
    Y = model.fit_transform(distances, weights=weights, sample_weight=mass)
    assert error(PLANE[5:], Y[5:]) < 1e-8
    assert np.abs(cdist(Y[:5], Y) - DISTANCES[:5]).max() < 0.35
    assert error(PLANE[5:], model.fit_transform(distances, weights=weights)[5:]) > 1e-6


def test_landmarks_cost_little_stress():
    X = load_digits().data[:1200]
    few, exact = MDS(n_landmarks=500).fit(X), MDS().fit(X)
    assert stress(X, few.embedding_) < 1.03 * exact.stress_
    assert few.stress_ == pytest.approx(stress(X, few.embedding_), rel=0.03)


@pytest.mark.parametrize("n_landmarks", [None, 60])
def test_a_plane_is_recovered_from_cubed_distances(n_landmarks):
    model = MDS(metric_mds=False, metric="precomputed", n_landmarks=n_landmarks)
    Y = model.fit_transform(DISTANCES[:100, :100] ** 3)
    assert error(PLANE, np.vstack([Y, model.transform(DISTANCES[100:, :100] ** 3)])) < 1e-3


@pytest.mark.parametrize(
    ("X", "weights", "metric"),
    [
        (np.where(KNOWN, DISTANCES, np.nan), None, "precomputed"),
        (sp.csr_array(DISTANCES * KNOWN), None, "precomputed"),
        (np.where(KNOWN, DISTANCES, 99.0), KNOWN, "precomputed"),
        (DISTANCES, 1 / (DISTANCES + 0.1), "precomputed"),
        (PLANE, sp.csr_array(KNOWN), "euclidean"),
    ],
)
def test_a_plane_is_recovered_with_half_the_distances_missing(X, weights, metric):
    model = MDS(metric=metric)
    assert error(PLANE, model.fit_transform(X, weights=weights)) < 1e-6


def test_a_new_row_is_placed_from_the_distances_it_has():
    gappy = np.where(KNOWN, DISTANCES, np.nan)
    model = MDS(metric="precomputed").fit(gappy[:100, :100])
    assert error(PLANE, np.vstack([model.embedding_, model.transform(gappy[100:, :100])])) < 1e-4


def test_weights_decide_which_distance_gives_way():
    impossible = np.array([[0, 1, 5], [1, 0, 1], [5, 1, 0]])
    weights = np.array([[0, 1, 4], [1, 0, 1], [4, 1, 0]])
    model = MDS(1, metric="precomputed").fit(impossible, weights=weights)
    # 2 (x − 1)² + 4 (2x − 5)² is least at x = 7/3.
    np.testing.assert_allclose(pdist(model.embedding_), [7 / 3, 14 / 3, 7 / 3], rtol=1e-4)
    assert model.stress_ == pytest.approx(4)


@pytest.mark.parametrize("hole", [False, True])
def test_neighbours_alone_unroll_the_roll_and_improve_on_the_start(hole):
    X, flat = swiss_roll(1200, hole=hole)
    model, start = MDS(n_neighbors=10).fit(X), Isomap(n_neighbors=10).fit_transform(X)
    assert error(flat, model.embedding_) <= min(0.005, error(flat, start))
    near = np.argsort(cdist(X, X), axis=1)[:, 1:6]
    spans = [np.linalg.norm(Y[near] - Y[:, None], axis=2) for Y in (X, model.embedding_, start)]
    assert ((spans[1] - spans[0]) ** 2).sum() < ((spans[2] - spans[0]) ** 2).sum() / 2


def test_the_best_of_several_random_starts_is_kept():
    assert error(PLANE, MDS(init="random", n_init=4).fit_transform(PLANE)) < 1e-6


def test_stopping_early_is_reported():
    with pytest.warns(BeltramiWarning, match="max_iter"):
        MDS(max_iter=2).fit(load_digits().data[:50])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": -KNOWN.astype(int)}, "negative"),
        ({"weights": np.ones((3, 3))}, "120 × 120"),
        ({"weights": np.eye(120)}, "No pair"),
        ({"init": np.zeros((3, 2))}, "init"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        MDS().fit(PLANE, **arguments)


def test_scikit_learns_older_argument_names_mean_the_same(capsys):
    places = np.random.default_rng(0).uniform(size=(30, 2))
    cubes = np.linalg.norm(places[:, None] - places, axis=2) ** 3
    older = MDS(metric=False, dissimilarity="precomputed", verbose=1).fit_transform(cubes)
    newer = MDS(metric_mds=False, metric="precomputed").fit_transform(cubes)
    np.testing.assert_array_equal(older, newer)
    assert capsys.readouterr().out.count("stress") == 1
    with pytest.raises(ValueError, match="Give only metric"):
        MDS(metric="cosine", dissimilarity="precomputed").fit(cubes)

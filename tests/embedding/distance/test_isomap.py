import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn import manifold
from sklearn.datasets import load_digits

from beltrami import MDS, Isomap
from tests.data import shared_arrays, swiss_roll
from tests.embedding.shapes import error, explained, with_strays


@pytest.mark.parametrize(
    "arguments",
    [
        {"n_neighbors": 8},
        {"n_neighbors": 8, "path_method": "FW", "eigen_solver": "dense"},
        {"n_neighbors": None, "radius": 6.0, "eigen_solver": "arpack"},
        {"n_neighbors": 8, "metric": "minkowski", "p": 1},
    ],
)
def test_the_textbook_method_matches_scikit_learn(arguments):
    X = swiss_roll(450)[0]
    ours = Isomap(robust=False, **arguments).fit(X[:400])
    theirs = manifold.Isomap(**arguments).fit(X[:400])
    signs = np.sign((ours.embedding_ * theirs.embedding_).sum(axis=0))
    np.testing.assert_allclose(ours.embedding_ * signs, theirs.embedding_, atol=1e-6)
    np.testing.assert_allclose(ours.dist_matrix_, theirs.dist_matrix_)
    assert ours.reconstruction_error() == pytest.approx(theirs.reconstruction_error())
    misses = np.abs(ours.transform(X[400:]) * signs - theirs.transform(X[400:])).max(axis=1)
    assert np.quantile(misses, 0.8) < 1e-6  # Near-copies are drawn to their twins.


@pytest.mark.parametrize("n", [1000, 4000])
def test_the_roll_is_unrolled_and_new_rows_land_in_place(n):
    X, flat = swiss_roll(n + 300)
    model = Isomap().fit(X[:n])
    assert error(flat[:n], model.embedding_) <= 0.005
    assert error(flat, np.vstack([model.embedding_, model.transform(X[n:])])) <= 0.005
    assert hasattr(model, "dist_matrix_") == (n == 1000)


@pytest.mark.parametrize(("seed", "k"), [(0, "auto"), (1, 10), (2, 15)])
def test_stray_points_do_not_fold_the_roll(seed, k):
    X, flat = swiss_roll(3000, 0.1, seed)
    X = with_strays(X, 60, seed)
    assert error(flat, Isomap(n_neighbors=k).fit_transform(X)[:3000]) <= 0.005
    assert error(flat, Isomap(n_neighbors=10, robust=False).fit_transform(X)[:3000]) > 0.1


@pytest.mark.parametrize("size", [1, 8])
def test_a_few_far_rows_leave_the_rest_in_shape(size):
    X, flat = swiss_roll(800)
    far = 1000 + np.random.default_rng(0).normal(size=(size, 3))
    assert error(flat, Isomap().fit_transform(np.vstack([X, far]))[:800]) <= 0.005


def test_far_pieces_keep_their_shape_and_their_units():
    (X, flat), (other, other_flat) = swiss_roll(900), swiss_roll(600, seed=1)
    model = Isomap(n_neighbors=10).fit(np.vstack([X, other / 2 + 500]))
    assert model.component_labels_.tolist() == [0] * 900 + [1] * 600
    for part, truth in (model.embedding_[:900], flat), (model.embedding_[900:], other_flat / 2):
        assert error(truth, part) < 0.01
        assert pdist(part).mean() == pytest.approx(pdist(truth).mean(), rel=0.1)
    assert cdist(model.embedding_[:900], model.embedding_[900:]).min() > 1


@pytest.mark.parametrize("robust", [True, False])
def test_gaps_in_a_curve_are_bridged(robust):
    t = np.delete(np.linspace(0, 12, 300), np.r_[100:106, 200:206])
    helix = np.column_stack([np.cos(t), np.sin(t), t / 3])
    line = Isomap(n_neighbors=4, n_components=1, robust=robust).fit_transform(helix)
    assert error(t[:, None], line) < 1e-5


def test_a_gap_in_a_loop_is_not_taken_for_a_shortcut():
    t = np.delete(np.linspace(0, 2 * np.pi, 200, endpoint=False), np.r_[50:57])
    circle = np.column_stack([np.cos(t), np.sin(t)])
    assert error(circle, Isomap(n_neighbors=10).fit_transform(circle)) < 0.001


def test_conformal_isomap_flattens_a_fishbowl():
    rng = np.random.default_rng(0)
    radius, angle = 3 * np.sqrt(rng.uniform(size=1500)), rng.uniform(0, 2 * np.pi, 1500)
    disc = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    bowl = np.column_stack([2 * disc, radius**2 - 1]) / (1 + radius**2)[:, None]
    assert error(disc, Isomap(conformal=True).fit_transform(bowl)) < 0.01
    assert error(disc, Isomap().fit_transform(bowl)) > 0.1


def test_residual_variance_stops_falling_at_the_true_dimension():
    model = Isomap(n_neighbors=10, n_components=3, robust=False).fit(
        swiss_roll(250)[0][:, [0, 1]] * [1, 0.7]
    )
    paths = model.dist_matrix_[np.triu_indices(250, 1)]
    brute = [1 - np.corrcoef(paths, pdist(model.embedding_[:, :d]))[0, 1] ** 2 for d in (1, 2, 3)]
    np.testing.assert_allclose(model.residual_variance_, brute)
    assert brute[0] > 10 * brute[1] > 5 * brute[2]


def test_the_three_factors_of_the_faces_are_found():
    faces = shared_arrays("isomap_faces_32")
    Y = Isomap(n_components=3).fit_transform(faces["X"])
    assert explained(np.column_stack([faces[name] for name in ("light", "lr", "ud")]), Y) >= 0.8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_neighbors": 3, "radius": 1.0}, "only one"),
        ({"n_neighbors": "many"}, "n_neighbors"),
        ({"radius": -1.0}, "radius"),
        ({"n_landmarks": 1}, "n_landmarks"),
        ({"metric": "cosine", "metric_params": {"p": 3}}, "minkowski"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Isomap(**arguments).fit(swiss_roll(30)[0])


def test_data_of_many_dimensions_keeps_its_edges():
    X = load_digits().data[:900]
    robust, plain = (Isomap(n_neighbors=15, robust=r).fit_transform(X) for r in (True, False))
    assert error(plain, robust) < 0.01


def test_an_arc_is_not_closed():
    t = np.linspace(0, 5.6, 200)[:, None]
    assert error(t, Isomap(n_components=1).fit_transform(np.hstack([np.cos(t), np.sin(t)]))) < 1e-4


def test_objects_on_a_turntable_trace_loops():
    coil = shared_arrays("coil20")
    models = [Isomap().fit(coil["X"][coil["y"] == name]) for name in range(1, 21)]
    # The paths of a loop fit no line; those of a loop cut open leave under 0.02.
    assert sum(model.residual_variance_[0] > 0.02 for model in models) >= 19


@pytest.mark.parametrize("model", [Isomap(), MDS(n_neighbors=12)], ids=["Isomap", "MDS"])
def test_paths_under_cosine_are_measured_in_angles(model):
    rng = np.random.default_rng(0)
    angles = rng.uniform(-0.5, 0.5, (900, 2)) * [2, 0.6]
    X = np.column_stack([np.cos(angles[:, 0]), np.sin(angles[:, 0]), np.tan(angles[:, 1])])
    X *= rng.uniform(1, 5, (900, 1))
    Y = model.set_params(metric="cosine").fit(X[:800]).transform(X)
    assert error(angles, Y) < 0.005
    assert pdist(Y).mean() == pytest.approx(pdist(angles).mean(), rel=0.1)


def test_the_number_of_neighbours_suits_every_piece():
    X, (small, flat) = swiss_roll(1300, seed=21)[0], swiss_roll(800, seed=22)
    Y = Isomap(n_landmarks=100).fit_transform(np.vstack([X[:1100], small[:700] / 20 + 100]))
    assert error(flat[:700], Y[1100:]) < 0.01

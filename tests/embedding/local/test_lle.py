import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn import manifold
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph

from beltrami import LocallyLinearEmbedding
from tests.data import shared_arrays, swiss_roll
from tests.diagnostics.shapes import red_wine, standardized
from tests.embedding.shapes import error, explained, with_strays

FLATTENING = ["modified", "hessian", "ltsa"]


@pytest.mark.parametrize("solver", ["auto", "dense", "arpack"])
def test_standard_lle_matches_scikit_learn(solver):
    X = swiss_roll(550)[0]
    ours = LocallyLinearEmbedding(n_neighbors=10, robust=False, eigen_solver=solver).fit(X[:500])
    theirs = manifold.LocallyLinearEmbedding(n_neighbors=10, eigen_solver="dense").fit(X[:500])
    assert error(theirs.embedding_, ours.embedding_) < 1e-8
    assert ours.reconstruction_error_ == pytest.approx(theirs.reconstruction_error_, rel=1e-4)
    assert error(theirs.transform(X[500:]), ours.transform(X[500:])) < 1e-5


def test_modified_lle_matches_scikit_learn():
    X, arguments = swiss_roll(600)[0], {"n_neighbors": 9, "method": "modified"}
    theirs = manifold.LocallyLinearEmbedding(eigen_solver="dense", **arguments).fit_transform(X)
    assert error(theirs, LocallyLinearEmbedding(robust=False, **arguments).fit_transform(X)) < 1e-3


@pytest.mark.parametrize("method", FLATTENING)
def test_a_roll_with_a_hole_is_flattened(method):
    X, flat = swiss_roll(1700, hole=True)
    model = LocallyLinearEmbedding(method=method).fit(X[:1500])
    assert explained(flat[:1500], model.embedding_) >= 0.98
    assert explained(flat[1500:], model.transform(X[1500:])) >= 0.98


@pytest.mark.parametrize("method", FLATTENING)
def test_a_curve_is_straightened(method):
    t = np.linspace(0, 3, 200) ** 1.5
    arc = np.column_stack([np.cos(t), np.sin(t)])
    assert (
        explained(
            t[:, None], LocallyLinearEmbedding(n_components=1, method=method).fit_transform(arc)
        )
        > 0.98
    )


@pytest.mark.parametrize("method", FLATTENING)
def test_strays_and_a_far_row_leave_the_roll_flat(method):
    X, flat = swiss_roll(2000)
    X = np.vstack([with_strays(X, 20, 0), [1000, 1000, 1000]])
    assert explained(flat, LocallyLinearEmbedding(method=method).fit_transform(X)[:2000]) >= 0.95


def test_the_second_coordinate_of_a_cut_sphere_is_its_latitude():
    rng = np.random.default_rng(0)
    longitude, height = rng.uniform(0, 1.8 * np.pi, 1500), rng.uniform(-0.85, 0.85, 1500)
    ring = np.sqrt(1 - height**2)
    X = np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), height])
    for robust in True, False:
        Y = LocallyLinearEmbedding(method="ltsa", robust=robust).fit_transform(X)
        assert (explained(np.column_stack([longitude, height]), Y) > 0.85) == robust


def test_landmarks_carry_the_map_to_the_other_rows():
    X, flat = swiss_roll(6000)
    Y = LocallyLinearEmbedding(method="ltsa", n_landmarks=1500).fit_transform(X)
    assert explained(flat, Y) >= 0.98
    np.testing.assert_allclose(np.linalg.norm(Y, axis=0), 1, rtol=0.05)


@pytest.mark.parametrize(("method", "seed"), [("ltsa", 1), ("hessian", 0), ("modified", 6)])
def test_the_distances_to_fifteen_neighbours_are_enough(method, seed):
    X, flat = swiss_roll(1500, seed=seed)
    model = LocallyLinearEmbedding(method=method, metric="precomputed")
    assert explained(flat, model.fit_transform(kneighbors_graph(X, 15, mode="distance"))) >= 0.98


@pytest.mark.parametrize(("n", "noise"), [(1500, 0.5), (12_000, 0.4)])
def test_patches_widen_until_the_sheet_shows_through_noise(n, noise):
    X, flat = swiss_roll(n, noise, seed=4)
    assert explained(flat, LocallyLinearEmbedding(method="ltsa").fit_transform(X)) >= 0.9


def test_a_few_loosely_held_rows_do_not_take_a_coordinate():
    Y = LocallyLinearEmbedding(method="ltsa").fit_transform(standardized(red_wine()))
    assert (np.ptp(np.quantile(Y, [0.05, 0.95], axis=0), axis=0) > 0.1 * np.ptp(Y, axis=0)).all()


def test_standard_lle_follows_the_roll():
    X, flat = swiss_roll(3000)
    assert abs(spearmanr(LocallyLinearEmbedding().fit_transform(X)[:, 0], flat[:, 0])[0]) >= 0.99


def test_too_few_neighbours_for_a_hessian_is_an_error():
    with pytest.raises(ValueError, match=r"method='hessian'.* at least 6"):
        LocallyLinearEmbedding(method="hessian", n_neighbors=5).fit(swiss_roll(30)[0])


@pytest.mark.parametrize("method", ["standard", "ltsa"])
def test_a_map_of_images_is_no_spike(method):
    mnist = shared_arrays("mnist")
    Y = LocallyLinearEmbedding(method=method).fit_transform(mnist["X"][:3500])
    assert (np.ptp(np.quantile(Y, [0.05, 0.95], axis=0), axis=0) > 0.1 * np.ptp(Y, axis=0)).all()
    assert KNeighborsClassifier(15).fit(Y, mnist["y"][:3500]).score(Y, mnist["y"][:3500]) > 0.6


def test_many_rows_of_six_dimensions_converge_to_linear_functions():
    flat = np.random.default_rng(0).uniform(size=(15_000, 6))
    Y = LocallyLinearEmbedding(method="ltsa", n_components=6).fit_transform(np.hstack([flat, flat]))
    assert explained(flat, Y) > 0.99

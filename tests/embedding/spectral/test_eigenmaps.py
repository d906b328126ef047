import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import procrustes
from scipy.stats import spearmanr
from sklearn import manifold
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph

import beltrami as bt
from tests.data import swiss_roll
from tests.embedding.shapes import explained, with_strays

ROLL, FLAT = swiss_roll(600, seed=1)


def same_up_to_sign(ours, theirs, tolerance=1e-6):
    signs = np.sign(np.sum(ours * theirs, axis=0))
    assert_allclose(ours * signs, theirs, atol=tolerance * np.abs(theirs).max())


@pytest.mark.parametrize(
    ("X", "arguments"),
    [
        (ROLL, {"affinity": "nearest_neighbors", "n_neighbors": 12}),
        (ROLL, {"affinity": "rbf", "gamma": 0.1}),
        (ROLL, {"affinity": "rbf"}),
        (ROLL, {"affinity": lambda rows: rbf_kernel(rows, gamma=0.05)}),
        (rbf_kernel(ROLL, gamma=0.1), {"affinity": "precomputed"}),
        (
            kneighbors_graph(ROLL, 15, mode="distance", include_self=True),
            {"affinity": "precomputed_nearest_neighbors", "n_neighbors": 12},
        ),
    ],
)
def test_explicit_arguments_give_scikit_learns_result(X, arguments):
    ours = bt.SpectralEmbedding(3, **arguments).fit(X)
    theirs = manifold.SpectralEmbedding(3, random_state=0, **arguments).fit(X)
    same_up_to_sign(ours.embedding_, theirs.embedding_)
    assert abs(ours.affinity_matrix_ - theirs.affinity_matrix_).max() < 1e-12


def test_coordinates_solve_the_generalised_eigenproblem():
    model = bt.SpectralEmbedding().fit(ROLL)
    W = model.affinity_matrix_.toarray()
    D = np.diag(W.sum(axis=1))
    values, vectors = scipy.linalg.eigh(D - W, D)
    assert_allclose(model.eigenvalues_, values[model.eigenvector_indices_])
    same_up_to_sign(model.embedding_, vectors[:, model.eigenvector_indices_])


@pytest.mark.parametrize("method", [bt.SpectralEmbedding, bt.DiffusionMap])
@pytest.mark.parametrize(("length", "least"), [(4.5, 0.85), (12, 0.6)])
def test_the_second_coordinate_of_a_strip_follows_its_width(method, length, least):
    # On the long strip cos y and cos x cos y have eigenvalues 0.7% apart, so a sample mixes them.
    strip = np.random.default_rng(0).uniform(size=(3000, 2)) * [length, 1]
    robust, plain = (method(robust=robust).fit_transform(strip) for robust in (True, False))
    assert abs(spearmanr(robust[:, 0], strip[:, 0])[0]) > 0.99
    assert abs(spearmanr(robust[:, 1], strip[:, 1])[0]) > least
    assert abs(spearmanr(plain[:, 1], strip[:, 1])[0]) < 0.1


def test_a_count_may_be_a_numpy_integer():
    assert bt.SpectralEmbedding(np.int64(1)).fit_transform(ROLL).shape == (600, 1)


def test_a_curve_has_only_harmonics_to_fill_with():
    model = bt.SpectralEmbedding(3).fit(np.linspace(0, 1, 400)[:, None])
    assert_array_equal(model.eigenvector_indices_, [1, 2, 3])


def test_each_piece_is_its_own_eigenmap_and_they_lie_in_the_order_of_the_data():
    rng = np.random.default_rng(0)
    sheets = [
        rng.uniform(size=(n, 2)) * [1.3, 1] + [x, 0] for n, x in ((300, 0), (150, 9), (200, 20))
    ]
    model = bt.SpectralEmbedding().fit(np.vstack(sheets))
    parts = np.split(model.embedding_, [300, 450])
    assert_array_equal(model.component_labels_, np.repeat([0, 2, 1], [300, 150, 200]))
    for sheet, part in zip(sheets, parts, strict=True):
        assert procrustes(bt.SpectralEmbedding().fit_transform(sheet), part)[2] < 1e-9
    first, middle, last = (part.mean(axis=0) for part in parts)
    assert (first - middle) @ (last - middle) < 0


def test_a_graph_is_mapped_and_new_nodes_are_placed_by_their_weights():
    X, flat = swiss_roll(1200)
    weights = rbf_kernel(X, gamma=0.3)
    model = bt.SpectralEmbedding(1).fit(bt.Graph(weights[:1000, :1000]))
    placed = model.transform(weights[:, :1000])
    assert_array_equal(placed[:1000], model.embedding_)
    assert abs(spearmanr(placed[1000:, 0], flat[1000:, 0])[0]) > 0.99
    assert np.mean(model.novelty(weights[1000:, :1000]) > 1) <= 0.05
    with pytest.raises(ValueError, match="Row 0 has no weight"):
        model.transform(np.zeros((1, 1000)))


def test_a_kernel_that_joins_nothing_is_refused():
    with pytest.raises(ValueError, match="smaller gamma"):
        bt.SpectralEmbedding(gamma=1e9).fit(ROLL)


def test_a_failed_fit_leaves_no_half_model():
    model = bt.SpectralEmbedding().fit(ROLL)
    with pytest.raises(ValueError, match="eigen_solver"):
        model.set_params(eigen_solver="magic").fit(ROLL[:100])
    assert not hasattr(model, "embedding_")
    assert not hasattr(model, "cloud_")


@pytest.mark.parametrize("method", [bt.SpectralEmbedding, bt.DiffusionMap])
def test_a_sparse_roll_or_one_with_strays_is_not_folded(method):
    for X, flat in swiss_roll(500, seed=9), swiss_roll(2000, 0.1, seed=3):
        Y = method().fit_transform(with_strays(X, len(X) // 1000 * 20, 0))[: len(X)]
        assert abs(spearmanr(Y[:, 0], flat[:, 0])[0]) > 0.99


@pytest.mark.parametrize("method", [bt.SpectralEmbedding, bt.DiffusionMap])
def test_the_width_of_the_roll_shows_along_its_length(method):
    # A coordinate that lives at the dense end alone explains 0.45 of the height.
    rolls = [swiss_roll(1500, seed=seed) for seed in range(4)]
    assert np.mean([explained(flat, method().fit_transform(X)) for X, flat in rolls]) > 0.65


def test_an_unevenly_sampled_rectangle_has_the_rectangles_own_spectrum():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.sqrt(rng.uniform(1, 9, 4000)), rng.uniform(0, 1.4, 4000)])
    model = bt.SpectralEmbedding().fit(X)
    assert model.eigenvalues_[1] / model.eigenvalues_[0] == pytest.approx((2 / 1.4) ** 2, rel=0.1)
    assert explained(np.cos(np.pi * (X - [1, 0]) / [2, 1.4]), model.embedding_) > 0.98


@pytest.mark.parametrize("method", [bt.SpectralEmbedding, bt.DiffusionMap])
def test_a_small_piece_is_unrolled_at_its_own_scale(method):
    X, (small, flat) = swiss_roll(1100, seed=21)[0], swiss_roll(700, seed=22)
    Y = method().fit_transform(np.vstack([X, small / 20 + 100]))
    assert abs(spearmanr(Y[1100:, 0], flat[:, 0])[0]) > 0.99

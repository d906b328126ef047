import numpy as np
import pytest
from sklearn import decomposition
from sklearn.base import clone
from sklearn.datasets import load_digits, make_circles
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import polynomial_kernel

from beltrami import ClassicalMDS, KernelPCA
from tests.data import swiss_roll
from tests.embedding.shapes import error

DIGITS = load_digits().data / 16


def laplacian(x, y, floor):
    return np.exp(-0.03 * np.abs(x - y).sum())


def overlap(x, y, floor):
    return np.minimum(x + floor, y + floor).sum()


@pytest.mark.parametrize(
    "kernel", ["linear", "rbf", "laplacian", "poly", "sigmoid", "cosine", "precomputed", overlap]
)
def test_matches_scikit_learn_and_counts_copies(kernel):
    X, new = DIGITS[np.r_[0:90, [5] * 20]], DIGITS[100:130]
    if kernel == "precomputed":
        X, new = polynomial_kernel(X) - 3, polynomial_kernel(new, X) - 3
    arguments = {"n_components": 3, "gamma": 0.03, "coef0": 0.2, "kernel_params": {"floor": 1}}
    ours = KernelPCA(kernel=kernel, **arguments).fit(X)
    theirs = decomposition.KernelPCA(
        kernel=laplacian if kernel == "laplacian" else kernel, **arguments
    ).fit(X)
    np.testing.assert_allclose(ours.eigenvalues_, theirs.eigenvalues_)
    np.testing.assert_allclose(ours.eigenvectors_, theirs.eigenvectors_, atol=1e-8)
    np.testing.assert_allclose(ours.transform(new), theirs.transform(new), atol=1e-8)


def test_nystrom_is_close_to_the_exact_map():
    exact = KernelPCA(3, kernel="rbf").fit(DIGITS[:1000])
    few = KernelPCA(3, kernel="rbf", n_landmarks=200).fit(DIGITS[:1000])
    assert error(exact.embedding_, few.embedding_) < 1e-3
    assert error(exact.transform(DIGITS[1000:]), few.transform(DIGITS[1000:])) < 1e-3


def test_the_default_bandwidth_parts_two_rings_in_any_units():
    X, inner = make_circles(300, factor=0.3, noise=0.03, random_state=0)
    Y = KernelPCA(3, kernel="rbf").fit_transform(X * 1e6 + 1e8)
    assert max(abs(np.corrcoef(axis, inner)[0, 1]) for axis in Y.T) > 0.95


def test_without_n_components_the_rank_decides():
    X = np.random.default_rng(0).normal(size=(50, 3)) @ np.ones((3, 8)).cumsum(axis=1)
    assert KernelPCA().fit_transform(X).shape == (50, 1)
    assert KernelPCA(4).fit_transform(X).shape == (50, 4)
    assert KernelPCA(4, remove_zero_eig=True).fit(X).transform(X + 0.1).shape == (50, 1)


@pytest.mark.parametrize(
    ("kernel", "d", "n_landmarks"), [("linear", 3, None), ("rbf", 8, None), ("rbf", 8, 150)]
)
def test_inverse_transform_returns_to_the_rows(kernel, d, n_landmarks):
    X = swiss_roll(600)[0] * 1e3 + 1e8
    model = KernelPCA(d, kernel=kernel, n_landmarks=n_landmarks, fit_inverse_transform=True)
    back = model.fit(X[:500]).inverse_transform(model.transform(X[500:]))
    assert np.linalg.norm(back - X[500:]) < 0.02 * np.linalg.norm(X[500:] - X.mean(axis=0))


def test_inverse_transform_matches_scikit_learn_on_centred_rows():
    X = DIGITS[:150] - DIGITS[:150].mean(axis=0)
    arguments = {"kernel": "rbf", "gamma": 0.1, "alpha": 0.1, "fit_inverse_transform": True}
    ours, theirs = (kind(4, **arguments).fit(X) for kind in (KernelPCA, decomposition.KernelPCA))
    np.testing.assert_allclose(
        ours.inverse_transform(ours.embedding_),
        theirs.inverse_transform(theirs.transform(X)),
        atol=1e-5,
    )
    with pytest.raises(NotFittedError, match="fit_inverse_transform"):
        KernelPCA(4).fit(X).inverse_transform(ours.embedding_)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.eye(3)[:, :2], "square"),
        (np.tri(3), "symmetric"),
        (np.diag([5.0, -9, 1, 2]), "negative"),
    ],
)
def test_a_matrix_that_is_no_kernel_is_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        KernelPCA(4, kernel="precomputed").fit(matrix)


@pytest.mark.parametrize("n_landmarks", ["auto", 40])
@pytest.mark.parametrize(
    "model", [KernelPCA(2), KernelPCA(2, kernel="rbf"), ClassicalMDS(metric="manhattan")]
)
def test_weights_act_like_copies_and_zero_like_a_new_row(model, n_landmarks):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(200, 10)) * np.arange(10, 0, -1), rng.integers(0, 4, 200)
    model = clone(model).set_params(n_landmarks=n_landmarks)
    weighted = clone(model).fit_transform(X, sample_weight=weights)
    expected = model.fit(np.repeat(X, weights, axis=0)).transform(X)
    np.testing.assert_allclose(weighted, expected, atol=1e-8)


def test_rows_of_weight_zero_have_no_say_in_the_way_back():
    X = np.random.default_rng(0).normal(size=(2100, 3))
    options = {"kernel": "rbf", "gamma": 0.5, "fit_inverse_transform": True}
    weighted = KernelPCA(2, **options).fit(X, sample_weight=np.arange(2100) < 600)
    alone = KernelPCA(2, **options).fit(X[:600])
    assert weighted.preimage_.anchors.n_points == 600
    back = weighted.inverse_transform(weighted.embedding_[:600])
    assert back == pytest.approx(alone.inverse_transform(alone.embedding_), abs=1e-5)

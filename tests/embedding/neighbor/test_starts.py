import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

import beltrami as bt
from beltrami.base.principal_components import principal_components
from tests.data import swiss_roll

DIGITS = load_digits().data[:500]


def components(X, **arguments):
    cloud = bt.find_neighbors(X, 5, **arguments).cloud
    return principal_components(cloud, 2, 0)[cloud.inverse]


def likeness(A, B):
    return min(abs(np.corrcoef(a, b)[0, 1]) for a, b in zip(A.T, B.T, strict=True))


@pytest.mark.parametrize(
    "change",
    [np.asarray, lambda X: X + 1e8, lambda X: X * 1e-100, lambda X: sparse.kron(X, np.eye(1, 999))],
)
def test_the_components_are_the_principal_ones(change):
    assert likeness(components(change(DIGITS)), PCA(2).fit_transform(DIGITS)) > 0.99


def test_distances_alone_give_the_same_components():
    X = np.random.default_rng(0).normal(size=(500, 4)) * [5, 2, 1, 1]
    assert likeness(components(cdist(X, X), metric="precomputed"), components(X)) > 0.9999


def test_a_stray_row_neither_turns_the_axes_nor_sets_the_scale():
    result = components(np.vstack([DIGITS, np.full(64, 1e6)]))
    assert likeness(result[:-1], PCA(2).fit_transform(DIGITS)) > 0.99
    assert (np.abs(result[-1]) <= np.abs(result[:-1]).max(axis=0)).all()


def test_smoothing_unrolls_what_the_projection_folds():
    X, flat = swiss_roll(2000)

    def along_the_roll(init):
        Y = bt.UMAP(init=init, n_epochs=0).fit_transform(X)
        best_direction = np.linalg.lstsq(Y, flat[:, 0] - flat[:, 0].mean())[0]
        return spearmanr(Y @ best_direction, flat[:, 0])[0]

    assert along_the_roll("pca") < 0.5
    assert along_the_roll("auto") > 0.8
    assert along_the_roll("spectral") > 0.95


def test_a_shape_that_is_not_folded_keeps_its_limbs():
    # Four thin arms from one body. Long diffusion would draw the short ones in.
    rng = np.random.default_rng(0)
    tips = np.array([[6, 0], [-6, 0], [0, 1.5], [0, -1.5]])
    arms = np.repeat(tips, [900, 900, 300, 300], axis=0) * rng.random((2400, 1))
    X = arms + rng.normal(0, 0.03, arms.shape)
    assert procrustes(X, bt.UMAP(n_epochs=0).fit_transform(X))[2] < 0.005


def test_pieces_start_where_the_data_has_them_and_clear_of_each_other():
    rng = np.random.default_rng(0)
    centres, piece = 1000 * rng.random((20, 2)), np.repeat(np.arange(20), 30)
    X = centres[piece] + rng.normal(size=(600, 2))
    Y = bt.UMAP(n_epochs=0).fit_transform(X).reshape(20, 30, 2)
    assert spearmanr(pdist(centres), pdist(Y.mean(axis=1)))[0] > 0.9
    radii = np.linalg.norm(Y - Y.mean(axis=1, keepdims=True), axis=2).max(axis=1)
    assert pdist(Y.mean(axis=1)).min() > 1.99 * radii.min()

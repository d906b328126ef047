import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import kneighbors_graph

from beltrami import LocalityPreservingProjection as LPP
from tests.data import shared_arrays
from tests.embedding.shapes import error


def test_the_directions_solve_the_generalised_eigenproblem():
    X = np.random.default_rng(0).normal(size=(200, 5)) * [5, 4, 3, 2, 1] + 7
    W = kneighbors_graph(X, 6).toarray()
    W = np.maximum(W, W.T)
    degrees = W.sum(axis=1)
    Z = X - np.average(X, axis=0, weights=degrees)
    values, vectors = scipy.linalg.eigh(Z.T @ (np.diag(degrees) - W) @ Z, Z.T * degrees @ Z)
    model = LPP(3, n_neighbors=6, weights="binary", reg=0).fit(X)
    np.testing.assert_allclose(model.eigenvalues_, values[:3])
    assert np.diag(cdist(model.components_, vectors.T[:3], "cosine") - 1) ** 2 == pytest.approx(1)
    gaps = (model.embedding_[:, None] - model.embedding_)[W > 0]
    np.testing.assert_allclose((gaps**2).mean(axis=0), 1)
    np.testing.assert_allclose(
        model.transform(X + 0.1), (X + 0.1 - model.mean_) @ model.components_.T
    )


def test_with_more_columns_than_rows_new_rows_fall_with_their_group():
    rng = np.random.default_rng(0)
    group = np.arange(120) % 2
    X = rng.normal(size=(120, 5000)) * (rng.uniform(size=(120, 5000)) < 0.05)
    X[:, :40] += 2 * group[:, None]
    dense, sparse = (LPP(1).fit(form(X[:60])) for form in (np.array, sp.csr_array))
    assert abs(np.corrcoef(dense.transform(X[60:])[:, 0], group[60:])[0, 1]) > 0.95
    np.testing.assert_allclose(sparse.transform(sp.csr_array(X)), dense.transform(X), atol=1e-6)


def test_labels_turn_the_map_toward_the_classes_and_unknown_is_no_class():
    rng = np.random.default_rng(0)
    classes = np.arange(300) % 2
    X = np.column_stack([rng.normal(0, 30, 300), rng.normal(classes, 0.1), rng.normal(0, 5, 300)])
    y = np.where(np.arange(300) < 100, np.array(["a", "b"])[classes], None)
    assert abs(np.corrcoef(LPP(1, supervised=True).fit_transform(X, y)[:, 0], classes)[0, 1]) > 0.95
    with pytest.raises(ValueError, match="two rows"):
        LPP(supervised=True).fit(X, np.arange(300))


def test_joining_whole_classes_gives_fishers_discriminant():
    X, y = load_wine(return_X_y=True)
    fisher = LinearDiscriminantAnalysis(solver="eigen").fit(X, y).transform(X)
    assert error(fisher[:, :1], LPP(1, supervised=True, reg=0).fit_transform(X, y)) < 1e-9


def test_neighbours_within_a_class_let_it_lie_in_two_places():
    rng = np.random.default_rng(0)
    place = np.arange(300) % 3 - 1
    X = np.column_stack([rng.normal(10 * place, 0.1), rng.normal(0, 1, 300)])
    Y = LPP(1, n_neighbors=5, supervised=True).fit_transform(X, place**2)
    assert error(place[:, None], Y) < 0.01


@pytest.mark.parametrize("seed", [None, 0, 1])
def test_supervised_lpp_recognises_faces(seed):
    faces = shared_arrays("orl_faces")
    poses = np.tile(np.arange(10), (40, 1))
    train = (
        poses if seed is None else np.random.default_rng(seed).permuted(poses, axis=1)
    ).ravel() < 5
    model = LPP(39, supervised=True).fit(faces["X"][train], faces["y"][train])
    nearest = cdist(model.transform(faces["X"][~train]), model.embedding_).argmin(axis=1)
    assert (faces["y"][train][nearest] == faces["y"][~train]).mean() >= 0.92

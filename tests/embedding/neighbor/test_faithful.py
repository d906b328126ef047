import numpy as np
import pytest
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

import beltrami as bt
from tests.data import shared_arrays, swiss_roll

DIGITS = load_digits().data[:900]


def recall_and_correlation(X, Y):
    there, here = (NearestNeighbors(n_neighbors=15).fit(Z).kneighbors()[1] for Z in (X, Y))
    recall = (there[:, :, None] == here[:, None]).any(axis=2).mean()
    return recall, spearmanr(pdist(X[::3]), pdist(Y[::3]))[0]


def test_it_has_the_neighbours_of_tsne_and_the_layout_of_pca():
    recall, correlation = recall_and_correlation(DIGITS, bt.FaithfulMap().fit_transform(DIGITS))
    assert recall > 0.97 * recall_and_correlation(DIGITS, bt.TSNE().fit_transform(DIGITS))[0]
    assert correlation > recall_and_correlation(DIGITS, PCA(2).fit_transform(DIGITS))[1]


def test_the_balance_trades_neighbours_for_distances():
    maps = [bt.FaithfulMap(balance=b).fit_transform(DIGITS) for b in (0, 0.8, 1)]
    recalls, correlations = np.transpose([recall_and_correlation(DIGITS, Y) for Y in maps])
    assert (np.diff(recalls) < 0).all()
    assert (np.diff(correlations) > 0).all()


def test_a_roll_comes_out_flat_and_untorn():
    X, flat = swiss_roll(1500)
    model = bt.FaithfulMap().fit(X)
    assert model.along_sheet_
    assert procrustes(flat, model.embedding_)[2] < 0.002
    assert recall_and_correlation(flat, model.embedding_)[0] > 0.9


def test_the_sparse_tails_of_flat_data_keep_their_places():
    X = np.random.default_rng(0).normal(size=(600, 2))
    assert procrustes(X, bt.FaithfulMap().fit_transform(X))[2] < 0.002


def test_in_three_dimensions_a_solid_keeps_its_shape():
    X = np.random.default_rng(0).uniform(size=(500, 3)) * [3, 2, 1]
    model = bt.FaithfulMap(3).fit(X)
    assert not model.along_sheet_
    assert procrustes(X, model.embedding_)[2] < 0.005


@pytest.mark.parametrize(("name", "least"), [("mammoth_50k", 0.95), ("coil20", 0.75)])
def test_a_skeleton_and_separate_loops_keep_their_straight_layout(name, least):
    X = shared_arrays(name)["X"].astype(float)
    X = X[:: 1 + len(X) // 2500]
    model = bt.FaithfulMap().fit(X)
    assert not model.along_sheet_
    assert recall_and_correlation(X, model.embedding_)[1] > least


def test_gaps_between_clusters_are_in_proportion():
    centres = np.outer([0, 10, 20, 60], np.eye(10)[0])
    X = np.random.default_rng(0).normal(size=(400, 10)) + centres.repeat(100, axis=0)
    drawn = bt.FaithfulMap().fit_transform(X).reshape(4, 100, 2).mean(axis=1)
    assert np.corrcoef(pdist(centres), pdist(drawn))[0, 1] > 0.98


def test_a_few_remote_rows_leave_the_rest_most_of_the_picture():
    X = np.random.default_rng(0).normal(size=(400, 40))
    X[:12] *= 3
    Y = bt.FaithfulMap().fit_transform(X)
    radii = np.linalg.norm(Y - np.median(Y, axis=0), axis=1)
    assert radii[:12].min() > np.quantile(radii[12:], 0.9)
    assert radii[12:].max() > 0.5 * radii.max()


def test_many_remote_rows_stay_with_their_own_clusters():
    rng, kinds = np.random.default_rng(0), np.arange(600) % 6
    noise = rng.normal(size=(600, 60))
    noise[:90] *= 3
    Y = bt.FaithfulMap().fit_transform(noise + 10 * np.eye(60)[kinds])
    radii = np.linalg.norm(Y - np.median(Y, axis=0), axis=1)
    assert radii[90:].max() > 0.5 * radii.max()
    centres = Y[90:].reshape(-1, 6, 2).mean(axis=0)
    nearest = np.linalg.norm(Y[:90, None] - centres, axis=2).argmin(axis=1)
    assert np.mean(nearest == kinds[:90]) > 0.9


def test_a_small_far_group_stays_far():
    X = np.random.default_rng(0).normal(size=(400, 10))
    X[:5, 0] += 30
    Y = bt.FaithfulMap().fit_transform(X)
    radii = np.linalg.norm(Y - np.median(Y, axis=0), axis=1)
    assert radii[:5].min() > 1.5 * radii[5:].max()


@pytest.mark.parametrize("argument", [{"balance": 1.5}, {"n_neighbors": 0}, {"callback": 3}])
def test_a_bad_argument_is_named(argument):
    with pytest.raises(ValueError, match=next(iter(argument))):
        bt.FaithfulMap(**argument).fit(DIGITS)

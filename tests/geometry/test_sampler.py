"""``ManifoldSampler``: its right answers, and those promises that apply to it."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree
from scipy.special import ndtri
from sklearn.exceptions import NotFittedError

import beltrami as bt
from beltrami.persistence.models import record_of
from tests.base.estimators import roll
from tests.diagnostics.shapes import blob, sphere
from tests.geometry.surfaces import in_columns

MODES = 2.0 * np.mgrid[:5, :5].reshape(2, -1).T


def drawn(X, n=700, **arguments):
    return bt.ManifoldSampler(**arguments).fit(X).sample(n)


@pytest.mark.parametrize("sizes", [np.full(25, 100), np.arange(25) * 7 + 4])
def test_modes_keep_their_shares_and_gaps_stay_empty(sizes):
    X = np.repeat(MODES, sizes, axis=0) + 0.05 * blob(sizes.sum(), 2)
    new = drawn(X, 10_000)
    off, mode = cKDTree(MODES).query(new)
    assert_allclose(np.bincount(mode) / len(new), sizes / sizes.sum(), rtol=0.1)
    assert np.mean(off > 4 * 0.05) < 0.01
    assert np.sqrt(np.mean(off**2) / 2) == pytest.approx(0.05, rel=0.1)
    from_fitted, spacing = cKDTree(X).query(new)[0], cKDTree(X).query(X, 2)[0][:, 1]
    assert from_fitted.min() > 0
    assert np.median(from_fitted) > np.median(spacing) / 3


def test_a_small_sample_keeps_the_shares_whatever_the_order_of_the_rows():
    centres = in_columns(MODES, 40)
    X = np.random.default_rng(0).permutation(np.repeat(centres, 40, axis=0) + 0.05 * blob(1000, 40))
    mode = cKDTree(centres).query(drawn(bt.find_neighbors(X, method="exact"), 500))[1]
    assert_allclose(np.bincount(mode), 20, atol=2)


@pytest.mark.parametrize(("n", "d", "columns"), [(300, 2, 3), (2000, 2, 50), (1500, 3, 4)])
def test_samples_of_a_sphere_lie_on_it(n, d, columns):
    model = bt.ManifoldSampler().fit(in_columns(sphere(n, d, seed=5), columns))
    assert model.dimension_ == d
    assert_allclose(np.linalg.norm(model.sample(2000), axis=1), 1, atol=0.01)


def test_the_way_to_a_far_row_is_not_filled():
    X = np.vstack([roll()[0], [1000, 1000, 1000]])
    assert cKDTree(X).query(drawn(X, 5000))[0].max() < 5


def test_weights_act_like_copies():
    X, weights = roll(300)[0], np.arange(300) % 3 + 1
    weighted = bt.ManifoldSampler().fit(X, sample_weight=weights).sample(200)
    assert_allclose(weighted, drawn(X.repeat(weights, axis=0), 200))
    X = np.repeat(MODES[:2], 50, axis=0) + 0.05 * blob(100, 2)
    assert bt.ManifoldSampler().fit(X, sample_weight=X[:, 1] < 1).sample(200)[:, 1].max() < 1


def test_the_same_bits_from_any_threads_and_form_of_input():
    X = roll()[0]
    expected = drawn(X, n_jobs=1)
    forms = [X, sp.csr_matrix(X), pd.DataFrame(X.astype(np.float32)), bt.find_neighbors(X, 3)]
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(lambda form: drawn(form, n_jobs=3), forms):
            assert_array_equal(found, expected)
    assert not np.isin(bt.ManifoldSampler().fit(X).sample(700, random_state=1), expected).all()


@pytest.mark.parametrize(("factor", "shift"), [(1, 1e8), (1e20, 0), (1e-20, 0)])
def test_units_and_origin_do_not_matter(factor, shift):
    new = (drawn(sphere(500) * factor + shift) - shift) / factor
    assert_allclose(np.linalg.norm(new, axis=1), 1, atol=0.01)


def test_a_copy_of_the_model_draws_the_same_rows_and_leans_on_no_input(tmp_path):
    X, fresh = roll()[0].copy(), roll(500, seed=1)[0]
    model = bt.ManifoldSampler().fit(X)
    assert_array_equal(X, roll()[0])
    X[:] = 0
    bt.save(model, tmp_path / "m.bt")
    assert not record_of(model).notes
    for copy in pickle.loads(pickle.dumps(model)), bt.load(tmp_path / "m.bt"):
        assert_array_equal(copy.sample(700), drawn(roll()[0]))
        assert np.mean(copy.novelty(fresh) > 1) <= 0.05


@pytest.mark.parametrize("X", [blob(2, 3), blob(8, 3), blob(200, 40), blob(50, 1), np.eye(30)])
def test_rows_without_a_manifold_are_still_mixed(X):
    new = drawn(X, 50)
    assert new.shape == (50, X.shape[1])
    assert (np.abs(new) <= np.abs(X).max()).all()


def test_unfit_input_is_refused_with_the_cause():
    X = roll(100)[0]
    with pytest.raises(NotFittedError):
        bt.ManifoldSampler().sample()
    with pytest.raises(ValueError, match="All rows are equal"):
        drawn(np.ones((20, 3)))
    with pytest.raises(ValueError, match="metric='cosine'"):
        drawn(bt.find_neighbors(X, metric="cosine"))
    with pytest.raises(MemoryError, match="GB"):
        drawn(X, 10**12)


def test_a_path_through_the_noise_crosses_the_data_and_jumps_its_gaps():
    X = np.repeat([[0, 0], [5, 0], [10, 0]], [200, 500, 300], axis=0) + 0.1 * blob(1000, 2)
    model, shares = bt.ManifoldSampler().fit(X), np.arange(0.0005, 1, 0.001)
    new = model.from_noise(np.column_stack([ndtri(shares), np.zeros(1000)]))
    assert cKDTree(X).query(new)[0].max() < 0.2
    mode = np.rint(new[:, 0] / 5)
    mode = mode if mode[0] == 0 else mode[::-1]
    assert np.mean(mode == np.searchsorted([0.2, 0.7], shares)) > 0.97
    with pytest.raises(ValueError, match="needs 2 columns"):
        model.from_noise(blob(5, 3))

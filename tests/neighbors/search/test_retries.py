"""Rows that the sketch does not resolve still get their true neighbours."""

from functools import cache

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

import beltrami as bt

N = 12_000


@cache
def searched():
    """Rows that vary in 12 of 200 columns; near-copies of one; a group that varies elsewhere."""
    rng = np.random.default_rng(0)
    X = np.pad(rng.normal(size=(N, 12)), ((0, 0), (0, 188))) + rng.normal(0, 1e-3, (N, 200))
    copies, elsewhere = np.tile(X[0], (100, 1)), np.tile(X[1], (100, 1))
    copies += rng.normal(0, 1e-5, copies.shape)
    elsewhere[:, 100:] += rng.normal(0, 0.02, (100, 100))
    X = np.vstack([X, copies, elsewhere])
    return X, bt.find_neighbors(X, 10, method="approximate")


def share_found(found, true):
    return np.mean((found[:, :, None] == true[:, None]).any(axis=2))


def true_neighbors(X, rows, k):
    # Measured from the rows' own centre, where near-copies keep their digits.
    centre = rows.mean(axis=0)
    return NearestNeighbors(n_neighbors=k).fit(X - centre).kneighbors(rows - centre)[1]


@pytest.mark.parametrize(
    "group", [slice(N, N + 100), slice(N + 100, None)], ids=["copies", "other"]
)
def test_a_rare_group_finds_its_neighbours(group):
    X, found = searched()
    assert share_found(found.indices[group], true_neighbors(X, X[group], 11)[:, 1:]) >= 0.95


@pytest.mark.parametrize("k", [1, 2])
def test_few_neighbours_are_checked_as_well_as_many(k):
    X, found = searched()
    group = X[N + 100 :]
    true = true_neighbors(X, group, k + 1)
    assert share_found(found.query(group, k)[0], true[:, :k]) >= 0.95
    new = group + np.pad(np.random.default_rng(1).normal(0, 0.02, (100, 100)), ((0, 0), (100, 0)))
    assert share_found(found.query(new, k)[0], true_neighbors(X, new, k)) >= 0.95
    fitted = bt.find_neighbors(X, k, method="approximate")
    assert share_found(fitted.indices[N + 100 :], true[:, 1:]) >= 0.95


def test_new_rows_from_another_source_find_theirs_in_any_batch():
    X, found = searched()
    new = X[1] + np.pad(np.random.default_rng(1).normal(0, 0.5, (50, 100)), ((0, 0), (100, 0)))
    indices = found.query(new)[0]
    assert share_found(indices, true_neighbors(X, new, 10)) >= 0.95
    np.testing.assert_array_equal(found.query(new[7:8])[0], indices[7:8])


def test_recall_is_read_from_the_lists_themselves():
    X, found = searched()
    assert found.recall == pytest.approx(
        share_found(found.indices[:2000], true_neighbors(X, X[:2000], 11)[:, 1:]), abs=0.01
    )
    spoilt = found.cloud.indices.copy()
    spoilt[:, 5:] = (spoilt[:, 5:] + N // 2) % N
    assert found.cloud.search.recall(spoilt) == pytest.approx(0.5, abs=0.01)

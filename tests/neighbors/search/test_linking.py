"""Rows with a flat spectrum are searched by a walk, which keeps every promise of the probes."""

import pickle

import numpy as np
import pytest

import beltrami as bt
from beltrami.neighbors.search import probes
from beltrami.neighbors.search.linking import _furthest
from tests.neighbors import brute

NEW = brute.two_aspects(500, seed=1)


def search(X, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(probes, "_BEAM_COST", 20)  # Or so few rows would be quicker to probe.
        return bt.find_neighbors(X, method="approximate", **options)


@pytest.fixture(scope="module")
def searched():
    X = brute.two_aspects(12_000)
    near_copies = X[0] + np.random.default_rng(2).normal(0, 1e-4, (150, 96)).astype(np.float32)
    X = np.vstack([X, near_copies])
    found = search(X)
    assert found.cloud.search.probes.beam
    return X, found


def test_recall_is_high_and_known(searched):
    X, found = searched
    recall = brute.recall(X, found.indices[:12_000])
    assert recall >= 0.98
    assert found.recall == pytest.approx(recall, abs=0.01)


def test_near_copies_find_their_nearest(searched):
    X, found = searched
    last = np.sort(brute.distances(X[12_000:], X))[:, 15:16]
    assert (found.distances[12_000:] <= last * (1 + 1e-9)).mean() >= 0.95


@pytest.mark.parametrize("k", [1, 15, 60])
def test_new_rows_keep_the_recall_in_any_batch(searched, k):
    X, found = searched
    indices = found.query(NEW, k)[0]
    assert brute.recall(X, indices, NEW) >= 0.98
    np.testing.assert_array_equal(found.query(NEW[7:8], k)[0], indices[7:8])


def test_any_number_of_threads_gives_the_same(searched):
    X, found = searched
    np.testing.assert_array_equal(search(X, n_jobs=1).indices, found.indices)


def test_a_stored_search_answers_alike(searched, tmp_path):
    found = searched[1]
    bt.save(found, tmp_path / "walk.bt")
    for copy in bt.load(tmp_path / "walk.bt"), pickle.loads(pickle.dumps(found)):
        np.testing.assert_equal(copy.query(NEW), found.query(NEW))


def test_the_furthest_directions_come_in_order():
    along = np.random.default_rng(0).permuted(np.tile(np.arange(-50, 250), (9, 1)), axis=1)
    np.testing.assert_array_equal(_furthest(along.astype(np.float32), 7), np.argsort(-along)[:, :7])

"""Rows with a flat spectrum are searched by a walk, which keeps every promise of the probes."""

import pickle

import numpy as np
import pytest

import beltrami as bt
from beltrami.neighbors.search import probes
from tests.neighbors import brute

# The last columns vary little, so the sketch leaves them out.
FADING = np.repeat(np.float32([1, 0.2]), [64, 32])
NEW = brute.two_aspects(500, seed=1) * FADING


def search(X, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(probes, "_BEAM_COST", 20)  # Or so few rows would be quicker to probe.
        return bt.find_neighbors(X, method="approximate", **options)


@pytest.fixture(scope="module")
def searched():
    X = brute.two_aspects(12_000) * FADING
    near_copies = X[0] + np.random.default_rng(2).normal(0, 1e-4, (150, 96)).astype(np.float32)
    X = np.vstack([X, near_copies, np.random.default_rng(3).normal(0, 1.5, (100, 96))])
    found = search(X)
    assert found.cloud.search.probes.beam
    return X, found


def test_recall_is_high_and_known(searched):
    X, found = searched
    recall = brute.recall(X, found.indices[:12_000])
    assert recall >= 0.98
    assert found.recall == pytest.approx(recall, abs=0.01)


@pytest.mark.parametrize(
    "group", [slice(12_000, 12_150), slice(12_150, None)], ids=["near copies", "another source"]
)
def test_a_rare_group_finds_its_nearest(searched, group):
    X, found = searched
    last = np.sort(brute.distances(X[group], X))[:, 15:16]
    assert (found.distances[group] <= last * (1 + 1e-9)).mean() >= 0.95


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

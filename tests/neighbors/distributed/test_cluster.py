import os
import pickle
import signal
import threading
import time

import numpy as np
import pytest
import scipy.sparse as sp

import beltrami as bt
from beltrami.neighbors.distributed.remote import RemoteSearch
from beltrami.runtime.threads import worker_count
from tests.data import fashion_mnist
from tests.neighbors import brute

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

X = brute.clustered(3000)
X[[1500, 2999]] = X[7]
NEW = brute.clustered(700, seed=1)
CORES = worker_count()


def lazy(rows):
    return da.from_array(rows, chunks=(700, 25))


def test_without_a_cluster_a_dask_array_is_read_in_blocks_and_the_backend_refused():
    np.testing.assert_array_equal(bt.find_neighbors(lazy(X)).indices, bt.find_neighbors(X).indices)
    with pytest.raises(ValueError, match=r"distributed\.Client"):
        bt.find_neighbors(X, backend="dask")


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        yield client


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_an_exact_search_agrees_with_brute_force(client, metric):
    rows = X[[*range(900), 7]]
    nb = bt.find_neighbors(lazy(rows), 6, metric=metric)
    assert isinstance(nb.cloud.search, RemoteSearch)
    assert nb.cloud.n_points == 900
    brute.assert_nearest(nb, brute.to_others(rows, metric), atol=1e-6)
    brute.assert_nearest(nb.query(NEW[:9]), brute.distances(NEW[:9], rows, metric), atol=1e-6)


def test_every_kind_of_source_gives_the_same_result(client, tmp_path):
    zarr = pytest.importorskip("zarr")
    np.save(tmp_path / "x.npy", np.vstack([NEW, X]))
    sources = {
        "in memory": X,
        "mapped": np.load(tmp_path / "x.npy", mmap_mode="r")[len(NEW) :],
        "zarr 2, in a group": zarr.create_array(tmp_path / "g", name="X", data=X, zarr_format=2),
        "zarr in memory": zarr.create_array({}, data=X),
        "zarr": zarr.create_array(tmp_path / "x.zarr", data=X, chunks=(1000, 40)),
    }
    expected = bt.find_neighbors(lazy(X), method="approximate")
    assert brute.recall(X, expected.indices) >= 0.98
    for name, source in sources.items():
        nb = bt.find_neighbors(source, method="approximate", backend="dask")
        assert (nb.cloud.space.rows.file is not None) == (name == "mapped")
        np.testing.assert_array_equal(nb.indices, expected.indices)
        np.testing.assert_array_equal(nb.distances, expected.distances)


def test_a_local_cluster_leaves_the_client_all_its_cores(client):
    assert worker_count() == CORES


@pytest.mark.parametrize("form", ["zarr", "dask", "inlined", "derived"])
def test_a_zarr_store_that_workers_do_not_see_is_refused(client, tmp_path, monkeypatch, form):
    zarr = pytest.importorskip("zarr")
    monkeypatch.chdir(tmp_path)  # The workers stay where they started.
    store = zarr.create_array("x.zarr", data=X, chunks=(1000, 40))
    rows = store if form == "zarr" else da.from_zarr(store, inline_array=form == "inlined")
    rows = rows[5:].map_blocks(lambda block: block + 1) if form == "derived" else rows
    with pytest.raises(ValueError, match=r"does not see the Zarr store .*x\.zarr"):
        bt.find_neighbors(rows, backend="dask")
    with pytest.raises(ValueError, match="does not see the Zarr store"):
        bt.find_neighbors(lazy(X[:300])).query(rows)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_file_too_large_for_a_worker_is_read_in_parts_with_the_same_result(
    client, tmp_path, metric
):
    def set_share(share):
        from beltrami.neighbors.distributed import mapped

        before, mapped._MAPPED_SHARE = mapped._MAPPED_SHARE, share
        return before

    def search():
        nb = bt.find_neighbors(rows, metric=metric, method="approximate", backend="dask")
        return nb.indices, nb.distances, *nb.query(NEW)

    np.save(tmp_path / "x.npy", X)
    rows = np.load(tmp_path / "x.npy", mmap_mode="r")
    expected = search()
    (usual,) = set(client.run(set_share, 0).values())
    try:
        np.testing.assert_equal(search(), expected)
    finally:
        client.run(set_share, usual)


def test_a_cloud_on_the_cluster_does_what_any_other_does(client):
    nb = bt.find_neighbors(lazy(X), 5, method="approximate")
    cloud, rows = nb.cloud, X[nb.cloud.first].astype(np.float64)
    assert brute.recall(rows, cloud.nearest(40)[0]) >= 0.98
    some = np.arange(2000, 0, -50)
    np.testing.assert_allclose(cloud.between(some, some), brute.distances(rows[some], rows[some]))
    np.testing.assert_allclose(cloud.project(rows[0], rows[:2].T), (rows - rows[0]) @ rows[:2].T)
    part = cloud.subset(some, 3)
    brute.assert_nearest(part.nearest(3), brute.to_others(rows[some[part.first]]))


def test_new_rows_are_answered_alike_before_and_after_leaving_the_cluster(client, tmp_path):
    nb = bt.find_neighbors(lazy(X), method="approximate")
    found = nb.query(lazy(NEW))
    assert brute.recall(X, found[0], NEW) >= 0.98
    np.testing.assert_array_equal(nb.query(sp.csr_array(NEW[:3]))[0], found[0][:3])
    bt.save(nb, tmp_path / "nb.bt")
    copies = pickle.loads(pickle.dumps(nb)), bt.load(tmp_path / "nb.bt")
    np.testing.assert_array_equal(copies[1].query(lazy(NEW)), found)
    client.close()
    for copy in copies:
        np.testing.assert_array_equal(copy.query(NEW), found)
    with pytest.raises(ValueError, match=r"client .* is closed"):
        nb.query(NEW)


@pytest.mark.parametrize(
    ("value", "metric", "message"),
    [(np.nan, "euclidean", "Row 1234, column 0 is NaN"), (0, "cosine", "Row 1234 is all zero")],
)
def test_the_first_bad_row_is_named(client, value, metric, message):
    rows = X.copy()
    rows[[1234, 2500]] = value
    with pytest.raises(ValueError, match=message):
        bt.find_neighbors(lazy(rows), metric=metric)
    with pytest.raises(ValueError, match=message):
        bt.find_neighbors(lazy(X[:300]), metric=metric).query(lazy(rows))


def test_an_array_of_unknown_size_is_refused(client):
    rows = lazy(X)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        bt.find_neighbors(rows[rows[:, 0] > 0])


def test_an_estimator_fits_and_transforms_dask_arrays(client):
    model, plain = bt.SpectralEmbedding().fit(lazy(X[:900])), bt.SpectralEmbedding().fit(X[:900])
    assert isinstance(model.cloud_.search, RemoteSearch)
    np.testing.assert_allclose(model.embedding_, plain.embedding_, atol=1e-6)
    np.testing.assert_allclose(model.transform(lazy(NEW)), plain.transform(NEW), atol=1e-6)


def test_fashion_mnist_has_high_recall_and_survives_a_killed_worker(client, tmp_path):
    images, zarr = fashion_mnist(), pytest.importorskip("zarr")
    rows = da.from_zarr(
        zarr.create_array(tmp_path, data=images, chunks=(7000, 784), compressors=None)
    )
    undisturbed = bt.find_neighbors(rows)
    assert brute.recall(images, undisturbed.indices) >= 0.98
    indices, distances = undisturbed.indices, undisturbed.distances
    del undisturbed
    pids = client.run(os.getpid)
    killed, finished = threading.Event(), threading.Event()

    def kill_while_ranking():
        while not finished.is_set():
            for worker, keys in client.processing().items():
                if any(str(key).startswith("rank") for key in keys):
                    os.kill(pids[worker], signal.SIGKILL)
                    killed.set()
                    return
            time.sleep(0.02)

    killer = threading.Thread(target=kill_while_ranking)
    killer.start()
    try:
        nb = bt.find_neighbors(rows)
    finally:
        finished.set()
        killer.join()
    assert killed.is_set()
    np.testing.assert_array_equal(nb.indices, indices)
    np.testing.assert_array_equal(nb.distances, distances)

import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse

import beltrami as bt
from beltrami.neighbors.input import intake, sources
from beltrami.neighbors.spaces import dense
from tests.neighbors import brute

X = brute.clustered(2000)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 2**15)


def mapped(rows, folder):
    np.save(folder / "x.npy", rows)
    return np.load(folder / "x.npy", mmap_mode="r")


def in_zarr(rows, folder):
    return pytest.importorskip("zarr").create_array(folder / "x.zarr", data=rows, chunks=(300, 16))


def in_hdf5(rows, folder):
    file = pytest.importorskip("h5py").File(folder / "x.h5", "w")
    return file.create_dataset("X", data=rows, compression="lzf")


def parquet_file(columns, folder):
    pq.write_table(pa.table(columns), folder / "x.parquet", row_group_size=700)
    return pq.ParquetFile(folder / "x.parquet")


SOURCES = {
    "npy": mapped,
    "npy by column": lambda rows, folder: mapped(np.asfortranarray(rows), folder),
    "zarr": in_zarr,
    "hdf5": in_hdf5,
    "parquet": lambda rows, folder: parquet_file(
        {f"x{j}": c for j, c in enumerate(rows.T)}, folder
    ),
    "lists": lambda rows, folder: parquet_file({"id": range(len(rows)), "v": list(rows)}, folder),
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_rows_on_disk_stay_there_and_give_the_same_neighbours(source, dtype, tmp_path):
    rows = X.astype(dtype)[[*range(2000), 5]]
    stored = source(rows, tmp_path)
    nb, plain = (bt.find_neighbors(each, method="approximate") for each in (stored, rows))
    assert sources.is_mapped(nb.cloud.space.rows)
    assert nb.cloud.space.rows.dtype == dtype
    np.testing.assert_array_equal(nb.indices, plain.indices)
    np.testing.assert_allclose(nb.distances, plain.distances, rtol=1e-12)
    np.testing.assert_array_equal(plain.query(stored, 3), plain.query(rows, 3))


@pytest.mark.parametrize("metric", ["cosine", "correlation", "hellinger", "wasserstein"])
def test_a_metric_changes_rows_on_disk_as_they_are_read(metric, tmp_path):
    rows = np.abs(X[:500])
    nb = bt.find_neighbors(mapped(rows, tmp_path), metric=metric)
    brute.assert_nearest(nb, brute.to_others(rows, metric), atol=1e-5)
    assert not nb.query(rows, 1)[1].any()
    rows[321] = 0
    with pytest.raises(ValueError, match="Row 321 is"):
        bt.find_neighbors(mapped(rows, tmp_path), metric=metric)


@pytest.mark.parametrize(
    ("dtype", "metric", "on_disk"),
    [("f4", "euclidean", True), ("f2", "cosine", False)],
)
def test_rows_are_never_held_or_widened_whole(dtype, metric, on_disk, tmp_path, monkeypatch):
    monkeypatch.setattr(dense, "_GATHERED", 2**21)
    monkeypatch.setattr(intake, "_SMALL", 2**10)
    rows = np.tile(brute.clustered(36_000, 40, inner=3) * 4 + 128, 20).clip(0, 255).astype(dtype)
    rows = mapped(rows, tmp_path) if on_disk else rows
    bt.find_neighbors(rows[:500], 5, metric=metric, method="approximate")  # Compiles.
    tracemalloc.start()
    bt.find_neighbors(rows, 5, metric=metric, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.75 * 4 * rows.size


def test_a_saved_search_no_longer_needs_its_file(tmp_path):
    nb = bt.find_neighbors(mapped(X, tmp_path), metric="cosine", method="approximate")
    found = nb.query(X[:50] + 0.1)
    bt.save(nb, tmp_path / "nb.bt")
    del nb
    (tmp_path / "x.npy").unlink()
    np.testing.assert_array_equal(bt.load(tmp_path / "nb.bt").query(X[:50] + 0.1), found)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1.0, 2.0], "b": ["x", "y"]}, "Column 'b' holds string"),
        ({"a": [1.0, 2.0], "b": [1, None]}, "Column 'b', row 1 has no value"),
        ({"a": [1.0, None], "b": [1, 2]}, "Row 1, column 0 is NaN"),
        ({"v": [[1.0, 2.0], [1.0, 3.0], [1.0]]}, "row 2 holds 1 numbers"),
        ({"v": [[1.0, 2.0], None]}, "row 1 holds 0 numbers"),
    ],
)
def test_a_parquet_file_that_is_no_matrix_is_explained(columns, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        bt.find_neighbors(parquet_file(columns, tmp_path))


def test_rows_too_large_for_the_disk_are_refused_at_once(tmp_path):
    zarr = pytest.importorskip("zarr")
    vast = zarr.create_array(tmp_path / "x.zarr", shape=(10**12, 1000), dtype="f4")
    with pytest.raises(MemoryError, match="Set TMPDIR"):
        bt.find_neighbors(vast)


@pytest.mark.parametrize("components", [False, True])
def test_an_anndata_gives_its_components_else_its_matrix(components, tmp_path):
    anndata = pytest.importorskip("anndata")
    data, rows = anndata.AnnData(scipy.sparse.csr_matrix(X[:200])), X[:200]
    if components:
        rows = data.obsm["X_pca"] = X[:200, :4]
    data.write_h5ad(tmp_path / "x.h5ad")
    for form in data, anndata.read_h5ad(tmp_path / "x.h5ad", backed="r"):
        np.testing.assert_array_equal(
            bt.find_neighbors(form).indices, bt.find_neighbors(rows).indices
        )
    for method in bt.LinearMap, bt.ClassicalMDS:
        model = method().fit(data)
        np.testing.assert_allclose(model.transform(data[:9]), method().fit_transform(rows)[:9])

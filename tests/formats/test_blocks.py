import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import beltrami as bt
from beltrami.formats import parquet as parquet_format
from beltrami.neighbors.input import sources
from beltrami.tables.read import read_table

h5py, zarr = pytest.importorskip("h5py"), pytest.importorskip("zarr")

X = np.random.default_rng(0).integers(256, size=(300, 4, 5), dtype=np.uint8)
ROWS, NAMES = X.reshape(300, 20), np.array([f"é{i}" for i in range(300)])


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1000)


def write(path, arrays):
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            for key, array in arrays.items():
                file[key] = np.char.encode(array) if array.dtype.kind == "U" else array
    else:
        group = zarr.open_group(path, mode="w", zarr_format=2)
        for key, array in arrays.items():
            group.create_array(key, data=array)
    return path


@pytest.mark.parametrize("suffix", [".h5", ".zarr"])
def test_the_only_matrix_is_mapped_and_its_neighbours_carried(suffix, tmp_path):
    arrays = {"a/images": X, "a/name": NAMES, "a/y": np.arange(300, dtype=">i4"), "b/y": ROWS[:, 0]}
    table = read_table(write(tmp_path / f"d{suffix}", arrays))
    np.testing.assert_array_equal(table.matrix, ROWS, strict=True)
    assert sources.is_mapped(table.matrix)
    assert list(table.columns) == ["name", "y"]
    assert list(table.text("name")) == list(NAMES)
    assert table.columns["y"].to_pylist() == list(range(300))


@pytest.mark.parametrize("suffix", [".h5", ".zarr"])
def test_among_several_matrices_one_must_be_chosen(suffix, tmp_path):
    path = write(tmp_path / f"d{suffix}", {"train": ROWS, "test": ROWS[:9]})
    with pytest.raises(ValueError, match="Choose among 'test', 'train' with `use`"):
        read_table(path)
    assert read_table(path, use="/test").n_rows == 9


def test_a_zarr_folder_may_be_one_array(tmp_path):
    zarr.create_array(tmp_path / "d.zarr", data=ROWS, chunks=(70, 7))
    np.testing.assert_array_equal(read_table(tmp_path / "d.zarr").matrix, ROWS)


def test_an_hdf5_file_cannot_bring_in_another_file(tmp_path):
    (tmp_path / "private").write_bytes(bytes(300))
    other = write(tmp_path / "other.h5", {"y": ROWS[:, 0]})
    with h5py.File(write(tmp_path / "d.h5", {"X": ROWS}), "a") as file:
        file.create_dataset("raw", (300,), "u1", external=[(tmp_path / "private", 0, 300)])
        file["link"] = h5py.ExternalLink(other, "y")
    assert not read_table(tmp_path / "d.h5").columns


def test_a_foreign_file_is_named(tmp_path):
    (tmp_path / "d.h5").write_text("a,b")
    (tmp_path / "d.zarr").mkdir()
    with pytest.raises(ValueError, match="is not an HDF5 file"):
        read_table(tmp_path / "d.h5")
    with pytest.raises(ValueError, match="is not a Zarr store"):
        read_table(tmp_path / "d.zarr")


def parquet(tmp_path, use=None, **columns):
    pq.write_table(pa.table(columns), tmp_path / "d.parquet", row_group_size=110)
    return read_table(tmp_path / "d.parquet", use=use)


def test_a_large_parquet_column_of_vectors_is_a_matrix(tmp_path, monkeypatch):
    assert list(parquet(tmp_path, embedding=list(ROWS)).columns) == ["embedding"]
    small = bt.embed(tmp_path / "d.parquet", method="pca", save_model=tmp_path / "m.bt")
    monkeypatch.setattr(parquet_format, "_TABLE_CELLS", 1000)
    placed = bt.load(tmp_path / "m.bt").transform(tmp_path / "d.parquet")
    np.testing.assert_allclose(placed, small[["dim_1", "dim_2"]])
    table = parquet(tmp_path, id=range(300), embedding=list(ROWS), name=NAMES)
    np.testing.assert_array_equal(table.matrix, ROWS, strict=True)
    assert list(table.columns) == ["id", "name"]
    with pytest.raises(ValueError, match="`use` must name"):
        parquet(tmp_path, "c", a=list(ROWS), b=list(ROWS[:, :3]))
    assert parquet(tmp_path, "b", a=list(ROWS), b=list(ROWS[:, :3])).matrix.shape == (300, 3)
    with pytest.raises(ValueError, match=r"d\.parquet: Column 'v', row 1 holds 1 numbers"):
        parquet(tmp_path, "v", v=[[1, 2], [3]])


@pytest.mark.parametrize(
    "columns",
    [
        {"a": [[1.0, 2.0], [3.0, 4.0]], "b": [[5, 6, 7], [8, 9, 10]]},
        {"ragged": [[1, 2], [3]]},
        {"x": [1.0, 2.0], "first is null": [None, [0.5, 1.5, 2.5]]},
    ],
)
def test_any_other_lists_are_columns_of_a_table(tmp_path, columns):
    table = parquet(tmp_path, **columns)
    assert table.matrix is None
    assert {name: column.to_pylist() for name, column in table.columns.items()} == columns


def test_lists_and_records_as_text_are_json():
    vectors = pa.array([[0.1, None], None, []], pa.list_(pa.float32()))
    table = read_table(pa.table({"v": vectors, "tags": [["é"], [], None]}))
    assert list(table.text("v")) == ["[0.1, null]", "", "[]"]
    assert list(table.text("tags")) == ['["é"]', "[]", ""]


def test_only_a_very_large_parquet_table_is_read_as_an_array(tmp_path, monkeypatch):
    columns = {"id": range(300)} | {f"x{j}": column for j, column in enumerate(ROWS.T)}
    assert parquet(tmp_path, **columns, tags=[[1]] * 300).matrix is None
    monkeypatch.setattr(parquet_format, "_TABLE_CELLS", 1000)
    table = parquet(tmp_path, **columns)
    np.testing.assert_array_equal(table.matrix, ROWS, strict=True)
    assert (list(table.columns), table.matrix_names[0]) == (["id"], "x0")


@pytest.mark.parametrize("suffix", [".h5", ".npz"])
def test_byte_strings_in_another_encoding_are_refused_until_it_is_named(suffix, tmp_path):
    path, arrays = tmp_path / f"d{suffix}", {"X": ROWS, "name": np.char.encode(NAMES, "cp1252")}
    np.savez(path, **arrays) if suffix == ".npz" else write(path, arrays)
    with pytest.raises(ValueError, match=r"'name' in d\..* is not UTF-8 .*encoding='cp1252'"):
        read_table(path)
    assert list(read_table(path, encoding="cp1252").text("name")) == list(NAMES)


@pytest.mark.parametrize("fault", ["another unit", "a gap", "an ignored column"])
def test_a_very_large_parquet_table_gets_the_features_of_a_small_one(tmp_path, monkeypatch, fault):
    columns = {f"x{j}": column / 2 for j, column in enumerate(ROWS.T)}
    columns["x3"] *= {"another unit": 1e4, "a gap": np.r_[np.ones(299), np.nan]}.get(fault, 1)
    options = {"method": "pca", "ignore": "x3" if fault == "an ignored column" else None}
    parquet(tmp_path, **columns)
    small = bt.embed(tmp_path / "d.parquet", **options, save_model=tmp_path / "m.bt")
    monkeypatch.setattr(parquet_format, "_TABLE_CELLS", 1000)
    assert bt.embed(tmp_path / "d.parquet", **options).equals(small)
    placed = bt.load(tmp_path / "m.bt").transform(tmp_path / "d.parquet")
    np.testing.assert_allclose(placed, small[["dim_1", "dim_2"]], atol=1e-9)


def test_mixed_units_past_memory_are_standardised_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_format, "_TABLE_CELLS", 1000)
    monkeypatch.setattr("beltrami.tables.read.available_memory", lambda: 1000)
    parquet(tmp_path, **{f"x{j}": column * 10.0 ** (j % 5) for j, column in enumerate(ROWS.T)})
    X = bt.read_features(tmp_path / "d.parquet").X
    assert sources.is_mapped(X)
    np.testing.assert_allclose(X, (ROWS - ROWS.mean(0)) / ROWS.std(0), atol=1e-9)

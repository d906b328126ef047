"""Workbooks, Parquet, arrays, AnnData and DataFrames."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

from beltrami.formats import limits
from beltrami.neighbors.input import sources
from beltrami.tables.prepare import prepare
from beltrami.tables.read import read_table
from tests.data import shared_file
from tests.sample_tables import NAMES, ROWS, VALUES

FRAME = pd.DataFrame(VALUES, columns=NAMES[1:]).assign(kind=[row[0] for row in ROWS])
CELLS = [NAMES, *([row[0], *values] for row, values in zip(ROWS, VALUES.tolist(), strict=True))]


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "t.XLSX")
    return folder / "t.XLSX"


BOOKS = {
    "plain": {"data": CELLS},
    "numbers as text": {"data": [NAMES, *ROWS]},
    "title and offset": {"data": [["Survey"], [], *([None, None, *row] for row in CELLS)]},
    "after a sheet of notes": {"notes": [["Collected in"], [2024]], "data": CELLS},
}


@pytest.mark.parametrize("sheets", BOOKS.values(), ids=BOOKS)
def test_a_workbook_gives_its_table(tmp_path, sheets):
    prepared = prepare(read_table(workbook(tmp_path, **sheets)))
    assert list(prepared.table.columns) == NAMES
    np.testing.assert_array_equal(prepared.original(), VALUES)


def test_between_two_tables_the_user_picks(tmp_path):
    path = workbook(tmp_path, spring=CELLS, autumn=CELLS[:31])
    with pytest.raises(ValueError, match=r"'spring', 'autumn'.*`sheet`"):
        read_table(path)
    assert read_table(path, sheet="autumn").n_rows == read_table(path, sheet="2").n_rows == 30
    with pytest.raises(ValueError, match="no sheet 'winter'"):
        read_table(path, sheet="winter")


def test_dates_in_a_workbook_are_carried(tmp_path):
    days = ["seen", *(datetime.date(2024, 1, 1 + i % 28) for i in range(40))]
    path = workbook(tmp_path, data=[[*row, day] for row, day in zip(CELLS, days, strict=True)])
    assert prepare(read_table(path)).roles["seen"] == "date"


def test_a_far_stray_cell_is_refused_before_the_sheet_is_filled(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = 1, 2
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="as far as XFD1000000"):
        read_table(tmp_path / "t.xlsx")


def test_the_raisins_read_as_pandas_reads_them():
    path = shared_file("Raisin_Dataset.xlsx")
    expected = pd.read_excel(path, engine="openpyxl").drop(columns="Class")
    np.testing.assert_array_equal(prepare(read_table(path)).original(), expected)


FRAMES = {
    "pandas": FRAME,
    "an index of numbers": FRAME.set_index(VALUES[:, 0] * 3),
    "nullable and categorical": FRAME.convert_dtypes().astype({"kind": "category"}),
    "lists and mixed objects": FRAME.assign(tags=[["a"]] * 40, odd=["x", "y", "z", None] * 10),
    "polars": pl.DataFrame(FRAME.to_dict("list")),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_a_dataframe_and_its_parquet_file_give_the_same_features(tmp_path, frame):
    (getattr(frame, "to_parquet", None) or frame.write_parquet)(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        prepared = prepare(read_table(source))
        np.testing.assert_array_equal(prepared.original(), VALUES)
        assert list(prepared.carried_frame()["kind"]) == list(FRAME["kind"])


def test_an_npy_file_is_mapped_and_pictures_become_rows(tmp_path):
    pictures = np.arange(120, dtype=np.uint8).reshape(10, 3, 4)
    np.save(tmp_path / "t.npy", pictures)
    X = prepare(read_table(tmp_path / "t.npy")).X
    assert read_table(tmp_path / "t.npy").block_shape == (3, 4)
    assert not X.flags.owndata
    assert X.dtype == np.uint8
    np.testing.assert_array_equal(X, pictures.reshape(10, 12))


def test_scaled_rows_on_disk_stay_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 100)
    np.save(tmp_path / "t.npy", VALUES)
    X = prepare(read_table(tmp_path / "t.npy"), scale="standard").X
    assert sources.is_mapped(X)
    np.testing.assert_allclose(X, (VALUES - VALUES.mean(0)) / VALUES.std(0))


def test_an_npz_file_carries_the_arrays_of_its_length(tmp_path):
    np.savez(tmp_path / "t.npz", rows=VALUES, y=np.arange(40), other=np.arange(7))
    table = read_table(tmp_path / "t.npz")
    np.testing.assert_array_equal(table.matrix, VALUES)
    assert list(table.columns) == ["y"]


def test_between_two_matrices_the_user_picks(tmp_path):
    np.savez(tmp_path / "t.npz", a=VALUES, b=-VALUES)
    with pytest.raises(ValueError, match="'a', 'b' with `use`"):
        read_table(tmp_path / "t.npz")
    np.testing.assert_array_equal(read_table(tmp_path / "t.npz", use="b").matrix, -VALUES)


def test_pickles_are_never_loaded(tmp_path):
    objects = np.array([{"a": 1}] * 40)
    np.save(tmp_path / "t.npy", objects)
    with pytest.raises(ValueError, match=r"not an \.npy file of numbers"):
        read_table(tmp_path / "t.npy")
    np.savez(tmp_path / "t.npz", X=VALUES, names=objects)
    table = read_table(tmp_path / "t.npz")
    assert not table.columns
    assert "can run code: 'names'" in table.notes[-1]


def test_a_sparse_matrix_stays_sparse(tmp_path):
    matrix = scipy.sparse.random_array((50, 100_000), density=1e-4, rng=0)
    scipy.sparse.save_npz(tmp_path / "t.npz", matrix)
    assert (matrix != prepare(read_table(tmp_path / "t.npz")).X).nnz == 0


def test_anndata_gives_its_components_else_its_matrix(tmp_path):
    anndata = pytest.importorskip("anndata")
    data = anndata.AnnData(VALUES, FRAME[["kind"]].rename(index="cell{}".format))
    np.testing.assert_array_equal(read_table(data).matrix, VALUES)
    data.obsm["X_pca"] = VALUES[:, :2]
    data.write_h5ad(tmp_path / "t.h5ad")
    table = read_table(tmp_path / "t.h5ad")
    np.testing.assert_array_equal(table.matrix, VALUES[:, :2])
    assert list(table.text("kind")) == list(FRAME["kind"])
    np.testing.assert_array_equal(read_table(tmp_path / "t.h5ad", use="X").matrix, VALUES)


def write(path):
    writers = {
        ".xlsx": lambda: FRAME.to_excel(path, index=False),
        ".parquet": lambda: FRAME.to_parquet(path),
        ".npy": lambda: np.save(path, VALUES),
        ".npz": lambda: np.savez_compressed(path, X=VALUES),
        ".h5ad": lambda: pytest.importorskip("anndata").AnnData(VALUES).write_h5ad(path),
    }
    writers[path.suffix]()
    return path


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npy", ".npz", ".h5ad"])
def test_a_file_cut_anywhere_is_called_damaged(tmp_path, suffix):
    path = write(tmp_path / f"t{suffix}")
    whole = path.read_bytes()
    for length in np.linspace(1, len(whole) - 30, 12).astype(int):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=f"t{suffix} is damaged"):
            read_table(path)


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npz", ".h5ad"])
def test_the_unpacked_size_is_limited(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 500)
    monkeypatch.setattr(limits, "MAX_BINARY_BYTES", 500)
    with pytest.raises(ValueError, match="once unpacked"):
        read_table(write(tmp_path / f"t{suffix}"))


def test_parquet_keeps_what_pandas_knew_of_its_index_and_categories(tmp_path):
    frame = pd.DataFrame(VALUES, columns=[*"abc"], index=pd.RangeIndex(101, 141, name="tree"))
    frame.assign(plot=pd.Categorical([3, 1, 7, 7] * 10)).to_parquet(tmp_path / "t.parquet")
    prepared = prepare(read_table(tmp_path / "t.parquet"))
    assert prepared.feature_names == [*"abc"]
    assert list(prepared.table.text("tree")[:2]) == ["101", "102"]

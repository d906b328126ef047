"""What goes out keeps what came in: index, types, metadata, lists and compression."""

import datetime
import json

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import beltrami as bt
from beltrami.cli import main
from beltrami.tables.prepare import prepare
from beltrami.tables.read import read_table
from beltrami.tables.write import Results, output_format, write_results
from tests.sample_tables import NAMES, VALUES

MAP = np.random.default_rng(3).normal(size=(40, 2))
PLAIN = pd.DataFrame(VALUES, columns=NAMES[1:])
TYPED = PLAIN.assign(
    litter=pd.array([1, None, 3, 2**60] * 10, "Int64"),
    grade=pd.Categorical(["low", "high"] * 20, ["low", "mid", "high"], ordered=True),
    seen=pd.date_range("2024-03-30", periods=40, freq="h", tz="Europe/Oslo"),
    tags=[["a", "b"], [], None, ["c"]] * 10,
)
INDEXES = {
    "none": pd.RangeIndex(40),
    "a range": pd.RangeIndex(101, 141, name="tree"),
    "text": pd.Index([f"t{i}" for i in range(40)]),
    "two levels": pd.MultiIndex.from_product([[7, 9], range(20)], names=["plot", "tree"]),
}


def mapped(source, path, only=None, **reading):
    table = read_table(source, **reading)
    prepared = prepare(table, columns=NAMES[1:] if table.matrix is None else ())
    write_results(prepared, Results({}, MAP, "umap"), path, only)
    return path


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_a_frame_comes_back_from_parquet_as_it_was(tmp_path, index):
    frame = TYPED.set_index(index)
    frame.to_parquet(tmp_path / "t.parquet")
    expected = pd.read_parquet(tmp_path / "t.parquet").assign(dim_1=MAP[:, 0], dim_2=MAP[:, 1])
    for source in tmp_path / "t.parquet", frame:
        assert_frame_equal(pd.read_parquet(mapped(source, tmp_path / "o.parquet")), expected)
    assert_frame_equal(pd.read_feather(mapped(frame, tmp_path / "o.feather")), expected)


def test_chosen_rows_keep_their_index(tmp_path):
    path = mapped(TYPED.set_index(INDEXES["a range"]), tmp_path / "o.parquet", np.array([9, 2]))
    frame = pd.read_parquet(path)
    assert (list(frame["tree"]), list(frame["dim_1"])) == ([110, 103], list(MAP[[9, 2], 0]))


@pytest.mark.parametrize("headings", [range(3), pd.MultiIndex.from_product([["a"], [*"xyz"]])])
def test_pandas_can_open_the_output_where_headings_were_not_text(tmp_path, headings):
    pd.DataFrame(VALUES, columns=headings).to_parquet(tmp_path / "t.parquet")
    prepared = prepare(read_table(tmp_path / "t.parquet"))
    write_results(prepared, Results({}, MAP), tmp_path / "o.parquet")
    assert_array_equal(pd.read_parquet(tmp_path / "o.parquet"), np.hstack([VALUES, MAP]))


@pytest.mark.parametrize("codec", ["zstd", "gzip", "lz4", "none"])
@pytest.mark.parametrize("use", [None, "v"])
def test_parquet_keeps_lists_metadata_and_compression(tmp_path, codec, use):
    lists = {"v": list(VALUES.astype("f4")), "ragged": [[1] * (i % 3) for i in range(40)]}
    arrow = pa.table(PLAIN.to_dict("list") | lists, metadata={"licence": "CC0"})
    pq.write_table(arrow, tmp_path / "t.parquet", compression=codec, row_group_size=15)
    paths = tmp_path / "t.parquet", mapped(tmp_path / "t.parquet", tmp_path / "o.parquet", use=use)
    before, after = map(pq.read_table, paths)
    assert after.drop_columns(["dim_1", "dim_2"]).equals(before, check_metadata=True)
    assert_array_equal(after["dim_2"], MAP[:, 1])
    assert len({pq.read_metadata(p).row_group(0).column(0).compression for p in paths}) == 1


def test_a_folder_of_parts_has_the_columns_of_all_and_of_its_partitions(tmp_path):
    for plot, part in (7, PLAIN[:25]), (10, PLAIN[25:].assign(late="yes")):
        (tmp_path / f"d/plot={plot}").mkdir(parents=True)
        part.to_parquet(tmp_path / f"d/plot={plot}/0.parquet", index=False)
    (tmp_path / "d/_SUCCESS").touch()
    frame = pd.read_parquet(mapped(tmp_path / "d", tmp_path / "o.parquet"))
    assert_array_equal(frame[NAMES[1:]], VALUES)
    assert list(frame["plot"]) == [7] * 25 + [10] * 15
    assert list(frame["late"].notna()) == [False] * 25 + [True] * 15
    (tmp_path / "d/plot=7/1.parquet").write_bytes(b"PAR1")
    with pytest.raises(ValueError, match=r"1\.parquet is damaged"):
        read_table(tmp_path / "d")


def test_json_lines_keep_their_nested_objects(tmp_path):
    rows = [
        row | {"about": {"day": "2024-01-31", "tags": ["é"]}} for row in PLAIN.to_dict("records")
    ]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    lines = mapped(tmp_path / "t.jsonl", tmp_path / "o.jsonl").read_bytes().splitlines()
    expected = [row | {"dim_1": x, "dim_2": y} for row, (x, y) in zip(rows, MAP, strict=True)]
    assert list(map(json.loads, lines)) == expected


@pytest.mark.parametrize("compression", [None, "gzip", "lzf"])
def test_h5ad_keeps_nullable_text_and_its_compression(tmp_path, compression):
    anndata, h5py = pytest.importorskip("anndata"), pytest.importorskip("h5py")
    index = pd.Index([f"c{i}" for i in range(40)], "string")
    obs = pd.DataFrame({"donor": pd.array(["a", None] * 20, "string")}, index)
    data = anndata.AnnData(scipy.sparse.csr_matrix(VALUES), obs, uns={"n": 3, "by": "me"})
    with anndata.settings.override(allow_write_nullable_strings=True):
        path = tmp_path / "t.h5ad"
        data.write_h5ad(path, compression=compression, convert_strings_to_categoricals=False)
    after = anndata.read_h5ad(mapped(path, tmp_path / "o.h5ad"))
    assert_frame_equal(after.obs, anndata.read_h5ad(path).obs)
    with h5py.File(tmp_path / "o.h5ad") as file:
        assert file["X/data"].compression == compression


@pytest.mark.filterwarnings("ignore:Writing zarr v2")
def test_anndata_in_zarr_is_read_as_in_h5ad(tmp_path):
    data = pytest.importorskip("anndata").AnnData(scipy.sparse.csr_matrix(VALUES))
    data.varm["PCs"], data.layers["twice"] = np.eye(3), 2 * VALUES
    data.write_zarr(tmp_path / "t.zarr")
    assert_array_equal(read_table(tmp_path / "t.zarr").matrix.toarray(), VALUES)
    for use in "twice", "layers/twice":
        assert_array_equal(read_table(tmp_path / "t.zarr", use=use).matrix, 2 * VALUES)


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_workbook_keeps_its_times_and_gives_its_visible_sheet(tmp_path, state):
    hours = [datetime.datetime(2024, 5, 1) + datetime.timedelta(hours=i) for i in range(40)]
    times = [(hour, hour.time(), hour - hours[0]) for hour in hours]
    book = openpyxl.Workbook()
    shown = book.create_sheet("data")
    shown.append([*NAMES[1:], "when", "clock", "elapsed"])
    for row, more in zip(VALUES.tolist(), times, strict=True):
        shown.append([*row, *more])
    for _ in range(500):
        book.active.append([1.5] * 9)
    book.active.sheet_state, book.active = state, 1
    book.save(tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(mapped(tmp_path / "t.xlsx", tmp_path / "o.xlsx")).active
    assert list(sheet.iter_rows(2, None, 4, 6, values_only=True)) == times
    assert read_table(tmp_path / "t.xlsx", sheet="Sheet", header=0).n_rows == 500


@pytest.mark.parametrize("cell", ["x" * 32_768, list(range(9000))], ids=["text", "list"])
def test_a_cell_too_long_for_a_sheet_is_found_before_any_work(tmp_path, cell):
    table = read_table(PLAIN.assign(note=[cell, *[None] * 39]))
    with pytest.raises(ValueError, match="'note' has a cell longer than"):
        output_format(tmp_path / "o.xlsx", table)


def test_rows_are_chosen_from_any_type_and_an_empty_object_is_written(tmp_path):
    names = pa.array(list(map(str, range(40))), pa.string_view())
    table = pa.table(PLAIN).append_column("name", names).append_column("extra", [[{}] * 40])
    written = pq.read_table(mapped(table, tmp_path / "o.parquet", np.array([7, 2])))
    assert written.select(["name", "extra"]).to_pydict() == {
        "name": ["7", "2"],
        "extra": ["{}"] * 2,
    }


def test_the_output_for_a_folder_of_parts_is_parquet_and_never_a_part(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TYPED.to_parquet("parts", partition_cols=["grade"])
    assert main(["embed", "parts", "--method", "pca"]) == 0
    assert pd.read_parquet("parts-pca.parquet")["seen"].dtype == TYPED["seen"].dtype
    assert main(["embed", "parts", "--method", "pca", "-o", "parts/map.parquet"]) == 1


@pytest.mark.parametrize("only", [None, np.arange(4)])
def test_a_sheet_keeps_numbers_among_words(tmp_path, only):
    frame = PLAIN.astype(object).assign(size=[1.5, "XL", None, "007"] * 10, zip=["10001", "7"] * 20)
    frame.loc[1, "mass"] = "n/a"
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    sheet = openpyxl.load_workbook(mapped(tmp_path / "t.xlsx", tmp_path / "o.xlsx", only)).active
    assert [list(row[:5]) for row in sheet.values][1:5] == frame[:4].to_numpy().tolist()


def test_a_model_of_named_columns_finds_them_beside_the_map_in_an_anndata(tmp_path):
    pytest.importorskip("anndata")
    files = {"output": tmp_path / "o.h5ad", "save_model": tmp_path / "m.bt"}
    rows = bt.embed(PLAIN, method="pca", dims=3, **files)
    placed = bt.load(files["save_model"]).transform(files["output"])
    np.testing.assert_allclose(placed, rows.filter(like="dim_"), atol=1e-9)

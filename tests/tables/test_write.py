"""Results come back beside every input row, and no cell is changed or lost."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from beltrami.tables.prepare import prepare
from beltrami.tables.read import read_table
from beltrami.tables.write import Results, write_results
from tests.sample_tables import NAMES, ROWS, VALUES, as_csv, features, read_cells, with_column

MAP = np.random.default_rng(3).normal(size=(40, 2))
RESULTS = Results({}, MAP, "umap")
AWKWARD = [
    "007",
    "NA",
    "1.10",
    "=1+1",
    'say "a,b"',
    "two\nlines",
    "<r>x</r>",
    "{=A1}",
    "é🐧",
    "None",
]


def written(folder, text, suffix, results=RESULTS, **options):
    path = folder / f"out{suffix}"
    notes = write_results(features(folder, text), results, path, **options)
    return path, notes


READERS = {
    ".csv": lambda path: pd.DataFrame(read_cells(path)),
    ".tsv": lambda path: pd.DataFrame(read_cells(path, "\t")),
    ".csv.gz": lambda path: pd.read_csv(path, dtype=str, keep_default_na=False),
    ".xlsx": lambda path: pd.read_excel(path, dtype=object, keep_default_na=False),
    ".parquet": pd.read_parquet,
}
CARRIED = {
    "awkward text": AWKWARD * 4,
    "codes": [f"{n:03}" for n in range(40)],
    "huge integers": [str(10**22 + n**9) for n in range(40)],
    "long keys": [str(10**17 + n**9) for n in range(40)],
    "huge measurements": [str(3**n * 10**7 + 1) for n in range(40)],
    "percentages": [f"{n}.5%" for n in range(40)],
}


@pytest.mark.parametrize("cells", CARRIED.values(), ids=CARRIED)
@pytest.mark.parametrize("suffix", READERS)
def test_cells_come_back_exactly(tmp_path, suffix, cells):
    frame = READERS[suffix](written(tmp_path, with_column("note", cells), suffix, verbatim=True)[0])
    assert list(frame) == [*NAMES, "note", "dim_1", "dim_2"]
    assert list(map(str, frame["note"])) == cells
    np.testing.assert_array_equal(frame[NAMES[1:]].astype(float), VALUES)
    np.testing.assert_allclose(frame[["dim_1", "dim_2"]].astype(float), MAP, rtol=1e-15)


def test_bins_and_periods_are_written_as_pandas_shows_them(tmp_path):
    months = pd.period_range("2020-01", periods=40, freq="M")
    frame = pd.DataFrame(VALUES).assign(band=pd.cut(VALUES[:, 0], [0, 40, 99]), when=months)
    write_results(prepare(read_table(frame)), RESULTS, tmp_path / "out.csv")
    cells = read_cells(tmp_path / "out.csv")
    assert (cells["band"][0], cells["when"][0]) == ("(40, 99]", "2020-01")


def test_a_workbook_holds_no_formula(tmp_path):
    results = Results({"predicted": np.array(["=2+2"] * 40, object)})
    path, _ = written(tmp_path, with_column("=SUM(A1)", AWKWARD * 4), ".xlsx", results)
    sheet = openpyxl.load_workbook(path).active
    assert {cell.data_type for cell in [*sheet["E"], *sheet["F"]]} == {"s"}
    assert {cell.data_type for cell in sheet["B"][1:]} == {"n"}


def test_a_csv_holds_no_formula_in_its_cells_headings_or_results(tmp_path):
    results = Results({"predicted": pd.Categorical(["=2+2"] * 40)})
    path, notes = written(tmp_path, with_column("=f()", AWKWARD * 4), ".csv", results)
    cells = read_cells(path)
    assert (cells["'=f()"][3], cells["predicted"][0]) == ("'=1+1", "'=2+2")
    assert "apostrophe in 45 cells" in notes[0]
    assert read_table(path).match("=f()") == "'=f()"


def test_decimal_commas_become_points_in_quantities_only(tmp_path):
    rows = [
        [f"{1000 + i:,}".replace(",", "."), "a,b", f"1.{i:03},5 €", f"{i},25"] for i in range(40)
    ]
    path, _ = written(tmp_path, as_csv([["id", "note", "price", "size"], *rows], ";"), ".csv")
    assert [cells[7] for cells in read_cells(path).values()][:4] == [
        "1.007",
        "a,b",
        "1007.5 €",
        "7.25",
    ]


def test_a_row_without_measurements_has_empty_results(tmp_path):
    text = as_csv([NAMES, ["ash", "", "", ""], *ROWS])
    results = Results({"cluster": np.arange(40)}, MAP)
    cells = read_cells(written(tmp_path, text, ".csv", results)[0])
    assert (cells["kind"][0], cells["dim_1"][0], cells["cluster"][:3]) == (
        "ash",
        "",
        ["", "0", "1"],
    )
    array = np.load(written(tmp_path, text, ".npy", results)[0])
    np.testing.assert_array_equal(array, [[np.nan] * 2, *MAP])


def test_an_existing_column_is_never_overwritten(tmp_path):
    cells = read_cells(written(tmp_path, with_column("dim_1", ["mine"] * 40), ".csv")[0])
    assert list(cells)[-3:] == ["dim_1", "dim_1_beltrami", "dim_2_beltrami"]
    assert cells["dim_1"] == ["mine"] * 40


def test_repeated_headings_are_written_as_they_came(tmp_path):
    path, _ = written(tmp_path, as_csv([["", "x", "x", "y"], *ROWS]), ".csv")
    assert path.read_text().startswith(",x,x,y,dim_1,dim_2\n")


def test_anndata_keeps_its_maps_and_columns(tmp_path):
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame({"cluster": ["mine"] * 40}, index=[f"c{i}" for i in range(40)])
    data = anndata.AnnData(VALUES, obs, obsm={"X_umap": -MAP}, uns={"note": "kept"})
    results = Results({"cluster": np.arange(40)}, MAP, "umap")
    write_results(prepare(read_table(data)), results, tmp_path / "out.h5ad")
    after = anndata.read_h5ad(tmp_path / "out.h5ad")
    np.testing.assert_array_equal(after.obsm["X_umap"], -MAP)
    np.testing.assert_array_equal(after.obsm["X_umap_beltrami"], MAP)
    assert after.obs.iloc[3].to_dict() == {"cluster": "mine", "cluster_beltrami": "3"}
    assert after.uns["note"] == "kept"
    assert (list(data.obsm), list(data.obs)) == (["X_umap"], ["cluster"])


def test_a_table_becomes_anndata(tmp_path):
    anndata = pytest.importorskip("anndata")
    rows = [[*row, "p", "q"] for row in ROWS]
    path, _ = written(tmp_path, as_csv([[*NAMES, "a/b", "a_b"], *rows]), ".h5ad")
    data = anndata.read_h5ad(path)
    np.testing.assert_array_equal(data.X, VALUES)
    np.testing.assert_array_equal(data.obsm["X_umap"], MAP)
    assert (list(data.var_names), list(data.obs.iloc[0])) == (NAMES[1:], ["oak", "p", "q"])


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.xlsx"
    path.write_text("old")
    with pytest.raises(ValueError, match="longer than"):
        written(tmp_path, with_column("note", ["x" * 40_000] + [""] * 39), ".xlsx")
    assert path.read_text() == "old"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["out.xlsx", "t.csv"]

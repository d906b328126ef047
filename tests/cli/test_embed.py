"""``embed`` and ``transform``, from the file that goes in to the file that comes out."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import zarr
from sklearn.decomposition import PCA

import beltrami as bt
from beltrami.embedding.linear import LinearMap
from beltrami.neighbors.points import Points
from beltrami.tables.prepare import prepare
from beltrami.tables.read import read_table
from beltrami.workflows.registry import MAPS
from tests.data import shared_file, swiss_roll
from tests.sample_tables import NAMES, ROWS, VALUES, as_csv, read_cells, with_column

DIMS = ["dim_1", "dim_2"]
STANDARD = (VALUES - VALUES.mean(0)) / VALUES.std(0)
PRINCIPAL = PCA(2).fit_transform(STANDARD)


@pytest.fixture
def run(run):
    Path("t.csv").write_text(as_csv([NAMES, *ROWS]))
    return run


def coordinates(source):
    return pd.read_csv(source, float_precision="round_trip")[DIMS].to_numpy()


@pytest.mark.parametrize("method", MAPS)
def test_every_method_maps_saves_and_places(run, method):
    rng = np.random.default_rng(0)
    kind = np.arange(120) % 3
    frame = pd.DataFrame(rng.normal(size=(120, 3)) + 3 * np.eye(3)[kind], columns=[*"abc"])
    frame.assign(kind=np.array([*"pqr"])[kind]).to_csv("in.csv", index=False)
    target = "--target kind" if MAPS[method].takes("target") else ""
    run(f"embed in.csv --method {method} {target} -o out.csv --save-model m.bt")
    assert list(read_cells("out.csv")) == [*"abc", "kind", *DIMS]
    Y = coordinates("out.csv")
    centres = np.array([Y[kind == k].mean(0) for k in range(3)])
    assert np.mean(np.linalg.norm(Y[:, None] - centres, axis=2).argmin(1) == kind) > 0.8
    run("transform m.bt in.csv -o again.csv")
    np.testing.assert_allclose(coordinates("again.csv"), Y, atol=1e-9 * np.ptp(Y))


def test_options_reach_the_estimator(run):
    run("embed t.csv --neighbors 7 --min-dist 0.4 --metric cosine --seed 3 --dims 3 -o out.npy")
    expected = bt.UMAP(n_components=3, n_neighbors=7, min_dist=0.4, metric="cosine", random_state=3)
    X = prepare(read_table("t.csv")).X
    np.testing.assert_array_equal(np.load("out.npy"), expected.fit_transform(X))


def test_a_search_made_first_brings_its_metric_to_any_method(run):
    run("embed t.csv --method pca --search 20 --metric cosine -o out.csv --save-model m.bt")
    run("transform m.bt t.csv -o again.csv")
    expected = PCA(2).fit_transform(STANDARD / np.linalg.norm(STANDARD, axis=1, keepdims=True))
    for name in ("out.csv", "again.csv"):
        np.testing.assert_allclose(coordinates(name), expected, atol=1e-6)


def test_the_default_output_is_always_a_new_file(run):
    said = run("embed t.csv --method pca")
    run("embed t.csv --method pca")
    assert sorted(path.name for path in Path().iterdir()) == ["t-pca-2.csv", "t-pca.csv", "t.csv"]
    np.testing.assert_allclose(coordinates("t-pca.csv"), PRINCIPAL, atol=1e-9)
    assert (said.out, "Standardised" in said.err, "t-pca.csv" in said.err) == ("", True, True)


def test_by_default_a_workbooks_text_does_not_become_a_formula(run):
    book = openpyxl.Workbook()
    for row in [NAMES, *(["=1+1", *values] for values in VALUES.tolist())]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 1).data_type = "s"
    book.save("b.xlsx")
    run("embed b.xlsx --method pca")
    cell = openpyxl.load_workbook("b-pca.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_real_process_reads_and_writes_pipes(run):
    command = [sys.executable, "-m", "beltrami", "embed", "-", "--method", "pca", "-o", "-"]
    done = subprocess.run(
        command, input=Path("t.csv").read_bytes(), capture_output=True, check=True
    )
    np.testing.assert_allclose(coordinates(io.BytesIO(done.stdout)), PRINCIPAL, atol=1e-9)


def test_help_loads_no_numerical_library():
    code = "import sys; from beltrami.cli import main; main(['embed', '-h']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "--save-model" in done.stdout
    assert not {"numpy", "pyarrow", "sklearn"} & set(done.stdout.splitlines()[-1].split())


@pytest.mark.parametrize(
    ("demo", "rows", "first"), [("digits", 1797, "digit"), ("swiss-roll", 2000, "turn")]
)
def test_the_demos_need_no_file(run, demo, rows, first):
    frame = pd.read_csv(io.StringIO(run(f"embed --demo {demo} --method pca -o -").out))
    assert (len(frame), frame.columns[0]) == (rows, first)


def test_the_roll_in_a_csv_is_unrolled(run):
    X, flat = swiss_roll(800)
    pd.DataFrame(X, columns=[*"xyz"]).to_csv("roll.csv")
    run("embed roll.csv --method isomap -o out.csv")
    assert abs(np.corrcoef(coordinates("out.csv")[:, 0], flat[:, 0])[0, 1]) > 0.99


def test_every_penguin_comes_back_as_it_came(run):
    path = shared_file("penguins-raw.csv")
    run("embed --method eigenmaps -o out.csv", path)
    cells, source = read_cells("out.csv"), read_cells(path)
    assert {name: cells[name] for name in source} == source
    assert cells["dim_1"].count("") == 2


def test_cells_get_their_map_where_scanpy_looks(run):
    anndata = pytest.importorskip("anndata")
    run("embed --method pca -o out.h5ad", shared_file("pbmc68k_reduced.h5ad"))
    data = anndata.read_h5ad("out.h5ad")
    assert data.obsm["X_pca"].shape == (700, 50)
    expected = PCA(2).fit_transform(data.obsm["X_pca"].astype(float))
    np.testing.assert_allclose(data.obsm["X_pca_beltrami"], expected, atol=1e-4)


@pytest.mark.parametrize("name", ["t.h5", "t.zarr", "t.parquet"])
def test_sources_read_in_blocks_are_mapped_and_placed(run, name):
    codes = np.arange(40) % 4
    with pytest.importorskip("h5py").File("t.h5", "w") as file:
        file["vectors"], file["code"] = VALUES, codes
    zarr.save("t.zarr", vectors=VALUES, code=codes)
    pd.DataFrame({"vectors": list(VALUES), "code": codes}).to_parquet("t.parquet")
    run(f"embed {name} --method pca -o out.csv --save-model m.bt")
    run(f"transform m.bt {name} -o again.csv")
    for path in ("out.csv", "again.csv"):
        np.testing.assert_allclose(coordinates(path), PCA(2).fit_transform(VALUES), atol=1e-8)
        assert read_cells(path)["code"] == list(map(str, codes))


def test_a_model_fitted_on_a_cluster_works_without_it(run):
    from distributed import LocalCluster

    np.save("t.npy", np.random.default_rng(0).normal(size=(300, 12)))
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **local) as cluster:
        flags = f"--scheduler {cluster.scheduler_address} --save-model m.bt"
        run(f"embed t.npy --method eigenmaps {flags} -o far.csv")
        assert cluster.scheduler.n_tasks > 0
    run("embed t.npy --method eigenmaps -o near.csv")
    run("transform m.bt t.npy -o again.csv")
    for name in ("far.csv", "again.csv"):
        np.testing.assert_allclose(coordinates(name), coordinates("near.csv"), atol=1e-6)


REFUSALS = {
    "embed": "Give one file",
    "embed t.csv --demo digits": "Give one file",
    "embed none.csv": "no file none.csv",
    "embed .": "is a folder",
    "embed t.csv --method pcaa": "--method must be one of",
    "embed t.csv --method tsne --min-dist 0.1": "does not use --min-dist",
    "embed t.csv --method pca --neighbors 5": "does not use --neighbors",
    "embed t.csv --method lda": "--target",
    "embed t.csv --method lda --target knd": "Did you mean 'kind'",
    "embed t.csv --method lda --target mass": "40 different values",
    "embed t.csv --dims 0": "--dims must be",
    "embed t.csv --dims two": "--dims",
    "embed t.csv --method pca --dims 4": "at most 3",
    "embed t.csv --metric taxi": "manhattan",
    "embed t.csv --colour red": "--colour",
    "embed t.csv --backend dask": "--scheduler",
    "embed t.csv --backend cpu --device cuda": "needs backend",
    "embed t.csv -o t.csv": "also an input",
    "embed t.csv -o link.csv": "also an input",
    "embed t.csv --save-model t.csv": "also an input",
    "embed t.csv -o o.csv --save-model o.csv": "also another output",
    "embed t.csv --save-model stray.csv": "is not a model file",
    "embed t.csv -o model": "is a model file",
    "embed t.csv -o out.png": "End its name in",
    "embed t.csv -o none/out.csv": "no folder none",
    "embed stray.csv -o t.csv": "line 2: 'heavy' is not a number",
    "embed long.csv --method pca -o out.xlsx --save-model new.bt": "longer than",
    "embed nan.npy --method pca": "Row 1, column 0 is NaN",
    "embed one.csv --method eigenmaps": "row",
    "transform model t.csv -o model": "also an input",
    "transform t.csv model": "not a Beltrami model file",
    "transform none.bt t.csv": "none.bt: No such file",
    "transform model stray.csv": "has 4 with numbers",
}


@pytest.mark.parametrize(("line", "message"), REFUSALS.items(), ids=REFUSALS)
def test_bad_input_gets_one_message_and_changes_no_file(run, line, message):
    Path("stray.csv").write_text(with_column("load", ["heavy", *VALUES[1:, 0]]))
    Path("long.csv").write_text(with_column("note", ["x" * 40_000] + [""] * 39))
    Path("one.csv").write_text(as_csv([NAMES, ROWS[0]]))
    Path("link.csv").symlink_to("t.csv")
    np.save("nan.npy", [[1, 2], [np.nan, 3], [4, 5]])
    bt.save(LinearMap().fit(VALUES), "model")
    run(line, fails=message)


def test_a_file_on_standard_input_is_not_overwritten(run, monkeypatch):
    with open("t.csv") as file:
        monkeypatch.setattr(sys, "stdin", file)
        run("embed - -o t.csv", fails="also an input")


def test_text_from_a_file_cannot_steer_the_terminal(run):
    Path("e.csv").write_text(with_column("\x1b[2Jnote", ["x"] * 40))
    assert "\x1b" not in run("embed e.csv --method pca").err


def test_new_rows_are_matched_by_name_and_scored(run):
    run("embed t.csv --method pca --save-model m.bt")
    new = pd.DataFrame(VALUES[:3] * [[1], [1.01], [30]], columns=NAMES[1:]).assign(code="007")
    new.iloc[:, ::-1].to_csv("new.csv", sep=";", decimal=",", index=False)
    said = run("transform m.bt new.csv -o out.csv")
    standard = (new[NAMES[1:]].to_numpy() - VALUES.mean(0)) / VALUES.std(0)
    expected = PCA(2).fit(STANDARD).transform(standard)
    np.testing.assert_allclose(coordinates("out.csv"), expected, atol=1e-9)
    cells = read_cells("out.csv")
    assert [float(cell) > 1 for cell in cells["novelty"]] == [False, False, True]
    assert (cells["code"], said.err.count("Warning")) == (["007"] * 3, 1)
    np.testing.assert_allclose(bt.load("m.bt").transform(new[:2]), expected[:2], atol=1e-9)
    new.drop(columns="mass").to_csv("new.csv")
    run("transform m.bt new.csv", fails="'mass'")


def test_a_model_fitted_in_python_places_a_file(run):
    frame = pd.DataFrame(VALUES, columns=NAMES[1:])[["heat", "length"]]
    bt.save(LinearMap().fit(frame), "m.bt")
    said = run("transform m.bt t.csv -o out.csv")
    np.testing.assert_allclose(coordinates("out.csv"), PCA(2).fit_transform(frame), atol=1e-9)
    assert "Warning" not in said.err


def test_transform_searches_once_and_names_the_farthest_line(run, monkeypatch):
    Path("t.csv").write_text(as_csv([NAMES, *ROWS]))
    Path("new.csv").write_text(as_csv([NAMES, ["ash", 41, 4100, 0.1], ["ash", 9000, 4100, 0.1]]))
    run("embed t.csv --method kpca --save-model m.bt")
    expected = bt.load("m.bt").novelty("new.csv")
    searches, query = [], Points.query
    monkeypatch.setattr(Points, "query", lambda *given: searches.append(1) or query(*given))
    assert "The farthest, at line 3," in run("transform m.bt new.csv -o o.csv").err
    assert len(searches) == 1
    np.testing.assert_allclose(np.array(read_cells("o.csv")["novelty"], float), expected)


@pytest.mark.parametrize(
    "line",
    ["a.csv --sheet 1", "a.npy --header 1", "a.npy --sep ,", "--demo digits --encoding cp1252"],
)
def test_a_reading_option_of_another_format_is_refused(run, line):
    np.save("a.npy", VALUES)
    np.savetxt("a.csv", VALUES, delimiter=",")
    run(f"embed {line}", fails="does nothing for")


def test_principal_components_on_other_axes_are_refused(run):
    anndata = pytest.importorskip("anndata")
    X = np.random.default_rng(0).normal(size=(60, 5))
    axes = np.linalg.svd(X, full_matrices=False)[2][:3].T
    cells = anndata.AnnData(X, obsm={"X_pca": X @ axes}, varm={"PCs": axes})
    cells.write_h5ad("a.h5ad")
    cells[:20].copy().write_h5ad("part.h5ad")
    anndata.AnnData(X, obsm={"X_pca": X @ -axes}, varm={"PCs": -axes}).write_h5ad("other.h5ad")
    anndata.AnnData(X, obsm={"X_pca": X @ axes}).write_h5ad("bare.h5ad")
    run("embed a.h5ad --method pca --save-model m.bt -o map.npy")
    run("transform m.bt other.h5ad", fails="other axes")
    run("transform m.bt other.h5ad --use X_pca", fails="other axes")
    run("transform m.bt bare.h5ad", fails="--use X_pca")
    for line in ("part.h5ad", "bare.h5ad --use X_pca"):
        run(f"transform m.bt {line} -o new.npy")
        np.testing.assert_allclose(np.load("new.npy")[:20], np.load("map.npy")[:20], atol=1e-6)

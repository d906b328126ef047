"""``bt.embed``, ``bt.cluster`` and ``bt.label``: the commands as Python functions."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA

import beltrami as bt
from beltrami.cli import main
from beltrami.workflows.job import Job

X, BLOB = make_blobs([50, 30, 20], centers=20 * np.eye(3), random_state=0)
NAMES = np.array(["ant", "bee", "cat"])[BLOB]
FRAME = pd.DataFrame(X, columns=[*"abc"]).assign(name=np.where(np.arange(100) < 30, NAMES, None))
DIMS = ["dim_1", "dim_2"]
CALLS = {
    "embed": {"method": "pca"},
    "cluster": {},
    "label": {"target": "name"},
    "explore": {"methods": "pca,ica,isomap"},
}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("command", "flags", "keywords"),
    [
        ("embed", "--neighbors 7 --seed 3 --dims 3", {"neighbors": 7, "seed": 3, "dims": 3}),
        ("embed", "--neighbors 7 --seed 3", {"n_neighbors": 7, "random_state": 3, "n_jobs": 1}),
        ("cluster", "--clusters 2 --ignore c", {"clusters": 2, "ignore": "c"}),
        ("label", "--target name --metric cosine", {"target": "name", "metric": "cosine"}),
    ],
)
def test_a_function_returns_the_table_that_its_command_writes(command, flags, keywords, capsys):
    FRAME.to_csv("t.csv", index=False)
    returned = getattr(bt, command)("t.csv", **keywords)
    assert (os.listdir(), capsys.readouterr().err) == (["t.csv"], "")
    assert main([command, "t.csv", *flags.split(), "-o", "out.parquet"]) == 0
    pd.testing.assert_frame_equal(returned, pd.read_parquet("out.parquet"))
    assert returned.attrs["notes"][0] in capsys.readouterr().err


def test_a_data_frame_comes_back_whole_with_gaps_for_rows_without_measurements():
    frame = FRAME.assign(when=pd.Timestamp("2020-01-01", tz="UTC"), cluster=pd.Categorical(NAMES))
    frame.index = pd.Index(np.arange(100)[::-1] // 2, name="pair")
    frame.iloc[4, :3] = np.nan
    before = frame.copy()
    result = bt.cluster(frame)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(result.iloc[:, :-1], before)
    expected = pd.array([*BLOB[:4], None, *BLOB[5:]], result["cluster_beltrami"].dtype)
    pd.testing.assert_extension_array_equal(result["cluster_beltrami"].array, expected)
    assert pd.api.types.is_integer_dtype(expected)


@pytest.mark.parametrize(
    ("data", "columns"),
    [(X, []), (pl.DataFrame(X, [*"abc"]), [*"abc"]), (pd.DataFrame(X), [0, 1, 2])],
    ids=["array", "polars", "numbered columns"],
)
def test_any_form_of_the_data_gets_its_map(data, columns):
    result = bt.embed(data, method="pca", scale="none")
    assert list(result) == [*columns, *DIMS]
    np.testing.assert_allclose(result[DIMS], PCA(2).fit_transform(X), atol=1e-9)
    result.iloc[0, -1] = 0  # The caller may change it.


def test_an_anndata_gives_its_obs_and_is_left_as_it_was():
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame({"name": FRAME["name"].to_numpy()}, [f"cell {i}" for i in range(100)])
    cells = anndata.AnnData(X, obs)
    result = bt.label(cells, target="name")
    assert result["predicted"].to_dict() == dict(zip(obs.index, NAMES, strict=True))
    assert list(cells.obs) == ["name"]


def test_suggested_rows_are_handed_back_as_a_data_frame():
    asked = bt.label(X, suggest=6)
    assert list(asked.index) == list(asked["input_row"])
    asked["label"] = NAMES[asked["input_row"]]
    assert list(bt.label(X, labels=asked)["predicted"]) == list(NAMES)


def test_a_function_also_writes_the_files_that_it_is_asked_for():
    result = bt.embed(FRAME, method="pca", output="out.csv", save_model="m.bt")
    np.testing.assert_allclose(pd.read_csv("out.csv")[DIMS], result[DIMS])
    np.testing.assert_allclose(bt.load("m.bt").transform(FRAME), result[DIMS], atol=1e-9)
    bt.explore(FRAME, methods="pca", output="r.html")
    assert "3 clear clusters" in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize("command", CALLS)
def test_scikit_learns_pandas_output_changes_nothing(command):
    def run():
        result = getattr(bt, command)(FRAME, **CALLS[command])
        return result.scores if command == "explore" else result

    expected = run()
    with sklearn.config_context(transform_output="pandas"):
        pd.testing.assert_frame_equal(run(), expected)
        assert sklearn.get_config()["transform_output"] == "pandas"


def test_nor_does_it_change_what_a_saved_model_gives(tmp_path):
    bt.embed(FRAME, method="pca", save_model=tmp_path / "m.bt")
    model = bt.load(tmp_path / "m.bt")
    with sklearn.config_context(transform_output="pandas"):
        placed = model.transform(FRAME)
    assert isinstance(placed, np.ndarray)
    np.testing.assert_array_equal(placed, model.transform(FRAME))


@pytest.mark.parametrize(
    ("command", "keywords", "in_python", "flags", "in_a_shell"),
    [
        ("embed", {"dims": 0}, "`dims` must", "--dims 0", "--dims must"),
        ("embed", {"n_neighbors": 0}, "`n_neighbors` must", "--neighbors 0", "--neighbors must"),
        ("embed", {"ignore": "z"}, "`ignore`: ", "--ignore z", "--ignore: "),
        (
            "embed",
            {"method": "tsne", "min_dist": 0.5},
            "method='tsne' does not use `min_dist`",
            "--method tsne --min-dist 0.5",
            "--method tsne does not use --min-dist",
        ),
        ("cluster", {"lat": "a"}, "`lat` and `lon`", "--lat a", "--lat and --lon"),
        ("label", {}, "with `target`", "", "with --target"),
        ("label", {"suggest": 200}, "suggest=200 asks", "--suggest 200", "--suggest 200 asks"),
        ("explore", {"sheet": 2}, "`sheet` is for", "--sheet 2", "--sheet is for"),
    ],
)
def test_an_error_names_the_keyword_or_the_flag(
    command, keywords, in_python, flags, in_a_shell, capsys
):
    FRAME.to_csv("t.csv", index=False)
    assert main([command, "t.csv", *flags.split()]) == 1
    assert in_a_shell in capsys.readouterr().err
    with pytest.raises(ValueError, match=in_python) as error:
        getattr(bt, command)("t.csv", **keywords)
    assert "--" not in str(error.value)


def test_an_unknown_or_doubled_keyword_is_refused():
    with pytest.raises(TypeError, match=r"embed\(\) .* 'min_dst'\. Did you mean 'min_dist'"):
        bt.embed(X, min_dst=0.5)
    with pytest.raises(TypeError, match="both random_state and seed"):
        bt.cluster(X, seed=1, random_state=1)


@pytest.mark.parametrize("command", CALLS)
@pytest.mark.parametrize("stem", ["absent/out", "link", "x" * 300], ids=["folder", "link", "name"])
def test_an_output_that_cannot_be_written_is_found_before_the_data_is_read(
    command, stem, monkeypatch
):
    suffix = ".html" if command == "explore" else ".csv"
    Path(f"link{suffix}").symlink_to(f"absent/out{suffix}")
    monkeypatch.setattr(Job, "read", lambda _: pytest.fail("The data was read."))
    with pytest.raises(OSError, match=r"Cannot write|too long"):
        getattr(bt, command)(FRAME, **CALLS[command], output=stem + suffix)
    assert os.listdir() == [f"link{suffix}"]


def test_a_model_that_cannot_be_saved_is_refused_before_the_work():
    def metric(*_):
        pytest.fail("The search started.")

    with pytest.raises(ValueError, match="cannot hold a function"):
        bt.embed(X, metric=metric, save_model="m.bt")


def test_a_numbered_column_is_found_by_the_number_that_pandas_gives_for_it():
    frame = FRAME.set_axis(np.arange(4), axis=1)
    assert bt.label(frame, target=frame.columns[-1])["predicted"].tolist() == NAMES.tolist()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_utf8_shows_its_bytes_in_the_report(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.csv")
    FRAME.to_csv(path, index=False)
    bt.explore(path, methods="pca", output=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "caf\\udce9.csv" in page
    assert "caf?" not in page

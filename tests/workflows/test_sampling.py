"""Commands on more rows than memory allows: a sample is fitted, and the others are placed."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier

import beltrami as bt
from beltrami.cli import main
from beltrami.neighbors import blocks
from beltrami.neighbors.input import sources
from beltrami.runtime import memory
from beltrami.workflows import sampling

N, DIMS = 24_000, ["dim_1", "dim_2"]
rng = np.random.default_rng(0)
KIND = rng.integers(0, 4, N)
KIND[rng.choice(N, 50, replace=False)] = 4
X = (5 * rng.normal(size=(5, 12))[KIND] + rng.normal(size=(N, 12))).astype(np.float16)


@pytest.fixture(autouse=True)
def small_blocks(tmp_path, monkeypatch):
    """The rows are then a mapped file of several blocks, and results go to temporary files."""
    monkeypatch.setattr(blocks, "_ROWS", 5000)
    monkeypatch.setattr(sources, "BLOCK_BYTES", 2**16)
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)


def vote(Y):
    """The worst class's share of rows that lie among their own kind."""
    right = KNeighborsClassifier().fit(Y[::2], KIND[::2]).predict(Y[1::2]) == KIND[1::2]
    return pd.Series(right).groupby(KIND[1::2]).mean().min()


def limit_memory(monkeypatch, n_bytes):
    for module in memory, sampling:
        monkeypatch.setattr(module, "available_memory", lambda: n_bytes)


@pytest.mark.no_pandas
def test_where_memory_is_short_a_sample_is_fitted_and_every_row_written(monkeypatch, capsys):
    limit_memory(monkeypatch, 20e6)
    assert not main(["embed", "x.npy", "-o", "map.parquet", "--save-model", "m.bt"])
    assert (
        "a sample of 10,000 rows that keeps rare groups (--sample 10000)" in capsys.readouterr().err
    )
    placed = pd.read_parquet("map.parquet")[DIMS].to_numpy()
    assert vote(placed) == 1
    assert_allclose(bt.load("m.bt").transform(X[::50]), placed[::50], atol=1e-4)
    limit_memory(monkeypatch, 1e9)
    assert not main(["transform", "m.bt", "x.npy", "-o", "again.parquet"])
    again = pd.read_parquet("again.parquet")
    assert_allclose(again[DIMS], placed, atol=1e-4)
    assert np.sum(again["novelty"] == 0) == 10_000


def test_what_fits_is_fitted_whole_and_what_cannot_is_refused(monkeypatch):
    limit_memory(monkeypatch, 5e6)
    assert not any("sample" in note for note in bt.embed("x.npy", method="pca").attrs["notes"])
    with pytest.raises(MemoryError, match="even 10,000 rows"):
        bt.embed("x.npy")


@pytest.mark.no_pandas
def test_the_same_bits_on_any_number_of_threads():
    one, three = (bt.embed("x.npy", sample=1500, n_jobs=n_jobs) for n_jobs in (1, 3))
    pd.testing.assert_frame_equal(one, three)


def test_a_rare_group_is_a_cluster_and_sizes_count_all_rows():
    found = bt.cluster("x.npy", sample=1500)  # A uniform sample would have 3 of its 50 rows.
    assert adjusted_rand_score(KIND, found["cluster"]) == 1
    assert any(note.startswith("Cluster 4: 50 rows") for note in found.attrs["notes"])


def test_a_table_keeps_its_columns_its_target_and_its_empty_rows():
    frame = pd.DataFrame(X.astype(float)).add_prefix("x").assign(kind=KIND.astype(str))
    frame.iloc[7, :12] = frame.iloc[::9, 3] = np.nan
    placed = bt.embed(frame, method="lda", target="kind", sample=1500)
    pd.testing.assert_frame_equal(placed[frame.columns], frame)
    assert np.flatnonzero(placed["dim_1"].isna()).tolist() == [7]
    assert vote(placed[DIMS].fillna(0).to_numpy()) > 0.9


def test_a_sample_has_the_few_rows_that_are_labelled():
    frame = pd.DataFrame(X.astype(float)).add_prefix("x").assign(kind=KIND.astype(str))
    frame["kind"] = frame.groupby("kind").head(10)["kind"]  # A uniform sample would have 1 of them.
    placed = bt.embed(frame, method="lda", target="kind", sample=500, dims=4)
    assert vote(placed.filter(like="dim_").to_numpy()) > 0.9


def test_explore_reports_on_the_sample_and_tables_all_rows():
    result = bt.explore("x.npy", sample=1500, methods="umap")
    about = result.report.findings[0]
    assert about.headline.startswith("1,500 of 24,000 rows")
    assert "a sample that keeps rare groups" in about.detail
    assert "no measurements" not in about.detail
    table = result.table
    assert adjusted_rand_score(KIND, table["cluster"]) == 1
    assert_array_equal(np.flatnonzero(table["trust"].notna()), result.rows)
    assert_array_equal(table[DIMS].to_numpy()[result.rows], result.maps["umap"][result.rows])
    names = {}
    exec(result.report.maps[0].recipe.code, names)
    assert_array_equal(names["placed"][DIMS], table[DIMS])


@pytest.mark.parametrize(
    ("value", "metric", "message"), [(np.nan, None, "is NaN"), (0, "cosine", "is all zero")]
)
@pytest.mark.parametrize("rows", [17_003, slice(17_003, None)], ids=["one", "many"])
def test_a_bad_row_is_named_by_its_place_in_the_file(rows, value, metric, message):
    bad = X.copy()
    bad[rows] = value
    with pytest.raises(ValueError, match=f"Row 17,?003.* {message}"):
        bt.embed(bad, sample=1500, metric=metric)


def test_transform_gives_labels_in_blocks():
    words = np.array(["a", "bb", "ccc", "dddd", "eeeee"])[KIND]
    known = pd.DataFrame(X.astype(float)).add_prefix("x").assign(kind=words)
    few = known.groupby("kind").head(50)
    bt.label(few, target="kind", method="propagation", save_model="m.bt")
    assert not main(["transform", "m.bt", "x.npy", "-o", "out.csv"])
    assert_array_equal(pd.read_csv("out.csv")["predicted"], words)


def test_distances_cannot_be_sampled():
    with pytest.raises(ValueError, match="`sample` needs rows"):
        bt.embed(1 - np.eye(30), metric="precomputed", sample=10)


@pytest.mark.parametrize("source", ["x.npy", X], ids=["shared file", "in memory"])
@pytest.mark.no_pandas
def test_a_clusters_workers_place_the_rows_alike(source, cluster):
    distributed = pytest.importorskip("distributed")
    with distributed.Client(cluster), distributed.get_task_stream() as tasks:
        there = bt.embed(source, sample=1500, backend="dask")
    assert sum(task["key"].startswith("placed") for task in tasks.data) == 5
    pd.testing.assert_frame_equal(there, bt.embed(source, sample=1500))


@pytest.mark.no_pandas
@pytest.mark.parametrize(
    ("options", "at_once"),
    [({}, 3), ({"n_neighbors": 1000}, 2), ({"methods": "pca,lle"}, 1)],
    ids=["plain", "long lists", "past a method's limit"],
)
def test_a_report_runs_fewer_steps_at_once_if_they_are_larger(monkeypatch, options, at_once):
    def stop(most, announce):
        raise InterruptedError(most)

    limit_memory(monkeypatch, 3.2e9)
    monkeypatch.setattr("beltrami.workflows.explore.attempting", stop)
    with pytest.raises(InterruptedError) as stopped:
        bt.explore(X[:1200], **options)
    assert stopped.value.args == (at_once,)

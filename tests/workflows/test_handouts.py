import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest

import beltrami as bt


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    values = random.normal(size=(240, 3)) + 12 * (np.arange(240) % 3 == 0)[:, None]
    values[7], values[9] = np.nan, [60, -60, 0]
    frame = pd.DataFrame(values, columns=["a", "b", "c"], index=np.arange(240) + 1000)
    return frame.assign(secret="x")


def test_the_table_has_every_input_row_with_what_was_found_of_it(frame, tmp_path):
    path = tmp_path / "rows.parquet"
    result = bt.explore(frame, methods="pca", ignore="secret", table=path)
    table = result.table
    pd.testing.assert_frame_equal(table[frame.columns], frame)
    np.testing.assert_allclose(table[["dim_1", "dim_2"]], result.maps["pca"])
    assert table.drop(columns="secret").iloc[7].isna().all()
    assert table["oddness"].idxmax() == 1009
    plain = table.drop([1007, 1009])
    assert plain["cluster"].tolist() == (plain["a"] > 6).astype(int).tolist()
    assert plain.groupby("cluster")["cluster_name"].first().str[:3].tolist() == ["low", "hig"]
    assert table["trust"].mean() == pytest.approx(result.scores["neighbor_recall"].iloc[0])
    pd.testing.assert_frame_equal(pd.read_parquet(path), table, check_dtype=False)


def test_the_table_has_the_angle_along_a_loop():
    turn = np.random.default_rng(0).uniform(0, 2 * np.pi, 400)
    angle = bt.explore(np.c_[np.cos(turn), np.sin(turn)], methods="pca").table["angle"]
    assert max(abs(np.exp(1j * (angle + sign * turn)).mean()) for sign in (1, -1)) > 0.98


@pytest.mark.parametrize(("suffix", "start"), [(".pdf", b"%PDF"), (".png", b"\x89PNG")])
def test_a_figure_is_written_in_the_format_that_its_name_asks_for(frame, tmp_path, suffix, start):
    bt.explore(frame, methods="pca", color="a", figure=tmp_path / f"map{suffix}")
    assert (tmp_path / f"map{suffix}").read_bytes().startswith(start)


def test_a_figure_names_the_clusters_and_says_how_far_to_trust_it(frame, tmp_path):
    bt.explore(frame, methods="pca", figure=tmp_path / "map.svg")
    words = " ".join(ET.parse(tmp_path / "map.svg").getroot().itertext())
    assert "1: high" in words
    assert "PCA of 239 rows. It keeps" in words
    bt.explore(frame, methods="pca", sample=100, figure=tmp_path / "map.svg")
    assert "PCA of a sample of 100 of 239 rows" in (tmp_path / "map.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"figure": "map.jpg"}, r"\.pdf, \.svg or \.png"),
        ({"table": "rows.html"}, "html"),
        ({"table": "in.csv"}, "also an input"),
        ({"table": "old.csv", "against": "old.csv"}, "also an input"),
        ({"table": "-", "output": "-"}, "one output"),
    ],
)
def test_outputs_are_checked_before_the_data_is_read(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        bt.explore("in.csv", **options)

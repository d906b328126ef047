"""``cluster``, on measurements and on the globe."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from tests.data import shared_file

CITIES = "name,lng,lat,size\nA,116.331,39.897,1\nB,121.545,31.179,1\nC,120.184,30.321,1\n"
CITIES += "D,117.038,30.496,1\n"


def test_blobs_are_counted_and_called_clear(run):
    X, y = make_blobs([120, 80, 40], centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    pd.DataFrame(X, columns=["u", "v"]).to_csv("t.csv")
    said = run("cluster t.csv").err
    np.testing.assert_array_equal(pd.read_csv("t-clusters.csv")["cluster"], y)
    assert "Cluster 0: 120 rows (50%)" in said
    assert "The clusters are clear" in said


def test_one_blob_has_no_clusters_even_when_split(run):
    np.save("t.npy", np.random.default_rng(0).normal(size=(400, 4)))
    assert "no clear clusters" in run("cluster t.npy -o out.npy").err
    assert not np.load("out.npy").any()
    anndata = pytest.importorskip("anndata")
    assert "are clear" not in run("cluster t.npy --clusters 2 -o out.h5ad").err
    assert list(anndata.read_h5ad("out.h5ad").obs["cluster"].cat.categories) == ["0", "1"]


def test_the_raw_penguins_fall_into_their_species(run):
    run("cluster --clusters 3 -o out.csv", shared_file("penguins-raw.csv"))
    frame = pd.read_csv("out.csv")
    placed = frame.dropna(subset="cluster")
    assert (len(frame), len(placed)) == (344, 342)
    assert adjusted_rand_score(placed["Species"], placed["cluster"]) >= 0.95


def test_red_wine_is_not_called_cleanly_clustered(run):
    said = run("cluster", shared_file("winequality-red.csv")).err
    assert "no clear clusters" in said or "are weak" in said


def test_two_clusters_leave_the_northern_city_alone(run):
    Path("t.csv").write_text(CITIES + "E,,31,1\n")
    said = run("cluster t.csv --lat lat --lon lng --clusters 2 -o out.csv").err
    cluster = pd.read_csv("out.csv")["cluster"]
    assert cluster[0] != cluster[1] == cluster[2] == cluster[3]
    assert np.isnan(cluster[4])
    assert "39.897°N 116.331°E" in said


def test_distances_are_in_kilometres_and_weights_pull_the_centre(run):
    Path("t.csv").write_text("lng,lat,size\n121.545,31.179,3\n120.184,30.321,1\n")
    run("cluster t.csv --lat lat --lon lng --weight size --clusters 1 -o out.csv")
    np.testing.assert_allclose(pd.read_csv("out.csv")["distance_km"], [40.3, 121], atol=0.5)


def test_the_pacific_is_one_cluster_across_the_date_line(run):
    cities = pd.read_csv(shared_file("world_cities.csv.gz"), keep_default_na=False)
    islands = ["FJ", "TO", "WS", "TV", "WF"]
    cities[cities["country"].isin([*islands, "IS", "NA"])].to_csv("t.csv", index=False)
    said = run("cluster t.csv --lat latitude --lon longitude --clusters 3 -o out.csv").err
    frame = pd.read_csv("out.csv", keep_default_na=False)
    assert adjusted_rand_score(frame["country"].replace(islands, "sea"), frame["cluster"]) == 1
    [centre] = re.findall(r"([\d.]+)°S ([\d.]+)°W", said)
    np.testing.assert_allclose(np.array(centre, float), [15.8, 175.9], atol=0.1)


def test_columns_named_like_coordinates_prompt_a_hint(run):
    Path("t.csv").write_text(CITIES)
    assert "pass --lat lat --lon lng" in run("cluster t.csv --clusters 2").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--lat lat", "go together"),
        ("--weight size", "needs both"),
        ("--lat lng --lon lat", "swapped"),
        ("--lat lat --lon lat", "same column"),
        ("--lat name --lon lng", "line 2: 'A' is not a number"),
        ("--lat lat --lon lng --weight size", "line 6: '-2' is not a weight"),
        ("--lat lat --lon lng --metric cosine", "do not apply"),
        ("--lat lat --lon lng --clusters 9", "9"),
        ("--clusters 0", "--clusters must be"),
        ("--clusters 9", "9"),
    ],
)
def test_bad_input_gets_one_message(run, options, message):
    Path("t.csv").write_text(CITIES + "E,110,31,-2\n")
    run(f"cluster t.csv {options}", fails=message)

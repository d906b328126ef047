"""The clusters of ``cluster`` and ``explore``, and what is said of them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.neighbors import kneighbors_graph

import beltrami as bt
from tests.data import shared_file


def two_batches():
    X, y = make_blobs(300, centers=[[0, 0, 0], [9, 9, 9]], random_state=0)
    table = pd.DataFrame(X * [1, 10, 100], columns=["length", "mass", "price"])
    return table.assign(run=np.array(["May", "June"])[y], team=["a", "a", "<b>"] * 100)


def notes(table, **options):
    return " ".join(bt.cluster(table, **options).attrs["notes"])


def test_five_usable_segments_of_customers():
    table = bt.cluster(shared_file("telco.csv"), clusters=5, carry="Churn")
    churn = (table["Churn"] == "Yes").groupby(table["cluster"]).agg(["mean", "size"])
    assert len(churn) == 5
    assert churn["size"].min() > 0.05 * len(table)
    assert churn["mean"].min() < 0.1
    assert churn["mean"].max() > 0.45


def test_penguins_are_counted_as_three_species():
    table = bt.cluster(shared_file("penguins-raw.csv")).dropna(subset="cluster")
    assert ari(table["Species"], table["cluster"]) >= 0.95


@pytest.mark.parametrize(("name", "carry"), [("mushrooms.csv", "type"), ("telco.csv", "Churn")])
@pytest.mark.no_pandas
def test_clusters_and_pieces_agree(name, carry):
    survey = bt.explore(shared_file(name), methods="pca", carry=carry).survey
    assert survey.clustering.verdict == "clear"
    assert survey.clustering.n_clusters == survey.topology.betti[0]


def test_an_offices_sensors_are_a_path_through_two_states():
    table = bt.cluster(shared_file("occupancy.txt"), carry="Occupancy")
    assert ari(table["Occupancy"], table["cluster"]) >= 0.7
    assert "states that it visits" in " ".join(table.attrs["notes"])


def test_blood_cells_are_in_the_communities_of_scanpys_preparation():
    scanpy, networkx = pytest.importorskip("scanpy"), pytest.importorskip("networkx")
    cells = scanpy.read_h5ad(shared_file("pbmc_counts.h5ad"))
    cells.X = cells.X.toarray()
    scanpy.pp.normalize_total(cells, target_sum=1e4)
    scanpy.pp.log1p(cells)
    genes = scanpy.pp.highly_variable_genes(cells, n_top_genes=2000, inplace=False)
    scores = PCA(50, random_state=0).fit_transform(cells.X[:, genes["highly_variable"]])
    graph = networkx.Graph(kneighbors_graph(scores, 14))
    usual = np.empty(len(scores), int)
    for number, members in enumerate(networkx.community.louvain_communities(graph, seed=0)):
        usual[list(members)] = number
    assert ari(usual, bt.cluster(shared_file("pbmc_counts.h5ad"))["cluster"]) >= 0.7


def test_a_rating_among_columns_of_its_own_range_is_named():
    table = pd.DataFrame(3 + np.random.default_rng(0).normal(size=(1500, 3)), columns=list("abc"))
    table["c"] = table["c"].round().clip(1, 5)
    assert "only restate the values of “c”" in notes(table)


def test_a_rating_a_batch_and_a_path_are_named():
    X = np.random.default_rng(0).normal(size=(1500, 3))
    rated = pd.DataFrame({"mass": 70 + 9 * X[:, 0], "height": 1.7 + X[:, 1] / 9})
    rated["stars"] = np.clip(3 + X[:, 2].round(), 1, 5)
    assert "only restate the values of “stars”" in notes(rated, columns=list(rated))
    assert "If “run” tells how the rows were collected" in notes(two_batches())
    assert "along a path" in notes(X.cumsum(axis=0))


@pytest.mark.parametrize("count", [None, 2])
def test_groups_that_a_shuffled_table_shares_are_put_down_to_their_column(count):
    X, y = make_blobs(400, centers=[[0, 0, 0], [0, 12, 0]], random_state=0)
    table = pd.DataFrame(X * [1, 10, 100], columns=["length", "mass", "price"])
    found = bt.cluster(table, clusters=count)
    assert ari(y, found["cluster"]) == 1
    assert "only restate the values of “mass”" in " ".join(found.attrs["notes"])


def test_a_few_rows_in_groups_that_need_two_columns_are_clear():
    X = make_blobs(30, centers=[[0, 0], [20, 0], [10, 20]], random_state=0)[0]
    assert "are clear" in notes(pd.DataFrame(X * [1, 100], columns=["length", "mass"]))


def test_explore_takes_a_count():
    found = bt.explore(two_batches(), methods="pca", clusters=5).survey.clustering
    assert (found.n_clusters, found.verdict) == (5, "none")


def test_explore_takes_the_users_groups(tmp_path):
    table = two_batches()
    result = bt.explore(table, methods="pca", clusters="team", output=tmp_path / "page.html")
    assert ari(table["team"], result.survey.clustering.labels) == 1
    assert "You gave 2 groups." in repr(result)
    assert "&lt;b&gt;”" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clusters": 0}, "at least 1"),
        ({"clusters": 301}, "as many different rows"),
        ({"clusters": "teem"}, "teem"),
        ({"clusters": "team", "ignore": "team"}, "leaves out"),
    ],
)
def test_bad_clusters_are_refused_before_the_work(options, message):
    with pytest.raises(ValueError, match=message):
        bt.explore(two_batches(), **options)

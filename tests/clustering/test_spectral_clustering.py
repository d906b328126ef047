import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster
from sklearn.datasets import load_iris, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import scale

import beltrami as bt
from beltrami.graph.cuts import best_threshold, flows, merges, normalized_cut
from tests.data import shared_file, swiss_roll

GRID = np.array([[i, j] for i in range(7) for j in range(5)])


def cliques(*sizes):
    return bt.Graph(sp.block_diag([1 - np.eye(size) for size in sizes]))


@pytest.mark.parametrize("assign_labels", ["kmeans", "cluster_qr", "discretize"])
def test_digits_in_ten_clusters(assign_labels, digits):
    model = bt.SpectralClustering(10, assign_labels=assign_labels).fit(digits[0])
    assert ari(digits[1], model.labels_) >= 0.72
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()


def test_digits_are_counted_as_about_ten(digits):
    assert 8 <= bt.SpectralClustering().fit(digits[0]).n_clusters_ <= 12


@pytest.mark.parametrize(("n", "apart"), [(60, 12), (300, 12), (900, 5.5), (600, 1000)])
def test_six_blobs_are_counted_as_six(n, apart):
    for seed in range(2):
        X, y = make_blobs(n, centers=apart * GRID[[0, 1, 2, 5, 6, 7]], random_state=seed)
        model = bt.SpectralClustering().fit(X)
        assert (model.n_clusters_, model.verdict_) == (6, "clear")
        assert ari(y, model.labels_) > 0.95


@pytest.mark.parametrize(("k", "apart"), [(35, 6), (35, 100), (70, 100)])
def test_many_clusters_are_counted(k, apart):
    X, y = make_blobs(60 * k, centers=apart * np.r_[GRID, GRID + 10][:k], random_state=0)
    model = bt.SpectralClustering().fit(X)
    assert model.n_clusters_ == k
    assert ari(y, model.labels_) > 0.95


@pytest.mark.parametrize("shape", ["round", "long", "wide", "square", "roll", "skewed"])
def test_data_without_clusters_has_none(shape):
    rng = np.random.default_rng(0)
    X = {
        "round": rng.normal(size=(500, 2)),
        "long": rng.normal(size=(1000, 3)) * [5, 1, 1],
        "wide": rng.normal(size=(300, 50)),
        "square": rng.random((1000, 2)),
        "roll": swiss_roll(1000)[0],
        "skewed": rng.lognormal(size=(800, 5)),
    }[shape]
    model = bt.SpectralClustering().fit(X)
    assert (model.n_clusters_, model.verdict_) == (1, "none")
    assert not model.labels_.any()
    forced = bt.SpectralClustering(2).fit(X)
    assert (forced.n_clusters_, forced.verdict_) == (2, "none")


@pytest.mark.parametrize("shape", [(12, 1), (14, 2), (35, 1), (150, 1), (500, 1)], ids=str)
def test_gaps_of_chance_on_a_line_or_among_few_rows_are_no_clusters(shape):
    for seed in range(8):
        for draw in "normal", "uniform":
            X = getattr(np.random.default_rng(seed), draw)(size=shape)
            assert bt.SpectralClustering().fit(X).n_clusters_ == 1


@pytest.mark.parametrize("n_clusters", ["given", "auto"])
@pytest.mark.parametrize(
    ("sizes", "centres", "spreads"),
    [
        ([6, 6], [[0], [20]], 1),
        ([400, 100], [[0], [5.5]], 1),
        ([200, 200], [[0], [12]], [0.3, 3]),
        ([300, 100, 50], [[0], [7], [14]], 1),
        ([8, 8, 8], [[0, 0], [10, 0], [0, 10]], 1),
    ],
    ids=str,
)
def test_real_valleys_on_a_line_or_among_few_rows_are_found(sizes, centres, spreads, n_clusters):
    X, y = make_blobs(sizes, centers=centres, cluster_std=spreads, random_state=1)
    model = bt.SpectralClustering(len(sizes) if n_clusters == "given" else "auto").fit(X)
    assert ari(y, model.labels_) > 0.95


@pytest.mark.parametrize("n_clusters", [2, "auto"])
@pytest.mark.parametrize("columns", [1, 2, 3])
def test_two_peaks_of_whole_numbers_are_two_clusters(columns, n_clusters):
    X, y = make_blobs(1000, centers=[[0] * columns, 6 * np.eye(columns)[0]], random_state=0)
    model = bt.SpectralClustering(n_clusters).fit(X.round())
    assert (model.n_clusters_, model.verdict_) == (2, "clear")
    assert ari(y, model.labels_) > 0.95


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_whole_numbers_without_a_valley_have_no_clusters(columns):
    rng, shape = np.random.default_rng(0), (2000, columns)
    for X in rng.normal(0.5, 1.5, shape).round(), rng.integers(0, 6, shape), rng.poisson(3, shape):
        assert bt.SpectralClustering().fit(X).n_clusters_ == 1


@pytest.mark.parametrize("seed", range(4))
def test_uneven_weights_and_one_heavy_row_do_not_divide_a_cluster(seed):
    X, y = make_moons(400, noise=0.06, random_state=seed)
    for weights in np.random.default_rng(seed).lognormal(size=400), 1 + 400 * np.eye(400)[20]:
        assert ari(y, bt.SpectralClustering().fit(X, sample_weight=weights).labels_) > 0.95


def test_equal_weights_of_any_size_change_nothing():
    X, _ = make_moons(200, noise=0.08, random_state=0)
    plain = bt.SpectralClustering().fit(X)
    for weight in 1e-9, 2, 1e9:
        model = bt.SpectralClustering().fit(X, sample_weight=np.full(200, weight))
        assert_array_equal(model.labels_, plain.labels_)
        assert model.clarity_ == plain.clarity_


def test_a_weightless_node_of_a_graph_joins_its_neighbours_and_bridges_nothing():
    weights = cliques(20, 20, 1).adjacency.tolil()
    weights[40, :30] = weights[:30, 40] = 1
    model = bt.SpectralClustering(2).fit(bt.Graph(weights), sample_weight=np.arange(41) < 40)
    assert ari(np.r_[np.arange(40) // 20, 0], model.labels_) == 1


def test_two_small_moons_are_counted():
    X, y = make_moons(100, noise=0.05, random_state=0)
    assert ari(y, bt.SpectralClustering().fit(X).labels_) == 1


def test_a_tight_group_is_not_halved_at_a_gap_of_chance():
    X, y = load_iris(return_X_y=True)
    model = bt.SpectralClustering(3).fit(scale(X))
    assert len(set(model.labels_[y == 0])) == 1
    assert ari(y, model.labels_) >= 0.65  # scikit-learn's, with a neighbour graph.
    assert model.verdict_ == "weak"  # Setosa stands apart, and the other two touch.


def test_a_count_that_is_mostly_arbitrary_has_no_clarity():
    X, _ = make_blobs(400, centers=[[0, 0], [20, 0]], random_state=0)
    verdicts = [bt.SpectralClustering(k).fit(X).verdict_ for k in (2, 3, 6)]
    assert verdicts == ["clear", "weak", "none"]


@pytest.mark.parametrize("n_clusters", [3, "auto"])
def test_the_three_penguin_species(n_clusters):
    table = pd.read_csv(shared_file("penguins-raw.csv")).dropna(subset="Body Mass (g)")
    columns = table.select_dtypes("number").drop(columns="Sample Number")
    model = bt.SpectralClustering(n_clusters).fit(scale(columns.fillna(columns.median())))
    assert ari(table["Species"], model.labels_) >= 0.95


def test_red_wine_is_not_cleanly_clustered():
    table = pd.read_csv(shared_file("winequality-red.csv"), sep=";")
    assert bt.SpectralClustering().fit(scale(table)).verdict_ != "clear"


@pytest.mark.parametrize(
    "data",
    [
        make_moons(600, noise=0.09, random_state=0),
        make_circles(600, noise=0.06, factor=0.5, random_state=0),
        make_blobs([1000, 60], centers=[[0, 0], [6, 0]], random_state=0),
        make_blobs([900, 200, 40], centers=5 * np.eye(10)[:3], random_state=0),
    ],
    ids=["moons", "circles", "unequal", "three unequal"],
)
def test_curved_and_unequal_clusters_are_found_and_new_rows_join_them(data):
    X, y = data
    model = bt.SpectralClustering(y.max() + 1).fit(X[50:])
    assert ari(y, np.r_[model.predict(X[:50]), model.labels_]) > 0.95


def test_with_more_pieces_than_clusters_the_nearest_are_joined():
    X, y = make_blobs(200, centers=[[0, 0], [50, 0], [500, 0], [560, 0]], random_state=0)
    assert ari(y // 2, bt.SpectralClustering(2).fit(X).labels_) == 1


def test_crumbs_take_no_cluster_from_the_rest_unless_asked():
    weights = cliques(150, 150, 2, 3).adjacency.tolil()
    weights[0, 150] = weights[150, 0] = 1
    graph = bt.Graph(weights)
    assert ari(np.arange(300) // 150, bt.SpectralClustering(2).fit(graph).labels_[:300]) == 1
    assert not bt.SpectralClustering(2, robust=False).fit(graph).labels_[:300].any()
    three = bt.SpectralClustering(3).fit(graph)
    assert_array_equal(three.labels_, graph.component_labels)
    assert_allclose(three.eigenvalues_[:4], graph.spectrum(4, "random_walk")[0], atol=1e-6)


def test_a_graphs_communities_are_counted():
    rng, group = np.random.default_rng(0), np.arange(300) // 75
    edges = np.triu(rng.random((300, 300)) < np.where(group[:, None] == group, 0.2, 0.01), 1)
    assert ari(group, bt.SpectralClustering().fit(bt.Graph(edges | edges.T)).labels_) == 1
    edges = np.triu(rng.random((300, 300)) < 0.05, 1)
    assert bt.SpectralClustering().fit(bt.Graph(edges | edges.T)).verdict_ == "none"


def test_cora_is_not_cut_into_its_crumbs(cora):
    assert np.bincount(bt.SpectralClustering(7).fit(cora[0]).labels_).max() < 0.6 * 2708


@pytest.mark.parametrize(
    "arguments",
    [
        {"affinity": "nearest_neighbors"},
        {"affinity": "rbf"},
        {"gamma": 0.5, "assign_labels": "cluster_qr"},
        {"affinity": "laplacian", "gamma": 0.5},
        {"affinity": lambda a, b: 1 / (1 + np.sum((a - b) ** 2))},
    ],
)
def test_a_named_affinity_agrees_with_scikit_learn(arguments):
    X, _ = make_blobs(90, centers=[[0, 0], [3.5, 0], [0, 3.5]], random_state=0)
    ours, peer = (
        m.SpectralClustering(3, random_state=0, **arguments).fit(X) for m in (bt, cluster)
    )
    assert ari(ours.labels_, peer.labels_) == 1


def test_few_different_rows_are_each_a_cluster_and_no_more():
    X = np.repeat(np.eye(3), [5, 20, 10], axis=0)
    assert_array_equal(bt.SpectralClustering(3).fit_predict(X), np.repeat([2, 0, 1], [5, 20, 10]))
    with pytest.raises(ValueError, match="n_clusters=4 needs as many different rows"):
        bt.SpectralClustering(4).fit(X)


def test_cuts_equal_their_definitions():
    rng = np.random.default_rng(0)
    W = np.triu(rng.random((30, 30)) * (rng.random((30, 30)) < 0.3), 1)
    graph, labels, values = bt.Graph(W + W.T), np.arange(30) % 4, rng.normal(size=30)
    W, H = W + W.T, np.eye(4)[labels]

    def cut(parts):
        return sum(W[parts == c][:, parts != c].sum() / W[parts == c].sum() for c in set(parts))

    assert_allclose(flows(graph, labels, 4), H.T @ W @ H)
    assert_allclose(normalized_cut(graph, labels, 4), cut(labels))
    best = min(cut(values > level) for level in np.sort(values)[:-1])
    assert_allclose(cut(values > best_threshold(graph, values)), best)
    joined = min(cut(np.where(labels == a, b, labels)) for a in range(4) for b in range(a))
    assert_allclose(cut(merges(graph, labels, 4)[3][labels]), joined)

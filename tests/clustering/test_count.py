import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.neighbors import radius_neighbors_graph
from sklearn.preprocessing import scale

import beltrami as bt

STRUCTURELESS = [
    lambda rng, n: rng.normal(size=(n, 1)),
    lambda rng, n: rng.random((n, 1)),
    lambda rng, n: rng.normal(size=(n, 2)),
    lambda rng, n: rng.random((n, 2)),
    lambda rng, n: rng.random((n, 6)),
    lambda rng, n: rng.normal(size=(n, 40)),
    lambda rng, n: rng.normal(size=(n, 6)) @ rng.normal(size=(6, 6)),
    lambda rng, n: rng.lognormal(size=(n, 4)),
    lambda rng, n: rng.standard_t(3, (n, 3)),
    lambda rng, n: rng.poisson(4, (n, 3)),
]


def found(X):
    tree = bt.ClusterTree().fit(X)
    return tree.n_clusters_, tree.verdict_


def test_at_most_one_structureless_sample_in_fifty_has_clusters():
    rng = np.random.default_rng(0)
    counts = [found(draw(rng, n))[0] for draw in STRUCTURELESS for n in (25, 60, 150, 400, 1000)]
    assert np.count_nonzero(np.array(counts) > 1) <= 1


@pytest.mark.parametrize("kind", ["rating", "coin"])
def test_groups_that_restate_a_column_name_it(kind):
    X = np.random.default_rng(0).normal(size=(1500, 3))
    X[:, 1] = np.clip(X[:, 1].round(), -2, 2) if kind == "rating" else X[:, 1] > 0
    tree = bt.ClusterTree().fit(scale(X))
    assert (tree.verdict_, tree.column_) == ("column", 1)
    assert tree.clarity_ < 0.2


@pytest.mark.parametrize("inflated", [1, 2])
def test_zeros_in_unrelated_columns_restate_a_column(inflated):
    rng = np.random.default_rng(0)
    X = rng.normal(4, 1, (1500, 3))
    X[:, :inflated] = np.abs(X[:, :inflated]) * (rng.random((1500, inflated)) < 0.5)
    assert "only restate" in bt.cluster(pd.DataFrame(X, columns=list("abc"))).attrs["notes"][-1]


@pytest.mark.parametrize("columns", [2, 10])
@pytest.mark.parametrize(("count", "size"), [(25, 10), (50, 10), (50, 40)])
def test_many_far_groups_are_counted(count, size, columns):
    centres = np.zeros((count, columns))
    centres[:, :2] = 25 * np.column_stack(np.divmod(np.arange(count), 7))
    assert found(make_blobs(count * size, centers=centres, random_state=0)[0]) == (count, "clear")


def test_two_peaks_of_whole_numbers_are_two_whether_copied_or_weighted():
    X = make_blobs(1000, centers=[[0], [6]], random_state=1)[0].round()
    rows, copies = np.unique(X, axis=0, return_counts=True)
    assert found(X) == (2, "clear")
    assert bt.ClusterTree().fit(rows, sample_weight=copies).n_clusters_ == 2


def test_overlapping_groups_are_useful_divisions():
    X, y = make_blobs(1000, centers=[[0] * 12, [0.9] * 12], random_state=0)
    tree = bt.ClusterTree().fit(X)
    assert (tree.n_clusters_, tree.verdict_) == (2, "weak")
    assert ari(y, tree.labels_) > 0.7  # The best possible rule errs in 6% of the rows: 0.78.


@pytest.mark.parametrize("columns", [1, 2, 3, 20])
def test_a_random_walk_is_a_path(columns):
    assert found(np.random.default_rng(0).normal(size=(1000, columns)).cumsum(0)) == (1, "path")


def test_rows_sorted_by_their_cluster_or_drawn_along_curves_are_no_path():
    X, y = make_blobs(1200, centers=[[0, 5.5 * i] for i in range(6)], shuffle=False, random_state=0)
    assert ari(y, bt.ClusterTree().fit_predict(X)) > 0.95
    turn = np.linspace(0, 6, 300)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    assert found(np.vstack([circle, 2 * circle])) == (2, "clear")


@pytest.mark.parametrize(("columns", "error"), [(2, 0.002), (10, 0.05)])
def test_repeated_measurements_are_repeats_unless_the_things_have_clusters(columns, error):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, columns)).repeat(10, axis=0) + rng.normal(0, error, (4000, columns))
    assert found(X) == (1, "repeats")
    X[2000:] += 10
    assert ari(np.arange(4000) // 2000, bt.ClusterTree().fit_predict(X)) == 1


def test_a_series_that_returns_to_two_states_has_two_and_not_its_stretches():
    rng, place = np.random.default_rng(0), np.arange(4800) // 100 % 12
    state = place % 2
    X = rng.normal(0, 0.5, (12, 4))[place] + 3 * state[:, None]
    X += rng.normal(0, 0.01, (48, 100, 4)).cumsum(axis=1).reshape(-1, 4)
    tree = bt.ClusterTree().fit(X)
    assert (tree.verdict_, ari(state, tree.labels_)) == ("path", 1)


def test_bundles_of_tracks_are_clusters_and_no_path():
    rng, time = np.random.default_rng(0), np.tile(np.linspace(0, 1, 100), 75)
    bundle = np.arange(7500) // 2500
    heights = bundle / 4 + np.sin(4 * time) / 10 + rng.normal(0, 0.02, 75).repeat(100)
    X = np.column_stack([time, heights])
    assert ari(bundle, bt.ClusterTree().fit_predict(X)) == 1
    assert ari(bundle[::-1], bt.ClusterTree(3).fit_predict(X[::-1])) == 1


@pytest.mark.parametrize("columns", [2, 10])
@pytest.mark.parametrize("count", ["auto", 2])
def test_a_rare_far_group_is_a_cluster(columns, count):
    X, y = make_blobs([3000, 40], centers=[[0] * columns, [30] * columns], random_state=0)
    tree = bt.ClusterTree(count).fit(X)
    assert (tree.verdict_, ari(y, tree.labels_)) == ("clear", 1)


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_random_weights_make_no_clusters(columns):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(600, columns)), rng.integers(1, 100, 600)
    assert bt.ClusterTree().fit(X, sample_weight=weights).n_clusters_ == 1


@pytest.mark.parametrize("columns", [1, 2, 30])
@pytest.mark.parametrize("times", [2, 3, 4])
def test_duplicates_and_triplicates_are_repeats(columns, times):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, columns)).repeat(times, axis=0)
    assert found(X + rng.normal(0, 1e-4, X.shape)) == (1, "repeats")


def test_small_groups_in_a_row_are_no_path_when_sorted():
    X = make_blobs(200, centers=[[10 * i, 0] for i in range(10)], shuffle=False, random_state=0)[0]
    assert found(X) == found(X[np.argsort(X[:, 0])]) == (10, "clear")


def test_a_given_count_of_far_groups_is_clear_however_many_they_are():
    X, y = make_blobs(
        1500, centers=25 * np.column_stack(np.divmod(np.arange(150), 12)), random_state=0
    )
    tree = bt.ClusterTree(150).fit(X)
    assert (tree.verdict_, ari(y, tree.labels_)) == ("clear", 1)


def test_towns_of_every_size_are_counted_as_regions():
    rng, sizes = np.random.default_rng(0), 20 + 1500 // np.arange(1, 50)
    X, town = make_blobs(sizes, centers=rng.uniform(0, 2000, (49, 2)), random_state=0)
    labels = bt.ClusterTree().fit_predict(X)
    assert labels.max() + 1 == 7
    assert len(set(zip(town, labels, strict=True))) == 49


@pytest.mark.parametrize(("telling", "verdict"), [(4, "clear"), (1, "column")])
def test_kinds_that_several_flags_part_are_clear_and_those_of_one_flag_are_not(telling, verdict):
    rng, kind = np.random.default_rng(0), np.arange(900) % 2
    X = np.column_stack([*[kind] * telling, rng.random((900, 4)) / 2])
    tree = bt.ClusterTree().fit(X)
    assert (tree.verdict_, ari(kind, tree.labels_)) == (verdict, 1)


def test_three_overlapping_groups_in_a_row_are_three_segments():
    X, y = make_blobs(240, centers=np.outer([0, 1, 2], [1.2] * 12), random_state=0)
    assert ari(y, bt.ClusterTree().fit_predict(X)) > 0.85  # The best rule errs in 2.5% of the rows.


def test_every_clusterer_has_the_same_count_and_verdict():
    rng = np.random.default_rng(0)
    blobs = make_blobs(600, centers=8 * np.eye(20)[:15], random_state=0)[0]
    for X, expected in (blobs, (15, "clear")), (5 + rng.normal(size=(400, 5)), (1, "none")):
        for kind in bt.ClusterTree, bt.SpectralClustering, bt.SphericalKMeans:
            model = kind(metric="cosine").fit(X)
            assert (model.n_clusters_, model.verdict_) == expected


@pytest.mark.parametrize(
    ("columns", "times", "error"), [(2, 10, 0.01), (3, 10, 0.05), (5, 6, 0.1), (10, 10, 0.25)]
)
def test_repeats_that_touch_are_no_clusters(columns, times, error):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, columns)).repeat(times, axis=0)
    assert found(rng.permutation(X + rng.normal(0, error, X.shape))) == (1, "repeats")


def test_a_split_of_repeats_is_not_clear_for_keeping_each_thing_whole():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 6)).repeat(8, axis=0) + rng.normal(0, 1e-3, (960, 6))
    assert bt.ClusterTree(3).fit(X).verdict_ == "repeats"


def test_many_small_groups_do_not_hide_large_clusters():
    rng, y = np.random.default_rng(0), np.arange(1500) % 3
    small = rng.uniform(-100, 100, (120, 10)).repeat(5 + np.arange(120) % 4, axis=0)
    X = np.vstack([20 * y[:, None] + rng.normal(size=(1500, 10)), rng.normal(small, 0.05)])
    assert ari(y, bt.ClusterTree().fit_predict(X)[:1500]) == 1


@pytest.mark.parametrize(("radius", "count"), [(1, 3), (1e-6, 1)])
def test_nodes_without_edges_are_no_repeats(radius, count):
    X = make_blobs(600, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)[0]
    X = np.vstack([X, 20 + 3 * np.column_stack(np.divmod(np.arange(120), 12))])
    graph = radius_neighbors_graph(X, radius, mode="distance")
    assert bt.ClusterTree(metric="precomputed").fit(graph).n_clusters_ == count


def test_a_given_count_restates_a_column_only_if_it_follows_its_values():
    X = np.random.default_rng(0).normal(size=(1000, 3))
    X[:, 0] = np.clip(X[:, 0].round(), -2, 2)
    trees = [bt.ClusterTree(count).fit(X) for count in (5, 8)]
    assert [(tree.verdict_, tree.column_) for tree in trees] == [("column", 0), ("none", None)]

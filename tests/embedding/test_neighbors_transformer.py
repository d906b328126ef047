"""The search as a step of scikit-learn's and scanpy's pipelines."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.manifold import Isomap
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline

import beltrami as bt

ROWS, CLASSES = make_blobs(400, 12, cluster_std=6, random_state=0)
X, NEW, Y = ROWS[:300], ROWS[300:], CLASSES[:300]


def assert_same_graph(found, expected):
    assert type(found) is sp.csr_matrix
    assert found.shape == expected.shape
    assert_array_equal(found.indptr, expected.indptr)
    assert_array_equal(found.indices, expected.indices)
    assert_allclose(found.data, expected.data, atol=1e-5)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"mode": "connectivity"},
        {"mode": "connectivity", "n_neighbors": 1},
        {"metric": "cosine", "algorithm": "brute"},
        {"metric": "minkowski", "p": 1, "algorithm": "kd_tree", "leaf_size": 9},
        {"metric": "precomputed"},
    ],
    ids=str,
)
def test_the_graphs_are_scikit_learns(arguments):
    arguments = {"n_neighbors": 7} | arguments
    ours, theirs = bt.NeighborsTransformer(**arguments), KNeighborsTransformer(**arguments)
    old, new = (cdist(X, X), cdist(NEW, X)) if ours.metric == "precomputed" else (X, NEW)
    assert_same_graph(ours.fit_transform(old), theirs.fit_transform(old))
    for rows in old, new, new[5:6]:
        assert_same_graph(ours.transform(rows), theirs.transform(rows))
    for rows in None, new:
        assert_same_graph(ours.kneighbors_graph(rows, 20), theirs.kneighbors_graph(rows, 20))
        assert_allclose(ours.kneighbors(rows), theirs.kneighbors(rows), atol=1e-5)
    assert len(ours.get_feature_names_out()) == ours.n_samples_fit_ == 300


def test_among_copies_a_row_lists_itself_first():
    rows = np.repeat(X[:40], [9, 1, 2, 1] * 10, axis=0)
    graph = bt.NeighborsTransformer(4).fit_transform(rows)
    assert_array_equal(graph.indices.reshape(-1, 5)[:, 0], np.arange(len(rows)))
    assert_allclose(graph.data.reshape(-1, 5), np.sort(cdist(rows, rows))[:, :5])


def test_scikit_learns_pipelines_give_what_they_give_on_rows():
    def piped(step):
        return make_pipeline(bt.NeighborsTransformer(30), step.set_params(metric="precomputed"))

    grid = {"kneighborsclassifier__n_neighbors": [1, 9]}
    search = GridSearchCV(piped(KNeighborsClassifier()), grid, cv=2).fit(X, Y)
    plain = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 9]}, cv=2).fit(X, Y)
    assert_array_equal(search.predict(NEW), plain.predict(NEW))
    assert_array_equal(piped(DBSCAN(16)).fit_predict(X), DBSCAN(16).fit_predict(X))
    maps = piped(Isomap(n_neighbors=30)).fit_transform(X), Isomap(n_neighbors=30).fit_transform(X)
    assert_allclose(*map(pdist, maps), atol=1e-6)


def test_our_estimators_follow_it_in_a_pipeline():
    pipeline = make_pipeline(bt.NeighborsTransformer(), bt.UMAP(metric="precomputed"))
    voter = KNeighborsClassifier().fit(pipeline.fit_transform(X), Y)
    assert voter.score(pipeline.transform(NEW), CLASSES[300:]) > 0.9


def test_a_search_a_frame_and_a_saved_model_give_the_same_graph(tmp_path):
    frame = pd.DataFrame(X).add_prefix("x")
    model = bt.NeighborsTransformer(n_jobs=1).fit(frame)
    graph = model.transform(frame)
    assert_same_graph(bt.NeighborsTransformer().fit_transform(bt.find_neighbors(X, 3)), graph)
    bt.save(model, tmp_path / "m.bt")
    for copy in bt.load(tmp_path / "m.bt"), pickle.loads(pickle.dumps(model)):
        assert_same_graph(copy.transform(frame), graph)
    assert model.novelty(frame + 100).min() > 1
    with pytest.raises(ValueError, match="feature names"):
        model.transform(frame[frame.columns[::-1]])


def test_scanpy_builds_its_own_graph_from_it():
    scanpy = pytest.importorskip("scanpy")
    ours, theirs = (scanpy.AnnData(X.astype(np.float32)) for _ in range(2))
    scanpy.pp.neighbors(ours, transformer=bt.NeighborsTransformer(n_neighbors=15))
    scanpy.pp.neighbors(theirs, transformer=KNeighborsTransformer(n_neighbors=15))
    for key in "distances", "connectivities":
        assert_allclose(ours.obsp[key].toarray(), theirs.obsp[key].toarray(), atol=1e-3)
    assert ours.uns["neighbors"]["params"]["n_neighbors"] == 15

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score

import beltrami as bt
from beltrami.embedding.distance.isomap import Isomap
from beltrami.neighbors.points import Points
from beltrami.report.page import render
from beltrami.runtime.errors import warn
from tests.data import shared_arrays, shared_file, swiss_roll

BLOBS, BLOB = make_blobs(150, 4, centers=3, center_box=(-30, 30), random_state=1)


def said(result, topic):
    (finding,) = [one for one in result.report.findings if one.topic == topic]
    return f"{finding.headline} {finding.detail}"


def cards(result):
    return result.report.sections["clustering"].values["cards"]


def test_on_the_roll_an_unrolled_map_wins_though_trustworthiness_would_not_say_so():
    X, flat = swiss_roll(1200, noise=0.2)
    result = bt.explore(pd.DataFrame(X, columns=list("xyz")).assign(arc=flat[:, 0]), carry="arc")
    assert procrustes(flat, result.maps[result.best])[2] < 0.01
    assert result.scores.loc["tsne", "trustworthiness"] > 0.99
    assert "about 2 independent ways" in said(result, "Dimension")
    assert said(result, "Shape").startswith("The data is in one piece.")
    assert "No loops or hollows" in said(result, "Shape")
    assert "has unrolled it" in said(result, "What it distorts")
    (name, correlation), *_ = result.report.maps[0].axes[0]
    assert name == result.report.colour == "arc"
    assert abs(correlation) > 0.99
    assert "--methods" in result.left_out["SNE"]


def test_on_digits_a_neighbour_embedding_wins_and_the_page_warns_of_its_distances():
    result = bt.explore(load_digits().data[:1100])
    assert result.best in ("tsne", "umap")
    assert "distorts long distances" in said(result, "What it distorts")
    assert (
        result.scores["distance_correlation"][["faithful", "tsne", "umap"]].idxmax() == "faithful"
    )
    assert any("--image-shape 8x8" in note for note in result.report.notes)
    overall = np.sqrt(result.scores["neighbor_recall"] * result.scores["geodesic_correlation"])
    np.testing.assert_allclose(result.scores["overall"], overall)
    assert list(result.scores.index) == list(result.maps)


@pytest.mark.no_pandas
def test_the_faces_get_a_solid_isomap_that_holds_their_three_factors():
    faces = shared_arrays("isomap_faces_32")
    result = bt.explore(shared_file("isomap_faces_32.npz"), image_shape=(32, 32))
    assert "3-D Isomap does better" in said(result, "Best map")
    assert result.maps[result.best].shape == (698, 2)
    Y = np.column_stack([result.maps["isomap_3d"], np.ones(698)])
    for factor in ("light", "lr", "ud"):
        assert np.linalg.lstsq(Y, faces[factor])[1][0] / 698 < 0.2


def test_raw_penguins_are_told_as_they_are():
    path = shared_file("penguins-raw.csv")
    result, frame = bt.explore(path, methods="pca"), pd.read_csv(path)
    assert said(result, "Data").startswith("342 of 344 rows and 6 of 17 columns")
    assert np.flatnonzero(np.isnan(result.maps["pca"][:, 0])).tolist() == [3, 271]
    assert "Each matches a value of “Species”" in said(result, "Clusters")
    (gentoo,) = [one for one in cards(result) if "Gentoo" in one.matches[0]]
    medians = frame[frame["Species"].str.startswith("Gentoo")].median(numeric_only=True)
    for trait in gentoo.traits:
        assert trait.inside == pytest.approx(medians[trait.column], rel=0.01)


def test_cells_are_described_by_genes_and_a_stored_map_is_scored():
    pytest.importorskip("anndata")
    result = bt.explore(shared_file("pbmc68k_reduced.h5ad"), methods="pca", embedding="X_umap")
    assert result.best == "X_umap"
    b_cells = next(one for one in cards(result) if "is “CD19+ B”" in one.matches[0])
    assert {"CD79A", "MS4A1"} & {trait.column for trait in b_cells.traits}


def test_noise_gets_no_clusters_and_no_praise():
    result = bt.explore(np.random.default_rng(0).normal(size=(800, 200)), methods="pca,umap")
    assert "No clear clusters" in said(result, "Clusters")
    assert "No map here shows this data well" in said(result, "What it distorts")


def test_a_ring_has_a_loop():
    angle = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    result = bt.explore(np.column_stack([np.cos(angle), np.sin(angle)]), methods="pca")
    assert "one piece, with 1 loop." in said(result, "Shape")
    assert " 1 independent way." in said(result, "Dimension")


@pytest.mark.no_pandas
def test_one_search_feeds_every_method_and_threads_do_not_change_the_page(monkeypatch):
    searched, search = [], Points.of.__func__

    def counting(cls, X, *arguments):
        searched.append(np.array_equal(X, BLOBS))
        return search(cls, X, *arguments)

    monkeypatch.setattr(Points, "of", classmethod(counting))
    result = bt.explore(BLOBS, n_jobs=1)
    assert sum(searched) == 1
    assert not result.left_out
    assert adjusted_rand_score(BLOB, result.survey.clustering.labels) == 1
    again = pickle.loads(pickle.dumps(bt.explore(BLOBS, n_jobs=3)))
    assert render(again.report) == render(result.report)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (sp.csr_array(BLOBS), {}),
        (pl.DataFrame(BLOBS), {"scale": "none"}),
        (BLOBS * 1e20, {}),
        (cdist(BLOBS, BLOBS), {"metric": "precomputed"}),
    ],
    ids=["sparse", "polars", "huge", "distances"],
)
def test_any_form_of_the_data_gives_the_same_findings(data, options):
    result = bt.explore(data, **options)
    assert "in 3 pieces" in said(result, "Shape")
    assert "3 clear clusters were found. They have 50, 50 and 50 rows" in said(result, "Clusters")
    assert list(result.left_out) == (["PCA", "LPP"] if "metric" in options else [])
    assert "3 clear clusters" in render(result.report)


@pytest.mark.parametrize("shape", [(5, 2), (8, 30), (40, 1)])
def test_tiny_data_gets_a_report(shape):
    result = bt.explore(np.random.default_rng(0).normal(size=shape))
    assert not any("fault" in reason for reason in result.left_out.values())
    assert f"{shape[0]} rows and" in render(result.report)


def test_a_method_that_fails_or_warns_is_reported_and_the_rest_go_on(monkeypatch):
    def fail(error):
        def fit(*_):
            raise error

        return fit

    monkeypatch.setattr(Isomap, "fit", fail(ValueError("No luck.")))
    monkeypatch.setattr(bt.UMAP, "fit", fail(OSError("/home/someone/cache")))
    monkeypatch.setattr(bt.TSNE, "fit_transform", lambda *_: warn("Shaky.") or BLOBS[:, :2])
    result = bt.explore(BLOBS, methods="isomap,umap,t-SNE")
    page = render(result.report)
    assert list(result.maps) == ["tsne"]
    assert result.cautions == {"t-SNE": "Shaky."}
    assert all(text in page for text in ("It failed. No luck.", "OSError", "t-SNE: Shaky."))
    assert "someone" not in page
    with pytest.raises(ValueError, match=r"No map could be made\. Isomap: It failed\. No luck"):
        bt.explore(BLOBS, methods="isomap")


def test_a_map_from_elsewhere_is_scored_like_ours():
    ours = bt.explore(BLOBS, methods="pca").maps["pca"]
    given = {"pca": 3 * ours[:, ::-1], "shuffled": np.random.default_rng(0).permutation(ours)}
    result = bt.explore(BLOBS, methods="pca", embedding=given | {"dot": 0 * ours})
    assert list(result.maps)[:2] == ["pca", "pca (given)"]
    np.testing.assert_allclose(result.scores.iloc[0], result.scores.iloc[1], atol=1e-6)
    assert result.scores.loc[["shuffled", "dot"], "overall"].max() < 0.15
    assert "made elsewhere" in render(result.report)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.ones((20, 3)), {}, "All rows are equal"),
        (bt.Graph(1 - np.eye(9)), {}, "a Graph has lost them"),
        (BLOBS[:4], {}, "only 4 different rows"),
        (BLOBS, {"methods": "umapp"}, "Each of `methods` must be one of .*'umapp'"),
        (BLOBS, {"methods": "lda"}, "needs classes"),
        (BLOBS, {"embedding": BLOBS}, "2 or 3 columns of numbers, and Your map has 4"),
        (BLOBS, {"embedding": BLOBS[1:, :2]}, "149 rows and the data has 150"),
        (BLOBS, {"embedding": BLOBS[:, :2] * np.nan}, "no place for the data's row 0"),
        (BLOBS, {"image_shape": "3x3"}, "needs 9 features in a row, and the array has 4"),
        (BLOBS, {"image_shape": "big"}, "height x width"),
        (BLOBS, {"transpose": True}, "Give their size too"),
        (BLOBS, {"color": "kind"}, "`color`: the array has no column 'kind'"),
    ],
)
def test_bad_input_names_its_cause(data, options, message):
    with pytest.raises(ValueError, match=message):
        bt.explore(data, **options)


def test_the_report_never_replaces_its_data(tmp_path):
    np.save(tmp_path / "x.npy", BLOBS)
    with pytest.raises(ValueError, match="also an input"):
        bt.explore(tmp_path / "x.npy", methods="pca").to_html(tmp_path / "x.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), BLOBS)

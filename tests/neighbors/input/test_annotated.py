"""An AnnData given to an estimator is read as the commands read it."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import beltrami as bt
from beltrami.cli import main

anndata = pytest.importorskip("anndata")

rng = np.random.default_rng(0)
KIND = np.arange(360) % 3
RATES = rng.lognormal(-1, 1, 200) * rng.lognormal(0, 0.7, (3, 200))
COUNTS = rng.poisson(RATES[KIND] * rng.lognormal(0.5, 0.6, (360, 1)))


def cells(rows=slice(300), values=COUNTS, form=sp.csr_matrix):
    data = anndata.AnnData(form(values[rows].astype(np.float32)))
    data.var_names = [f"g{j}" for j in range(200)]
    return data


def later_cells(values=COUNTS):
    """Other cells, whose genes are in another order."""
    return cells(slice(300, None), values)[:, ::-1].copy()


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix, sp.csc_matrix])
def test_raw_counts_get_the_features_of_the_commands(form):
    data = cells(form=form)
    features = bt.read_features(data).X
    assert_array_equal(bt.find_neighbors(data).indices, bt.find_neighbors(features).indices)
    assert bt.intrinsic_dimension(data).dimension == bt.intrinsic_dimension(features).dimension


def test_a_metric_of_raw_values_gets_them():
    found, plain = (bt.find_neighbors(X, metric="hellinger") for X in (cells(), COUNTS[:300]))
    assert_array_equal(found.indices, plain.indices)


MAPS = [bt.UMAP(), bt.Isomap(), bt.KernelPCA(), bt.LinearMap(), bt.LinearMap(keep_rows=True)]


@pytest.mark.parametrize("model", MAPS, ids=repr)
@pytest.mark.parametrize("searched", [False, True])
def test_new_cells_are_prepared_as_the_fitted_ones(model, searched, tmp_path):
    prepared = bt.read_features(cells())
    new = prepared.schema.apply(bt.read_features(later_cells()).table).X
    fitted = bt.find_neighbors(prepared.X) if searched else prepared.X
    expected = model.fit(fitted).transform(new)
    bt.save(model.fit(bt.find_neighbors(cells()) if searched else cells()), tmp_path / "m.bt")
    for copy in model, bt.load(tmp_path / "m.bt"):
        assert_allclose(copy.transform(later_cells()), expected, atol=1e-4)
        assert_allclose(copy.transform(3 * COUNTS[300:]), expected, atol=1e-4)


def test_clusters_labels_and_updates_take_new_cells():
    tree = bt.ClusterTree().fit(cells())
    assert_array_equal(tree.predict(later_cells()), tree.labels_[:60])
    learner = bt.FewLabelClassifier().fit(cells(), np.where(np.arange(300) < 9, KIND[:300], -1))
    assert_array_equal(learner.predict(later_cells()), KIND[300:])
    grown = bt.UMAP().fit(cells()).update(later_cells())
    assert_array_equal(grown.transform(later_cells()), grown.embedding_[300:])
    assert not bt.drift(tree, later_cells()).drifted


@pytest.mark.parametrize("values", [COUNTS, np.log1p(COUNTS)], ids=["counts", "logarithms"])
def test_the_command_places_new_cells_with_a_model_from_python(values, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = bt.UMAP().fit(cells(values=values))
    expected = model.transform(values[300:].astype(np.float32))
    assert_allclose(model.transform(later_cells(values)), expected, atol=1e-4)
    bt.save(model, "m.bt")
    later_cells(values).write_h5ad("later.h5ad")
    assert not main(["transform", "m.bt", "later.h5ad", "-o", "out.csv"])
    assert_allclose(pd.read_csv("out.csv")[["dim_1", "dim_2"]], expected, atol=1e-4)


def test_new_cells_with_other_genes_or_axes_are_refused():
    with pytest.raises(ValueError, match=r"lack 1 gene .* 'g0'"):
        bt.LinearMap().fit(cells()).transform(cells()[:, 1:])
    old, new = cells(), cells()
    for data in old, new:
        data.varm["PCs"] = rng.normal(size=(200, 4))
        data.obsm["X_pca"] = data.X @ data.varm["PCs"]
    with pytest.raises(ValueError, match="other axes"):
        bt.LinearMap().fit(old).transform(new)

"""Writes the model files that every later version must load: python -m tests.model_files.write

Each file has a twin .npz with new rows and what the model gave for them. A file that exists is
left alone, since changing it would hide a break. ``--replace NAME ...`` is for a format that is not
yet released.
"""

import sys
import warnings
from numbers import Real
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, is_regressor

import beltrami as bt
from beltrami.persistence.files import VERSION
from beltrami.persistence.table_model import TableModel
from beltrami.tables.prepare import prepare
from beltrami.tables.read import read_table

FOLDER = Path(__file__).parent
N = 48


def estimator_names():
    classes = {name: getattr(bt, name) for name in bt.__all__ if name[0].isupper()}
    return [name for name, cls in classes.items() if issubclass(cls, BaseEstimator)]


def outputs(model, new):
    """Everything that a user can get from a loaded model, as arrays."""
    calls = ["transform", "predict", "predict_proba", "decision_function", "novelty"]
    if isinstance(model, TableModel) and not hasattr(model.estimator, "predict"):
        calls.remove("predict")
    found = {call: getattr(model, call)(new) for call in calls if hasattr(model, call)}
    if isinstance(model, bt.Neighbors):
        found["indices"], found["distances"] = model.query(new)
    if isinstance(model, bt.NeighborsTransformer):
        found["transform"] = found["transform"].toarray()
    if isinstance(model, bt.ManifoldSampler):
        found["sample"] = model.sample(len(new))
    if isinstance(model, bt.Graph):
        found["laplacian"] = model.laplacian("unnormalized").toarray()
    estimator = getattr(model, "estimator", model)
    unsaved = estimator._unsaved() if hasattr(estimator, "_unsaved") else ()
    for name, value in vars(estimator).items():
        if (
            name.endswith("_")
            and name not in unsaved
            and isinstance(value, np.ndarray | Real | str)
        ):
            found[name] = value
    arrays = {name: np.asarray(value) for name, value in found.items()}
    return {name: a.astype(str) if a.dtype == object else a for name, a in arrays.items()}


def rows(n, seed):
    """Three overlapping groups along a curve, and each row's place on it."""
    rng = np.random.default_rng(seed)
    t = np.arange(n) % 3 + rng.uniform(0, 0.8, n)
    return np.column_stack([np.cos(t), np.sin(t), t]) + rng.normal(0, 0.05, (n, 3)), t


def models():
    """Each file's name, a function that fits its model, and new rows for it."""
    (X, t), new = rows(N, 0), rows(6, 1)[0]
    known = np.arange(N) < 12
    classes = np.where(known, np.array(["a", "b", "c"], object)[t.astype(int)], None)

    def fitting(name, data=X, **arguments):
        model = getattr(bt, name)(**arguments)
        y = np.where(known, t, np.nan) if is_regressor(model) else classes
        return lambda: model.fit(data, y if model.__sklearn_tags__().target_tags.required else None)

    for name in estimator_names():
        clusters = {"n_clusters": 3} if "n_clusters" in getattr(bt, name)().get_params() else {}
        yield name, fitting(name, **clusters), new
    for method in ("pca", "ica", "lda"):
        yield f"LinearMap-{method}", lambda m=method: bt.LinearMap(method=m).fit(X, classes), new
    # Other kinds of input, and the landmarks of large data, are stored in classes of their own.
    for name in ("Isomap", "ClassicalMDS", "MDS"):
        yield f"{name}-landmarks", fitting(name, n_landmarks=16), new
    inverse = {"kernel": "rbf", "n_landmarks": 16, "fit_inverse_transform": True}
    yield "KernelPCA-landmarks", fitting("KernelPCA", **inverse), new
    yield "Isomap-distances", fitting("Isomap", cdist(X, X), metric="precomputed"), cdist(new, X)
    graph = bt.build_graph(X, n_neighbors=20)
    yield "Graph", lambda: graph, new
    yield "SpectralEmbedding-graph", fitting("SpectralEmbedding", graph), np.exp(-cdist(new, X))
    for method in ("exact", "approximate"):
        yield f"Neighbors-{method}", lambda m=method: bt.find_neighbors(X, 2, method=m), new
    wide = scipy.sparse.hstack([scipy.sparse.csr_array(X), scipy.sparse.csr_array((N, 5000))])
    yield "Neighbors-sparse", lambda: bt.find_neighbors(wide, 3), np.pad(new, ((0, 0), (0, 5000)))
    yield (
        "Neighbors-sparse-index",
        lambda: bt.find_neighbors(wide, 2, method="approximate"),
        np.pad(new, ((0, 0), (0, 5000))),
    )
    listed = bt.find_neighbors(X, 8)
    yield (
        "Neighbors-listed",
        lambda: bt.Neighbors.from_arrays(listed.indices, listed.distances),
        cdist(new, X),
    )
    units = np.array([1, 100, 0.01])
    table = prepare(read_table(pd.DataFrame(X * units, columns=["u", "v", "w"])))
    gappy = np.rec.fromarrays([new[:, 2] / 100, new[:, 0], np.full(6, np.nan)], names="w,u,v")
    yield (
        "TableModel",
        lambda: TableModel("pca", table.schema, bt.LinearMap().fit(table.X)),
        gappy,
    )


def main(replaced):
    folder = FOLDER / f"v{VERSION}"
    folder.mkdir(exist_ok=True)
    for name, fit, new in models():
        path = folder / f"{name}.bt"
        if name in replaced or not path.exists():
            model = fit()
            expected = outputs(model, new)  # From the model itself, which has never been in a file.
            bt.save(model, path)
            np.savez_compressed(path.with_suffix(".npz"), new=new, **expected)
            print(f"{path.name}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    warnings.simplefilter("ignore", bt.BeltramiWarning)
    main(sys.argv[2:] if sys.argv[1:2] == ["--replace"] else [])

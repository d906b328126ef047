"""Every public estimator, and one way to fit and read them all."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial import cKDTree
from sklearn.base import BaseEstimator, clone, is_classifier, is_clusterer, is_regressor

import beltrami as bt
from beltrami.base.embedding import Embedding
from tests.data import swiss_roll

# Arguments that take a method down another path, which must keep the promises too.
_VARIANTS = {
    "Isomap": [{"n_landmarks": 60}],
    "KernelPCA": [{"kernel": "rbf"}],
    "LinearMap": [{"keep_rows": True}],
    "LocallyLinearEmbedding": [{"method": "ltsa"}],
}
# Maps of all pairs or of one linear form: they count every copy, and need only stay finite.
GLOBAL = ("ClassicalMDS", "MDS", "KernelPCA", "LocalityPreservingProjection", "LinearMap")

_PUBLIC = [getattr(bt, name) for name in bt.__all__]
CLASSES = [each for each in _PUBLIC if isinstance(each, type) and issubclass(each, BaseEstimator)]


def _configured():
    for cls in CLASSES:
        if cls is bt.ManifoldSampler:
            continue  # It gives no result for a row. Its promises are in test_sampler.py.
        if cls is bt.NeighborsTransformer:
            continue  # Its result is a graph. Its promises are in test_neighbors_transformer.py.
        yield cls(n_clusters=3) if is_clusterer(cls()) else cls()
        yield from (cls(**arguments) for arguments in _VARIANTS.get(cls.__name__, ()))


ESTIMATORS = list(_configured())


def each(wanted=lambda estimator: True):
    """Run a test on every estimator that is ``wanted``."""
    chosen = [estimator for estimator in ESTIMATORS if wanted(estimator)]
    return pytest.mark.parametrize("estimator", chosen, ids=repr)


def is_map(estimator):
    return isinstance(estimator, Embedding)


def is_local(estimator):
    return type(estimator).__name__ not in GLOBAL and is_euclidean(estimator)


def is_local_map(estimator):
    return is_map(estimator) and is_local(estimator)


def is_euclidean(estimator):
    return estimator.metric == "euclidean"


def takes_distances(estimator):
    linear = type(estimator).__name__ in ("LocalityPreservingProjection", "LinearMap")
    return is_euclidean(estimator) and not linear


def thirds(values):
    return np.argsort(np.argsort(values, kind="stable")) * 3 // len(values)


def fit(estimator, X, truth, **arguments):
    """Fit a clone. One that learns from labels gets ``truth``, or its thirds, at every 7th row."""
    model = clone(estimator).set_params(**arguments)
    known = np.arange(len(truth)) % 7 == 0 if len(truth) > 20 else True
    if is_classifier(model):
        return model.fit(X, np.where(known, thirds(truth), -1))
    if is_regressor(model):
        return model.fit(X, np.where(known, truth, np.nan))
    return model.fit(X)


def fitted(model):
    """The result for the training rows, a row each."""
    name = next(n for n in ("embedding_", "transduction_", "labels_") if hasattr(model, n))
    result = getattr(model, name)
    return np.reshape(result, (len(result), -1)).astype(float)


def mapped(model, X):
    result = model.transform(X) if is_map(model) else model.predict(X)
    return np.reshape(result, (len(result), -1)).astype(float)


@cache
def roll(n=1000, seed=0):
    """A Swiss roll whose coordinates float32 holds exactly, and its arc length."""
    X, flat = swiss_roll(n, seed=seed)
    X = np.round(X * 1024) / 1024
    X.flags.writeable = False
    return X, flat[:, 0]


@cache
def on_roll(estimator):
    return fit(estimator, *roll())


def score(model, rows=slice(1000)):
    """How well the result on the roll follows it, from 0 to 1."""
    result, (X, arc) = fitted(model)[rows], roll()
    if is_classifier(model):
        return np.mean(result[:, 0] == thirds(arc))
    if is_regressor(model):
        return 1 - np.var(result[:, 0] - arc) / np.var(arc)
    if is_clusterer(model):
        return np.mean(result[cKDTree(X).query(X, 6)[1], 0] == result)
    near = cKDTree(result).query(result, 6)[1]
    return 1 - np.var(arc[near].mean(axis=1) - arc) / np.var(arc)

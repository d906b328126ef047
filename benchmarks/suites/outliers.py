"""The ROC AUC of a ranking of the rows against published anomalies, in sets from ADBench."""

from functools import partial

from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

import beltrami as bt
from benchmarks.suites.runner import Suite, folder, standardized


def _twentieth(X):
    """The distance to the n/20-th neighbour."""
    return NearestNeighbors(n_neighbors=max(5, len(X) // 20)).fit(X).kneighbors()[0][:, -1]


SUITE = Suite(
    partial(folder, "outliers"),
    lambda X, y, method: {"auc": roc_auc_score(y, method(standardized(X)))},
    {
        "outliers": lambda X: bt.outliers(X).score,
        "knn": _twentieth,
        "forest": lambda X: -IsolationForest(random_state=0).fit(X).score_samples(X),
    },
    goals={"auc": (0.83, 1)},
)

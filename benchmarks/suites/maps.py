"""What a map keeps of real tables: neighbours, classes and all distances."""

from functools import partial

import numpy as np

import beltrami as bt
from benchmarks.scores import map_quality
from benchmarks.suites.runner import Suite, folder, standardized


def _score(X, y, method):
    X, first = np.unique(standardized(X), axis=0, return_index=True)
    return map_quality((X, y[first].astype(int)), method().fit_transform(X))


SUITE = Suite(
    partial(folder, "tables"),
    _score,
    {"FaithfulMap": bt.FaithfulMap, "TSNE": bt.TSNE, "UMAP": bt.UMAP, "PCA": bt.LinearMap},
    goals={"recall": (0.55, 1), "vote": (0.80, 1), "global": (0.77, 1)},
)

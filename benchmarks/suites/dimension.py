"""The intrinsic dimension of scikit-dimension's 24 benchmark manifolds, from 2,500 rows each."""

import skdim

import beltrami as bt
from benchmarks.suites.runner import Suite


def _manifolds():
    manifolds = skdim.datasets.BenchmarkManifolds(random_state=0)
    for name, X in manifolds.generate(n=2500).items():
        yield name, X, manifolds.truth.loc[name, "Intrinsic Dimension"]


def _ours(X):
    found = bt.intrinsic_dimension(X)
    return found.dimension, found.interval


def _score(X, truth, method):
    dimension, interval = method(X)
    measures = {"relative error": abs(dimension / truth - 1)}
    if interval:
        low, high = interval
        measures |= {"holds": float(low <= truth <= high), "relative width": (high - low) / truth}
    return measures


SUITE = Suite(
    _manifolds,
    _score,
    {"beltrami": _ours, "TwoNN": lambda X: (skdim.id.TwoNN().fit(X).dimension_, None)},
    goals={"relative error": (0, 0.07), "holds": (21 / 24, 1)},
)

"""All the diagnostics against one t-SNE, and trustworthiness against scikit-learn's."""

import time
import warnings
from dataclasses import replace

from sklearn.decomposition import PCA

import beltrami as bt
from benchmarks import data
from benchmarks.race import Contestant, Goal, Race, speedup


def _with_map(given):
    X, labels = given
    return X, PCA(2, random_state=0).fit_transform(X), labels


def _searched(given):
    """The neighbours, as many as t-SNE wants, and a map to judge."""
    X, Y, labels = _with_map(given)
    return bt.find_neighbors(X, 90), Y, labels


def _all_diagnostics(given):
    """The seconds that each diagnostic takes."""
    neighbors, Y, labels = given
    # A copy of the cloud, so that a repeated run cannot reuse the work of the one before.
    neighbors = replace(neighbors, cloud=replace(neighbors.cloud))
    calls = {
        "quality": (Y,),
        "distortion": (Y,),
        "intrinsic_dimension": (),
        "topology": (),
        "laplace_beltrami": (),
        "explain": (labels,),
        "outliers": (),
    }
    seconds = {}
    for name, arguments in calls.items():
        started = time.perf_counter()
        with warnings.catch_warnings(action="ignore", category=bt.BeltramiWarning):
            getattr(bt, name)(neighbors, *arguments)
        seconds[name] = time.perf_counter() - started
    return seconds


def _tsne(given):
    bt.TSNE().fit(given[0])
    return {}


def _sklearn_trustworthiness(given):
    from sklearn.manifold import trustworthiness

    return trustworthiness(given[0], given[1], n_neighbors=15)


RACES = [
    Race(
        "diagnostics",
        "All seven diagnostics of Fashion-MNIST, given its neighbours, against our t-SNE",
        data.fashion_mnist,
        [
            Contestant("diagnostics", _all_diagnostics, prepare=_searched),
            Contestant("t-SNE", _tsne, prepare=_searched),
        ],
        lambda _, seconds: seconds,
        lambda results: [
            Goal("speed-up", speedup(results, "diagnostics", "t-SNE"), at_least=1),
            Goal("GB", results["diagnostics"].gigabytes, at_most=2),
        ],
    ),
    Race(
        "trustworthiness",
        "Trustworthiness of a map of 15,000 rows of Fashion-MNIST, search included",
        lambda scale: _with_map(data.fashion_mnist(scale * 15 / 70)),
        [
            Contestant("beltrami", lambda given: bt.quality(*given[:2]).trustworthiness),
            Contestant("scikit-learn", _sklearn_trustworthiness, peer=True),
        ],
        lambda _, score: {"trustworthiness": score},
    ),
]

"""The faithful map against t-SNE, and an update against a new fit."""

import copy

import numpy as np
from sklearn.decomposition import PCA

import beltrami as bt
from benchmarks import data, scores
from benchmarks.race import Contestant, Goal, Race, speedup


def _in_50_components(X, labels):
    return PCA(50, svd_solver="covariance_eigh").fit_transform(X), labels


def _h2pack(given):
    from tsne_h2pack import TSNE

    return TSNE(max_iter=750, n_jobs=2).fit_transform(given[0])


def _ours(method, **options):
    return Contestant(method.__name__, lambda given: method().fit_transform(given[0]), **options)


def _floors(result, **least):
    return [Goal(name, result.quality[name], at_least=floor) for name, floor in least.items()]


def _fashion_goals(results):
    return [
        Goal("t-SNE's speed-up", speedup(results, "TSNE", "tsne-h2pack"), at_least=10),
        Goal("speed-up", speedup(results, "FaithfulMap", "tsne-h2pack"), at_least=5),
        Goal("times t-SNE's time", speedup(results, "TSNE", "FaithfulMap"), at_most=1.3),
        *_floors(results["FaithfulMap"], recall=0.37, vote=0.825, **{"global": 0.87}),
    ]


def _update(method):
    """The new rows are a tenth of all, and all the nines."""

    def split(scale):
        X, digits = _in_50_components(*data.mnist(scale))
        order = np.argsort((digits == 9) | (np.arange(len(X)) % 10 == 0), kind="stable")
        return X[order], digits[order]

    def fit_old(given):
        n_old = np.flatnonzero(given[1] == 9)[0]
        return method().fit(given[0][:n_old]), given[0][n_old:]

    def update(prepared):
        return copy.copy(prepared[0]).update(prepared[1]).embedding_

    def goals(results):
        lost = results[method.__name__].quality["vote"] - results["update"].quality["vote"]
        return [
            Goal("speed-up", speedup(results, "update", method.__name__), at_least=2),
            Goal("vote lost", lost, at_most=0.02),
        ]

    return Race(
        f"update-{method.__name__.lower()}",
        f"{method.__name__}: adding a digit and a tenth of the rest to a map of MNIST",
        split,
        [Contestant("update", update, prepare=fit_old), _ours(method)],
        scores.map_quality,
        goals,
    )


RACES = [
    Race(
        "faithful-fashion",
        "The faithful map and t-SNE of Fashion-MNIST in 50 components",
        lambda scale: _in_50_components(*data.fashion_mnist(scale)),
        [_ours(bt.FaithfulMap), _ours(bt.TSNE), Contestant("tsne-h2pack", _h2pack, True)],
        scores.map_quality,
        _fashion_goals,
    ),
    Race(
        "faithful-mnist",
        "The faithful map of MNIST's 60,000 training rows in 50 components, at 10 neighbours",
        lambda scale: _in_50_components(*data.mnist(scale * 6 / 7)),
        [_ours(bt.FaithfulMap), _ours(bt.TSNE)],
        lambda given, Y: scores.map_quality(given, Y, k=10),
        lambda results: _floors(results["FaithfulMap"], recall=0.37, **{"global": 0.55}),
    ),
    Race(
        "faithful-million",
        "The faithful map of 1M rows of 50 columns",
        data.clusters,
        [_ours(bt.FaithfulMap, warm=0.03)],
        scores.map_quality,
        lambda results: [Goal("GB", results["FaithfulMap"].gigabytes, at_most=4)],
    ),
    *map(_update, (bt.FaithfulMap, bt.TSNE, bt.UMAP)),
]

"""The faithful map against t-SNE, and an update against a new fit."""

import copy
import os

import numpy as np
from scipy.spatial import procrustes
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_info

import beltrami as bt
from benchmarks import data, scores
from benchmarks.race import Contestant, Goal, Race, speedup


def _in_50_components(X, labels):
    return PCA(50, svd_solver="covariance_eigh").fit_transform(X), labels


def _h2pack(search):
    def run(given):
        # Its wheel and faiss's hold an OpenBLAS of 2021, which takes a newer processor for a very
        # old one and runs three times slower. They get the kernels that NumPy's has chosen.
        for library in threadpool_info():
            if library["internal_api"] == "openblas" and "numpy" in library["filepath"]:
                os.environ["OPENBLAS_CORETYPE"] = library["architecture"]
        from tsne_h2pack import TSNE

        return TSNE(max_iter=750, n_jobs=-1, knn_method=search).fit_transform(given[0])

    # Under 10,000 rows it would not call pynndescent, which must compile before it is timed.
    return Contestant(f"tsne-h2pack, {search}", run, peer=True, warm=0.15)


_H2PACK = [_h2pack("faiss"), _h2pack("pynndescent")]


def _ours(method, **options):
    return Contestant(method.__name__, lambda given: method().fit_transform(given[0]), **options)


def _floors(result, **least):
    return [Goal(name, result.quality[name], at_least=floor) for name, floor in least.items()]


def _fashion_goals(results):
    peer = min((each.name for each in _H2PACK), key=lambda name: results[name].seconds)
    lost = results[peer].quality["recall"] - results["TSNE"].quality["recall"]
    return [
        Goal("t-SNE's speed-up", speedup(results, "TSNE", peer), at_least=10),
        Goal("t-SNE's recall lost", lost, at_most=0.01),
        Goal("speed-up", speedup(results, "FaithfulMap", peer), at_least=5),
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
        return copy.copy(prepared[0]).update(prepared[1]).embedding_, prepared[0].embedding_

    def refit(prepared):
        return method().fit_transform(prepared[1]), prepared[0].embedding_

    def judge(given, maps):
        """The median move of the old rows once the maps are aligned, and the nines' own room."""
        (Y, before), digits = maps, given[1]
        before, after, _ = procrustes(before, Y[: len(before)])
        moves, radius = np.linalg.norm(after - before, axis=1), len(before) ** -0.5
        near = scores.true_neighbors(Y, np.flatnonzero(digits == 9)[-2000:])
        own = {"moved": np.median(moves) / radius, "room": np.mean(digits[near] == 9)}
        return scores.map_quality(given, Y) | own

    def goals(results):
        grown, anew = results["update"].quality, results["refit"].quality
        return [
            Goal("speed-up", speedup(results, "update", "refit"), at_least=2),
            Goal("old rows' move", grown["moved"], at_most=0.03),
            Goal("nines among a nine's neighbours", grown["room"], at_least=0.85),
            Goal("vote lost", anew["vote"] - grown["vote"], at_most=0.02),
        ]

    return Race(
        f"update-{method.__name__.lower()}",
        f"{method.__name__}: adding a digit and a tenth of the rest to a map of MNIST",
        split,
        [
            Contestant("update", update, prepare=fit_old),
            Contestant("refit", refit, prepare=lambda given: (fit_old(given)[0], given[0])),
        ],
        judge,
        goals,
    )


RACES = [
    Race(
        "faithful-fashion",
        "The faithful map and t-SNE of Fashion-MNIST in 50 components",
        lambda scale: _in_50_components(*data.fashion_mnist(scale)),
        [_ours(bt.FaithfulMap), _ours(bt.TSNE), *_H2PACK],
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

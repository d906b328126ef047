"""The tree of clusters: against EVoC, at a million rows, and on a given graph."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

import beltrami as bt
from benchmarks import data
from benchmarks.race import Contestant, Goal, Race, speedup

_OURS = Contestant("beltrami", lambda given: bt.ClusterTree().fit_predict(given[0]))


def _evoc(given):
    from evoc import EVoC

    return EVoC().fit_predict(given[0])


def _agreement(given, labels):
    return {
        "ARI": adjusted_rand_score(given[1], labels),
        "clusters": labels.max() + 1,
        "assigned": (labels >= 0).mean(),
    }


def _given_neighbors(name, model):
    return Contestant(
        name, model.fit_predict, prepare=lambda given: bt.find_neighbors(given[0], 20)
    )


def _three_times_faster(results):
    return [Goal("times faster", speedup(results, "beltrami", "evoc"), at_least=3)]


RACES = [
    Race(
        "tree",
        "Automatic clusters of MNIST",
        data.mnist,
        [_OURS, Contestant("evoc", _evoc, peer=True)],
        _agreement,
        lambda results: [
            *_three_times_faster(results),
            Goal("ARI", results["beltrami"].quality["ARI"], at_least=0.87),
        ],
    ),
    Race(
        "tree-text",
        "Automatic clusters of the embedded descriptions of Debian's packages",
        data.text,
        [_OURS, Contestant("evoc", _evoc, peer=True)],
        _agreement,
        lambda results: [
            *_three_times_faster(results),
            Goal(
                "ARI", results["beltrami"].quality["ARI"], at_least=results["evoc"].quality["ARI"]
            ),
        ],
    ),
    Race(
        "tree-graph",
        "Automatic clusters of Fashion-MNIST, given its neighbours",
        data.fashion_mnist,
        [_given_neighbors("beltrami", bt.ClusterTree())],
        _agreement,
        lambda results: [Goal("seconds", results["beltrami"].seconds, at_most=0.6)],
    ),
    Race(
        "spectral-many",
        "20 and 200 spectral clusters of 20,000 rows",
        lambda scale: (np.random.default_rng(0).normal(size=(round(20_000 * scale), 10)),),
        [_given_neighbors(f"{k} clusters", bt.SpectralClustering(k)) for k in (20, 200)],
        goals=lambda results: [
            Goal("time grows", speedup(results, "20 clusters", "200 clusters"), at_most=20)
        ],
    ),
    Race(
        "tree-million",
        "Automatic clusters of 1M × 50",
        data.clusters,
        [_OURS],
        _agreement,
        lambda results: [Goal("GB", results["beltrami"].gigabytes, at_most=3)],
    ),
]

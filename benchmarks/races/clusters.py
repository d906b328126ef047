"""The tree of clusters: against EVoC, and at a million rows."""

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
        _three_times_faster,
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

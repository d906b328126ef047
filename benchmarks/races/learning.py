"""Clustering, and learning from a few labels."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import beltrami as bt
from benchmarks import data
from benchmarks.race import Contestant, Goal, Race, speedup

_LABELS_A_CLASS = 10


def _sklearn_clusters(given):
    from sklearn.cluster import SpectralClustering

    peer = SpectralClustering(
        10, affinity="nearest_neighbors", eigen_solver="amg", n_jobs=-1, random_state=0
    )
    return peer.fit_predict(given[0])


def _sklearn_spreading(given):
    from sklearn.semi_supervised import LabelSpreading

    # Its default alpha and 30 steps do not carry so few labels across the graph.
    peer = LabelSpreading("knn", n_neighbors=10, alpha=0.99, max_iter=1000, n_jobs=-1)
    return peer.fit(given[0], given[2]).transduction_


def _few_labels(scale):
    X, y = data.mnist(scale)
    rng, shown = np.random.default_rng(0), np.full(len(y), -1)
    for digit in range(10):
        shown[rng.choice(np.flatnonzero(y == digit), _LABELS_A_CLASS, replace=False)] = digit
    return X, y, shown


def _many_classes(k):
    """The neighbours of 20,000 rows in ``k`` classes that touch, and two labels a class."""

    def prepare(scale):
        rng, y = np.random.default_rng(0), np.arange(round(20_000 * scale)) % k
        X = rng.normal(size=(k, 10))[y] + 0.6 * rng.normal(size=(len(y), 10))
        return bt.find_neighbors(X, 10), np.where(np.arange(len(y)) < 2 * k, y, -1)

    return Contestant(
        f"{k:,} classes", lambda given: bt.LabelPropagation().fit(*given), prepare=prepare
    )


def _cities(scale):
    table = pd.read_csv(Path(os.environ["BELTRAMI_DATA"]) / "world_cities.csv.gz")
    return np.radians(table[["latitude", "longitude"]].to_numpy()[:: round(1 / scale)])


def _ari(given, labels):
    return {"ARI": adjusted_rand_score(given[1], labels)}


def _faster_and_no_worse(score):
    def goals(results):
        ours, peer = (results[name].quality[score] for name in ("beltrami", "scikit-learn"))
        return [
            Goal("speed-up", speedup(results, "beltrami", "scikit-learn"), at_least=10),
            Goal(f"{score} over the peer's", ours - peer, at_least=0),
        ]

    return goals


def _counting(name, rows):
    return Contestant(
        name,
        lambda neighbors: bt.SpectralClustering().fit_predict(neighbors),
        prepare=lambda given: bt.find_neighbors(given[0], 20),
        rows=rows,
    )


RACES = [
    Race(
        "clustering",
        "Ten spectral clusters of MNIST",
        data.mnist,
        [
            Contestant("beltrami", lambda given: bt.SpectralClustering(10).fit_predict(given[0])),
            Contestant("scikit-learn", _sklearn_clusters, peer=True, warm=0.02),
        ],
        _ari,
        _faster_and_no_worse("ARI"),
    ),
    Race(
        "spreading",
        "Label spreading on MNIST from ten labels a class",
        _few_labels,
        [
            Contestant(
                "beltrami", lambda given: bt.LabelSpreading().fit(given[0], given[2]).transduction_
            ),
            Contestant("scikit-learn", _sklearn_spreading, peer=True, warm=0.02),
        ],
        lambda given, found: {"accuracy": float(np.mean((found == given[1])[given[2] < 0]))},
        _faster_and_no_worse("accuracy"),
    ),
    Race(
        "classes",
        "Label propagation with 100 classes, and with ten times as many",
        lambda scale: scale,
        [_many_classes(100), _many_classes(1000)],
        goals=lambda results: [
            Goal("time grows", speedup(results, "100 classes", "1,000 classes"), at_most=20)
        ],
    ),
    Race(
        "counting",
        "Counting the clusters of MNIST, given its neighbours",
        data.mnist,
        [_counting("70,000 rows", 1), _counting("2,000 rows", 2 / 70)],
        lambda _, labels: {"clusters": int(labels.max()) + 1},
        lambda results: [
            Goal("seconds for 70,000", results["70,000 rows"].seconds, at_most=3),
            Goal("seconds for 2,000", results["2,000 rows"].seconds, at_most=0.5),
        ],
    ),
    Race(
        "cities",
        "Fifty clusters of 170,391 cities on the globe",
        _cities,
        [Contestant("beltrami", lambda X: bt.SphericalKMeans(50, metric="haversine").fit(X))],
        lambda _, model: {"mean angle": float(model.distances_.mean())},
        lambda results: [Goal("GB", results["beltrami"].gigabytes, at_most=1)],
    ),
]

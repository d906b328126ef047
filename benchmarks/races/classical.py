"""Isomap, LLE and MDS."""

import numpy as np
from scipy.spatial.distance import pdist

import beltrami as bt
from benchmarks import data, scores
from benchmarks.race import Contestant, Goal, Race, speedup


def _ours(name, **arguments):
    return lambda given: getattr(bt, name)(**arguments).fit_transform(given[0])


def _peer(name, **arguments):
    def run(given):
        from sklearn import manifold

        return getattr(manifold, name)(n_jobs=-1, **arguments).fit_transform(given[0])

    return Contestant("scikit-learn", run, peer=True, warm=0.02)


def _flatness(given, Y):
    """The lower R² of the roll's two flat coordinates, each regressed on the map."""
    flat, Y = given[1] - given[1].mean(axis=0), Y - Y.mean(axis=0)
    misses = flat - Y @ np.linalg.lstsq(Y, flat)[0]
    return {"R²": (1 - misses.var(axis=0) / flat.var(axis=0)).min()}


def _stress(given, Y):
    """Σ(d − δ)² / Σδ² over all pairs."""
    X = given[0].astype(np.float64)
    squares = (X * X).sum(axis=1)
    pairs = (squares[:, None] + squares - 2 * X @ X.T)[np.triu_indices(len(X), 1)]
    return {"stress": ((pdist(Y) - np.sqrt(np.maximum(pairs, 0))) ** 2).sum() / pairs.sum()}


RACES = [
    Race(
        "isomap",
        "Isomap of a 20,000-point Swiss roll, 15 neighbours",
        lambda scale: data.swiss_roll(20_000 * scale),
        [Contestant("beltrami", _ours("Isomap", n_neighbors=15)), _peer("Isomap", n_neighbors=15)],
        _flatness,
        lambda results: [
            Goal("speed-up", speedup(results, "beltrami", "scikit-learn"), at_least=150),
            Goal("R²", results["beltrami"].quality["R²"], at_least=0.998),
        ],
    ),
    Race(
        "isomap-growth",
        "Isomap of a Swiss roll of 1M points and of 100,000, with the defaults",
        lambda scale: data.swiss_roll(1e6 * scale),
        [
            Contestant("1M", _ours("Isomap"), warm=0.005),
            Contestant("100,000", _ours("Isomap"), rows=0.1, warm=0.05),
        ],
        _flatness,
        lambda results: [
            Goal("growth", speedup(results, "100,000", "1M"), at_most=15),
            Goal("GB", results["1M"].gigabytes, at_most=3),
        ],
    ),
    Race(
        "lle",
        "LLE of a 100,000-point Swiss roll, 15 neighbours",
        lambda scale: data.swiss_roll(100_000 * scale),
        [
            Contestant("beltrami", _ours("LocallyLinearEmbedding", n_neighbors=15)),
            _peer("LocallyLinearEmbedding", n_neighbors=15, random_state=0),
        ],
        scores.arc_correlation,
        lambda results: [
            Goal("speed-up", speedup(results, "beltrami", "scikit-learn"), at_least=4),
            Goal("rank correlation", results["beltrami"].quality["arc"], at_least=0.99),
        ],
    ),
    Race(
        "lle-mnist",
        "LLE of 70,000 MNIST rows",
        data.mnist,
        [Contestant("beltrami", _ours("LocallyLinearEmbedding"), warm=0.02)],
        scores.map_quality,
    ),
    Race(
        "lle-dimensions",
        "LLE of 5,000 × 100 Gaussian rows, into 10 and into 50 dimensions",
        lambda scale: np.random.default_rng(0).normal(size=(1, round(5000 * scale), 100)),
        [Contestant(str(d), _ours("LocallyLinearEmbedding", n_components=d)) for d in (10, 50)],
        goals=lambda results: [Goal("times as long", speedup(results, "10", "50"), at_most=20)],
    ),
    Race(
        "mds",
        "Metric MDS of 5,000 MNIST rows",
        lambda scale: data.mnist(scale / 14),
        [Contestant("beltrami", _ours("MDS")), _peer("MDS", init="classical_mds")],
        _stress,
        lambda results: [
            Goal("speed-up", speedup(results, "beltrami", "scikit-learn"), at_least=5),
            Goal(
                "stress ratio",
                results["beltrami"].quality["stress"] / results["scikit-learn"].quality["stress"],
                at_most=1.02,
            ),
        ],
    ),
]

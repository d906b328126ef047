"""Laplacian eigenmaps, and the time that compilation takes."""

import os
import subprocess
import sys
import tempfile

import beltrami as bt
from benchmarks import data, scores
from benchmarks.race import Contestant, Goal, Race, speedup


def _sklearn_eigenmaps(given):
    from sklearn.manifold import SpectralEmbedding

    peer = SpectralEmbedding(n_neighbors=15, eigen_solver="amg", n_jobs=-1, random_state=0)
    return peer.fit_transform(given[0])


_EIGENMAPS = [
    Contestant(
        "beltrami", lambda given: bt.SpectralEmbedding(n_neighbors=15).fit_transform(given[0])
    ),
    Contestant("scikit-learn", _sklearn_eigenmaps, peer=True, warm=0.02),
]

# Prints how much longer a process's first fit takes than its second.
_TWO_FITS = """
import sys, time, beltrami as bt
from benchmarks.data import fashion_mnist
X, times = fashion_mnist(0.2)[0], []
estimator = getattr(bt, sys.argv[1])
for _ in range(2):
    started = time.perf_counter()
    estimator().fit(X)
    times.append(time.perf_counter() - started)
print(times[0] - times[1])
"""
_COMPILED = ("SpectralEmbedding", "Isomap", "TSNE", "UMAP")


def _compilation(name):
    with tempfile.TemporaryDirectory() as cache:
        command, environment = [sys.executable, "-c", _TWO_FITS, name], os.environ.copy()
        environment["NUMBA_CACHE_DIR"] = cache
        return {
            process: float(subprocess.check_output(command, env=environment))
            for process in ("first_ever", "later")
        }


RACES = [
    Race(
        "eigenmaps",
        "Laplacian eigenmaps of Fashion-MNIST",
        data.fashion_mnist,
        _EIGENMAPS,
        scores.map_quality,
        lambda results: [
            Goal("speed-up", speedup(results, "beltrami", "scikit-learn"), at_least=25),
            Goal("vote", results["beltrami"].quality["vote"], at_least=0.66),
        ],
    ),
    Race(
        "eigenmaps-roll",
        "Laplacian eigenmaps of a 1M-point Swiss roll",
        lambda scale: data.swiss_roll(1e6 * scale),
        _EIGENMAPS,
        scores.arc_correlation,
        lambda results: [
            Goal("speed-up", speedup(results, "beltrami", "scikit-learn"), at_least=3),
            Goal("GB", results["beltrami"].gigabytes, at_most=1.5),
            Goal("rank correlation", results["beltrami"].quality["arc"], at_least=0.99),
        ],
    ),
    Race(
        "compilation",
        "Seconds that a first fit adds, with an empty cache and with a full one",
        lambda scale: None,
        [Contestant(name, lambda _, name=name: _compilation(name), warm=0) for name in _COMPILED],
        lambda _, seconds: seconds,
        lambda results: [
            Goal(process, max(each.quality[process] for each in results.values()), at_most=limit)
            for process, limit in (("first_ever", 15), ("later", 1))
        ],
    ),
]

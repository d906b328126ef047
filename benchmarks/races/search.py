"""The neighbour search, on images, on embedded texts and on sparse rows."""

import os
from functools import partial

import numpy as np

import beltrami as bt
from benchmarks import data, scores
from benchmarks.race import Contestant, Goal, Race, speedup

# Cosines this close are equal, in float32.
_TIE = 1e-6


def _ours(given, metric="euclidean"):
    return bt.find_neighbors(given[0], scores.K, metric=metric).indices


def _pynndescent(n_neighbors, given):
    from pynndescent import NNDescent

    found = NNDescent(given[0], n_neighbors=n_neighbors, n_jobs=-1).neighbor_graph[0]
    return _without_own(found[:, : scores.K + 1])


def _sparse_dot_topn(given):
    """Exact but for the threshold, which saves a third of its time and few neighbours are under."""
    from sparse_dot_topn import sp_matmul_topn

    X, top = given[0], scores.K + 1
    found = sp_matmul_topn(X, X.T.tocsr(), top, threshold=0.2, sort=True, n_threads=os.cpu_count())
    # A row that shares columns with too few others repeats its last.
    places = np.minimum(found.indptr[:-1, None] + np.arange(top), found.indptr[1:, None] - 1)
    return _without_own(found.indices[places])


def _without_own(found):
    """A row need not come first in its own list, if it has copies."""
    own_last = np.argsort(found == np.arange(len(found))[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, own_last[:, :-1], axis=1)


def _recall(given, indices):
    rows = scores.judged_rows(len(indices))
    return {"recall": scores.overlap(indices[rows], scores.true_neighbors(given[0], rows))}


def _cosine_recall(given, indices):
    """Of sparse rows of unit length. Any of equally near rows is right."""
    X, right = given[0], []
    for rows in np.array_split(scores.judged_rows(len(indices)), 20):
        cosines = (X[rows] @ X.T).toarray()
        cosines[np.arange(len(rows)), rows] = -1
        last = np.partition(cosines, -scores.K)[:, -scores.K, None]
        right.append(np.take_along_axis(cosines, indices[rows], 1) >= last - _TIE)
    return {"recall": np.concatenate(right).mean()}


def _race(name, what, rows, ours, peer, judge, *, times, recall):
    def goals(results):
        return [
            Goal("speed-up", speedup(results, "beltrami", peer.name), at_least=times),
            Goal("recall", results["beltrami"].quality["recall"], at_least=recall),
        ]

    contestants = [Contestant("beltrami", ours, warm=1), peer]
    return Race(name, f"15 neighbours of {what}", rows, contestants, judge, goals)


def _growth(results):
    small, large = results.values()
    return [
        Goal("time grows", large.seconds / small.seconds, at_most=20),
        Goal("recall", large.quality["recall"], at_least=0.97),
    ]


_by_cosine = partial(_ours, metric="cosine")

RACES = [
    _race(
        "neighbors",
        "Fashion-MNIST",
        data.fashion_mnist,
        _ours,
        Contestant("pynndescent", partial(_pynndescent, 16), peer=True),
        _recall,
        times=3.7,
        recall=0.985,
    ),
    _race(
        "neighbors-text",
        "Text",
        data.text,
        _ours,
        Contestant("pynndescent", partial(_pynndescent, 30), peer=True),
        _recall,
        times=4,
        recall=0.99,
    ),
    _race(
        "neighbors-sparse",
        "Sparse, by cosine",
        data.sparse,
        _by_cosine,
        Contestant("sparse_dot_topn", _sparse_dot_topn, peer=True),
        _cosine_recall,
        times=6,
        recall=0.97,
    ),
    Race(
        "growth-sparse-search",
        "15 neighbours of the TF-IDF of made-up texts",
        data.documents,
        [Contestant(f"{n:,} rows", _by_cosine, rows=n / 2e5, warm=0.3) for n in (20_000, 200_000)],
        _cosine_recall,
        _growth,
    ),
]

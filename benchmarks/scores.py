"""The quality of a search or a map, computed without Beltrami."""

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.neighbors import NearestNeighbors

K = 15


def judged_rows(n):
    return np.random.default_rng(1).choice(n, min(n, 2000), replace=False)


def true_neighbors(X, rows, k=K):
    """The exact ``k`` nearest other rows."""
    found = NearestNeighbors(n_neighbors=k + 1).fit(X).kneighbors(X[rows], return_distance=False)
    return np.array([near[near != row][:k] for row, near in zip(rows, found, strict=True)])


def overlap(found, true):
    return np.mean([len(set(a) & set(b)) for a, b in zip(found, true, strict=True)]) / len(true[0])


def vote(labels, Y):
    """The accuracy of a vote among each judged row's 15 nearest on the map."""
    rows = judged_rows(len(Y))
    return _accuracy(labels, rows, true_neighbors(Y, rows))


def _accuracy(labels, rows, near):
    return np.mean([np.bincount(votes).argmax() for votes in labels[near]] == labels[rows])


def map_quality(data, Y, k=K):
    """Recall of ``k`` neighbours, accuracy of their vote, and rank correlation of distances."""
    X, labels = data
    Y, rows = np.asarray(Y), judged_rows(len(X))
    on_map = true_neighbors(Y, rows, k)
    return {
        "recall": overlap(on_map, true_neighbors(X, rows, k)),
        "vote": _accuracy(labels, rows, on_map),
        "global": spearmanr(pdist(X[rows[:1000]]), pdist(Y[rows[:1000]]))[0],
    }


def arc_correlation(data, Y):
    """The best rank correlation of a coordinate with the roll's arc length."""
    return {"arc": max(abs(spearmanr(column, data[1][:, 0])[0]) for column in np.asarray(Y).T)}

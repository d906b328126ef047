"""Distances and neighbours by brute force, from SciPy and from the definitions."""

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist


def _shares(X):
    return X / X.sum(axis=1, keepdims=True)


def distances(A, B, metric="euclidean"):
    A, B = np.asarray(A, np.float64), np.asarray(B, np.float64)
    if metric in ("hellinger", "fisher_rao"):
        overlap = np.minimum(np.sqrt(_shares(A)) @ np.sqrt(_shares(B)).T, 1)
        return np.sqrt(1 - overlap) if metric == "hellinger" else 2 * np.arccos(overlap)
    if metric == "wasserstein":
        return cdist(_shares(A).cumsum(axis=1), _shares(B).cumsum(axis=1), "cityblock")
    if metric == "haversine":
        half = np.sin((A[:, None] - B) / 2) ** 2
        rings = np.outer(np.cos(A[:, 0]), np.cos(B[:, 0]))
        return 2 * np.arcsin(np.sqrt(half[..., 0] + rings * half[..., 1]))
    if metric in ("jaccard", "dice", "rogerstanimoto", "sokalsneath", "yule"):
        return cdist(A != 0, B != 0, metric)
    return cdist(A, B, {"manhattan": "cityblock"}.get(metric, metric))


def to_others(X, metric="euclidean"):
    """All distances, with each row infinitely far from itself."""
    D = distances(X, X, metric)
    np.fill_diagonal(D, np.inf)
    return D


def assert_nearest(found, D, atol=1e-7):
    """``found`` lists different rows, at their true distances, and none is nearer."""
    indices, lengths = found if isinstance(found, tuple) else (found.indices, found.distances)
    k = indices.shape[1]
    np.testing.assert_allclose(lengths, np.sort(D, axis=1)[:, :k], rtol=1e-9, atol=atol)
    np.testing.assert_allclose(lengths, np.take_along_axis(D, indices, 1), rtol=1e-9, atol=atol)
    assert (np.diff(np.sort(indices, axis=1), axis=1) > 0).all()


def recall(X, indices, queries=None, size=400):
    """The share of true neighbours in ``indices``, on a sample of the rows or of ``queries``."""
    some = np.random.default_rng(7).choice(len(indices), size, replace=False)
    X = np.asarray(X, np.float32)
    rows = (X if queries is None else np.asarray(queries, np.float32))[some]
    scores = np.einsum("ij,ij->i", X, X) - 2 * rows @ X.T
    if queries is None:
        scores[np.arange(size), some] = np.inf
    k = indices.shape[1]
    true = np.argpartition(scores, k, axis=1)[:, :k]
    return np.mean([np.isin(a, b) for a, b in zip(true, indices[some], strict=True)])


def clustered(n, width=40, seed=0, inner=6):
    """Twenty overlapping low-dimensional clusters and a little noise; the same for any seed."""
    shape, rng = np.random.default_rng(99), np.random.default_rng(seed)
    centres, axes = 3 * shape.normal(size=(20, width)), shape.normal(size=(20, inner, width))
    group = rng.integers(20, size=n)
    X = centres[group] + np.einsum("ni,niw->nw", rng.normal(size=(n, inner)), axes[group])
    return (X + 0.1 * rng.normal(size=X.shape)).astype(np.float32)


def two_aspects(n, width=96, seed=0):
    """Like embedded texts: each row adds a subject, a form and noise. The same for any seed."""
    shape, rng = np.random.default_rng(99), np.random.default_rng(seed)
    subjects, forms = shape.normal(size=(150, width)), shape.normal(size=(100, width))
    X = subjects[rng.integers(150, size=n)] + forms[rng.integers(100, size=n)]
    return (X + 0.5 * rng.normal(size=X.shape)).astype(np.float32)


def word_counts(n, seed=0, length=25):
    """Sparse counts of 5,000 words. Half of a text's words are common, and half of its topic."""
    rng = np.random.default_rng(seed)
    ranks, topics = (5000 ** rng.random((n, length))).astype(int) - 1, rng.integers(40, size=(n, 1))
    words = np.where(rng.random(ranks.shape) < 0.5, ranks, (ranks + 123 * topics) % 5000)
    cells = np.repeat(np.arange(n), length), words.ravel()
    return sp.csr_array((np.ones(words.size), cells), (n, 5000))

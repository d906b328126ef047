"""How well a map matches known coordinates."""

import numpy as np
from scipy.spatial import procrustes


def error(truth, Y):
    """The share of the truth's variance that no shift, turn, mirror and scale of Y explains."""
    return procrustes(truth, Y)[2]


def explained(truth, Y):
    """The least R², over the truth's columns, of a linear regression on Y."""
    truth, Y = truth - truth.mean(axis=0), Y - Y.mean(axis=0)
    misses = truth - Y @ np.linalg.lstsq(Y, truth)[0]
    return (1 - misses.var(axis=0) / truth.var(axis=0)).min()


def with_strays(X, count, seed):
    """X, followed by rows spread evenly through its bounding box."""
    box = X.min(axis=0), X.max(axis=0)
    return np.vstack([X, np.random.default_rng(seed).uniform(*box, (count, X.shape[1]))])

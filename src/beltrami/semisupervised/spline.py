"""Ridge regression of the classes with the kernel −d: a spline, which has no width to choose."""

import numpy as np

from beltrami.base.targets import label_shares
from beltrami.runtime.arrays import Array

# The ridge, with d² at a mean of one. The spline needs little, having no overshoot.
_RIDGE = 0.05
# Scores, meant to lie from 0 to 1, go no further beyond, even for a far row.
_BEYOND = 0.5
# An eigenvalue below this share of the largest is rounding error.
_RANK = 1e-9


def fit_spline(lengths: Array, counts: Array) -> Array:
    """From the lengths between labelled points: their coefficients, and last the intercepts."""
    unit = float(np.sqrt(np.mean(lengths**2))) or 1.0
    kernel, weights, targets = -lengths / unit, counts.sum(axis=1), label_shares(counts)
    shares, root = weights / weights.sum(), np.sqrt(weights)[:, None]
    means, prior = shares @ kernel, shares @ targets
    centred = kernel - means - means[:, None] + shares @ means
    values, vectors = np.linalg.eigh(root * centred * root.T)
    # Under a metric that is not Euclidean some eigenvalues are negative, and those parts go.
    kept = values > _RANK * np.abs(values).max()
    basis = root * vectors[:, kept]
    coefficients = (basis / (values[kept] + _RIDGE)) @ (basis.T @ (targets - prior))
    return np.vstack([coefficients / unit, prior - means @ coefficients])


def spline_scores(spline: Array, lengths: Array) -> Array:
    """Each class's score at rows that have these lengths to the labelled points."""
    return np.asarray(np.clip(spline[-1] - lengths @ spline[:-1], -_BEYOND, 1 + _BEYOND))

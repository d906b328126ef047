"""Carries values from fitted points to new rows, given each one's nearest points."""

import numpy as np
import scipy.sparse as sp

from beltrami.runtime.arrays import Array, Sparse

# Weights reach zero this little beyond the last neighbour, so ties all count and jumps are small.
_BEYOND = 1.02
# A row is a near-copy of its nearest point within this share of the distance to the second.
_NEAR_COPY = 0.25


def shepard_weights(distances: Array) -> Array:
    """Weights ∝ ((R − d) / d)², with R the last distance (Franke and Nielson, 1980).

    They sum to one, and pass smoothly to (1, 0, …) as a row nears a point.
    """
    known = np.isfinite(distances)
    nearest = distances[:, :1]
    last = np.max(distances, axis=1, where=known, initial=0, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        weights = ((_BEYOND - distances / last) * (nearest / distances)) ** 2
    weights = np.where(known & (nearest > 0), weights, 0.0)
    weights[nearest[:, 0] == 0, 0] = 1
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def mixture(indices: Array, weights: Array, n_points: int) -> Sparse:
    """The weights as a CSR matrix, with a row for each new row and a column for each point."""
    starts = np.arange(0, indices.size + 1, indices.shape[1])
    return sp.csr_array((weights.ravel(), indices.ravel(), starts), (len(indices), n_points))


def settle(placed: Array, fitted: Array, distances: Array) -> Array:
    """Draw near-copies to their nearest point's ``fitted`` value; exact copies get just that."""
    nearest, second = distances[:, 0], distances[:, min(1, distances.shape[1] - 1)]
    apart = np.divide(nearest, _NEAR_COPY * second, out=np.zeros(len(nearest)), where=nearest > 0)
    apart[np.isinf(second) & (nearest > 0)] = 1
    pull = (np.maximum(1 - apart**2, 0) ** 2)[:, None]
    return np.where(pull == 1, fitted, placed + pull * (fitted - placed))

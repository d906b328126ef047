"""Places new rows on a finished map, each by itself and in float64.

A row goes where its neighbours' pull is in balance: a minimum of Σⱼ wⱼ log(1 + a ‖y − yⱼ‖²ᵇ). The
heavy tail lets it ignore the few neighbours that the map put far away, where a mean would not.
"""

import math

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.threads import run_tiles

# New rows in a tile.
_TILE = 512
# A fixed number of rounds keeps the result a continuous function of the weights.
_ROUNDS = 20
# Added to a d², so that a row starting on a neighbour is not held there by the pole when b < 1.
_SOFTENING = 1e-2


def favour_nearest(weights: Array, distances: Array) -> Array:
    """Divide weights by squared distances, so that a row very near a fitted one lands on it."""
    tiny = np.finfo(np.float64).tiny
    favoured: Array = (
        weights * (np.maximum(distances[:, :1], tiny) / np.maximum(distances, tiny)) ** 2
    )
    return favoured


def settle(positions: Array, indices: Array, weights: Array, a: float, b: float) -> Array:
    """Positions for rows whose neighbours are ``positions[indices]``, pulling with ``weights``."""
    placed = np.empty((len(indices), positions.shape[1]))

    def tile(start: int, stop: int) -> None:
        pulls = weights[start:stop]
        anchors = positions[np.where(pulls > 0, indices[start:stop], 0)].astype(np.float64)
        _settle(anchors, pulls.astype(np.float64), a ** (1 / b), b, placed[start:stop])

    run_tiles(tile, len(indices), _TILE)
    return placed


@kernel
def _settle(anchors: Array, weights: Array, scale: float, b: float, placed: Array) -> None:
    n, k, d = anchors.shape
    mean = np.empty(d)
    for i in range(n):
        # Start on the neighbour that has the most weight round it.
        best, most = 0, -1.0
        for m in range(k):
            support = 0.0
            for j in range(k):
                square = 0.0
                for axis in range(d):
                    square += (anchors[i, m, axis] - anchors[i, j, axis]) ** 2
                support += weights[i, j] / (1 + scale * square)
            if support > most:
                best, most = m, support
        for axis in range(d):
            placed[i, axis] = anchors[i, best, axis]
        # Then take reweighted means: each lowers the objective (Weiszfeld's iteration).
        for _ in range(_ROUNDS):
            total = 0.0
            mean.fill(0)
            for j in range(k):
                square = _SOFTENING
                for axis in range(d):
                    square += scale * (placed[i, axis] - anchors[i, j, axis]) ** 2
                odds = square if b == 1 else math.exp(b * math.log(square))
                pull = weights[i, j] * odds / (square * (1 + odds))
                total += pull
                for axis in range(d):
                    mean[axis] += pull * anchors[i, j, axis]
            for axis in range(d):
                placed[i, axis] = mean[axis] / total

"""Neighbour weights with a bandwidth of each point's own: SNE's probabilities, UMAP's fuzzy sets.

Distances come nearest first. An infinite one is an unknown neighbour, and gets no weight.
"""

import math

import numpy as np

from beltrami.graph.symmetric import symmetrize
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.threads import run_tiles

# Points in a tile.
_TILE = 2048
# Relative error allowed in a perplexity or a total membership; float32 weights hold little more.
_TOLERANCE = 1e-5
# Newton's method takes about five; the rest are for targets that ties put out of reach.
_MAX_ITERATIONS = 60
# umap-learn's floor on a bandwidth, as a share of the mean distance to the neighbours.
_NARROWEST = 1e-3


def conditional_probabilities(distances: Array, perplexity: float) -> Array:
    """p(j|i) ∝ exp(−βᵢ dᵢⱼ²), with βᵢ such that the exponential of the entropy is ``perplexity``.

    A row with too few neighbours, or too many tied for nearest, comes as close as it can.
    """
    weights = np.zeros(distances.shape, np.float32)

    def tile(start: int, stop: int) -> None:
        rows, known = _relative(distances[start:stop])
        excess = rows**2 - rows[:, :1] ** 2
        out = weights[start:stop]
        _calibrate(excess, known, math.log(perplexity), True, np.full(len(rows), np.inf), out)
        out /= np.maximum(out.sum(axis=1, keepdims=True), 1)

    run_tiles(tile, len(distances), _TILE)
    return weights


def memberships(distances: Array, local_connectivity: float = 1.0) -> Array:
    """exp(−max(0, dᵢⱼ − ρᵢ) / σᵢ), with σᵢ such that a row of k neighbours sums to log₂(k + 1).

    ρᵢ is the ``local_connectivity``-th positive distance, interpolated when that is a fraction.
    """
    weights = np.zeros(distances.shape, np.float32)
    target = math.log(math.log2(distances.shape[1] + 1))
    whole, fraction = divmod(local_connectivity, 1)

    def tile(start: int, stop: int) -> None:
        rows, known = _relative(distances[start:stop])
        n_zeros = known - np.count_nonzero(rows, axis=1)
        with_self = np.pad(rows, ((0, 0), (1, 0)))
        below, above = (
            with_self[np.arange(len(rows)), np.minimum(n_zeros + int(whole) + step, known)]
            for step in (0, 1)
        )
        excess = np.maximum(rows - (below + fraction * (above - below))[:, None], 0)
        steepest = (known + 1) / (_NARROWEST * np.maximum(rows.sum(axis=1), 1))
        _calibrate(excess, known, target, False, steepest, weights[start:stop])

    run_tiles(tile, len(distances), _TILE)
    return weights


def _relative(distances: Array) -> tuple[Array, Array]:
    """Distances as shares of each row's largest (0 where unknown), and how many are known."""
    finite = np.isfinite(distances)
    rows = np.where(finite, distances, 0).astype(np.float64, order="C", copy=False)
    largest = rows.max(axis=1, keepdims=True)
    return rows / np.where(largest > 0, largest, 1), finite.sum(axis=1)


@inline
def _measure(excess: Array, beta: float, by_entropy: bool, weights: Array) -> tuple[float, float]:
    """Set the weights; return their entropy or log sum, and its derivative by log β."""
    total = first = second = 0.0
    for j in range(len(excess)):
        energy = beta * excess[j]
        weight = weights[j] = math.exp(np.float32(-energy))
        total += weight
        first += weight * energy
        second += weight * energy * energy
    mean = first / total
    if by_entropy:
        return math.log(total) + mean, mean * mean - second / total
    return math.log(total), -mean


@kernel
def _calibrate(
    excess: Array, known: Array, target: float, by_entropy: bool, steepest: Array, weights: Array
) -> None:
    """weights = exp(−β excess), by Newton's method on log β inside a shrinking bracket."""
    for i in range(len(excess)):
        row = excess[i, : known[i]]
        if len(row) == 0:
            continue
        # The weights should have decayed by about the neighbour that the target counts to.
        typical = row[min(int(math.exp(target)), len(row) - 1)]
        low, high = 0.0, steepest[i]
        beta = min(2 / typical if typical > 1e-200 else 1.0, high)
        for _ in range(_MAX_ITERATIONS):
            value, slope = _measure(row, beta, by_entropy, weights[i])
            if value > target:
                low = beta
            else:
                high = beta
            if abs(value - target) < _TOLERANCE or low == high:
                break
            beta *= math.exp(max(-2.0, min(2.0, (value - target) / max(-slope, 1e-12))))
            if beta >= high == steepest[i]:
                beta = high
            elif not low < beta < high:
                beta = math.sqrt(low * high)


def fuzzy_graph(
    indices: Array, distances: Array, local_connectivity: float = 1.0, union_share: float = 1.0
) -> Sparse:
    """A blend of the union a + b − ab and the intersection ab of each pair's two memberships."""
    weights = memberships(distances, local_connectivity)
    return symmetrize(indices, weights, union_share, 1 - 2 * union_share)


def entropy(probabilities: Array) -> float:
    """−Σ p log p."""
    flat = probabilities.reshape(-1)

    def tile(start: int, stop: int) -> float:
        p = flat[start:stop]
        return -float(np.sum(p * np.log(np.maximum(p, 1e-37)), dtype=np.float64))

    return sum(run_tiles(tile, len(flat), 64 * _TILE))

"""Clusters that touch, in few dimensions: the peaks of a mixture, if the rows bear them out.

A mixture finds a shallow valley far better than a graph does. But it also ripples where the density
is even, so its peaks count only if the rows themselves thin out along most of their boundaries.
"""

import numpy as np
import scipy.sparse as sp

from beltrami.clustering.communities import renumbered, staying
from beltrami.clustering.gaps import boundaries, chance
from beltrami.clustering.kmeans import drawn_evenly
from beltrami.clustering.mixture import HELD, Mixture
from beltrami.clustering.terrain import FEWEST, Terrain
from beltrami.graph.adjacency import members
from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array

# A mixture is fitted on this many principal axes at most.
_AXES = 4
# Points that the mixtures of all clusters are fitted on: some dozens to each of a hundred peaks.
_SAMPLE = 4000
# But each cluster has this many of them, if it is so large.
_SAMPLE_EACH = 500
# A peak rises above its saddle by this, in log density, or it is a ripple of the fit.
_RIPPLE = 0.1
# And by two standard errors more, for a count of its rows.
_ERRORS = 2.0
# The median strength of the boundaries, beyond chance: the most that large even shapes reach.
_BAR = 0.3


def suits_mixture(terrain: Terrain) -> bool:
    """Whether the rows fill a few principal axes. A mixture fits a curve or a sheet badly."""
    variances = terrain.coordinates[drawn_evenly(len(terrain.mass), _SAMPLE)].var(axis=0)
    return terrain.is_solid and bool(variances[:_AXES].sum() > HELD * variances.sum())


def split_at_peaks(terrain: Terrain, labels: Array) -> Array:
    """``labels``, with each cluster divided among its peaks."""
    if not terrain.cloud.has_distances:
        return labels
    labels = labels.astype(np.int64)
    sparseness = terrain.sparseness(min(terrain.dimension, _AXES))
    for points in members(labels):
        if terrain.mass[points].sum() >= 2 * FEWEST and len(points) >= FEWEST:
            peaks = _peaks(terrain, points, sparseness[points])
            if peaks is not None:
                labels[points] = labels.max() + 1 + peaks
    return renumbered(labels)


def _peaks(terrain: Terrain, points: Array, sparseness: Array) -> Array | None:
    mass, size = terrain.smooth_mass[points], _SAMPLE * len(points) // len(terrain.mass)
    some = drawn_evenly(len(points), max(size, _SAMPLE_EACH))
    drawn = terrain.coordinates[points[some]]
    centre = drawn.mean(axis=0)
    variances, axes = np.linalg.eigh((drawn - centre).T @ (drawn - centre) / len(some))
    if not variances[-_AXES:].sum() > HELD * variances.sum():
        return None
    rows = (terrain.coordinates[points] - centre) @ axes[:, -_AXES:] / np.sqrt(variances.sum())
    graph = terrain.graph.subgraph(points)
    most = int(min(len(some) / 2, mass[some].sum() / FEWEST))
    mixture = Mixture.best(rows[some], mass[some], most, _grain(graph, rows, mass), terrain.seed)
    components, heights = mixture.assign(rows)
    if np.ptp(components) == 0:
        return None
    edges = graph.adjacency.tocoo()
    passes = np.minimum(heights[edges.row], heights[edges.col])
    peaks = _persistent(renumbered(components), heights, mass, edges.row, edges.col, passes)
    if not peaks.any():
        return None
    # Edges count by the density, so that a saddle is compared with the peaks and not the tails.
    weights = edges.data * np.exp(np.maximum(passes - passes.max(), -100))
    dense = Graph.trusted(sp.csr_array((weights, edges.coords), edges.shape))
    found = boundaries(dense, peaks, staying(graph, peaks), sparseness)
    crossing = edges.data @ (peaks[edges.row] < peaks[edges.col]) / graph.degrees.mean()
    # Chance does twice as much on a line as in a plane, where a valley must go all the way across.
    bar = (_BAR + chance(crossing * max(np.median(mass), 1))) * max(1, 2 / terrain.dimension)
    return peaks if len(found.a) and np.median(found.barrier + found.valley) > bar else None


def _grain(graph: Graph, rows: Array, mass: Array) -> float:
    """Where rows are copies, as after rounding, a variance that blurs one value into the next."""
    if mass.sum() < 2 * len(mass):
        return 0.0
    some = drawn_evenly(len(rows), _SAMPLE_EACH)
    nearest = graph.adjacency[some].argmax(axis=1)
    return float(np.median(np.sum((rows[some] - rows[nearest]) ** 2, axis=1))) / 4


def _persistent(
    components: Array, heights: Array, mass: Array, i: Array, j: Array, passes: Array
) -> Array:
    """Join components from the highest pass down, unless the lower peak stands out above it.

    The edge from ``i`` to ``j`` is a pass of this height. Chazal et al., 2013.
    """
    count = components.max() + 1
    tops, masses = np.full(count, -np.inf), np.bincount(components, mass)
    np.maximum.at(tops, components, heights)
    across = np.flatnonzero(components[i] < components[j])
    across = across[np.argsort(-passes[across], kind="stable")]
    pairs = components[i[across]] * count + components[j[across]]
    peak = np.arange(count)
    for edge in across[np.sort(np.unique(pairs, return_index=True)[1])]:
        low, high = sorted(peak[components[[i[edge], j[edge]]]], key=lambda each: tops[each])
        if low != high and tops[low] - passes[edge] < _RIPPLE + _ERRORS / np.sqrt(masses[low]):
            peak[peak == low] = high
            masses[high] += masses[low]
    return renumbered(peak[components])

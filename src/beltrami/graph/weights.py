"""Graphs on the points of a cloud: which pairs are joined, and how strongly."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from beltrami.graph.adjacency import scaled
from beltrami.graph.graph import Graph
from beltrami.graph.symmetric import symmetrize
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.errors import check_choice, check_number, warn
from beltrami.runtime.threads import run_tiles

WEIGHTS = ("adaptive", "binary", "heat", "self_tuning", "doubly_stochastic")

#: Each point's neighbours, and the distances to them: infinite to any that is to be left out.
Lists = tuple[Array, Array]
#: Weights from edges' lengths, and the points at their two ends.
Rule = Callable[[Array, Array, Array], Array]

# The neighbour whose distance is a point's own bandwidth in Zelnik-Manor and Perona (2004).
_SELF_TUNING = 7
# An adaptive weight falls to e⁻² at the last neighbour: graded, yet no edge is negligible.
SHARPNESS = 2.0
# Weights below e⁻⁶⁰⁰ of the largest would overflow when divided by; they count as no edge.
_FAINTEST = 600.0
# Balancing can lift any weight, so none is let vanish before it.
_FAINTEST_BALANCED = 100.0
# Sinkhorn's iteration ends when no row's sum is farther than this from one.
_IMBALANCE = 1e-10
# It is given up after this many sweeps.
_SWEEPS = 1000
# It is then tried again with loops, of these shares of a row's weight. They are needed only where
# no balance exists without them, as in a star.
_LOOPS = (0.0, 1e-3, 1e-1, 1.0)


def reach(cloud: Points, k: int) -> Array:
    """Each point's distance to its k-th neighbour, or to the last one known. Never zero."""
    distances = cloud.nearest(k)[1]
    last = distances[:, -1].copy()
    short = np.isinf(last)
    last[short] = np.max(distances[short], axis=1, where=np.isfinite(distances[short]), initial=0)
    last[last == 0] = cloud.spacing
    return last


def decay(exponent: Array) -> Array:
    """exp(−exponent), or zero where that is too faint to be an edge."""
    return np.where(exponent < _FAINTEST, np.exp(-np.minimum(exponent, _FAINTEST)), 0.0)


def _rule(cloud: Points, weights: str, k: int, sigma: float | None, sharpness: float) -> Rule:
    check_choice("weights", weights, WEIGHTS)
    if weights in ("heat", "doubly_stochastic"):
        width = np.median(reach(cloud, k)) if sigma is None else sigma
        width = check_number("sigma", width, strict=True)
        if weights == "heat":
            return lambda d, i, j: decay((d / width) ** 2)
        return lambda d, i, j: (
            np.exp(-np.minimum((d / width) ** 2, _FAINTEST_BALANCED)) * (d < np.inf)
        )
    if sigma is not None:
        raise ValueError(f"weights={weights!r} does not use sigma. Use weights='heat' with it.")
    if weights == "binary":
        return lambda d, i, j: np.isfinite(d).astype(np.float64)
    if weights == "self_tuning":
        own = reach(cloud, min(k, _SELF_TUNING))
        return lambda d, i, j: decay((d / own[i]) * (d / own[j]))
    last = reach(cloud, k)
    return lambda d, i, j: decay(sharpness * (d / last[i]) ** 2)


def listed_weights(indices: Array, distances: Array, rule: Rule) -> Array:
    """The weight of each point's edge to each of its listed neighbours."""
    weights = np.empty(distances.shape)

    def weigh(start: int, stop: int) -> None:
        rows = slice(start, stop)
        weights[rows] = rule(distances[rows], np.arange(start, stop)[:, None], indices[rows])

    run_tiles(weigh, len(weights), 1 + 2**16 // distances.shape[1])
    return weights


def neighbor_graph(
    cloud: Points,
    k: int,
    weights: str = "adaptive",
    sigma: float | None = None,
    mutual: bool = False,
    sharpness: float = SHARPNESS,
    lists: Lists | None = None,
) -> Graph:
    """Join two points if either is among the other's ``k`` nearest, or with ``mutual`` if both.

    ``lists`` are those neighbours, with infinite distances to any that are to be left out.
    """
    indices, distances = lists or cloud.nearest(k)
    listed = listed_weights(indices, distances, _rule(cloud, weights, k, sigma, sharpness))
    if mutual:
        adjacency = symmetrize(indices, listed, 1, of_max=-1)
    elif weights == "adaptive":
        adjacency = symmetrize(indices, listed, 0.5)
    else:
        adjacency = symmetrize(indices, listed, 0, of_max=1)
    return Graph.trusted(balanced(adjacency) if weights == "doubly_stochastic" else adjacency)


def radius_graph(
    cloud: Points, radius: float, weights: str = "heat", sigma: float | None = None
) -> Graph:
    """Join the points that are within ``radius`` of each other."""
    edges = cloud.within(radius).tocoo()
    if sigma is None and weights in ("heat", "doubly_stochastic"):
        sigma = radius or cloud.spacing
    rule = _rule(cloud, weights, _SELF_TUNING, sigma, SHARPNESS)
    one_way = sp.csr_array((rule(edges.data, edges.row, edges.col), edges.coords), edges.shape)
    adjacency = (one_way + one_way.T) / 2
    adjacency.eliminate_zeros()
    return Graph.trusted(balanced(adjacency) if weights == "doubly_stochastic" else adjacency)


def balanced(adjacency: Sparse) -> Sparse:
    """diag(s) W diag(s), with s such that every row and column sums to one.

    This cancels noise whose size differs from row to row (Landa, Coifman and Kluger, 2021).
    """
    degrees = adjacency @ np.ones(adjacency.shape[0])
    for share in _LOOPS:
        weights = adjacency + sp.diags_array(np.where(degrees > 0, share * degrees, 1.0))
        scale = np.ones(len(degrees))
        for _ in range(_SWEEPS):
            sums = scale * (weights @ scale)
            if np.abs(sums - 1).max() < _IMBALANCE:
                return scaled(weights, scale, scale)
            if scale.max() > np.exp(2 * _FAINTEST_BALANCED):
                break
            scale /= np.sqrt(sums)
    warn(
        f"The weights could not be balanced: a row sums to {sums[np.abs(sums - 1).argmax()]:g}. "
        "Use more neighbours or a larger sigma."
    )
    return scaled(weights, scale, scale)

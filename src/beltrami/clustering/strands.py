"""Curves that cross, followed through their crossings.

Each point gets the tangent that most of its neighbours lie along. An edge is strong only if it runs
along the tangents at both its ends, so on that graph curves that cross are all but apart.
"""

import numpy as np
from scipy.spatial import KDTree

from beltrami.clustering.assignment import by_rotation
from beltrami.clustering.communities import renumbered
from beltrami.clustering.gaps import without_crumbs
from beltrami.clustering.kmeans import drawn_evenly, nearest
from beltrami.clustering.terrain import AXES, FEWEST, SAMPLE, Terrain
from beltrami.graph.cuts import normalized_cut
from beltrami.graph.graph import Graph
from beltrami.graph.symmetric import symmetrize
from beltrami.runtime.arrays import Array

# Sizes of neighbourhood. One must be longer than a curve is thick, and shorter than its bends.
_NEIGHBORS = (96, 48, 24, 12, 6)
# Points lie along curves if one axis has this share of the variance of most neighbourhoods.
_THIN = 0.85
# The longest edges of a point that are tried as its tangent.
_TRIED = 24
# Weights fall off at this angle in radians, or this share of a neighbourhood off the tangent.
_WIDTH = 0.2
# Curves are apart if the next eigenvalue is this many times theirs. Parts of one curve reach 4.
_GAP = 10.0


def strands(terrain: Terrain, rival: Array, count: int) -> Array | None:
    """Each point's curve, if there are ``count`` and the ``rival`` clusters cut through them."""
    rows, some = terrain.coordinates[:, :AXES], drawn_evenly(len(rival), SAMPLE)
    drawn = rows[some]
    sizes = [k for k in _NEIGHBORS if k * max(count, FEWEST) <= len(drawn)]
    if not sizes:
        return None
    near = KDTree(drawn).query(drawn, sizes[0] + 1)[1][:, 1:]
    for k in sizes:
        if (graph := _tangent_graph(drawn, near[:, :k])) is None:
            continue
        values, vectors = graph.spectrum(count + 1, "random_walk", random_state=terrain.seed)
        if values[-1] > _GAP * values[-2]:
            labels = by_rotation(vectors[:, :count], np.ones(len(drawn)))
            own, other = (normalized_cut(graph, each, count) for each in (labels, rival[some]))
            # Only the tangents part curves that cross. A gap of chance in one curve needs none.
            plain = Graph.trusted(symmetrize(near[:, :k], np.ones((len(drawn), k)), 1.0))
            if min(other, normalized_cut(plain, labels, count)) <= _GAP * own:
                return None
            labels = without_crumbs(terrain, renumbered(labels[nearest(rows, drawn)[0]]))
            return labels if labels.max() + 1 == count else None
    return None


def _tangent_graph(rows: Array, near: Array) -> Graph | None:
    """The graph of the edges to ``near`` that follow the tangents, if the rows lie along curves."""
    edges = rows[near] - rows[:, None]
    variances = np.linalg.eigvalsh(edges.transpose(0, 2, 1) @ edges)
    if np.mean(variances[:, -1] > _THIN * variances.sum(axis=1)) < 1 / 2:
        return None
    edges /= np.maximum(np.linalg.norm(edges[:, -1], axis=1), 1e-300)[:, None, None]
    squares = np.sum(edges**2, axis=2)
    tangents = _tangents(edges, squares)
    own, other = np.einsum("nkd,nd->nk", edges, tangents), np.sum(edges * tangents[near], axis=2)
    turns = 1 - np.einsum("nkd,nd->nk", tangents[near], tangents) ** 2
    weights = np.exp(-(2 * squares - own**2 - other**2 + turns) / _WIDTH**2)
    # A trace of weight keeps a point with a wrong tangent from being a piece of its own.
    return Graph.trusted(symmetrize(near, weights + 1e-6, 1.0))


def _tangents(edges: Array, squares: Array) -> Array:
    """Each point's line with the most ``edges`` along it. Where curves cross, PCA's is neither."""
    lengths = np.sqrt(squares)[..., None]
    tried = (edges / np.maximum(lengths, 1e-300))[:, -_TRIED:]
    support = np.exp(((tried @ edges.transpose(0, 2, 1)) ** 2 - squares[:, None]) / _WIDTH**2)
    along = (
        support[np.arange(len(edges)), (support @ lengths).argmax(axis=1)[:, 0], :, None] * edges
    )
    return np.asarray(np.linalg.eigh(along.transpose(0, 2, 1) @ edges)[1][..., -1])

"""The partition of a graph that its eigenvectors give."""

import numpy as np

from beltrami.clustering.assignment import assign, by_rotation, directions, entropy
from beltrami.graph.cuts import merges, polished
from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array

# Another partition must lower the cut by this share over √n: near-ties are noise.
_NOISE = 5.0
# But by no more than this share, or among few rows it could never win.
_MOST_NOISE = 0.2


def spare_vectors(k: int) -> int:
    """Eigenvectors beyond ``k`` in which to look for a cut that the first ``k`` miss."""
    return 5 + min(k, 8)


def best_partition(
    graph: Graph, mass: Array, vectors: Array, k: int, method: str, n_init: int, seed: int
) -> Array:
    """``k`` clusters from the first ``k`` eigenvectors, unless the others show a lower cut.

    The first eigenvectors of a long or large cluster vary inside it, and can come before the one
    that parts it from a small neighbour. Cutting into too many and joining them again finds that.
    """
    cut, labels = polished(
        graph, assign(directions(vectors[:, :k]), mass, k, method, n_init, seed), k
    )
    others = [assign(vectors[:, :k], mass, k, method, 1, seed)]
    for m in {(k + vectors.shape[1] + 1) // 2, vectors.shape[1]} - {k}:
        fine = by_rotation(vectors[:, :m], mass)
        others.append(merges(graph, fine, m)[k][fine])
    lowest, rival = min((polished(graph, other, k) for other in others), key=lambda pair: pair[0])
    # Trimming off tendrils always cuts little, so a more lopsided partition must do better still.
    evenness = min(1.0, np.exp(entropy(rival, mass) - entropy(labels, mass)))
    noise = min(_NOISE / np.sqrt(len(graph)), _MOST_NOISE)
    return rival if lowest < (1 - noise) * evenness**0.5 * cut else labels

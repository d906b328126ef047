"""The eigenvectors of a graph that make good coordinates.

On a long strip the first few eigenvectors are all waves along its length, each a function of the
first; the width comes later (Chen and Meilă, 2019). Such harmonics are found by predicting each
eigenvector from those already chosen, by local linear regression (Dsilva et al., 2018).
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample

# A vector is a harmonic if regression leaves less than this share of its spread unexplained.
_UNEXPLAINED = 0.3
# Eigenvectors whose eigenvalues are within this factor come out mixed. Of such rivals, the first
# that is nearly as unexplained as any is the purest.
_RIVAL, _AS_NEW = 1.3, 0.85
# Points that the regression is judged on.
_SAMPLE = 1200
# The share of them in a neighbourhood. For the first few eigenvectors it is wide, so that only
# smooth functions count and not a look-up of clusters. Later harmonics are too quick for that.
_WIDE, _FIRST_FEW, _NARROW = 0.05, 4, 0.008
# Below this many points, or past this many coordinates, a regression can show nothing.
_FEWEST_POINTS, _MOST_TESTED = 100, 4
# Spare eigenvectors to look through: first enough for a 5 × 1 strip, then for 20 × 1.
_SPARES = (4, 20)


@dataclass(frozen=True)
class Modes:
    """Solutions of Lf = λDf, f'Df = 1, within each piece of a graph.

    Row p of ``values`` and ``ranks`` is piece p's: the λ of each column, and its place in the
    spectrum, where the constant is 0. A piece too small to fill the columns has zeros in the rest.
    """

    values: Array
    ranks: Array
    vectors: Array


def coordinate_modes(
    graph: Graph, count: int, robust: bool, solver: str | None, tol: float | None, seed: int
) -> Modes:
    """Each piece's ``count`` smoothest eigenvectors; if ``robust``, passing over harmonics."""
    shape = graph.n_components, count
    modes = Modes(np.zeros(shape), np.zeros(shape, np.int32), np.zeros((len(graph), count)))
    for piece, nodes in enumerate(graph.pieces()):
        if len(nodes) == 1:
            break
        part = graph.subgraph(nodes)
        selective = robust and count > 1 and len(nodes) >= _FEWEST_POINTS
        for spare in _SPARES if selective else (0,):
            k = min(1 + count + spare, len(nodes))
            values, vectors = part.spectrum(
                k, "random_walk", solver=solver, tol=tol, random_state=seed
            )
            ranks = independent_ranks(values, vectors, count, seed) if selective else []
            if len(ranks) == count:
                break
        # Where the data has fewer directions than were asked for, harmonics fill the rest.
        ranks = (ranks + [rank for rank in range(1, k) if rank not in ranks])[:count]
        modes.values[piece, : len(ranks)] = values[ranks]
        modes.ranks[piece, : len(ranks)] = ranks
        modes.vectors[nodes, : len(ranks)] = vectors[:, ranks]
    return modes


def independent_ranks(values: Array, vectors: Array, count: int, seed: int) -> list[int]:
    """Up to ``count`` columns, in order, none a function of those before it."""
    few = vectors[sample(len(vectors), _SAMPLE, seed)]
    spread = few.std(axis=0)
    few = (few - few.mean(axis=0)) / np.where(spread > 0, spread, 1)
    ranks = [1]
    while len(ranks) < count:
        news, slow = np.ones(len(values)), slice(len(ranks) + _FIRST_FEW)
        if len(ranks) <= _MOST_TESTED:
            news = unexplained(few[:, ranks], few, _NARROW)
            news[slow] = unexplained(few[:, ranks], few[:, slow], _WIDE)
        news[: ranks[-1] + 1] = 0
        if news.max() < _UNEXPLAINED:
            break
        news[values > _RIVAL * values[np.argmax(news >= _UNEXPLAINED)]] = 0
        ranks.append(int(np.argmax(news >= max(_UNEXPLAINED, _AS_NEW * news.max()))))
    return ranks


def unexplained(inputs: Array, targets: Array, span: float) -> Array:
    """The root mean square error of each target's leave-one-out local linear regression."""
    k = max(int(span * len(inputs)), 4 * (inputs.shape[1] + 1))
    near = KDTree(inputs).query(inputs, k + 1)[1][:, 1:]
    design = np.dstack([np.ones(near.shape), inputs[near] - inputs[:, None]])
    # The ridge keeps slopes from feeding on differences far smaller than a neighbourhood.
    ridge = np.diag([0.0] + [k * span**4] * inputs.shape[1])
    smoother = np.linalg.solve(design.mT @ design + ridge, design.mT)[:, :1]
    errors = targets - (smoother @ targets[near])[:, 0]
    return np.asarray(np.sqrt(np.mean(errors**2, axis=0)))

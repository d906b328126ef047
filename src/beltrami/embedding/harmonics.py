"""The eigenvectors of a graph that make good coordinates.

On a long strip the first few eigenvectors are all waves along its length, each a function of the
first; the width comes later (Chen and Meilă, 2019). Such harmonics are found by predicting each
eigenvector from those already chosen, by local linear regression (Dsilva et al., 2018).
A spike is an eigenvector that sets a few loosely held points apart, and is flat on all the rest.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from beltrami.graph.graph import Graph, Solve
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample

# A vector is a harmonic if regression leaves less than this share of its spread unexplained.
_UNEXPLAINED = 0.3
# Eigenvectors whose eigenvalues are within this factor come out mixed, and are rivals for a place.
_RIVAL = 1.3
# The purest rival is the first that leaves this share of what any of them leaves unexplained.
_AS_NEW = 0.85
# Errors below this share of a vector's spread are noise, and count alike.
_FAINT = 0.05
# Points that the regression is judged on.
_SAMPLE = 1200
# So many of the next eigenvectors vary slowly enough for a wide neighbourhood.
_FIRST_FEW = 3
# The share of the sample in a wide one. Only smooth functions then count, not a list of clusters.
_WIDE = 0.05
# The share in a narrow one, which can follow the quick waves of later harmonics.
_NARROW = 0.008
# Below this many points, a regression can show nothing.
_FEWEST_POINTS = 100
# Nor can it on more coordinates than this, where the sample has no small neighbourhoods.
_MOST_TESTED = 4
# Spare eigenvectors to look through: first enough for a 5 × 1 strip, then for 20 × 1.
_SPARES = (4, 20)
# The tip of a spike is this share of the points.
_TIP = 0.04
# Without its tip, a spike has less than this share of its variance. A Gaussian keeps 0.8.
_BODY = 0.15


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
    graph: Graph,
    count: int,
    robust: bool,
    solver: str | None,
    tol: float | None,
    seed: int,
    loops: Array | float = 0.0,
) -> Modes:
    """The ``chosen_modes`` of each piece of the graph, with ``loops`` added to its degrees."""
    shape, loops = (graph.n_components, count), np.broadcast_to(loops, len(graph))
    modes = Modes(np.zeros(shape), np.zeros(shape, np.int32), np.zeros((len(graph), count)))
    for piece, nodes in enumerate(graph.pieces()):
        if len(nodes) == 1:
            break
        solve = graph.piece_solver(nodes, graph.degrees[nodes] + loops[nodes], solver, tol, seed)
        values, ranks, vectors = chosen_modes(solve, len(nodes), count, robust, seed)
        modes.values[piece, : len(ranks)] = values
        modes.ranks[piece, : len(ranks)] = ranks + 1
        modes.vectors[nodes, : len(ranks)] = vectors
    return modes


def chosen_modes(
    solve: Solve, n: int, count: int, robust: bool, seed: int
) -> tuple[Array, Array, Array]:
    """The values, places and vectors of the ``count`` smoothest modes of ``n`` points.

    If ``robust``, harmonics and spikes are passed over. Where the data has fewer directions than
    were asked for, they fill the rest.
    """
    if not robust or n < _FEWEST_POINTS:
        values, vectors = solve(min(count, n - 1))
        return values, np.arange(len(values)), vectors
    # A first coordinate is no harmonic, so alone it needs spares only if it is a spike.
    spares = (0, *_SPARES) if count == 1 else _SPARES
    for spare in spares:
        values, vectors = solve(min(count + spare, n - 1))
        few = vectors[sample(n, _SAMPLE, seed)]
        spiky = _spikes(few, vectors)
        broad = np.flatnonzero(~spiky)
        ranks = broad[_independent(values[broad], few[:, broad], count)].tolist()
        if len(ranks) == count:
            break
    harmonics_then_spikes = [rank for rank in np.argsort(spiky, kind="stable") if rank not in ranks]
    chosen = np.array(ranks + harmonics_then_spikes)[:count]
    return values[chosen], chosen, vectors[:, chosen]


def _spikes(few: Array, vectors: Array) -> Array:
    """Which of the ``vectors`` are spikes, judged by a ``few`` of their rows."""
    centre = np.median(few, axis=0)
    body = np.sort((few - centre) ** 2, axis=0)[: -int(_TIP * len(few))].mean(axis=0)
    squares = np.einsum("ij,ij->j", vectors, vectors) / len(vectors)
    return np.asarray(body < _BODY * (squares - vectors.mean(axis=0) ** 2))


def _independent(values: Array, few: Array, count: int) -> list[int]:
    """Up to ``count`` columns, in order, none a function of those before it."""
    few = (few - few.mean(axis=0)) / few.std(axis=0)
    if not len(values):
        return []
    ranks = [0]
    while len(ranks) < count:
        news, slow = np.ones((2, len(values))), slice(len(ranks) + _FIRST_FEW)
        if len(ranks) <= _MOST_TESTED:
            news = _unexplained(few[:, ranks], few, _NARROW)
            news[:, slow] = _unexplained(few[:, ranks], few[:, slow], _WIDE)
        overall, everywhere = news
        new = (overall >= _UNEXPLAINED) & (np.arange(len(values)) > ranks[-1])
        if not new.any():
            break
        # Of the first new vector and its rivals, take the purest.
        everywhere *= new & (values <= _RIVAL * values[new.argmax()])
        ranks.append(int(np.argmax(everywhere >= _AS_NEW * everywhere.max())))
    return ranks


def _unexplained(inputs: Array, targets: Array, span: float) -> Array:
    """The error of each target's leave-one-out local linear regression, averaged in two ways.

    First comes the root mean square. Second is the geometric mean of that over neighbourhoods,
    which is small if the target adds nothing somewhere, as at the waist of a twisted strip.
    """
    k = max(int(span * len(inputs)), 4 * (inputs.shape[1] + 1))
    near = KDTree(inputs).query(inputs, k + 1)[1][:, 1:]
    design = np.dstack([np.ones(near.shape), inputs[near] - inputs[:, None]])
    # The ridge keeps slopes from feeding on differences far smaller than a neighbourhood.
    ridge = np.diag([0.0] + [k * span**4] * inputs.shape[1])
    smoother = np.linalg.solve(design.mT @ design + ridge, design.mT)[:, :1]
    squares = (targets - (smoother @ targets[near])[:, 0]) ** 2
    local = np.log(squares[near].mean(axis=1) + _FAINT**2)
    return np.sqrt([squares.mean(axis=0), np.exp(local.mean(axis=0))])

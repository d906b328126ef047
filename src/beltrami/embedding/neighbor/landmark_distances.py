"""The long distances that a faithful map keeps: along the data if it is a sheet, else straight."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform

from beltrami.embedding.distance.unrolling import unexplained
from beltrami.graph.landmarks import random_points
from beltrami.graph.repair.bridges import bridges, with_edges
from beltrami.graph.repair.shortcuts import is_thin
from beltrami.graph.repair.stage import Repaired
from beltrami.neighbors.lengths import FEW, in_lengths
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.dijkstra import shortest_paths
from beltrami.solvers.gram import gram_projection

# Landmarks. Twice as many add under 0.005 to the correlation of all distances.
_LANDMARKS = 128
# The landmarks that tell whether the data is a sheet: 500 pairs, at a quarter of the cost of all.
_JUDGES = 32
# Distances lie flat if a map leaves less than this share of their variance unexplained. Rolls leave
# under 0.001, or 0.01 with a hole; the paths of a skeleton or a solid leave 0.05 and more.
_FLAT = 0.02
# t-SNE keeps about this share of the neighbours on a surface.
_KEPT = 0.75
# Tukey's fence: a distance this many interquartile ranges above the third quartile is an outlier.
_FENCE = 1.5
# Points that give those quartiles, or a share of neighbours kept.
_SAMPLE = 1000
# Remoteness is averaged over neighbours once for each this many points. In less data, even one
# neighbourhood is a large part of the whole, and the average would blur the layout itself.
_POINTS_A_ROUND = 4000
# More rounds than this keep no more points in their groups.
_MOST_ROUNDS = 6
# Points in a tile of distances.
_TILE = 1024


def choose_landmarks(cloud: Points, seed: int) -> Array:
    """Points that are spread as the data is. On small data, each comes several times."""
    return np.resize(random_points(np.arange(cloud.n_points), _LANDMARKS, seed), _LANDMARKS)


def sheet_graph(cloud: Points, d: int, seed: int) -> Sparse | None:
    """The graph to measure paths on, if the data is a sheet of up to ``d`` dimensions.

    It is one if a map can keep its path lengths almost exactly, but not its straight distances.
    That holds for a rolled or folded sheet, and not for a solid, a closed surface, a skeleton or
    a web of clusters, whose paths no flat map can keep.
    """
    if cloud.n_points <= _JUDGES or not is_thin(cloud):
        return None
    judges = random_points(np.arange(cloud.n_points), _JUDGES, seed)
    straight = _residual(in_lengths(cloud).between(judges, judges), d)
    if straight < _FLAT:
        return None
    lengths = path_graph(cloud)
    along = _residual(shortest_paths(lengths, judges)[:, judges], d)
    return lengths if along < min(_FLAT, straight / 2) else None


def path_graph(cloud: Points) -> Sparse:
    """The lengths between neighbours, without shortcuts and in one piece."""
    lengths = Repaired(cloud).edges(FEW)
    return with_edges(lengths, *bridges(in_lengths(cloud), lengths))


def _residual(distances: Array, d: int) -> float:
    """1 − r² between a square matrix of distances and those of its classical scaling."""
    distances = _fenced(np.maximum(distances, distances.T))
    places = classical_places(distances, np.arange(len(distances)), d)
    return unexplained(squareform(distances, checks=False), pdist(places))


def landmark_distances(cloud: Points, landmarks: Array, sheet: Sparse | None) -> Array:
    """(points × landmarks) float32 lengths in no particular unit, with outliers cut back."""
    cloud = in_lengths(cloud)
    unit, distances = cloud.spacing, np.empty((cloud.n_points, len(landmarks)), np.float32)
    if sheet is not None:
        distances[:] = shortest_paths(sheet / unit, landmarks, np.float32).T
    elif not cloud.knows_all_pairs:
        distances[:] = cloud.between(landmarks).T / unit
    else:

        def measure(start: int, stop: int) -> None:
            distances[start:stop] = cloud.between(np.arange(start, stop), landmarks) / unit

        run_tiles(measure, cloud.n_points, _TILE)
    return _fenced(distances)


def _fence(values: Array) -> float:
    low, high = np.quantile(values, [0.25, 0.75])
    return float(high + _FENCE * (high - low))


def _fenced(distances: Array) -> Array:
    """In place, as shares of the fence and held under it: a far row must not flatten the rest."""
    some = distances[:: 1 + len(distances) // _SAMPLE]
    known = some[np.isfinite(some) & (some > 0)]
    distances /= _fence(known) if len(known) else 1
    return np.asarray(np.minimum(distances, 1, out=distances))


def steadied(cloud: Points, distances: Array) -> Array:
    """In place: with each point about as remote as those around it.

    In many dimensions, some points are far from all others by chance. A map can show that only by
    throwing them out of their groups, so a point's mean distance may exceed its neighbours' only
    up to a fence, and in large data it is averaged over them.
    """
    own = distances.mean(axis=1)
    indices, near = cloud.nearest(FEW)
    indices = np.where(np.isfinite(near), indices, np.arange(len(own))[:, None])
    around = own[indices].mean(axis=1)
    smooth = np.minimum(own, around + _fence(own - around))
    for _ in range(min(len(own) // _POINTS_A_ROUND, _MOST_ROUNDS)):
        smooth = smooth[indices].mean(axis=1)
    distances += (smooth - own)[:, None]
    return distances


def standardized(distances: Array) -> Array:
    """In place: with mean 0 and variance 1."""
    distances -= np.float32(distances.mean(axis=1).mean(dtype=np.float64))
    squares = np.einsum("ij,ij->i", distances, distances)
    distances /= np.sqrt(squares.sum(dtype=np.float64) / distances.size) or 1.0
    return distances


def classical_places(distances: Array, landmarks: Array, d: int) -> Array:
    """Every point's place under the classical scaling of the landmarks."""
    gram = -0.5 * np.square(distances[landmarks], dtype=np.float64)
    scaling = gram_projection((gram + gram.T) / 2, np.ones(len(landmarks)), d, "dense")

    def place(start: int, stop: int) -> Array:
        return scaling(-0.5 * np.square(distances[start:stop], dtype=np.float64))

    return np.concatenate(run_tiles(place, len(distances), _TILE))


def keeps_neighbors(places: Array, indices: Array, seed: int) -> bool:
    """Whether the ``places`` keep about as many of the neighbours ``indices`` as t-SNE would."""
    points = sample(len(places), _SAMPLE, seed)
    on_map = KDTree(places, balanced_tree=False).query(places[points], indices.shape[1] + 1)[1]
    return bool((on_map[:, :, None] == indices[points, None]).any(axis=1).mean() >= _KEPT)

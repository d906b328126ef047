"""What looks like clusters and is not: the values of one column, a path, and repeats."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from beltrami.base.null import Provenance
from beltrami.clustering.assignment import entropy, means
from beltrami.clustering.communities import renumbered
from beltrami.clustering.kmeans import drawn_evenly
from beltrami.clustering.segments import MOST_SEGMENTS, explained
from beltrami.clustering.terrain import CRUMB, FEWEST, MOST_LEAVES, NEIGHBORS, Terrain
from beltrami.neighbors.lengths import as_lengths
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array

# Points that are examined, which gives a share to within two percent.
_SAMPLE = 2000
# A column is a code if it is equal in this share of neighbours, and the clusters explain as much.
_NEARLY_ALL = 0.85
# Numbers of steps over which the drift is measured. A random walk's grows 2.4 times at each.
_LAGS = (1, 6, 36)
# A path's grows at least this much. That of independent rows does not, even if sorted by class.
_DRIFT = 1.6
# A jump is this many times the median step. A million Gaussian steps on a line reach about 7.5.
_JUMP = 10.0
# Steps that are measured. Their median passes over those from one sorted class to the next.
_STEPS = 200
# Things are this many times farther apart than their repeats. On a line, chance gives 2.
_APART = 4.0
# With fewer groups of near-copies than this, each is a cluster: one could still read them all.
_FEWEST_REPEATED = 100


def _codes(cloud: Points) -> tuple[Array, Array, Array]:
    """Some points, their rows, and the features that neighbours nearly always share."""
    some = drawn_evenly(cloud.n_points, _SAMPLE)
    rows = cloud.coordinates(some)
    is_code = np.mean(rows == cloud.coordinates(cloud.indices[some, 0]), axis=0) > _NEARLY_ALL
    return some, rows, np.flatnonzero(is_code & (np.ptp(rows, axis=0) > 0))


def _with_atoms(rows: Array, codes: Array) -> tuple[Array, Array]:
    """The codes, and a flag for each measurement that often has one value, such as zero."""
    ordered, run = np.sort(rows, axis=0), min(max(FEWEST, int(CRUMB * len(rows))), len(rows) - 1)
    ties = ordered[run:] == ordered[: len(rows) - run]
    atoms = np.setdiff1d(np.flatnonzero(ties.any(axis=0) & ~ties.all(axis=0)), codes)
    flags = rows[:, atoms] == ordered[ties[:, atoms].argmax(axis=0), atoms]
    return np.column_stack([rows[:, codes], flags]), np.r_[codes, atoms]


def are_combinations(terrain: Terrain, labels: Array, provenance: Provenance) -> bool:
    """Whether the table is mostly categories, with very many clusters that edges join.

    Every common combination of values is then a clump, a step away from the next.
    """
    cloud = terrain.cloud
    is_many = labels.max() >= max(MOST_SEGMENTS, 2 * terrain.graph.n_components)
    if not (is_many and provenance.has_columns(cloud)):
        return False
    _, rows, codes = _codes(cloud)
    variances = (rows / np.abs(rows).max()).var(axis=0)
    return bool(2 * variances[codes].sum() > variances.sum())


def restated_column(terrain: Terrain, labels: Array, provenance: Provenance) -> int | None:
    """The feature that most decides the clusters, if flags and ratings decide half or more.

    Such a column cuts the graph between any two of its values, whatever the other columns do.
    """
    cloud = terrain.cloud
    if not provenance.has_columns(cloud):
        return None
    some, rows, codes = _codes(cloud)
    mass = terrain.mass[some]
    clusters = np.unique(labels[some], return_inverse=True)[1]
    values, codes = _with_atoms(rows, codes)
    values = values - mass @ values / mass.sum()
    values /= np.abs(values).max(axis=0)
    centres = means(values, mass, clusters, clusters.max() + 1)
    restated = np.flatnonzero(mass @ centres[clusters] ** 2 > _NEARLY_ALL * (mass @ values**2))
    if not len(restated):
        return None
    # Each cluster is known by the values that are nearest to its means.
    typical = np.column_stack([_nearest_value(values[:, j], centres[:, j]) for j in restated])
    pattern = np.unique(typical, axis=0, return_inverse=True)[1].ravel()
    if 2 * entropy(pattern[clusters], mass) < entropy(clusters, mass):
        return None
    return int(codes[restated[np.argmax([entropy(each[clusters], mass) for each in typical.T])]])


def distant_pieces(terrain: Terrain, provenance: Provenance) -> Array:
    """The graph's pieces, joined unless several codes change at once between them.

    Any table of codes has gaps of one step, but only related columns leave wider ones.
    """
    cloud, piece, edges = (
        terrain.cloud,
        terrain.graph.component_labels,
        terrain.connected_lengths.tocoo(),
    )
    a, b = (ends[piece[edges.row] < piece[edges.col]] for ends in (edges.row, edges.col))
    codes = _codes(cloud)[2]
    changed = (cloud.coordinates(a) != cloud.coordinates(b))[:, codes]
    # Without the table's columns, one step between categories shows in two features.
    column, step = (codes, 2) if provenance.column is None else (provenance.column[codes], 1)
    near = np.array([len(set(column[row])) <= step for row in changed], bool)
    links = sp.csr_array(
        (np.ones(near.sum()), (piece[a[near]], piece[b[near]])), (piece.max() + 1,) * 2
    )
    return np.asarray(connected_components(links, directed=False)[1][piece], np.int64)


def parting_columns(terrain: Terrain, labels: Array) -> list[int]:
    """The features with most of their variance between the clusters, the greatest share first."""
    some = drawn_evenly(len(labels), _SAMPLE)
    rows, mass = terrain.cloud.coordinates(some), terrain.mass[some]
    clusters = renumbered(labels[some])
    shares = [explained(values[:, None], mass, clusters) for values in (rows - rows[0]).T]
    return [int(j) for j in np.argsort(shares)[::-1] if shares[j] > 1 / 2]


def _nearest_value(values: Array, targets: Array) -> Array:
    levels = np.unique(values)
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, targets)


def _visits(cloud: Points) -> Array:
    """The points in the order of the rows, without immediate repeats."""
    order = cloud.inverse if cloud.row_mass is None else cloud.inverse[cloud.row_mass > 0]
    return np.asarray(order[np.diff(order, prepend=-1) != 0])


def _steps(cloud: Points, starts: Array, ends: Array) -> Array:
    return as_lengths(cloud, cloud.pair_distances(starts, ends))


def drifts(cloud: Points) -> bool:
    """Whether the rows, in their order, drift away in small steps."""
    order = _visits(cloud)
    if not (cloud.has_distances and cloud.knows_all_pairs) or len(order) < 2 * _LAGS[-1]:
        return False
    some = drawn_evenly(len(order) - _LAGS[-1], _STEPS)
    spans = np.array([np.median(_steps(cloud, order[some], order[some + lag])) for lag in _LAGS])
    return bool((spans[1:] > _DRIFT * spans[:-1]).all())


def jumps(cloud: Points) -> bool:
    """Whether any row is far from the one before it."""
    order = _visits(cloud)
    steps = _steps(cloud, order[:-1], order[1:])
    return bool(steps.max() > _JUMP * np.median(steps))


def returns(cloud: Points, labels: Array) -> bool:
    """Whether the rows come back to their clusters. Curves that are drawn in turn do not."""
    visits = np.count_nonzero(np.diff(labels[_visits(cloud)])) + 1
    return bool(visits > 2 * (labels.max() + 1))


def near_copies(terrain: Terrain) -> Array | None:
    """Each point's thing, if most were measured two to four times: too few to be a piece."""
    near, lengths = (each[:, : FEWEST - 1] for each in terrain.lists)
    typical = np.median(lengths[drawn_evenly(len(lengths), _SAMPLE)], axis=0)
    steps = np.flatnonzero(typical[1:] > _APART * typical[:-1])
    if not len(steps):
        return None
    a, rank = np.nonzero(lengths <= typical[steps[-1] + 1] / np.sqrt(_APART))
    links = sp.csr_array((np.ones(len(a)), (a, near[a, rank])), (len(near),) * 2)
    count, things = connected_components(links, directed=False)
    return np.asarray(things) if 2 * NEIGHBORS <= count < len(near) else None


def are_repeats(labels: Array) -> bool:
    """Whether the clusters are many and smaller than a neighbourhood, or too many for a tree."""
    sizes = np.bincount(labels)
    if len(sizes) > MOST_LEAVES // 2:
        return True
    return len(sizes) >= _FEWEST_REPEATED and bool(np.median(sizes) <= NEIGHBORS)

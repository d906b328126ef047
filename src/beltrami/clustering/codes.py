"""Gaps that come from flags, ratings and categories. Any table of them has some."""

import numpy as np
import scipy.sparse as sp

from beltrami.base.nearest_labelled import nearest_labelled
from beltrami.base.null import Provenance
from beltrami.clustering.assignment import entropy, means
from beltrami.clustering.communities import linked, renumbered
from beltrami.clustering.kmeans import drawn_evenly
from beltrami.clustering.segments import MOST_SEGMENTS, explained
from beltrami.clustering.terrain import CRUMB, FEWEST, NEIGHBORS, SAMPLE, Terrain
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array

# A column is a code if it is equal in this share of neighbours, and the clusters explain as much.
_NEARLY_ALL = 0.85


def _codes(cloud: Points) -> tuple[Array, Array, Array]:
    """Some points, their rows, and the features that neighbours nearly always share."""
    some = drawn_evenly(cloud.n_points, SAMPLE)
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
    cloud, piece = terrain.cloud, terrain.graph.component_labels
    edges = terrain.connected_lengths.tocoo()
    a, b = (ends[piece[edges.row] < piece[edges.col]] for ends in (edges.row, edges.col))
    _, rows, codes = _codes(cloud)
    changed = (cloud.coordinates(a) != cloud.coordinates(b))[:, codes]
    near = _is_one_step(changed, rows[:, codes], codes, provenance)
    return linked(piece.max() + 1, piece[a[near]], piece[b[near]])[piece]


def few_kinds(terrain: Terrain, provenance: Provenance) -> Array | None:
    """The clusters of a table that has many copies of less than a neighbourhood of rows.

    Each row is one, but rows that are one step of a code apart are joined.
    """
    cloud = terrain.cloud
    common = np.flatnonzero(cloud.mass >= FEWEST)
    if cloud.n_points > NEIGHBORS or 2 * len(common) <= cloud.n_points or not cloud.has_coordinates:
        return None
    rows = cloud.coordinates(np.arange(cloud.n_points))
    used = np.unique(rows.nonzero()[1])
    rows = rows[:, used].toarray() if sp.issparse(rows) else rows[:, used]
    near = _is_one_step(rows[:, None] != rows, rows, used, provenance)
    labels = linked(len(rows), *np.nonzero(near))
    rare = np.flatnonzero(~np.isin(labels, labels[common]))
    if len(rare):
        labels[rare] = labels[nearest_labelled(cloud, rare, common, labels[common])]
    labels = renumbered(labels)
    return labels if labels.any() else None


def _is_one_step(changed: Array, rows: Array, features: Array, provenance: Provenance) -> Array:
    """Whether the ``features`` that ``changed`` belong to one column. ``rows`` has their values."""
    if provenance.column is None:
        # One step between categories shows in two flags.
        is_flag = ((rows == rows.min(axis=0)) | (rows == rows.max(axis=0))).all(axis=0)
        return np.asarray(changed @ np.where(is_flag, 0.5, 1.0) <= 1)
    column = provenance.column[features]
    return np.asarray((changed @ (column[:, None] == np.unique(column))).sum(axis=-1) <= 1)


def parting_columns(terrain: Terrain, labels: Array) -> list[int]:
    """The features with most of their variance between the clusters, the greatest share first."""
    some = drawn_evenly(len(labels), SAMPLE)
    rows, mass = terrain.cloud.coordinates(some), terrain.mass[some]
    clusters = renumbered(labels[some])
    shares = [explained(values[:, None], mass, clusters) for values in (rows - rows[0]).T]
    return [int(j) for j in np.argsort(shares)[::-1] if shares[j] > 1 / 2]


def _nearest_value(values: Array, targets: Array) -> Array:
    levels = np.unique(values)
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, targets)

"""Exact copies of a row. They are one point of the graph, whose neighbourhoods count no mass."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from beltrami.base.nearest_labelled import nearest_labelled
from beltrami.base.null import Provenance
from beltrami.clustering.communities import renumbered
from beltrami.clustering.terrain import CRUMB, FEWEST, LEAST_JUMP, NEIGHBORS, Terrain
from beltrami.runtime.arrays import Array


def spikes(terrain: Terrain) -> Array:
    """The points that are too heavy to be crumbs, and outweigh two neighbourhoods beside them."""
    mass = terrain.mass
    heavy = np.flatnonzero(mass >= CRUMB / 2 * mass.sum())
    if not terrain.lists[0].size:
        return heavy[:0]
    return heavy[mass[heavy] >= 2 * NEIGHBORS * _mass_around(terrain, heavy)]


def _mass_around(terrain: Terrain, points: Array) -> Array:
    return np.asarray(np.median(terrain.mass[terrain.lists[0][points]], axis=1))


def levelled(terrain: Terrain, points: Array) -> Terrain:
    """The terrain in which these points weigh what their neighbours do."""
    cloud, mass = terrain.cloud, terrain.mass.copy()
    mass[points] = _mass_around(terrain, points)
    shares = (mass / terrain.mass)[cloud.inverse]
    rows = shares if cloud.row_mass is None else shares * cloud.row_mass
    return replace(terrain, cloud=cloud.weighted(rows), mass=mass)


def set_apart(terrain: Terrain, points: Array) -> Array:
    """Those of the spikes ``points`` that are a jump beyond the neighbourhood of any other row."""
    if not len(points):
        return points
    near, lengths = terrain.lists
    rank = np.argmax(~np.isin(near[points], points), axis=1)
    around = lengths[near[points, rank]]
    reach = np.max(around, axis=1, where=np.isfinite(around), initial=0)
    return np.asarray(points[lengths[points, rank] > LEAST_JUMP * reach])


def few_kinds(terrain: Terrain, provenance: Provenance) -> Array | None:
    """The clusters of a table that has many copies of less than a neighbourhood of rows.

    Each row is one, but rows that differ in a single column are steps of a code, and are joined.
    """
    cloud = terrain.cloud
    common = np.flatnonzero(cloud.mass >= FEWEST)
    if cloud.n_points > NEIGHBORS or 2 * len(common) <= cloud.n_points or not cloud.has_coordinates:
        return None
    rows = cloud.coordinates(np.arange(cloud.n_points))
    used = np.unique(rows.nonzero()[1])
    rows = rows[:, used].toarray() if sp.issparse(rows) else rows[:, used]
    changed = rows[:, None] != rows
    if provenance.column is None:
        # One step between categories shows in two flags.
        is_flag = ((rows == rows.min(axis=0)) | (rows == rows.max(axis=0))).all(axis=0)
        steps = changed @ np.where(is_flag, 0.5, 1.0)
    else:
        column = provenance.column[used]
        steps = (changed @ (column[:, None] == np.unique(column))).sum(axis=2)
    labels = connected_components(sp.csr_array(steps <= 1), directed=False)[1]
    rare = np.flatnonzero(~np.isin(labels, labels[common]))
    if len(rare):
        labels[rare] = labels[nearest_labelled(cloud, rare, common, labels[common])]
    labels = renumbered(labels.astype(np.int64))
    return labels if labels.any() else None

"""Exact copies of a row. They are one point of the graph, whose neighbourhoods count no mass."""

from dataclasses import replace

import numpy as np

from beltrami.clustering.terrain import CRUMB, LEAST_JUMP, NEIGHBORS, Terrain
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

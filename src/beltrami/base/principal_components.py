"""A quick, rough projection of the points on their principal axes, under any metric."""

import numpy as np
import scipy.sparse as sp

from beltrami.base import novelty
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.seeds import sample
from beltrami.solvers.gram import gram_projection
from beltrami.solvers.principal import principal_axes

# Points that the principal axes are learned from: they are needed only roughly.
_SAMPLE = 1024
# Rounds of subspace iteration on those points.
_ROUNDS = 3
# Axes carried beyond those wanted, so that so few rounds are enough.
_SPARE_AXES = 6
# Without rows, a point's distances to this many others stand in for its row.
_PIVOTS = 40
# Directions with less than this share of the first's variance are taken to be noise.
_FAINT = 0.01
# A point this many times further from its neighbours than usual has no say in the axes.
_STRAY = 10


def principal_components(cloud: Points, d: int, seed: int) -> Array:
    """The leading components, in no particular unit. Strays are held at the edge of the rest."""
    reach = cloud.nearest(novelty.NEIGHBORS)[1][:, -1]
    usual = np.flatnonzero(reach <= _STRAY * np.quantile(reach, 0.9, method="lower"))
    chosen = usual[sample(len(usual), _SAMPLE, seed)]
    if cloud.has_coordinates:
        components = cloud.project(*_centre_and_axes(cloud.coordinates(chosen), d, seed))
    else:
        rows = _triangulated(cloud, usual[sample(len(usual), _PIVOTS, seed)])
        components = rows @ _centre_and_axes(rows[chosen], d, seed)[1]
    components = np.pad(components, ((0, 0), (0, d - components.shape[1])))
    kept = components if len(usual) == len(components) else components[usual]
    return np.asarray(np.clip(components, kept.min(axis=0), kept.max(axis=0), out=components))


def _triangulated(cloud: Points, pivots: Array) -> Array:
    """Rows with about the points' distances to the pivots, by landmark classical scaling."""
    distances = cloud.between(pivots).T
    largest = np.max(distances, where=np.isfinite(distances), initial=0) or 1.0
    products = -0.5 * np.minimum(distances / largest, 1) ** 2
    scaling = gram_projection(products[pivots], np.ones(len(pivots)), len(pivots), "dense")
    return np.where(scaling.values > _FAINT * scaling.values[0], scaling(products), 0.0)


def _centre_and_axes(rows: Data, d: int, seed: int) -> tuple[Array, Array]:
    """The mean and the axes, each pointing the way in which its entries are skewed."""
    centre = np.asarray(rows.mean(axis=0))
    rows = rows if sp.issparse(rows) else rows - centre
    unit = float(abs(rows).max()) or 1.0
    axes = principal_axes(rows / unit, d + _SPARE_AXES, _ROUNDS, seed)[0][:, :d]
    return centre, axes * np.sign(np.sum(axes**3, axis=0) + 1e-12) / unit

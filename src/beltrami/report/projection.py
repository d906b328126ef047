"""Places on a flat map that keeps areas, with north at the top."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.tables.encoders.points import on_sphere

# The polynomial of the Equal Earth projection (Šavrič, Patterson and Jenny, 2018), rising powers.
_EQUAL_EARTH = np.polynomial.Polynomial([0, 1.340264, 0, -0.081106, 0, 0, 0, 0.000893, 0, 0.003796])
# Places within this many degrees of their centre are a region, which is drawn as seen from above.
_REGION = 50
# The degrees between lines of the graticule, of which the widest that gives a few lines is used.
_SPACINGS = (30, 10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01)
# The points along each line.
_POINTS = 61


@dataclass(frozen=True)
class Projection:
    """(n, 2) ``coordinates``, and the meridians and parallels as (points, 2) lines among them."""

    name: str
    coordinates: Array
    graticule: list[Array]


def project(lat: Array, lon: Array) -> Projection:
    """Degrees on Equal Earth's map of the world, or on Lambert's azimuthal one of a region."""
    unit = on_sphere(lat, lon)
    centre = unit.mean(axis=0)
    if (unit @ centre).min() > np.cos(np.radians(_REGION)) * np.linalg.norm(centre):
        x, y, z = centre
        middle = np.degrees(np.arctan2(y, x))
        lon = _wrapped(lon - middle)
        flat = partial(_azimuthal, np.arctan2(z, np.hypot(x, y)))
        lines = _graticule(flat, (lat.min(), lat.max()), (lon.min(), lon.max()), middle)
        return Projection("Lambert's azimuthal", flat(lat, lon), lines)
    middle = _central_meridian(lon)
    lines = _graticule(_equal_earth, (-90, 90), (-180, 180), middle)
    return Projection("Equal Earth", _equal_earth(lat, _wrapped(lon - middle)), lines)


def _wrapped(lon: Array) -> Array:
    return np.asarray((lon + 180) % 360 - 180)


def _central_meridian(lon: Array) -> float:
    """The meridian opposite the one with the fewest places near it; in a tie, nearest Greenwich."""
    counts = np.bincount(np.floor(_wrapped(lon) + 180).astype(int) % 360, minlength=360)
    beside = sum(np.roll(counts, shift) for shift in (-1, 0, 1, 2))
    middles = _wrapped(np.flatnonzero(beside == np.min(beside)))
    return float(middles[np.abs(middles).argmin()])


def _equal_earth(lat: Array, lon: Array) -> Array:
    theta = np.arcsin(np.sqrt(3) / 2 * np.sin(np.radians(lat)))
    x = 2 / np.sqrt(3) * np.radians(lon) * np.cos(theta) / _EQUAL_EARTH.deriv()(theta)
    return np.column_stack([x, _EQUAL_EARTH(theta)])


def _azimuthal(centre_lat: float, lat: Array, lon: Array) -> Array:
    x, east, z = on_sphere(lat, lon).T
    up = x * np.cos(centre_lat) + z * np.sin(centre_lat)
    north = z * np.cos(centre_lat) - x * np.sin(centre_lat)
    return np.asarray(np.column_stack([east, north]) * np.sqrt(2 / (1 + up))[:, None])


def _graticule(
    flat: Callable[[Array, Array], Array],
    lats: tuple[float, float],
    lons: tuple[float, float],
    middle: float,
) -> list[Array]:
    """Lines at these bounds, and at round degrees within. ``lons`` count from ``middle``."""
    span = max(lats[1] - lats[0], lons[1] - lons[0])
    step = next((one for one in _SPACINGS if span >= 3 * one), _SPACINGS[-1])

    def marks(low: float, high: float, origin: float) -> Array:
        round_ones = np.arange(np.ceil((low + origin) / step) * step - origin, high, step)
        return np.unique([low, *round_ones, high])

    down, across = np.linspace(*lats, _POINTS), np.linspace(*lons, _POINTS)
    meridians = [flat(down, np.full(_POINTS, lon)) for lon in marks(*lons, middle)]
    return meridians + [flat(np.full(_POINTS, lat), across) for lat in marks(*lats, 0)]

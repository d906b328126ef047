"""Sources that are points of a space of their own: places on the globe, and vectors."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtri

from beltrami.clustering.spherical_kmeans import EARTH_RADIUS_KM
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.tables.degrees import read_sides
from beltrami.tables.table import Table, at_rows

#: The hemispheres of each half of a place, and its range.
AXES = {"latitude": ("ns", -90, 90), "longitude": ("ew", -180, 360)}


def on_sphere(lat: Array, lon: Array) -> Array:
    """Degrees as points of the unit sphere, whose third axis points north."""
    lat, lon = np.radians(lat), np.radians(lon)
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


@dataclass(frozen=True, kw_only=True)
class _Point:
    """The features are the point's coordinates, all divided by one ``scale``."""

    _saved: ClassVar[saved.Fields] = {"scale": saved.POSITIVE}

    scale: float = 1.0

    def standardised(self, values: Array) -> Self:
        """This encoder with a total variance of 1, as a measurement has."""
        features = self.encode(values[~self.absent(values)])
        return replace(self, scale=float(np.sqrt(features.var(axis=0, dtype=float).sum())) or 1.0)

    def absent(self, values: Array) -> Array:
        return np.asarray(np.isnan(values[:, 0]))

    def encode(self, values: Array) -> Array:
        return values if self.scale == 1 else values / self.scale

    def draw(self, mean: Array, spread: Array, uniform: Array) -> Array:
        return np.asarray(self.scale * (mean + spread * ndtri(uniform)))

    def original(self, values: Array) -> Array:
        return values


@dataclass(frozen=True)
class Vector(_Point):
    """A column of lists of ``width`` numbers. A list of another length is a gap."""

    _saved: ClassVar[saved.Fields] = {"name": saved.TEXT, "width": saved.Size("width")}

    name: str
    width: int

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}[{j}]" for j in range(self.width)]

    @property
    def original_names(self) -> list[str]:
        return self.feature_names

    def read(self, table: Table, names: list[str], rows: Array) -> Array:
        vectors = table.vectors(names[0])
        if vectors is None or not np.any(vectors.lengths == self.width):
            raise ValueError(
                f"Column {names[0]!r} of {table.name} holds no lists of {self.width:,} numbers, "
                "as the model's did."
            )
        return np.asarray(at_rows(vectors.matrix(self.width), rows))

    def describe(self) -> str:
        return f"{self.width:,} numbers, {'as they are' if self.scale == 1 else 'scaled together'}"


@dataclass(frozen=True)
class Place(_Point):
    """Degrees as a point on the globe: (x, y, z) in kilometres from its centre.

    With ``radians`` the features are [latitude, longitude], as the haversine metric takes them.
    ``sides`` names the two columns of hemispheres, if the degrees have no signs of their own.
    """

    _saved: ClassVar[saved.Fields] = {
        "lat": saved.TEXT,
        "lon": saved.TEXT,
        "radians": saved.FLAG,
        "sides": saved.Maybe(saved.Several(saved.TEXT)),
    }

    lat: str
    lon: str
    radians: bool = False
    sides: tuple[str, ...] | None = None

    @classmethod
    def of(cls, table: Table, lat: str, lon: str, radians: bool) -> "Place":
        """Hemispheres follow both columns. After one alone, East and West may be regions."""
        following, sides = dict(pairwise(table.columns)), []
        for name, (letters, _, _) in zip((lat, lon), AXES.values(), strict=True):
            if name in following and not np.any(table.degrees(name, letters).values < 0):
                signs = read_sides(table.columns[following[name]], letters)
                sides += [following[name]] if np.isnan(signs).mean() < 0.5 else []
        return cls(lat, lon, radians, tuple(sides) if len(sides) == 2 else None)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.lat, self.lon

    @property
    def feature_names(self) -> list[str]:
        return (
            self.original_names if self.radians else [f"{self.lat}, {self.lon}: {a}" for a in "xyz"]
        )

    @property
    def original_names(self) -> list[str]:
        return [self.lat, self.lon]

    def read(self, table: Table, names: list[str], rows: Array) -> Array:
        swapped = f"Correct it, or see if {option('lat')} and {option('lon')} are swapped."
        lat = _degrees(table, names[0], rows, "latitude", f"a latitude. {swapped}")
        lon = _degrees(table, names[1], rows, "longitude", "a longitude in degrees.")
        if self.sides:
            names = table.require(self.sides)
            for values, name, (letters, _, _) in zip((lat, lon), names, AXES.values(), strict=True):
                values *= read_sides(table.columns[name], letters)[rows]
        return np.column_stack([np.where(np.isnan(lon), np.nan, lat), lon])

    def encode(self, values: Array) -> Array:
        if self.radians:
            return np.asarray(np.radians(values))
        return np.asarray(on_sphere(*values.T) * (EARTH_RADIUS_KM / self.scale))

    def draw(self, mean: Array, spread: Array, uniform: Array) -> Array:
        drawn = super().draw(mean, spread, uniform)
        if self.radians:
            return np.asarray(np.degrees(drawn))
        x, y, z = drawn.T
        return np.asarray(np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).T)

    def describe(self) -> str:
        return "one point on the globe"


def _degrees(table: Table, name: str, rows: Array, role: str, what: str) -> Array:
    sides, low, high = AXES[role]
    values = table.measured(name, rows, read=table.degrees(name, sides)).astype(float)
    for row in rows[(values < low) | (values > high)][:1]:
        raise ValueError(f"{table.cell(name, row)} is outside {low} to {high}, so it is not {what}")
    return values

"""Rows as places on the globe."""

import re

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.runtime.wording import counted
from beltrami.tables.measurements import measurements
from beltrami.tables.preparation import Preparation, Prepared
from beltrami.tables.roles import Role
from beltrami.tables.summaries import body_rows
from beltrami.tables.table import Table


def place_columns(table: Table) -> tuple[str, str] | None:
    """The columns that are named like a latitude and a longitude, if there are both."""
    lat, lon = (
        next((name for name in table.columns if re.search(pattern, name, re.IGNORECASE)), None)
        for pattern in (
            r"latitude|(^|[\W_])lat($|[\W_])",
            r"longitude|(^|[\W_])l(on|ng|ong)($|[\W_])",
        )
    )
    return (lat, lon) if lat and lon and lat != lon else None


def prepare_places(table: Table, lat: str, lon: str) -> Prepared:
    """Degrees as [latitude, longitude] in radians. A row that lacks either is not placed."""
    both = f"{option('lat')} and {option('lon')}"
    if lat == lon:
        raise ValueError(f"{both} name the same column.")
    body = body_rows(table)
    degrees = np.column_stack(
        [
            _within(table, lat, body, -90, 90, f"a latitude. Are {both} swapped?"),
            _within(table, lon, body, -180, 360, "a longitude in degrees."),
        ]
    )
    placed = ~np.isnan(degrees).any(axis=1)
    if not placed.any():
        raise ValueError(f"No row of {table.name} has both {lat!r} and {lon!r}.")
    notes = [*table.notes, f"Using {counted(int(placed.sum()), 'place')} on the globe."]
    if unplaced := table.n_rows - int(placed.sum()):
        notes.append(f"Empty results for {counted(unplaced, 'row')} with no position.")
    roles: dict[str, Role] = {
        n: "feature" if n in (lat, lon) else "set aside" for n in table.columns
    }
    steps = Preparation(2, [lat, lon], scale=np.full(2, 180 / np.pi))
    return Prepared(table, np.radians(degrees[placed]), body[placed], steps, roles, notes)


def read_weights(prepared: Prepared, name: str) -> Array:
    """A weight, zero or more, for each row of ``prepared.X``."""
    table, rows = prepared.table, prepared.rows
    weights = measurements(table, name, rows, ignorable=False)[rows].astype(float)
    for row in rows[~(weights >= 0)][:1]:
        raise ValueError(f"{table.cell(name, row)} is not a weight. Give a number, 0 or more.")
    return weights


def _within(table: Table, name: str, rows: Array, low: float, high: float, what: str) -> Array:
    values = measurements(table, name, rows, ignorable=False)[rows].astype(float)
    for row in rows[(values < low) | (values > high)][:1]:
        raise ValueError(f"{table.cell(name, row)} is outside {low} to {high}, so it is not {what}")
    return values

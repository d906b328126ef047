"""The maps of a table that has latitudes and longitudes: where its rows are on the Earth."""

import numpy as np

from beltrami.report.projection import project
from beltrami.report.results import Origin
from beltrami.runtime.arrays import Array
from beltrami.tables.encoders.points import Place, on_sphere
from beltrami.tables.preparation import Prepared


def place_maps(prepared: Prepared) -> list[tuple[Origin, Array]]:
    """A projection of the first place among the features; and a globe, if that is all they are."""
    encoders = getattr(prepared.schema.encoding, "encoders", ())
    place = next((one for one in encoders if isinstance(one, Place)), None)
    if place is None:
        return []
    degrees = place.read(prepared.table, list(place.columns), prepared.rows)
    if np.isnan(degrees).any():  # An estimated place is not where the row is.
        return []
    flat = project(*degrees.T)
    about = f"shows where each row is on the Earth, in the {flat.name} projection."
    maps = [(Origin("world", "World map", "World", about, guides=flat.graticule), flat.coordinates)]
    if prepared.schema.geometry == "place":
        globe = Origin("globe", "Globe", "Globe", "is the Earth itself, with north up.")
        # A 3-D map's second axis is up, and its third points at the reader.
        maps.append((globe, on_sphere(*degrees.T)[:, [1, 2, 0]]))
    return maps

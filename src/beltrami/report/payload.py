"""The data that the page's scripts work on."""

from typing import Any

import numpy as np

from beltrami.formats import formulas
from beltrami.report import palettes
from beltrami.report.column_packing import pack_columns
from beltrami.report.packing import Packed, pack_array, pack_bytes, size_of
from beltrami.report.pictures import pack_pictures
from beltrami.report.results import MapView, Report
from beltrami.runtime.arrays import Array

#: The bytes of data in a page. The page then stays under the 25 MB of most mail.
ROOM = 24_000_000
# The share of the remaining room that pictures may take, before the columns get theirs.
_FOR_PICTURES = 0.9
# The frame leaves out this share of rows at each end, if they lie further than one frame beyond.
_TAIL = 0.005
# From this many rows on, it may leave out at least one.
_FEWEST = 30
# Stretch and magnification are shown up to this power of two.
_OCTAVES = 4


def _framed(coordinates: Array) -> Packed:
    """Coordinates around the middle of the frame, in half frames, and the frame's half sides."""
    tail = max(1, int(_TAIL * len(coordinates))) if len(coordinates) >= _FEWEST else 0
    low, high = np.sort(coordinates, axis=0)[[tail, -1 - tail]]
    reach = (high - low).max() or np.inf
    near = coordinates[np.all((coordinates >= low - reach) & (coordinates <= high + reach), axis=1)]
    low, high = near.min(axis=0), near.max(axis=0)
    unit = (high - low).max() / 2 or 1.0
    places = ((coordinates - (low + high) / 2) / unit).clip(-1e6, 1e6).T.astype(np.float32)
    # The last byte of each number is far below a pixel, and does not compress.
    coarse = (np.ascontiguousarray(places).view(np.uint32) & 0xFFFFFF00).view(np.float32)
    return {
        "places": pack_array(coarse),
        "frame": ((high - low) / 2 / unit).tolist(),
        "beyond": len(coordinates) - len(near),
    }


def _octaves(values: Array, low: int) -> Packed:
    return pack_bytes(np.log2(np.maximum(values, 2.0**low)), low, _OCTAVES)


def _map(view: MapView) -> Packed:
    return _framed(view.coordinates) | {
        "name": view.name,
        "title": view.title,
        "kept": pack_bytes(view.kept, 0, 1),
        "area": _octaves(view.area, -_OCTAVES),
        "angle": _octaves(view.angle, 0),
    }


def payload(report: Report, room: int = ROOM) -> dict[str, Any]:
    """All maps and measures; then pictures, then columns, as far as ``room`` bytes allow."""
    data: dict[str, Any] = {
        "palettes": {
            name.lower(): getattr(palettes, name)
            for name in ("FEW", "MANY", "MARKS", "GRADED", "DIVERGING", "ABSENT")
        },
        "title": report.title,
        "neighbors": report.n_neighbors,
        "rowWord": report.row_word,
        "rowNumbers": pack_array(report.row_numbers.astype(np.int32)),
        "sampled": len(report.row_numbers) < report.n_rows,
        "colour": report.colour,
        "columnCount": report.n_columns,
        "maps": [_map(view) for view in report.maps],
        "pictures": None,
        "formulas": formulas.RULE,
    }
    for content in report.sections.values():
        for name, values in content.by_row.items():
            data[name] = None if values is None else pack_array(values)
    if report.pictures is not None:
        share = int(_FOR_PICTURES * (room - size_of(data)))
        data["pictures"] = pack_pictures(report.pictures, share)
    return data | {"columns": pack_columns(report.columns, room - size_of(data))}

"""Latitudes and longitudes as people write them: 12.5N, S 12.5, 12°30'15"W, 12 30.25 E, -12:30."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.formats.columns import Column, as_array, as_text, is_text
from beltrami.runtime.arrays import Array
from beltrami.tables.levels import distinct_cells
from beltrami.tables.numbers import tidy

_SIDE = "north|south|east|west|[nsew]"
_SIXTIETHS = r"[0-5]?\d(?:[.,]\d+)?"
# For tidied cells, in which º has become o and ″ two primes.
_ANGLE = (
    rf"^(?P<before>[-+]|{_SIDE})? ?(?P<degrees>\d{{1,3}}(?:[.,]\d+)?)"
    rf"(?:(?: ?(?:[°o:]|deg) ?|[ -])(?P<minutes>{_SIXTIETHS})"
    rf"(?:(?: ?['’′:] ?|[ -])(?P<seconds>{_SIXTIETHS}))?)?"
    rf"""(?:[ °o'’′"”]|deg(?:rees?)?)*(?P<after>{_SIDE})?$"""
)


def read_degrees(column: Column, sides: str) -> Array:
    """Signed degrees, or NaN. ``sides`` are the hemispheres, the positive first: "ns" or "ew"."""
    parts = pc.extract_regex(tidy(as_text(column)), _ANGLE)
    before, *digits, after = (pc.fill_null(pc.struct_field(parts, j), "") for j in range(5))
    degrees, minutes, seconds = map(_number, digits)
    letters = (pc.utf8_slice_codeunits(side, 0, 1) for side in (before, after))
    side = as_array(pc.binary_join_element_wise(*letters, ""))
    signs = np.select([np.isin(side, ["", "+", sides[0]]), np.isin(side, ["-", sides[1]])], [1, -1])
    # Only the last part may have decimals, so that "12.5 30" is no angle.
    valid = (np.isnan(minutes) | (degrees % 1 == 0)) & (np.isnan(seconds) | (minutes % 1 == 0))
    size = degrees + np.nan_to_num(minutes) / 60 + np.nan_to_num(seconds) / 3600
    return np.where(valid & (signs != 0), signs * size, np.nan)


def read_sides(column: Column, sides: str) -> Array:
    """1 or −1 for each of these hemispheres, and NaN for any other cell."""
    if not (is_text(column) or pa.types.is_dictionary(column.type)):
        return np.full(len(column), np.nan)
    cells, cell_of_row = distinct_cells(column)
    letters = as_array(pc.replace_substring_regex(tidy(cells), "^(.)(orth|outh|ast|est)$", r"\1"))
    return np.select([letters == sides[0], letters == sides[1]], [1, -1], np.nan)[cell_of_row]


def _number(digits: Column) -> Array:
    filled = pc.if_else(pc.equal(digits, ""), None, pc.replace_substring(digits, ",", "."))
    return as_array(pc.cast(filled, pa.float64()))

"""The user's columns in the page: every cell as it came, for as many columns as there is room."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.formats.columns import as_array
from beltrami.report.colouring import scale_for
from beltrami.report.packing import Packed, pack_array, pack_json, size_of
from beltrami.report.results import Column
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample

# Cells that a browser reads as numbers unaided. ``column.js`` has the same pattern.
_PLAIN = r"^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$"
# Long text that does not fit is cut to this many characters: enough to recognise a row by.
_SHORT = 60
# Numbers that do not fit are rounded to this many values, as many as a scale has colours.
_ROUNDED = 64
# The rows that those values are chosen from.
_JUDGED = 20_000
# Rounding must save this share of a column's bytes to be worth it.
_SAVING = 0.4
# After this many columns that did not fit, the page is taken to be full.
_MISSES = 5


def _about(column: Column) -> Packed:
    fields = "name", "position", "feature", "graded", "dated", "role"
    about: Packed = {name: getattr(column, name) for name in fields}
    if column.numbers is not None:
        scale = scale_for(column.numbers, column.dated)
        title = scale.titled(column.name)
        about["scale"] = {"knots": scale.knots, "ticks": scale.ticks, "title": title}
    return about


def _exact(cells: object, numbers: Array | None) -> Packed:
    """Text is stored as its distinct ``levels`` and, unless all differ, a code for each row."""
    if cells is None:
        assert numbers is not None
        return {"numbers": pack_array(numbers)}
    encoded = pa.chunked_array(cells if isinstance(cells, pa.ChunkedArray) else [cells])
    encoded = encoded.combine_chunks().dictionary_encode()
    levels, codes = encoded.dictionary, as_array(encoded.indices)
    packed = {"levels": pack_json(levels.to_pylist())}
    if len(levels) <= 2**16 and len(levels) < len(codes):
        packed["codes"] = pack_array(codes.astype(np.min_scalar_type(len(levels) - 1)))
    elif len(levels) < len(codes):
        # Levels are in order of first appearance, so where most differ, most codes rise by one.
        packed["codes"] = pack_array(codes.astype(np.int32), as_steps=2 * len(levels) > len(codes))
    if numbers is not None:
        values = np.empty(len(levels))
        values[codes] = numbers
        plain = pc.if_else(pc.match_substring_regex(levels, _PLAIN), levels, "nan")
        if not np.array_equal(as_array(pc.cast(plain, pa.float64())), values, equal_nan=True):
            packed["values"] = pack_array(values)
    return packed


def _shortened(cells: object) -> Packed:
    starts = pc.binary_join_element_wise(pc.utf8_slice_codeunits(cells, 0, _SHORT), "…", "")
    short = pc.if_else(pc.greater(pc.utf8_length(cells), _SHORT), starts, cells)
    return _exact(short, None) | {"shortened": True}


def _rounded(numbers: Array) -> Packed:
    """Each number as the nearest of some quantiles. That serves for colours and comparisons."""
    known = numbers[~np.isnan(numbers)].astype(float)
    # Each value counts once, or a column that is mostly 0 would keep nothing else.
    judged = np.unique(known[sample(len(known), _JUDGED, 0)]) if len(known) else [0.0]
    middles = np.quantile(judged, (np.arange(_ROUNDED) + 0.5) / _ROUNDED, method="nearest")
    values = np.unique([known.min(initial=middles[0]), *middles, known.max(initial=middles[-1])])
    codes = np.searchsorted((values[1:] + values[:-1]) / 2, numbers)
    codes[np.isnan(numbers)] = len(values)
    packed = pack_array(np.append(values, np.nan))
    return {"values": packed, "codes": pack_array(codes.astype(np.uint8)), "rounded": True}


def _fitted(column: Column, room: int, fair_share: float) -> Packed:
    """A column's cells: exact, or else cut or rounded if they would crowd out the others."""
    packed = _exact(column.cells, column.numbers)
    if column.numbers is None:
        return _shortened(column.cells) if size_of(packed) > room / 2 else packed
    if size_of(packed) > fair_share and not column.dated:
        rounded = _rounded(column.numbers)
        if size_of(rounded) < (1 - _SAVING) * size_of(packed):
            return rounded
    return packed


def pack_columns(columns: list[Column], room: int) -> list[Packed]:
    """The earliest of ``columns`` that fit in ``room`` bytes, in the table's own order."""
    kept, misses = [], 0
    for at, column in enumerate(columns):
        # The features share what the carried columns leave.
        rivals = len(columns) - at if column.feature else 2
        packed = _about(column) | _fitted(column, room, room / rivals)
        if (size := size_of(packed)) <= room:
            kept.append(packed)
            room -= size
        elif (misses := misses + 1) == _MISSES:
            break
    return sorted(kept, key=lambda packed: packed["position"])

"""The user's columns in the page: every cell as it came, for as many columns as there is room."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.formats.columns import as_array
from beltrami.report.packing import Packed, pack_array, pack_texts, size_of
from beltrami.report.results import Column

# Cells that a browser reads as numbers unaided. ``table.js`` has the same pattern.
_PLAIN = r"^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$"
# Long text that does not fit is cut to this many characters: enough to recognise a row by.
_SHORT = 60
# After this many columns that did not fit, the page is taken to be full.
_MISSES = 5


def _pack(column: Column, cells: object) -> Packed:
    """Text is stored as its distinct values and a code for each row."""
    packed: Packed = {name: getattr(column, name) for name in ("name", "position", "feature")}
    packed["graded"] = column.graded
    if cells is None:
        assert column.numbers is not None
        return packed | {"numbers": pack_array(column.numbers)}
    encoded = pa.chunked_array(cells if isinstance(cells, pa.ChunkedArray) else [cells])
    encoded = encoded.combine_chunks().dictionary_encode()
    levels, codes = encoded.dictionary, as_array(encoded.indices)
    packed["levels"] = pack_texts(levels.to_pylist())
    packed["codes"] = pack_array(codes.astype(np.uint8 if len(levels) <= 256 else np.int32))
    if column.numbers is not None:
        values = np.empty(len(levels))
        values[codes] = column.numbers
        plain = pc.if_else(pc.match_substring_regex(levels, _PLAIN), levels, "nan")
        if not np.array_equal(as_array(pc.cast(plain, pa.float64())), values, equal_nan=True):
            packed["values"] = pack_array(values)
    return packed | {"numeric": column.numbers is not None}


def _shortened(cells: object) -> object:
    starts = pc.binary_join_element_wise(pc.utf8_slice_codeunits(cells, 0, _SHORT), "…", "")
    return pc.if_else(pc.greater(pc.utf8_length(cells), _SHORT), starts, cells)


def pack_columns(columns: list[Column], room: int) -> list[Packed]:
    """The earliest of ``columns`` that fit in ``room`` bytes, in the table's own order."""
    kept, misses = [], 0
    for column in columns:
        packed = _pack(column, column.cells)
        if size_of(packed) > room / 2 and column.numbers is None:
            packed = _pack(column, _shortened(column.cells)) | {"shortened": True}
        if (size := size_of(packed)) <= room:
            kept.append(packed)
            room -= size
        elif (misses := misses + 1) == _MISSES:
            break
    return sorted(kept, key=lambda packed: packed["position"])

"""The data that the page's scripts work on."""

from typing import Any

import numpy as np

from beltrami.formats import formulas
from beltrami.report import palettes
from beltrami.report.colouring import category_colours
from beltrami.report.column_packing import pack_columns
from beltrami.report.map_packing import pack_maps
from beltrami.report.packing import pack_array, size_of
from beltrami.report.pictures import pack_pictures
from beltrami.report.results import Report
from beltrami.tables.notation import MISSING

# The bytes of data in a page, which then stays under the 25 MB of most mail.
_ROOM = 24_000_000
# Or this many for each row, if that is more: a million rows stay under 60 MB.
_ROOM_FOR_A_ROW = 59
# The share of the room that the maps may take.
_FOR_MAPS = 0.43
# The share that the rows' neighbours may take: five of each of a million rows.
_FOR_NEIGHBORS = 0.24
# The share of the remaining room that pictures may take, before the columns get theirs.
_FOR_PICTURES = 0.9


def payload(report: Report, room: int | None = None) -> dict[str, Any]:
    """All maps and measures; then pictures, then columns, as far as ``room`` bytes allow."""
    room = room or max(_ROOM, _ROOM_FOR_A_ROW * len(report.row_numbers))
    data: dict[str, Any] = {
        "palettes": {
            "few": category_colours(len(palettes.FEW)),
            "many": category_colours(palettes.MOST_CATEGORIES),
            "graded": palettes.GRADED,
            "diverging": palettes.DIVERGING,
            "cyclic": palettes.CYCLIC,
            "absent": palettes.ABSENT,
        },
        "title": report.title,
        "analysed": report.n_rows,
        "total": report.n_measured,
        "scoredNeighbors": report.n_neighbors,
        "rowWord": report.row_word,
        "rowNumbers": pack_array(report.row_numbers.astype(np.int32), as_steps=True),
        "labelColumns": report.label_columns,
        "gapWords": sorted(MISSING | {"-1"}),
        "colour": report.colour,
        "columnCount": report.n_columns,
        "formulas": formulas.RULE,
    }
    data |= pack_maps(report, _FOR_MAPS * room, _FOR_NEIGHBORS * room)
    if report.path is not None:
        order = pack_array(report.path.astype(np.int32), as_steps=True)
        data["time"] = {"order": order, "column": report.time}
    if report.is_old is not None:
        data["isOld"] = pack_array(report.is_old)
    for content in report.sections.values():
        data |= content.packed
        data |= {key: pack_array(one) for key, one in content.by_row.items() if one is not None}
    if report.pictures is not None:
        share = int(_FOR_PICTURES * (room - size_of(data)))
        data["pictures"] = pack_pictures(report.pictures, share)
    return data | {"columns": pack_columns(report.columns, room - size_of(data))}

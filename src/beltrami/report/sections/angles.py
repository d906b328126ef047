"""The angle along each loop, as a colour that shows where the loop is; or a signal's phase."""

from types import SimpleNamespace

import numpy as np

from beltrami.diagnostics.shape.circular import even_in_time, from_first_row, loop_angles
from beltrami.report.ranking import NEIGHBORS
from beltrami.report.results import Content
from beltrami.report.section import Section, Study, Subject
from beltrami.runtime.arrays import Array

# The page's name for each column, and that of its colour.
_ON_PAGE = {
    "angle": ("loopAngle", "Angle"),
    "angle_2": ("secondLoopAngle", "Second angle"),
    "phase": ("phase", "Phase"),
}


def derive(subject: Subject, found: SimpleNamespace) -> dict[str, Array]:
    """Columns of radians by name: each row's angle on its piece's first loop, and on its second."""
    if found.topology is None:
        return {}
    cloud, gaps = subject.neighbors.cloud, subject.provenance.gaps
    angles = loop_angles(cloud, found.topology, NEIGHBORS, subject.seed, gaps)
    # Pieces share a column, since a row has angles only on its own.
    order = np.argsort(np.isnan(angles), axis=1, kind="stable")[:, :2]
    columns = [one for one in np.take_along_axis(angles, order, 1).T if not np.isnan(one).all()]
    prepared = subject.columns.prepared
    if prepared.schema.window == 1 or angles.shape[1] != 1:
        return dict(zip(("angle", "angle_2"), columns, strict=False))
    times = np.arange(len(angles)) if prepared.times is None else prepared.times
    in_turn, phase = np.argsort(times, kind="stable"), np.full(len(angles), np.nan)
    in_turn = in_turn[np.isfinite(angles[in_turn, 0])]
    phase[in_turn] = even_in_time(from_first_row(angles[in_turn])[:, 0])
    return {"phase": phase}


def describe(study: Study) -> Content:
    columns = study.found.angles or {}
    by_row: dict[str, Array | None] = {
        _ON_PAGE[name][0]: np.degrees(angle[study.drawn]).round().astype(np.float32) % 360
        for name, angle in columns.items()
    }
    colours = " or ".join(_ON_PAGE[name][1] for name in columns)
    note = f"Colour by {colours} to see where a loop runs, and how far round it each row lies."
    return Content(by_row=by_row, notes=[note] if columns else [])


SECTION = Section(name="angles", title="Angles", derive=derive, describe=describe)

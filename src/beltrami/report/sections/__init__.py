"""The report's sections. Each is one module, with its template beside it if it has a panel."""

from beltrami.report.sections import (
    angles,
    change,
    clusters,
    cycles,
    data,
    dimension,
    distortion,
    evidence,
    odd_rows,
    reproduce,
    scores,
    shape,
)

#: In the order of their measurements, and of their findings at the top of the page.
SECTIONS = [
    data.SECTION,
    change.SECTION,
    dimension.SECTION,
    shape.SECTION,
    angles.SECTION,
    cycles.SECTION,
    clusters.SECTION,
    scores.SECTION,
    distortion.SECTION,
    odd_rows.SECTION,
    evidence.SECTION,
    reproduce.SECTION,
]

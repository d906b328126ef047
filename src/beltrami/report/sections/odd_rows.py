"""The rows that stand apart from those most like them, and why."""

from dataclasses import dataclass

import numpy as np

from beltrami.diagnostics.rows.outliers import ODD, Outliers, find_outliers
from beltrami.formats.columns import as_text
from beltrami.graph.kernels import dense
from beltrami.report.ranking import NEIGHBORS
from beltrami.report.results import Content, Finding
from beltrami.report.section import Panel, Section, Study, Subject
from beltrami.report.user_columns import Columns
from beltrami.report.wording import contrast, percent, quoted
from beltrami.runtime.arrays import Array
from beltrami.runtime.wording import counted

# The oddest rows that are listed: as many as a reader will look up.
_LISTED = 12
# The oddest so many are listed even if they are not odd.
_CLOSEST = 5
# One cell explains an odd row if it lies this many standard deviations from its neighbours'.
_TO_BLAME = 3.0


@dataclass(frozen=True)
class OddRow:
    """``index`` is the row's place among those drawn, and ``alike`` those of its neighbours."""

    index: int
    score: float
    reason: str
    alike: list[int]


def measure(subject: Subject) -> Outliers:
    return find_outliers(subject.neighbors.cloud, NEIGHBORS, subject.provenance, subject.seed)


def listed(found: Outliers) -> Array:
    """The odd rows, and where they are few, those that come closest."""
    closest = found.ranking[: _CLOSEST + len(found.odd)]
    others = closest[~np.isin(closest, found.odd)][: max(0, _CLOSEST - len(found.odd))]
    return np.append(found.odd[:_LISTED], others)


def describe(study: Study) -> Content:
    found = study.found.outliers
    if found is None:
        return Content(values={"rows": [], "measured": False}, by_row={"oddness": None})
    rows = [_odd_row(study, found, row) for row in listed(found)]
    return Content(
        findings=[_finding(study, found, rows[0])] if len(found.odd) else [],
        values={"rows": rows, "n_odd": len(found.odd), "measured": True},
        by_row={"oddness": found.score[study.drawn].round(1).astype(np.float32)},
    )


def _finding(study: Study, found: Outliers, oddest: OddRow) -> Finding:
    count, share = len(found.odd), len(found.odd) / len(found.score)
    rows = counted(count, "row")
    if count >= 10 and share >= 0.01:  # The share of fewer would add nothing.
        rows += f" ({percent(share)})"
    place = _row_in_words(study, found.odd[0])
    if count == 1:
        return Finding("Odd rows", f"{rows} looks odd.", f"It is {place}. {oddest.reason}", "odd")
    return Finding(
        "Odd rows", f"{rows} look odd.", f"The oddest is {place}. {oddest.reason}", "odd"
    )


def _row_in_words(study: Study, row: int) -> str:
    """Its number, its file if there are two, and its cell in the first column that names rows."""
    columns, against = study.columns, study.against
    prepared, words = columns.prepared, f"{columns.row_word} {columns.row_numbers[row]}"
    at = prepared.rows[row : row + 1]
    if against is not None and against.is_old(at)[0]:
        words += f" of {against.name}"
    for name in prepared.shown:
        if prepared.roles[name] in ("id", "text"):
            cell = as_text(prepared.table.columns[name].take(at))[0].as_py().strip()
            return f"{words} ({quoted(cell)})" if cell and not cell.isdigit() else words
    return words


def _odd_row(study: Study, found: Outliers, row: int) -> OddRow:
    points = study.neighbors.cloud
    near = points.first[points.indices[points.inverse[row], :NEIGHBORS]]
    index, *alike = np.searchsorted(study.drawn, [row, *near[np.isin(near, study.drawn)]]).tolist()
    ordinary = near[found.score[near] <= ODD]
    if 2 * len(ordinary) > len(near):
        reason = _reason(study.columns, found, row, ordinary, "the rows most like it")
    else:  # The rows most like it are as odd, and would show nothing wrong.
        reason = _reason(study.columns, found, row, study.columns.sampled_rows, "most rows")
    return OddRow(index, float(found.score[row]), reason, alike)


def _reason(columns: Columns, found: Outliers, row: int, near: Array, others: str) -> str:
    """``near`` are the rows to compare it with, and ``others`` the words for them."""
    one_cell = abs(found.deviation[row]) >= _TO_BLAME
    if columns.kind == "pixels" and one_cell:
        return "Part of it differs sharply from the pictures most like it."
    far = f"It is {'unusually' if found.score[row] > ODD else 'rather'} far from {others}."
    if not columns.are_measurements or found.column[row] < 0:
        return far
    prepared = columns.prepared
    source = prepared.source_names[prepared.sources[found.column[row]]]
    if prepared.schema.roles.get(source) == "category":
        own, *theirs = prepared.table.labels(source)[prepared.rows[np.append(row, near)]]
        unlike = 1 - theirs.count(own) / len(theirs)
        said = f"{quoted(source)} is {quoted(own)}, unlike {percent(unlike)} of {others}."
        return said if own and unlike > 0.5 else far
    cells = dense(columns.original[np.append(row, near)]).astype(float)
    j = columns.place_of(source)
    if columns.are_components:
        j = int(np.abs(cells[0] - np.median(cells[1:], axis=0)).argmax())
    if j is None or np.isnan(cells[0, j]) or np.isnan(cells[1:, j]).all():
        return far
    own, usual = contrast(cells[0, j], np.nanmedian(cells[1:, j]))
    name = quoted(columns.feature_name(j))
    if one_cell and not columns.are_components:
        return f"{name} is {own}, where {others} have about {usual}."
    return f"It is far from {others}, above all in {name}: {own} against their {usual}."


SECTION = Section(
    name="outliers",
    title="Odd rows",
    measure=measure,
    must_draw=listed,
    describe=describe,
    panel=Panel("odd", place=30),
)

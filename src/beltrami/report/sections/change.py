"""How the rows differ from earlier ones that they were explored against."""

from dataclasses import dataclass

import numpy as np

from beltrami.report.results import Content, Finding
from beltrami.report.section import Against, Panel, Section, Study
from beltrami.report.wording import joined, number, percent, quoted
from beltrami.runtime.wording import counted

# The columns that the finding names.
_NAMED = 3
# The columns that the panel lists.
_LISTED = 12


@dataclass(frozen=True)
class Moved:
    """A column that moved, with what is usual among the old rows and among the new."""

    name: str
    shift: str
    old: str
    new: str


def describe(study: Study) -> Content:
    against = study.against
    if against is None:
        return Content()
    drift = against.drift
    shifts = list(zip(drift.columns, drift.shifts, strict=True))[:_LISTED]
    moved = [Moved(str(n), percent(abs(by)), *_usual(study, against, str(n))) for n, by in shifts]
    novelty = against.novelty[study.columns.prepared.rows[study.drawn]]
    return Content(
        findings=[_finding(against, moved)],
        values={"moved": moved, "earlier": against.name},
        by_row={"novelty": novelty.round(1).astype(np.float32)},
        columns=[one.name for one in moved],
    )


def _usual(study: Study, against: Against, name: str) -> tuple[str, str]:
    """The medians of a column, or the shares of the category that changed most; old, then new."""
    columns = study.columns
    table, rows = columns.prepared.table, columns.prepared.rows
    is_old = against.is_old(rows)
    if name not in columns.prepared.schema.roles:
        return "", ""
    if columns.is_graded(name):
        values = table.numbers[name].values[rows]
        old, new = (number(np.nanmedian(values[side])) for side in (is_old, ~is_old))
        return old, new
    labels, codes = np.unique(table.labels(name)[rows], return_inverse=True)
    shares = [np.bincount(codes[s], minlength=len(labels)) / s.sum() for s in (is_old, ~is_old)]
    most = np.abs(shares[1] - shares[0]).argmax()
    old, new = (f"{percent(share[most])} {quoted(labels[most])}" for share in shares)
    return old, new


def _finding(against: Against, moved: list[Moved]) -> Finding:
    drift = against.drift
    scored = drift.score[np.isfinite(drift.score)]
    p = "p < 0.001" if drift.p_value < 0.001 else f"p = {drift.p_value:.2g}"
    rows, outside = counted(len(scored), "row"), percent(float(np.mean(scored > 1)))
    said = [f"Of its {rows}, {outside} lie outside the old ones; up to 5% is usual."]
    if not drift.drifted:
        headline = f"The new batch is like {against.name} ({p})."
    else:
        headline = f"The new batch differs from {against.name} ({p})."
        if changes := [_change(one) for one in moved[:_NAMED]]:
            said.insert(0, f"What moved most is {joined(changes)}.")
    return Finding("Change", headline, " ".join(said), "change")


def _change(one: Moved) -> str:
    figures = f" (from {one.old} to {one.new})" if one.old != one.new else ""
    return quoted(one.name) + figures


SECTION = Section(
    name="change", title="Change", describe=describe, panel=Panel("change", place=15, optional=True)
)
